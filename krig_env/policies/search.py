"""`Search`: a policy for two seats that tries every pair of slots in worlds, and asks a critic."""

from typing import Any

import numpy as np

from krig_env.checks import brief, whole
from krig_env.engine import (
    BY_HANDS,
    BY_SORTED_HANDS,
    Bools,
    Caller,
    Floats,
    Games,
    Ints,
    Layer,
    Position,
    Sight,
    Worlds,
    branch,
    decode,
    quick_silu,
    solve_layer,
)
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.policies import names
from krig_env.policies.contract import Policy, player_for
from krig_env.policies.network import Forward, Network
from krig_env.rules import Rules

AT_ONCE, MOST_ROWS = 4096, 128  # worlds and rows; a row's number shares 63 bits with a hand


class Search:
    """With `against`, the best reply to that policy, one choice deep. Without, it solves each layer
    as a game of its own and samples the solution.

    `network` has a critic that sees all cards, as the champion has and as a training with lookahead
    makes. Each choice draws `worlds` worlds. docs/search.md has the method.
    """

    searches = thread_safe = only_to_choose = True
    pull, rounds = 0.001, 40  # toward the network's probabilities, and of regret matching

    def __init__(self, network: Policy, *, against: Policy | None = None, worlds: int = 32) -> None:
        self.network, self.against = names.resolve(network), against
        if not isinstance(self.network, Network):
            raise KrigTypeError(f'Search takes a Network or "champion", not {brief(network)}')
        if self.network.rules.players != 2 or not self.network.seeing_critic:
            raise KrigValueError(
                f"{self.network!r} cannot search: that takes two seats and a seeing_critic. Use "
                "champion, or train a network with --lookahead"
            )
        self.worlds = whole("worlds", worlds, 1, 10**6)
        self._critic = Forward(self.network.seeing_critic, quick_silu)
        self.rules, self._sight = self.network.setting
        self.observation, self.sort_hand = self._sight
        self._other = None if against is None else player_for(against, self.rules, "against")
        if isinstance(self._other, Caller) and self._other.state_size:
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
        parts = [
            self._solved(
                position.part(rows), position.seat, rows - rows[0], observations[rows], masks[rows]
            )
            for rows in self._parts(position)
        ]
        return np.concatenate(parts)

    def values(self, position: Position, other: str | Caller) -> Floats:
        """(rows, slots): the mean pay after each slot against this player; -inf if it is empty."""
        return np.concatenate(
            [self._values(position.part(rows), other) for rows in self._parts(position)]
        )

    def _parts(self, position: Position) -> list[Ints]:
        size = min(max(AT_ONCE // self.worlds, 1), MOST_ROWS)
        return np.split(np.arange(len(position)), range(size, len(position), size))

    def _values(self, position: Position, other: Any) -> Floats:
        seat, solver = position.seat, getattr(other, "function", None)
        sorts = isinstance(other, Caller) and other.sight.sort_hand
        games, owners, counts = self._draw(position, False, sorts)
        if isinstance(solver, Search) and solver.against is None:  # one solution serves all hands
            seen, masks = games.observe(1 - seat, other.sight)
            chances = solver._solved(position, 1 - seat, owners, seen, masks.view(bool))
        else:
            chances = games.chances(other, 1 - seat)[0]
        values = np.einsum("wab,wb,w->wa", self._pays(games, seat, chances, sorts), chances, counts)
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        held = games.observe(seat, Sight(), firsts)[1]
        return np.where(held, np.add.reduceat(values, firsts) / self.worlds, -np.inf)

    def _solved(
        self, position: Position, seat: int, owners: Ints, seen: Floats, masks: Bools
    ) -> Floats:
        """The probabilities of `seat` where it is shown `seen` in these rows of a position.

        It is the network's where its hand is in no world, and against a seat that has kept a habit:
        the network has learned to punish those, and the solution would not.
        """
        chances = self.network.chances(seen, masks)
        streaks = decode(self.rules, self.observation, seen, "streaks", whole=False)[:, 3:]
        asked = np.flatnonzero(masks[:, 1] & ~streaks.any(axis=1))
        if not len(asked):
            return chances
        rows, owners = np.unique(owners[asked], return_inverse=True)
        worlds = self._draw(position.part(rows), True, self.sort_hand)
        (keys, *own), (_, *other) = (self._types(worlds, one) for one in (seat, 1 - seat))
        types = np.stack([own[0], other[0] + len(keys)])
        held, prior = (np.concatenate(part) for part in zip(own[1:], other[1:], strict=True))
        pays = self._pays(worlds.games, seat, held[types[1]], self.sort_hand)
        layer = Layer(pays, worlds.counts.astype(float), types, held, prior)
        mixes = solve_layer(worlds.games, layer, self.pull, self.rounds)
        wanted = self._keys(owners, seen[asked])
        found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        chances[asked[keys[found] == wanted]] = mixes[found[keys[found] == wanted]]
        return chances

    def _draw(self, position: Position, public: bool, other_sorts: bool) -> Worlds:
        merge = BY_SORTED_HANDS if self.sort_hand and other_sorts else BY_HANDS
        return position.worlds(self.worlds, int(public), public, self._sight, merge=merge)

    def _pays(self, games: Games, seat: int, chances: Any, sorts: bool) -> Floats:
        """(worlds, own slots, the other's): the pay that the critic expects after each pair."""
        branches = branch(games, np.arange(len(games)), seat, chances, np.full(len(games), sorts))
        return branches.table(np.tanh(self._critic(branches.after)))

    def _keys(self, owners: Ints, seen: Floats) -> Ints:
        """A number for each row and hand. Every observation begins as "table" does."""
        return (
            decode(self.rules, "table", seen, "hand") @ 128 ** np.arange(self.rules.hand)
            | owners << 56
        )

    def _types(self, worlds: Worlds, seat: int) -> tuple[Ints, Ints, Bools, Floats]:
        """The keys of a seat's distinct hands, each world's, and their masks and probabilities."""
        keys = self._keys(
            worlds.owners, worlds.games.observe(seat, Sight("table", self.sort_hand))[0]
        )
        keys, firsts, types = np.unique(keys, return_index=True, return_inverse=True)
        seen, masks = worlds.games.observe(seat, self._sight, firsts)
        return keys, types, masks.view(bool), self.network.chances(seen, masks.view(bool))


def _master(network: Network) -> Search:
    (master := Search(network, worlds=64)).source = network.source
    return master


names.searcher["master-v0"] = _master
