"""`Numbering`: one number for all nodes of a `Tree` that have the same future.

A node is stored as a key: the fields that the future depends on, with cards whose order cannot
matter sorted. The count of rounds is left out, so there is no cap.
"""

from collections.abc import Collection
from enum import IntEnum

import numpy as np

from krig_env.analysis.solvers.keys import (
    ALIVE,
    HEAD,
    PER_ORDERED_CARD,
    PER_SEAT,
    KeyFormat,
    look_up,
    pack_keys,
    unpack_keys,
)
from krig_env.analysis.solvers.tree import Nodes, Tree
from krig_env.core.pickups import BY_CHANCE
from krig_env.engine import Ints

REHASH_BATCH = 1 << 20  # keys between two moments at which Ctrl-C is heard


class Detail(IntEnum):
    """How much of a position the policies depend on. Each level includes those before it."""

    HAND = 0  # the cards, and the kind of layer
    TABLE = 1  # the last up cards
    FULL = 2  # the order of the table and of the side piles


class Numbering:
    """Numbers nodes as they are added. The first are a win for each seat, a draw, and the root.

    Args:
        tree: The tree whose nodes it numbers.
        detail: How much two nodes must share to get one number.
        sorted_seats: The seats whose hand's order matters to no policy.

    Attributes:
        endings: The number of endings.
        size: The number of nodes so far, with the endings.
        key_bytes: The memory that one node's key takes.
    """

    def __init__(self, tree: Tree, detail: Detail, sorted_seats: Collection[int]) -> None:
        seats = tree.rules.players
        root = tree.root.games
        self._format = KeyFormat(
            last_up=detail >= Detail.TABLE,
            ordered_sides=detail == Detail.FULL,
            ordered_table=detail == Detail.FULL or tree.rules.pickup not in BY_CHANCE,
            sorted_hands=sum(1 << seat for seat in sorted_seats),
        )
        per_card = PER_ORDERED_CARD if self._format.ordered_table else 1
        width = HEAD + PER_SEAT * seats + per_card * int(root["count"].sum())
        dtype = np.uint8 if root["table"].shape[1] < 256 else np.uint16
        self._keys = np.zeros((0, width), dtype)
        self._index = np.zeros(1, np.int32)
        self.tree = tree
        self.endings = seats + 1
        self.size = 0
        self.key_bytes = width * self._keys.itemsize
        ending_keys = np.zeros((self.endings, width), dtype)
        ending_keys[:seats, ALIVE] = 1 << np.arange(seats)
        self._add_keys(ending_keys)
        self.add(tree.root)

    def add(self, nodes: Nodes) -> Ints:
        """Return the number of each of `nodes`. One that is new gets the next."""
        return self._add_keys(self._pack(nodes))

    def find(self, nodes: Nodes) -> Ints:
        """Return the number of each of `nodes`, or -1 for one that was never added."""
        return self._look_up(self._pack(nodes), add=False)

    def nodes(self, start: int, stop: int) -> Nodes:
        """Return a node for each number from `start`, past the endings, to `stop` or `size`."""
        keys = self._keys[start : min(stop, self.size)]
        nodes = self.tree.blank(len(keys))
        unpack_keys(nodes.games, nodes.params, self._format, keys)
        return nodes

    def _pack(self, nodes: Nodes) -> Ints:
        keys = np.zeros((len(nodes.games), self._keys.shape[1]), self._keys.dtype)
        pack_keys(nodes.games, nodes.params, self._format, keys)
        return keys

    def _add_keys(self, keys: Ints) -> Ints:
        if self.size + len(keys) > len(self._keys):
            self._grow(self.size + len(keys))
        return self._look_up(keys, add=True)

    def _grow(self, needed: int) -> None:
        """Move the keys to a larger table, whose index is at most half full."""
        known = self._keys[: self.size]
        capacity = 1 << needed.bit_length()
        self._keys = np.zeros((capacity, known.shape[1]), known.dtype)
        self._index = np.zeros(2 * capacity, np.int32)
        self.size = 0
        for start in range(0, len(known), REHASH_BATCH):
            self._look_up(known[start : start + REHASH_BATCH], add=True)

    def _look_up(self, keys: Ints, add: bool) -> Ints:
        numbers = np.empty(len(keys), np.int32)
        self.size = look_up(self._keys, self._index, self.size, keys, add, numbers)
        return numbers
