"""`Numbering`: one number for all nodes of a `Tree` that have the same future.

A node is stored as a key: the fields that the future depends on, with cards whose order cannot
matter sorted. The count of rounds is left out, so there is no cap.
"""

from collections.abc import Collection, Sequence

import numpy as np

from krig_env.core.pickups import BY_CHANCE
from krig_env.engine.compiler import I64, U64, Ints, Kernel, Records, compiled
from krig_env.engine.game.rng import mix
from krig_env.engine.game.state import (
    PLAYING,
    WON,
    Game,
    card_at,
    entry,
    has,
    players,
    put,
    read_params,
    unpack,
)
from krig_env.solvers.tree import Nodes, Tree

HEAD, PER_SEAT = 7, 5  # numbers in a key besides its cards
STRIDE = 1 << 20  # keys between two chances for Ctrl-C


class Numbering:
    """The first numbers are the endings: a win for each seat, then a draw. The root is next.

    `sight` is the most that any policy depends on: "hand" for the cards and the kind of layer,
    "table" for the last up cards as well, and "full" for the order of the table and the side piles
    too. The hands of the seats in `any_order` are sorted.
    """

    def __init__(self, tree: Tree, obs_spec: str = "full", any_order: Collection[int] = ()) -> None:
        self.tree, self.obs_spec, self.size, seats = tree, obs_spec, 0, tree.rules.players
        ordered_table = obs_spec == "full" or tree.rules.pickup not in BY_CHANCE
        sorted_hands = sum(1 << seat for seat in any_order)
        self._detail = obs_spec != "hand", obs_spec == "full", ordered_table, sorted_hands
        state = tree.root.games
        width = HEAD + PER_SEAT * seats + int(state["count"].sum()) * (3 if ordered_table else 1)
        kind = np.uint8 if state["table"].shape[1] < 256 else np.uint16
        self._keys, self._index = np.zeros((0, width), kind), np.zeros(1, np.int32)
        self.bytes_each, self.endings = width * self._keys.itemsize, seats + 1
        endings = np.zeros((self.endings, width), kind)
        endings[:seats, 0] = 1 << np.arange(seats)
        self._look_up(endings, add=True)
        self.add(tree.root)

    def add(self, nodes: Nodes) -> Ints:
        """Each node's number. A new node gets the next."""
        return self._look_up(self._pack(nodes), add=True)

    def find(self, nodes: Nodes) -> Ints:
        """Each node's number, or -1."""
        return self._look_up(self._pack(nodes), add=False)

    def nodes(self, start: int, stop: int) -> Nodes:
        """A node for each of these numbers, which must be past the endings."""
        keys = self._keys[start : min(stop, self.size)]
        nodes = Nodes(np.zeros(len(keys), self.tree.root.games.dtype), self.tree.root.setup)
        unpack_keys(nodes.games, nodes.setup, self._detail[2], keys)
        return nodes

    def _pack(self, nodes: Nodes) -> Ints:
        keys = np.zeros((len(nodes.games), self._keys.shape[1]), self._keys.dtype)
        pack_keys(nodes.games, nodes.setup, *self._detail, keys)
        return keys

    def _look_up(self, keys: Ints, add: bool) -> Ints:
        if add and self.size + len(keys) > len(self._keys):
            known, room = self._keys[: self.size], 1 << (self.size + len(keys)).bit_length()
            self._keys = np.zeros((room, known.shape[1]), known.dtype)
            self._index, self.size = np.zeros(2 * room, np.int32), 0
            for start in range(0, len(known), STRIDE):
                self._look_up(known[start : start + STRIDE], add=True)
        numbers = np.empty(len(keys), np.int32)
        table = self._keys, self._index, self.size
        self.size = look_up(*table, keys, add, numbers)
        return numbers


@Kernel
def pack_keys(
    games: Sequence[Game],
    packed: Records,
    last_up: bool,
    ordered_sides: bool,
    ordered_table: bool,
    sorted_hands: int,
    keys: Ints,
) -> None:
    params = read_params(packed)
    for i in range(len(games)):
        game, key = games[i], keys[i]
        if game.end != PLAYING:
            key[0] = game.alive * (game.end == WON)
            continue
        key[0], key[1], key[2], key[3] = game.alive, game.fight, game.laying, game.downs
        key[4], key[5], key[6], at = game.layer, game.depth, game.table_size, I64(HEAD)
        for seat in range(players(game, params)):
            count, loose = game.count[seat], game.loose[seat] * has(game.shuffling, seat)
            key[at], key[at + 1], key[at + 2] = count, game.hand[seat], game.side[seat]
            key[at + 3], key[at + 4] = loose, game.up[seat] * last_up
            at += PER_SEAT
            for place in range(count):
                key[at + place] = card_at(game, seat, place)
            sort(key, at, at + min(game.hand[seat], count - loose) * has(sorted_hands, seat))
            at += count
            sort(key, at - max(loose, 0 if ordered_sides else game.side[seat]), at)
        for place in range(game.table_size):
            layer, seat, key[at] = unpack(game.table[place])
            if ordered_table:
                key[at + 1], key[at + 2] = seat, layer
            at += 3 if ordered_table else 1
        if not ordered_table:
            sort(key, at - game.table_size, at)


@Kernel
def unpack_keys(games: Sequence[Game], packed: Records, ordered_table: bool, keys: Ints) -> None:
    params = read_params(packed)
    for i in range(len(games)):
        game, key = games[i], keys[i]
        game.alive, game.fight, game.laying, game.downs = key[0], key[1], key[2], key[3]
        game.layer, game.depth, game.table_size, at = key[4], key[5], key[6], I64(HEAD)
        game.rounds = -2  # far from the cap
        for seat in range(players(game, params)):
            game.count[seat], game.hand[seat], game.side[seat] = key[at], key[at + 1], key[at + 2]
            game.loose[seat], game.up[seat] = key[at + 3], key[at + 4]
            game.shuffling |= (game.loose[seat] > 0) << seat
            at += PER_SEAT
            for place in range(game.count[seat]):
                put(game, seat, place, key[at + place])
            at += game.count[seat]
        for place in range(game.table_size):
            seat = I64(key[at + 1]) if ordered_table else 0
            layer = I64(key[at + 2]) if ordered_table else game.layer - 1
            game.table[place] = entry(layer, seat, key[at])
            at += 3 if ordered_table else 1


@compiled
def sort(key: Ints, start: int, stop: int) -> None:
    for i in range(start + 1, stop):
        while i > start and key[i - 1] > key[i]:
            key[i - 1], key[i] = key[i], key[i - 1]
            i -= 1


@Kernel
def look_up(
    known: Ints,
    index: Ints,
    size: int,
    keys: Ints,
    add: bool,
    numbers: Ints,
) -> int:
    """Find `keys` among the `size` known ones, and return their new count.

    `index` is a hash table of numbers plus one, with 0 for an empty place.
    """
    for k in range(len(keys)):
        code = U64(0)
        for i in range(keys.shape[1]):
            code = code * U64(1099511628211) + keys[k, i]
        place = I64(mix(code) >> U64(1)) & (len(index) - 1)
        while index[place] and differ(keys[k], known[index[place] - 1]):
            place = (place + 1) & (len(index) - 1)
        if add and not index[place]:
            for i in range(keys.shape[1]):
                known[size, i] = keys[k, i]
            size += 1
            index[place] = size
        numbers[k] = index[place] - 1
    return size


@compiled
def differ(one: Ints, other: Ints) -> bool:
    found = False
    for i in range(len(one)):
        found |= one[i] != other[i]
    return found
