"""`Search`: a policy for two seats that tries every pair of slots in worlds, and asks a critic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from krig_env.core.checks import check_int, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import Bools, Floats, Games, Ints, ObservationSpec, PythonPolicy, decode
from krig_env.networks.network import Forward, Network
from krig_env.networks.silu import quick_silu
from krig_env.policies import names
from krig_env.policies.contract import Policy, player_for
from krig_env.search.branches import branch
from krig_env.search.position import Position, Worlds
from krig_env.search.regret_matching import Layer, solve_layer
from krig_env.search.worlds import BY_HANDS, BY_SORTED_HANDS

AT_ONCE, MOST_ROWS = 4096, 128  # worlds and rows; a row's number shares 63 bits with a hand
Solution = Callable[[int, Ints, Floats, Any], Floats]  # of a seat, rows, observations and masks


class Search:
    """With `against`, the best reply to that policy, one choice deep. Without, it solves each layer
    as a game of its own and samples the solution.

    `network` has a critic that sees all cards, as the champion has and as a training with lookahead
    makes. Each choice draws `worlds` worlds. With `both_sides` the critic, which must come from
    self-play, values each branch for both seats. docs/search.md has the method.
    """

    searches = thread_safe = only_to_choose = True
    pull, rounds = 0.001, 40  # toward the network's probabilities, and of regret matching
    lean = 30  # how far a slot's probability moves with its gain in the seat's own worlds
    habit = 0.85  # a streak of some 30 openings. A shorter one is mostly for want of known cards

    def __init__(
        self,
        network: Policy,
        *,
        against: Policy | None = None,
        worlds: int = 32,
        both_sides: bool = False,
    ) -> None:
        self.network, self.against = names.resolve(network), against
        if not isinstance(self.network, Network):
            raise KrigTypeError(f'Search takes a Network or "champion", not {short_repr(network)}')
        if self.network.rules.players != 2 or not self.network.seeing_critic:
            raise KrigValueError(
                f"{self.network!r} cannot search: that takes two seats and a seeing_critic. Use "
                "champion, or train a network with --lookahead"
            )
        self.worlds = check_int("worlds", worlds, 1, 10**6)
        self._sides = np.array([0.5, -0.5] if true_or_false("both_sides", both_sides) else [1], "f")
        self._critic = Forward(self.network.seeing_critic, quick_silu)
        self.rules, self._sight = self.network.setting
        self.observation, self.sort_hand = self._sight
        self._other = None if against is None else player_for(against, self.rules, "against")
        if isinstance(self._other, PythonPolicy) and self._other.state_size:
            raise KrigValueError("against cannot have state_size: a world holds no policy's state")
        reply = "" if against is None else f", against={names.name_of(against)}"
        self.source = f"Search({names.name_of(network)}{reply})"

    def __repr__(self) -> str:
        return f"<{self.source} with {self.worlds} worlds>"

    def check_rules(self, rules: Rules) -> None:
        self.network.check_rules(rules)

    def __call__(self, observations: Floats, masks: Bools, *, position: Position) -> Ints | Floats:
        if self._other is not None:
            return self.values(position, self._other).argmax(axis=1)
        chances = self.network.chances(observations, masks)
        for rows in self._parts(np.flatnonzero(self._solves(observations, masks))):
            chances[rows] = self._played(position.part(rows), observations[rows], masks[rows])
        return chances

    def values(self, position: Position, other: str | PythonPolicy) -> Floats:
        """(rows, slots): the mean pay after each slot against this player; -inf if it is empty."""
        parts = map(position.part, self._parts(np.arange(len(position))))
        return np.concatenate([self._against(part, other) for part in parts])

    def _parts(self, rows: Ints) -> list[Ints]:
        size = min(max(AT_ONCE // self.worlds, 1), MOST_ROWS)
        return [rows[at : at + size] for at in range(0, len(rows), size)]

    def _against(self, position: Position, other: Any) -> Floats:
        seat, solver = position.seat, getattr(other, "function", None)
        sorts = isinstance(other, PythonPolicy) and other.obs_spec.sort_hand
        games, owners, _ = worlds = self._draw(position, self.worlds, False, sorts)
        if isinstance(solver, Search) and solver.against is None:  # one solution serves all hands
            seen = games.observe(1 - seat, other.obs_spec)
            chances = solver._solve(position)(1 - seat, owners, *seen)
        else:
            chances = position.seating_in(games).probabilities(other, 1 - seat)[0]
        held = games.observe(seat, ObservationSpec(), np.flatnonzero(np.diff(owners, prepend=-1)))[
            1
        ]
        return np.where(held, self._means(worlds, seat, chances, sorts), -np.inf)

    def _means(self, worlds: Worlds, seat: int, chances: Floats, sorts: bool) -> Floats:
        """(rows, slots): the mean pay of each slot against the other seat's `chances`."""
        games, owners, counts = worlds
        values = np.einsum("wab,wb,w->wa", self._pays(games, seat, chances, sorts), chances, counts)
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        return np.add.reduceat(values, firsts) / np.add.reduceat(counts, firsts)[:, None]

    def _solves(self, seen: Floats, masks: Bools) -> Bools:
        """Not against a habit, which the network has learned to punish and a solution would not."""
        streaks = decode(self.rules, self.observation, seen, "streaks", whole=False)[:, 3:]
        return masks[:, 1] & (streaks < self.habit).all(axis=1)

    def _played(self, position: Position, seen: Floats, masks: Bools) -> Floats:
        """The solution, leaning toward what the seat knows beyond it, such as its down cards."""
        seat, solution = position.seat, self._solve(position)
        mix = solution(seat, np.arange(len(seen)), seen, masks)
        own = self._draw(position, -(-self.worlds // 4), False, self.sort_hand)
        other = solution(1 - seat, own.owners, *own.games.observe(1 - seat, self._sight))
        values = self._means(own, seat, other, self.sort_hand)
        mix += self.lean * (values - (values * mix).sum(axis=1, keepdims=True))
        return (mix := mix.clip(0) * masks) / mix.sum(axis=1, keepdims=True)

    def _solve(self, position: Position) -> Solution:
        """Both seats' probabilities for every hand; the network's for one that is in no world."""
        worlds = self._draw(position, self.worlds, True, self.sort_hand)
        keys, types, held, prior = zip(*(self._types(worlds, seat) for seat in (0, 1)), strict=True)
        pays = self._pays(worlds.games, 0, held[1][types[1]], self.sort_hand)
        both = np.stack([types[0], types[1] + len(keys[0])]), *map(np.concatenate, (held, prior))
        layer = Layer(pays, worlds.counts.astype(float), *both)
        mixes = np.split(solve_layer(worlds.games, layer, self.pull, self.rounds), [len(keys[0])])

        def solution(seat: int, owners: Ints, seen: Floats, masks: Bools) -> Floats:
            wanted, masks = self._keys(owners, seen), masks.view(bool)
            found = keys[seat].searchsorted(wanted).clip(max=len(keys[seat]) - 1)
            chances = mixes[seat][found]
            rest = (keys[seat][found] != wanted) | ~self._solves(seen, masks)
            if rest.any():
                chances[rest] = self.network.chances(seen[rest], masks[rest])
            return chances

        return solution

    def _draw(self, position: Position, each: int, public: bool, other_sorts: bool) -> Worlds:
        merge = BY_SORTED_HANDS if self.sort_hand and other_sorts else BY_HANDS
        return position.worlds(each, int(public), public, self._sight, merge=merge)

    def _pays(self, games: Games, seat: int, chances: Any, sorts: bool) -> Floats:
        """(worlds, own slots, the other's): the pay that the critic expects after each pair."""
        rows, sides = np.arange(len(games)), len(self._sides)
        branches = branch(games, rows, seat, chances, np.full(len(games), sorts), sides)
        values = np.tanh(self._critic(branches.after.reshape(-1, branches.after.shape[1] // sides)))
        return branches.table(values.reshape(-1, sides) @ self._sides)

    def _keys(self, owners: Ints, seen: Floats) -> Ints:
        """A number for each row and hand. Every observation begins as "table" does."""
        return (
            decode(self.rules, "table", seen, "hand") @ 128 ** np.arange(self.rules.hand)
            | owners << 56
        )

    def _types(self, worlds: Worlds, seat: int) -> tuple[Ints, Ints, Bools, Floats]:
        """The keys of a seat's distinct hands, each world's, and their masks and probabilities."""
        keys = self._keys(
            worlds.owners, worlds.games.observe(seat, ObservationSpec("table", self.sort_hand))[0]
        )
        keys, firsts, types = np.unique(keys, return_index=True, return_inverse=True)
        seen, masks = worlds.games.observe(seat, self._sight, firsts)
        return keys, types, masks.view(bool), self.network.chances(seen, masks.view(bool))


def _master(network: Network) -> Search:
    (master := Search(network, worlds=64)).source = network.source
    return master


names.searcher["master-v0"] = _master
