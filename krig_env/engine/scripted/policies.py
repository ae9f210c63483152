"""The scripted policies. Each is a function that returns the slot to lay.

A script's parameters say what it depends on, and it can read nothing else. They name the facts
below, or `die`: a new uniform number below `FACES` in each layer. A script that takes `game`,
`rules`, `notes` or `seat` may read anything, so its seat keeps notes and the solvers refuse it.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from krig_env.engine.compiler.jit import inline, row, switch
from krig_env.engine.game.hands import extremes
from krig_env.engine.game.rng import roll, scale
from krig_env.engine.game.state import CHOOSE, Belief, Game, Params, SeatBeliefs, card_at, players
from krig_env.engine.scripted.counter import plan

FACES = 840  # of a die: every size of hand divides it
SIGHTS = ("hand", "table", "memory")  # what a script may depend on, from the least to the most
OUTSIDE = -1  # and below, in `Game.script`: the slot is set from Python


class Script(NamedTuple):
    number: int
    function: Callable[..., int]
    reads: frozenset[str]
    obs_spec: str


SCRIPTS: dict[str, Script] = {}
_FACTS: dict[str, Callable[..., Any]] = {}
_SIGHT_OF = {"die": "hand"}


def fact(obs_spec: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        _FACTS[function.__name__], _SIGHT_OF[function.__name__] = inline(function), obs_spec
        return function

    return add


def script(function: Callable[..., int]) -> Callable[..., int]:
    reads = frozenset(inspect.signature(function).parameters)
    obs_spec = max(["hand", *(_SIGHT_OF.get(name, "memory") for name in reads)], key=SIGHTS.index)
    SCRIPTS[function.__name__] = Script(len(SCRIPTS), function, reads, obs_spec)
    return function


def rolls(function: Callable[..., Any]) -> bool:
    """Whether a script takes `die`, itself or through a fact."""
    names = inspect.signature(function).parameters
    return "die" in names or any(rolls(_FACTS[name]) for name in names if name in _FACTS)


@fact("hand")
def held(game: Game, seat: int) -> int:
    """The number of cards in the hand."""
    return game.hand[seat]


@fact("hand")
def lowest_slot(game: Game, params: Params, seat: int) -> int:
    return extremes(game, params, seat)[0]


@fact("hand")
def highest_slot(game: Game, params: Params, seat: int) -> int:
    return extremes(game, params, seat)[1]


@fact("hand")
def highest_card(game: Game, params: Params, seat: int) -> int:
    return card_at(game, seat, extremes(game, params, seat)[1])


@fact("hand")
def face_down(game: Game) -> bool:
    return game.downs > 0


@fact("hand")
def in_war(game: Game) -> bool:
    return game.layer > 0


@fact("table")
def last_up(game: Game, params: Params, seat: int) -> int:
    """The highest card that another seat laid in the last up layer; 0 before the first."""
    card = 0
    for other in range(players(game, params)):
        card = max(card, game.up[other] * (other != seat))
    return card


@script
def top() -> int:
    return 0


@script
def random(held: int, die: int) -> int:
    return die * held // FACES


@script
def highest(highest_slot: int) -> int:
    return highest_slot


@script
def lowest(lowest_slot: int) -> int:
    return lowest_slot


@script
def striker(lowest_slot: int, highest_slot: int, face_down: bool) -> int:
    return lowest_slot if face_down else highest_slot


@script
def saver(lowest_slot: int, highest_slot: int, face_down: bool, in_war: bool) -> int:
    return highest_slot if in_war and not face_down else lowest_slot


@script
def counter(game: Game, params: Params, belief: Belief, seat: int, lowest_slot: int) -> int:
    if game.downs > 0 or game.hand[seat] < 2:
        return lowest_slot
    return plan(game, params, belief, seat)


# New scripts go above this line.
_run = switch([one.function for one in SCRIPTS.values()], "game, params, belief, seat, die", _FACTS)


@inline
def scripted_slot(game: Game, params: Params, beliefs: SeatBeliefs, seat: int, number: int) -> int:
    return slot_with_die(game, params, beliefs, seat, number, scale(roll(game, seat), FACES))


@inline
def slot_with_die(
    game: Game, params: Params, beliefs: SeatBeliefs, seat: int, number: int, die: int
) -> int:
    """What a script lays for a seat. A slot with no card in it becomes slot 0."""
    slot = _run(number, game, params, row(beliefs, seat), seat, die)
    return slot * ((slot >= 0) & (slot < game.hand[seat]))


@inline
def choose(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Set the slot of every seat that has a script."""
    if params.variant == CHOOSE:
        for seat in range(params.num_agents * (params.first_agent == 0), players(game, params)):
            if game.script[seat] > OUTSIDE:
                game.slot[seat] = scripted_slot(game, params, beliefs, seat, game.script[seat])
