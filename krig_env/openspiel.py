"""Krig as the OpenSpiel game "python_krig", whose parameters are the fields of `Rules`.

Each layer is one simultaneous node, where a seat with nothing to decide has the one action 0. Each
chance node draws one card, and its action is that card. Returns are the env's, but the cap pays as
a draw.
"""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from krig_env.core.checks import check_int, require
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import MAX_PLAYERS, Rules, rules_from
from krig_env.engine import SCRIPTS, Floats, ObservationSpec, decode, fields, width
from krig_env.policies.contract import Policy, player_for
from krig_env.solvers.tree import Nodes, Tree

require("pyspiel", "openspiel")

import pyspiel  # noqa: E402
from open_spiel.python.policy import Policy as SpielPolicy  # noqa: E402

__all__ = ["KrigGame", "KrigPolicy", "resample"]

NAME = "python_krig"
LONGEST_TENSOR = 100_000  # a game whose information states need more gives them as strings only
ONE = np.zeros(1, np.int64)  # the rows of a batch of one node


def _game_type(has_tensor: bool) -> pyspiel.GameType:
    kinds = pyspiel.GameType
    return kinds(
        short_name=NAME,
        long_name="Krig (the card game War)",
        dynamics=kinds.Dynamics.SIMULTANEOUS,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=has_tensor,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=asdict(Rules()),
    )


@dataclass(frozen=True)
class _Node:
    """All that we need of a node of the tree. States share these, so a clone is cheap."""

    dumped: bytes
    draws: tuple[tuple[int, float], ...]  # chance's cards and their probabilities
    held: tuple[int, ...]  # how many actions each seat has
    seen: tuple[bytes, ...]  # each seat's "table" observation; none while chance draws
    returns: tuple[float, ...]  # empty before the end

    def __deepcopy__(self, _: object) -> Self:
        return self


@lru_cache(maxsize=64)
def _tree(rules: Rules, memory: bool = False) -> Tree:
    return Tree(rules, memory=memory)


@lru_cache(maxsize=100_000)
def _after(rules: Rules, dumped: bytes, actions: tuple[int, ...]) -> _Node:
    """The node after a card or after a slot for each seat, or else that node, or the root."""
    tree, seats = _tree(rules), rules.players
    nodes = tree.load(dumped) if dumped else tree.root
    nodes = _move(tree, nodes, actions) if actions else nodes
    (hands,), (copies,) = tree.options(nodes)
    returns = (pays := tree.pays(nodes)[0])[~np.isnan(pays)]
    drawn = np.flatnonzero(copies * (not len(returns)))
    draws = zip(tree.cards[drawn].tolist(), (copies[drawn] / copies.sum()).tolist(), strict=True)
    lookers = range(seats * (not len(drawn)))
    seen = tuple(tree.observe(nodes, ONE, seat, ObservationSpec())[0].tobytes() for seat in lookers)
    held = (hands > 0).sum(axis=1).clip(1).tolist()
    return _Node(tree.dump(nodes), tuple(draws), tuple(held), seen, tuple(returns.tolist()))


def _move(tree: Tree, nodes: Nodes, actions: tuple[int, ...]) -> Nodes:
    if len(actions) == 1:
        draw = tree.cards.searchsorted(actions[0])
        return tree.after(nodes, ONE, np.array([[0] * tree.rules.players + [draw]]))
    return tree.after(nodes, ONE, np.array([[*actions, 0]]))


def _moves(tree: Tree, nodes: Nodes, history: Sequence[int]) -> Iterator[tuple[int, Nodes]]:
    """How many actions each whole move of a history takes, and the node after it."""
    at = 0
    while at + (size := 1 if tree.options(nodes)[1].any() else tree.rules.players) <= len(history):
        nodes, at = _move(tree, nodes, tuple(history[at : at + size])), at + size
        yield size, nodes


@dataclass(frozen=True, eq=False)
class _Origin:
    """The node, with notes, that a state's history goes on from after its first `skip` actions."""

    nodes: Nodes
    skip: int = 0

    def __deepcopy__(self, _: object) -> Self:
        return self


@lru_cache(maxsize=8)
def _remembered(rules: Rules, origin: _Origin | None, history: tuple[int, ...]) -> Nodes:
    tree = _tree(rules, True)
    first, skip = (origin.nodes, origin.skip) if origin else (tree.root, 0)
    return [(0, first), *_moves(tree, first, history[skip:])][-1][1]


class KrigGame(pyspiel.Game):  # type: ignore[misc]
    """Made by `pyspiel.load_game("python_krig", {"variant": "choose", ...})`."""

    def __init__(self, params: Mapping[str, int | str] | None = None) -> None:
        self.rules = rules = rules_from(params or {})
        # Two seats lay in each layer, but for down layers in which they save their last card.
        longest = rules.deck_size + rules.face_down * rules.players
        self.layers = rules.max_rounds * (
            longest if rules.short == "last_card" else rules.deck_size // 2
        )
        size = (self.layers + 1) * (width(rules, "table") + rules.slots)
        self.has_tensor = size <= LONGEST_TENSOR
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.slots,
            max_chance_outcomes=max(rules.deck) + 1,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            # This bounds chance's draws too, and wrappers multiply it within 31 bits.
            max_game_length=min((rules.max_rounds + 1) * longest, 2**26),
        )
        super().__init__(_game_type(self.has_tensor), info, dict(params or {}))

    def __reduce__(self) -> tuple[type["KrigGame"], tuple[dict[str, int | str]]]:
        return KrigGame, (self.get_parameters(),)  # OpenSpiel's own would lose our attributes

    def new_initial_state(self) -> "KrigState":
        return KrigState(self)

    def make_py_observer(
        self,
        kind: pyspiel.IIGObservationType | None = None,
        params: Mapping[str, object] | None = None,
    ) -> "_Observer | None":
        """A seat's own view, with or without perfect recall. Any other kind is None."""
        own = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params:
            raise KrigValueError(f"the observers of {NAME} take no parameters, not {params}")
        if kind and not (kind.public_info and kind.private_info == own):
            return None
        return _Observer(self, bool(kind and kind.perfect_recall))


class KrigState(pyspiel.State):  # type: ignore[misc]
    origin: _Origin | None = None  # of a state that was resampled

    def __init__(self, game: KrigGame) -> None:
        super().__init__(game)
        self.node = _after(game.rules, b"", ())
        # For each seat and layer: the observation, then a 1 for the slot that it laid.
        self.recall = (b"",) * game.rules.players

    def current_player(self) -> int:
        if self.node.returns:
            return pyspiel.PlayerId.TERMINAL
        return pyspiel.PlayerId.CHANCE if self.node.draws else pyspiel.PlayerId.SIMULTANEOUS

    def is_terminal(self) -> bool:
        return bool(self.node.returns)

    def returns(self) -> list[float]:
        return [*self.node.returns] or [0.0] * len(self.recall)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [*self.node.draws]

    def _legal_actions(self, player: int) -> list[int]:
        if player == pyspiel.PlayerId.SIMULTANEOUS:
            return [*range(math.prod(self.node.held))]
        return [*range(self.node.held[self._seat(player)])]

    def _seat(self, player: int) -> int:
        return check_int("player", player, 0, len(self.recall) - 1)

    def _slots(self, joint: int) -> list[int]:
        """Seat 0's slot is the lowest digit, as in OpenSpiel's own games."""
        joint = check_int("a joint action", joint, 0, math.prod(self.node.held) - 1)
        return [*map(int, np.unravel_index(joint, self.node.held, order="F"))]

    def apply_action(self, action: int) -> None:
        """A joint action enters the history as each seat's slot."""
        if self.is_simultaneous_node():
            self.apply_actions(self._slots(action))
        else:
            super().apply_action(action)

    def child(self, action: int) -> "KrigState":
        (child := self.clone()).apply_action(action)
        return child

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "KrigState":
        """A state that `player` cannot tell from this one. Its history starts there, and the other
        seats remember nothing."""
        seat, rules = self._seat(player), (game := self.get_game()).rules
        if not self.is_simultaneous_node():
            raise KrigValueError("only a state in which the seats are to lay can be resampled")
        known, world = _remembered(rules, self.origin, tuple(self.history())), KrigState(game)
        world.origin = _Origin(_tree(rules, True).redealt(known, seat, int(sampler() * 2**53)))
        world.node = _after(rules, _tree(rules).dump(world.origin.nodes), ())
        world.recall = tuple(own * (i == seat) for i, own in enumerate(self.recall))
        return world

    def _apply_action(self, action: int) -> None:
        if action not in dict(self.node.draws):
            raise KrigValueError(f"chance cannot draw a {action} here")
        self.node = _after(self.get_game().rules, self.node.dumped, (action,))

    def _apply_actions(self, actions: list[int]) -> None:
        rules, node = self.get_game().rules, self.node
        legal = all(0 <= slot < held for slot, held in zip(actions, node.held, strict=False))
        if node.draws or node.returns or len(actions) != rules.players or not legal:
            raise KrigValueError(f"the seats cannot lay the slots {actions} here")
        laid = np.eye(rules.slots, dtype=np.float32)
        each = zip(self.recall, node.seen, actions, strict=True)
        self.recall = tuple(before + seen + laid[slot].tobytes() for before, seen, slot in each)
        self.node = _after(rules, node.dumped, tuple(actions))

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.SIMULTANEOUS:
            return f"slots {self._slots(action)}"
        return f"{'card' if player == pyspiel.PlayerId.CHANCE else 'slot'} {action}"

    def __str__(self) -> str:
        dumped = self.origin and self.origin.nodes.games.tobytes()
        start = f"world {blake2b(dumped, digest_size=6).hexdigest()}: " if dumped else ""
        return start + self.history_str()


def resample(state: pyspiel.State, player: int) -> pyspiel.State:
    """For `ISMCTSBot.set_resampler`, since OpenSpiel's turn-based wrapper does not pass that on."""
    real, world = state.simultaneous_game_state(), state.get_game().new_initial_state()
    history, settled = state.history(), len(real.history())
    for action in history[:settled]:
        world.apply_action(action)
    drawn = real.resample_from_infostate(player, random.random)
    vars(world.simultaneous_game_state()).update(
        vars(drawn), origin=replace(drawn.origin, skip=settled)
    )
    for seat, slot in enumerate(history[settled:]):  # the others have chosen in secret
        world.apply_action(slot if seat == player else random.choice(world.legal_actions()))
    return world


class _Observer:
    """A seat's "table" observation. With perfect recall, each of those so far, with its slot."""

    def __init__(self, game: KrigGame, recalls: bool) -> None:
        self.rules, self.recalls = game.rules, recalls
        self.width = width(game.rules, "table") + game.rules.slots * recalls
        shape = (game.layers + 1, self.width) if recalls else (self.width,)
        self.tensor: Any = None
        self.dict = {}
        if game.has_tensor or not recalls:
            self.tensor = np.zeros(np.prod(shape), np.float32)
            self.dict = {"layers" if recalls else "table": self.tensor.reshape(shape)}

    def _known(self, state: KrigState, player: int) -> bytes:
        player = state._seat(player)
        now = state.node.seen[player] if state.node.seen else b""
        return state.recall[player] + now if self.recalls else now

    def set_from(self, state: KrigState, player: int) -> None:
        if self.tensor is None:
            raise KrigValueError(
                "these rules have no information-state tensor, as it would be too long: "
                "use the string, or lower max_rounds"
            )
        known = np.frombuffer(self._known(state, player), np.float32)
        self.tensor[: len(known)], self.tensor[len(known) :] = known, 0

    def string_from(self, state: KrigState, player: int) -> str:
        known, step = self._known(state, player), 4 * self.width
        lines = (_line(self.rules, known[at : at + step]) for at in range(0, len(known), step))
        return "\n".join([f"seat {player}", *lines])


@lru_cache(maxsize=100_000)
def _line(rules: Rules, known: bytes) -> str:
    """An observation, and the slot that was laid if it is there, in whole numbers."""
    numbers = np.frombuffer(known, np.float32)
    names = (name for name in fields(rules, "table") if name not in ("lowest", "highest"))
    parts = [f"{k}={','.join(map(str, decode(rules, 'table', numbers, k)))}" for k in names]
    parts += [f"laid={slot}" for slot in np.flatnonzero(numbers[width(rules, "table") :])]
    return " ".join(parts)


class KrigPolicy(SpielPolicy):  # type: ignore[misc]
    """One of our policies, in every seat, as OpenSpiel's algorithms take it. It may remember.

    `game` is "python_krig", bare or in wrappers such as `turn_based_simultaneous_game`.
    """

    def __init__(self, game: pyspiel.Game, policy: Policy) -> None:
        super().__init__(game, [*range(game.num_players())])
        rules = _rules_of(game)
        self.player = player_for(policy, rules)
        if isinstance(self.player, str):
            remembers, self.state_size = SCRIPTS[self.player].obs_spec == "memory", 0
        else:
            obs_spec, self.state_size = self.player.obs_spec, self.player.state_size
            if obs_spec.observation == "full":
                raise KrigValueError(
                    f"a policy that sees 'full' cannot play {NAME}, which hides cards"
                )
            if self.player.searches:
                raise KrigValueError(
                    "a policy that searches has no fixed probabilities for OpenSpiel's algorithms: "
                    "its worlds follow from its dice"
                )
            remembers = obs_spec.remembers
        self.tree = Tree(rules, memory=remembers)
        self._answers: dict[bytes, dict[int, float]] = {}  # by a digest of the information state
        self._replayed: dict[object, tuple[list[int], Nodes, Floats]] = {}  # for each seat

    def action_probabilities(
        self, state: pyspiel.State, player_id: int | None = None
    ) -> dict[int, float]:
        seat = state.current_player() if player_id is None else player_id
        if seat < 0:
            raise KrigValueError("name the player_id: no one seat is to move in this state")
        if (
            len(
                legal := state.legal_actions(
                    check_int("player_id", seat, 0, len(self.player_ids) - 1)
                )
            )
            < 2
        ):
            return dict.fromkeys(legal, 1.0)
        known = blake2b(state.information_state_string(seat).encode(), digest_size=16).digest()
        if known not in self._answers:
            inner = getattr(state, "simultaneous_game_state", lambda: state)()
            chances = self._chances(state.history(), seat, getattr(inner, "origin", None))
            self._answers[known] = {slot: float(chances[slot]) for slot in legal}
        return dict(self._answers[known])

    def _chances(self, history: list[int], seat: int, origin: _Origin | None) -> Floats:
        """Play the game again from its history, which is all that a wrapper's state shows."""
        tree, player, blank = self.tree, self.player, np.zeros((1, self.state_size), np.float32)
        start = (history[: origin.skip], origin.nodes, blank) if origin else ([], tree.root, blank)
        last = self._replayed.get((seat, origin), start)
        done, nodes, memory = last if history[: len(last[0])] == last[0] else start
        at, memory = len(done), memory.copy()
        for size, after in _moves(tree, nodes, history[at:]):
            if size > 1 and self.state_size:
                tree.chances(nodes, ONE, seat, player, memory)
            nodes, at = after, at + size
        if origin is None:
            self._replayed[seat, origin] = history[:at], nodes, memory
        return tree.chances(nodes, ONE, seat, player, memory.copy() if self.state_size else None)[0]


def _rules_of(game: pyspiel.Game) -> Rules:
    params = game.get_parameters() | {"name": game.get_type().short_name}
    while "game" in params:
        params = params["game"]
    if params.pop("name", None) != NAME:
        raise KrigTypeError(f"game must be {NAME}, or a wrapper around it, not {game}")
    return rules_from(params)


pyspiel.register_game(_game_type(has_tensor=True), KrigGame)
