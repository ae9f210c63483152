"""`LayerSearch`: a two-seat policy that tries every pair of slots in worlds, and asks a critic.

The public `Search` is this class with names for arguments. docs/search.md has the method.
"""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import Bools, Floats, Games, Ints, ObservationSpec, decode
from krig_env.policies import asking
from krig_env.policies.networks.forward import Forward
from krig_env.policies.networks.network import Network
from krig_env.policies.networks.silu import quick_silu
from krig_env.policies.player import Player
from krig_env.policies.search.branches import branch
from krig_env.policies.search.position import Position
from krig_env.policies.search.regret_matching import Layer, solve_layer
from krig_env.policies.search.worlds import BY_HANDS, BY_SORTED_HANDS, Worlds

WORLDS_AT_ONCE = 4096
# A hand's key has 7 bits for each of up to 8 cards, and above those 7 bits for its row.
CARD_BASE = 128
ROW_SHIFT = 56
ROWS_AT_ONCE = 128
HABITS_PER_SEAT = 3


def check_can_search(network: Network) -> None:
    """Refuse a network that is not for two seats, or has no privileged critic."""
    if network.rules.players != 2 or not network.seeing_critic:
        raise KrigValueError(
            f"{network!r} cannot search: that takes two seats and a seeing_critic. Use "
            "champion, or train a network with --lookahead"
        )


class SeeingCritic:
    """A network's privileged critic, which values every pair of slots in games with two seats.

    Args:
        network: It must pass `check_can_search`.
        both_sides: Whether each position is valued for both seats, and the mean counts.
    """

    def __init__(self, network: Network, both_sides: bool) -> None:
        self._forward = Forward(network.seeing_critic, quick_silu)
        self._side_weights = np.array([0.5, -0.5] if both_sides else [1.0], np.float32)

    def payoffs(self, games: Games, seat: int, tried: Floats | Bools, is_sorted: bool) -> Floats:
        """Return the reward that a seat can expect after each pair of slots.

        Args:
            games: Worlds, as the critic sees every card in them.
            seat: The seat. Its slots are as the batch shows them.
            tried: (games, slots): above 0 for those of the other seat's slots that are wanted.
            is_sorted: Whether the other seat's slots are those of its sorted hand.

        Returns:
            Payoffs of shape (games, own slots, the other's), with 0 for a pair that was not tried.
        """
        sides = len(self._side_weights)
        rows = np.arange(len(games))
        branches = branch(games, rows, seat, tried, np.full(len(games), is_sorted), sides)
        states = branches.after.reshape(-1, branches.after.shape[1] // sides)
        values = np.tanh(self._forward(states))
        return branches.table(values.reshape(-1, sides) @ self._side_weights)


class _Hands(NamedTuple):
    """The distinct hands that a seat has in some worlds.

    Attributes:
        keys: A rising number for each, which also holds its row of the position.
        of_world: Which of them each world has.
        held: (hands, slots): which slots hold a card.
        prior: (hands, slots): the network's probabilities.
    """

    keys: Ints
    of_world: Ints
    held: Bools
    prior: Floats


@dataclass(frozen=True)
class _Solution:
    """A solved layer: for each seat, the keys of its hands, and the probabilities for each."""

    keys: list[Ints]
    probabilities: list[Floats]


class LayerSearch:
    """A best response to one opponent, or without one a solution of each layer as its own game.

    Args:
        network: It must pass `check_can_search`.
        opponent: The player to respond to, or None.
        worlds: How many worlds it draws for each choice.
        both_sides: As in `SeeingCritic`.

    Attributes:
        pull: How strongly a solution is pulled toward the network's probabilities.
        rounds: Of regret matching.
        lean: How far a slot's probability moves with its gain in the seat's own worlds.
        habit: The value of "streaks" from which an opponent counts as predictable: some 30
            openings. A shorter streak is mostly for want of known cards.
    """

    searches = True
    thread_safe = True
    pull = 0.001
    rounds = 40
    lean = 30
    habit = 0.85

    def __init__(
        self,
        network: Network,
        opponent: Player | None,
        *,
        worlds: int,
        both_sides: bool,
    ) -> None:
        if opponent is not None and opponent.state_size:
            raise KrigValueError("against cannot have state_size: a world holds no policy's state")
        self.network = network
        self.opponent = opponent
        self.worlds = worlds
        self.both_sides = both_sides
        self.critic = SeeingCritic(network, both_sides)
        self.rules = network.rules
        self.observation = network.observation
        self.sort_hand = network.sort_hand
        self._obs_spec = ObservationSpec(network.observation, network.sort_hand)

    @property
    def fingerprint(self) -> str:
        """A hash of all that its choices depend on, but for its opponent."""
        settings = self.worlds, self.both_sides, self.pull, self.rounds, self.lean, self.habit
        digest = hashlib.sha256(f"{self.network.fingerprint}{settings}".encode())
        for layer in self.network.seeing_critic:
            for array in layer:
                digest.update(array.tobytes())
        return digest.hexdigest()

    def check_rules(self, rules: Rules) -> None:
        """Refuse other rules than those that the network learned, `max_rounds` aside."""
        self.network.check_rules(rules)

    def __call__(self, observations: Floats, masks: Bools, *, position: Position) -> Ints | Floats:
        """Choose for a batch of games.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.
            position: Draws the worlds of those games.

        Returns:
            For each row the best slot against the opponent, or without one probabilities.
        """
        if self.opponent is not None:
            return self.values(position, self.opponent).argmax(axis=1)
        probabilities = self.network.probabilities(observations, masks)
        for rows in self._parts(np.flatnonzero(self._is_to_solve(observations, masks))):
            part = position.part(rows)
            probabilities[rows] = self._leaning_solution(part, observations[rows], masks[rows])
        return probabilities

    def values(self, position: Position, opponent: Player) -> Floats:
        """Return the mean reward that the critic expects after each slot.

        Args:
            position: The games, and the seat.
            opponent: The player that lays the other seat's card.

        Returns:
            Values of shape (rows, slots), with -inf for an empty slot.
        """
        parts = self._parts(np.arange(len(position)))
        return np.concatenate([self._values(position.part(rows), opponent) for rows in parts])

    def _parts(self, rows: Ints) -> list[Ints]:
        """Cut rows into parts whose worlds fit in the processor's cache."""
        size = min(max(WORLDS_AT_ONCE // self.worlds, 1), ROWS_AT_ONCE)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _values(self, position: Position, opponent: Player) -> Floats:
        other_seat = 1 - position.seat
        function = opponent.function
        other_sorts = opponent.obs_spec.sort_hand
        worlds = self._draw(position, self.worlds, public=False, other_sorts=other_sorts)
        if isinstance(function, LayerSearch) and function.opponent is None:
            probabilities = function.solved_play(position, worlds, other_seat)
        else:
            probabilities, _ = asking.probabilities(worlds.games, opponent, other_seat)
        _, held = worlds.games.observe(position.seat, ObservationSpec(), _first_worlds(worlds))
        means = self._mean_payoffs(worlds, position.seat, probabilities, other_sorts)
        return np.where(held, means, -np.inf)

    def solved_play(self, position: Position, worlds: Worlds, seat: int) -> Floats:
        """Return how this search would play a seat in each world of a position, without the lean.

        One solution serves all the hands that the seat may have, so this is far quicker than to
        search in every world.
        """
        observations, masks = worlds.games.observe(seat, self._obs_spec)
        return self._look_up(self._solve(position), seat, worlds.owners, observations, masks)

    def _mean_payoffs(
        self, worlds: Worlds, seat: int, others_probabilities: Floats, other_sorts: bool
    ) -> Floats:
        """Return each slot's payoff, as a mean over a row's worlds and the other seat's slots."""
        payoffs = self.critic.payoffs(worlds.games, seat, others_probabilities, other_sorts)
        weighted = np.einsum("wab,wb,w->wa", payoffs, others_probabilities, worlds.counts)
        firsts = _first_worlds(worlds)
        return np.add.reduceat(weighted, firsts) / np.add.reduceat(worlds.counts, firsts)[:, None]

    def _is_to_solve(self, observations: Floats, masks: Bools) -> Bools:
        """Return a mask of the rows to solve: those with a choice and an unpredictable opponent.

        Against a predictable one the network wins more than an equilibrium does.
        """
        streaks = decode(self.rules, self.observation, observations, "streaks", whole=False)
        is_unpredictable = (streaks[:, HABITS_PER_SEAT:] < self.habit).all(axis=1)
        return masks[:, 1] & is_unpredictable

    def _leaning_solution(self, position: Position, observations: Floats, masks: Bools) -> Floats:
        """Solve the layer, and lean toward what only the seat knows, such as its down cards."""
        seat = position.seat
        solution = self._solve(position)
        mix = self._look_up(solution, seat, np.arange(len(position)), observations, masks)

        each = math.ceil(self.worlds / 4)
        own = self._draw(position, each, public=False, other_sorts=self.sort_hand)
        others_observations, others_masks = own.games.observe(1 - seat, self._obs_spec)
        others = self._look_up(solution, 1 - seat, own.owners, others_observations, others_masks)
        values = self._mean_payoffs(own, seat, others, self.sort_hand)

        gains = values - (values * mix).sum(axis=1, keepdims=True)
        mix = (mix + self.lean * gains).clip(0) * masks
        return mix / mix.sum(axis=1, keepdims=True)

    def _solve(self, position: Position) -> _Solution:
        """Solve the layer for every hand of both seats in worlds that a spectator would draw."""
        worlds = self._draw(position, self.worlds, public=True, other_sorts=self.sort_hand)
        first = self._hands(worlds, 0)
        second = self._hands(worlds, 1)
        tried = second.held[second.of_world]
        layer = Layer(
            payoffs=self.critic.payoffs(worlds.games, 0, tried, self.sort_hand),
            weights=worlds.counts.astype(float),
            types=np.stack([first.of_world, second.of_world + len(first.keys)]),
            held=np.concatenate([first.held, second.held]),
            prior=np.concatenate([first.prior, second.prior]),
        )
        probabilities = solve_layer(worlds.games, layer, self.pull, self.rounds)
        return _Solution([first.keys, second.keys], np.split(probabilities, [len(first.keys)]))

    def _look_up(
        self,
        solution: _Solution,
        seat: int,
        rows: Ints,
        observations: Floats,
        masks: Bools | Ints,
    ) -> Floats:
        """Return the solved probabilities for some hands, or else the network's."""
        held = masks.view(bool)
        keys = solution.keys[seat]
        wanted = self._keys(rows, observations)
        places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        probabilities = solution.probabilities[seat][places]
        unsolved = (keys[places] != wanted) | ~self._is_to_solve(observations, held)
        if unsolved.any():
            probabilities[unsolved] = self.network.probabilities(
                observations[unsolved], held[unsolved]
            )
        return probabilities

    def _draw(self, position: Position, each: int, *, public: bool, other_sorts: bool) -> Worlds:
        merge = BY_SORTED_HANDS if self.sort_hand and other_sorts else BY_HANDS
        seed = 1 if public else 0
        return position.worlds(each, seed, public, self._obs_spec, merge=merge)

    def _keys(self, rows: Ints, observations: Floats) -> Ints:
        """Return a number for each row and hand. Every observation begins as "table" does."""
        hands = decode(self.rules, "table", observations, "hand")
        return (hands @ CARD_BASE ** np.arange(self.rules.hand)) | (rows << ROW_SHIFT)

    def _hands(self, worlds: Worlds, seat: int) -> _Hands:
        tables, _ = worlds.games.observe(seat, ObservationSpec("table", self.sort_hand))
        keys, examples, of_world = np.unique(
            self._keys(worlds.owners, tables), return_index=True, return_inverse=True
        )
        observations, masks = worlds.games.observe(seat, self._obs_spec, examples)
        held = masks.view(bool)
        return _Hands(keys, of_world, held, self.network.probabilities(observations, held))


def _first_worlds(worlds: Worlds) -> Ints:
    """Return where the worlds of each row begin."""
    return np.flatnonzero(np.diff(worlds.owners, prepend=-1))
