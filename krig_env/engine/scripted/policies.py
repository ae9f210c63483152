"""The scripted policies. Each is a function that returns the slot to lay.

A policy's parameters say what it depends on, and it can read nothing else. They name the *facts*
below, or `die`: a new uniform number below `FACES` in each layer. A policy that takes `game`,
`params`, `belief` or `seat` may read anything, so its seat keeps a belief and the solvers
refuse it.
"""

import inspect
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from krig_env.core.errors import KrigValueError
from krig_env.engine import features
from krig_env.engine.compiler import inline, optional, row, switch
from krig_env.engine.game.hands import extremes
from krig_env.engine.game.rng import policy_bits, scale
from krig_env.engine.game.state import (
    CHOOSE,
    FROM_PYTHON,
    Belief,
    Game,
    Params,
    SeatBeliefs,
    card_at,
    players,
)
from krig_env.engine.scripted.counter import plan

Function: TypeAlias = Callable[..., int]
FACES = 840  # of the die: every size of hand divides it
DEPENDENCIES = ("hand", "table", "memory")  # what a policy may depend on, from least to most


class ScriptedPolicy(NamedTuple):
    """A compiled policy.

    Attributes:
        number: What `Game.policy` calls it.
        function: Its source.
        reads: The names of its parameters.
        depends_on: The most of `DEPENDENCIES` that it reads.
    """

    number: int
    function: Function
    reads: frozenset[str]
    depends_on: str

    @property
    def remembers(self) -> bool:
        """Whether its seat must keep a belief."""
        return self.depends_on == "memory"


SCRIPTED_POLICIES: dict[str, ScriptedPolicy] = {}
_FACTS: dict[str, Function] = {}
_DEPENDENCY_OF = {"die": "hand"}


def fact(depends_on: str) -> Callable[[Function], Function]:
    """Declare something that a policy may ask for by name, and which of `DEPENDENCIES` it has."""

    def declare(function: Function) -> Function:
        _FACTS[function.__name__] = inline(function)
        _DEPENDENCY_OF[function.__name__] = depends_on
        return function

    return declare


def scripted(function: Function) -> Function:
    """Declare a scripted policy, under its function's name. It works in this file only."""
    if function.__module__ != __name__:
        raise KrigValueError(
            f"@scripted belongs in {__file__}, which the engine compiles. For a policy in a file "
            "of your own, use @krig_env.simple_policy"
        )
    reads = frozenset(inspect.signature(function).parameters)
    dependencies = [_DEPENDENCY_OF.get(name, "memory") for name in reads]
    most = max(dependencies, key=DEPENDENCIES.index, default="hand")
    SCRIPTED_POLICIES[function.__name__] = ScriptedPolicy(
        len(SCRIPTED_POLICIES), function, reads, most
    )
    return function


def rolls(function: Function) -> bool:
    """Return whether a policy takes `die`, itself or through a fact."""
    names = inspect.signature(function).parameters
    return "die" in names or any(rolls(_FACTS[name]) for name in names if name in _FACTS)


@fact("hand")
def held(game: Game, seat: int) -> int:
    """The number of cards in the hand."""
    return game.hand[seat]


@fact("hand")
def lowest_slot(game: Game, params: Params, seat: int) -> int:
    """The first slot that holds the hand's lowest card."""
    return extremes(game, params, seat)[0]


@fact("hand")
def highest_slot(game: Game, params: Params, seat: int) -> int:
    """The first slot that holds the hand's highest card."""
    return extremes(game, params, seat)[1]


@fact("hand")
def highest_card(game: Game, params: Params, seat: int) -> int:
    """The hand's highest card."""
    return card_at(game, seat, extremes(game, params, seat)[1])


@fact("hand")
def face_down(game: Game) -> bool:
    """Whether this layer goes face down."""
    return game.downs > 0


@fact("hand")
def in_war(game: Game) -> bool:
    """Whether this layer is part of a war."""
    return game.layer > 0


@fact("table")
def last_up(game: Game, params: Params, seat: int) -> int:
    """The highest card that another seat laid in the last up layer; 0 before the first."""
    card = 0
    for other in range(players(game, params)):
        if other != seat:
            card = max(card, game.up[other])
    return card


@scripted
def top() -> int:
    """Lay slot 0, as in the classic game."""
    return 0


@scripted
def random(held: int, die: int) -> int:
    """Lay any card in the hand, uniformly."""
    return die * held // FACES


@scripted
def highest(highest_slot: int) -> int:
    """Lay the highest card."""
    return highest_slot


@scripted
def lowest(lowest_slot: int) -> int:
    """Lay the lowest card."""
    return lowest_slot


@scripted
def striker(lowest_slot: int, highest_slot: int, face_down: bool) -> int:
    """Lay the highest card face up, and the lowest face down."""
    return lowest_slot if face_down else highest_slot


@scripted
def saver(lowest_slot: int, highest_slot: int, face_down: bool, in_war: bool) -> int:
    """Lay the lowest card, but the highest face up in a war."""
    return highest_slot if in_war and not face_down else lowest_slot


@scripted
def counter(game: Game, params: Params, belief: Belief, seat: int, lowest_slot: int) -> int:
    """Lay the lowest card face down, and plan an up card from all that the seat has seen."""
    if game.downs > 0 or game.hand[seat] < 2:
        return lowest_slot
    return plan(game, params, belief, seat)


# New policies go above this line.


def _only_where_seated(policy: Function, caller: Function) -> Function:
    inline(policy)
    return optional(features.of_policy(policy.__name__))(caller)


_call_policy = inline(
    switch(
        cases=[policy.function for policy in SCRIPTED_POLICIES.values()],
        given=("game", "params", "belief", "seat", "die"),
        facts=_FACTS,
        mark=_only_where_seated,
    )
)


@inline
def slot_with_die(
    game: Game, params: Params, beliefs: SeatBeliefs, seat: int, policy: int, die: int
) -> int:
    """Return what a policy lays on a face of the die. A slot with no card in it becomes slot 0."""
    slot = _call_policy(policy, game, params, row(beliefs, seat), seat, die)
    return slot * ((slot >= 0) & (slot < game.hand[seat]))


@optional(features.SCRIPTED)
def scripted_slot(game: Game, params: Params, beliefs: SeatBeliefs, seat: int, policy: int) -> int:
    """Return what a policy lays for a seat, with the seat's own random numbers."""
    die = scale(policy_bits(game, seat), FACES)
    return slot_with_die(game, params, beliefs, seat, policy, die)


@inline
def choose(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Set the slot of every seat that has a scripted policy."""
    if params.variant == CHOOSE:
        leading_agents = params.num_agents if params.first_agent == 0 else 0  # skipped for speed
        for seat in range(leading_agents, players(game, params)):
            if game.policy[seat] != FROM_PYTHON:
                game.slot[seat] = scripted_slot(game, params, beliefs, seat, game.policy[seat])
