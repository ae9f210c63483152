"""The slots that each game's seats have laid since its deal.

With its seed, they give the whole game again: any seat's belief when that is first needed, and a
record at any time. So an env that needs no belief keeps none.

A layer's slots take a few bits of a 64-bit *word*. A game fills one word in its own record, and
moves it to its row of a ring when it is full. Most games end before the ring does. For the others,
Python moves the ring's words to an *archive* before they are overwritten.
"""

from collections.abc import Sequence

import numpy as np

from krig_env.core.rules import Rules
from krig_env.engine import features
from krig_env.engine.compiler import U64, Ints, Records, optional
from krig_env.engine.game.state import Game, Params, players

RING_LAYERS = 1024  # 512 bytes for each default game
LAYERS_BETWEEN_CHECKS = 256
# An archive may hold the longest game that a record takes, and about as much as beliefs would.
ARCHIVE_BYTES = 4_000_000
ARCHIVE_BYTES_PER_GAME = 4096


@optional(features.HANDS)
def log_layer(game: Game, params: Params, ring: Ints, row: int) -> None:
    """Add the slots of the layer that was just laid."""
    slots = 0
    for seat in range(players(game, params)):
        slots |= game.slot[seat] << (seat * params.bits_per_slot)
    game.recent_slots = game.recent_slots << U64(64 >> params.word_shift) | U64(slots)
    if game.layers & ((1 << params.word_shift) - 1) == 0:
        word = (game.layers >> params.word_shift) - 1
        ring[row, word & (ring.shape[1] - 1)] = game.recent_slots


class SlotLog:
    """The ring and the archive of a batch of games.

    Args:
        rules: The games' rules. Where there is nothing to choose, the log takes no room.
        size: The number of games, or 0 for a batch that keeps no log.

    Attributes:
        ring: By game, its latest full words.
        bits_per_slot: As in `Params`.
        layers_per_word: How many layers fit in a word: a power of two.
    """

    def __init__(self, rules: Rules, size: int) -> None:
        self.seats = rules.players
        self.bits_per_slot = (rules.slots - 1).bit_length() if size else 0
        bits_per_layer = max(2, self.seats * self.bits_per_slot)
        self.layers_per_word = 64 >> (bits_per_layer - 1).bit_length()
        words = RING_LAYERS // self.layers_per_word if self.bits_per_slot else 0
        self.ring: Ints = np.zeros((size, words), np.uint64)
        self._archive: dict[int, bytes] = {}

    @property
    def nbytes(self) -> int:
        """The memory that the slots take."""
        return self.ring.nbytes + self._archive_bytes()

    @property
    def is_full(self) -> bool:
        """Whether the archive has outgrown its limit."""
        return self._archive_bytes() > ARCHIVE_BYTES + ARCHIVE_BYTES_PER_GAME * len(self.ring)

    def _archive_bytes(self) -> int:
        return sum(len(words) for words in self._archive.values())

    def make_room(self, games: Records) -> None:
        """Archive the oldest words of each game that might fill its ring before the next call."""
        if not self.bits_per_slot:
            return
        archived = games["archived"]
        is_logged = games["is_logged"] != 0
        still_going = (archived > 0) & is_logged
        self._archive = {row: words for row, words in self._archive.items() if still_going[row]}
        in_ring = games["layers"] - archived.astype(np.int64) * self.layers_per_word
        rows = np.flatnonzero(is_logged & (in_ring > RING_LAYERS - LAYERS_BETWEEN_CHECKS))
        count = LAYERS_BETWEEN_CHECKS // self.layers_per_word
        oldest = (archived[rows, None] + np.arange(count)) % self.ring.shape[1]
        for row, words in zip(rows.tolist(), self.ring[rows[:, None], oldest], strict=True):
            self._archive[row] = self._archive.get(row, b"") + words.tobytes()
        archived[rows] += count

    def drop_archive(self, games: Records) -> None:
        """Give up the logs of the games that have outgrown the ring."""
        games["is_logged"][list(self._archive)] = False
        self._archive = {}

    def read(self, games: Records, row: int) -> Ints:
        """Return one game's slots since its deal, as int8 of shape (layers, seats)."""
        game = games[row]
        layers = int(game["layers"])
        if not self.bits_per_slot:
            return np.zeros((layers, self.seats), np.int8)
        full_words, last_layers = divmod(layers, self.layers_per_word)
        older = self._archive[row] if game["archived"] else b""
        words = np.frombuffer(
            older + self._ring_words(row, game["archived"], full_words), np.uint64
        )
        full = self._unpacked(words, self.layers_per_word)
        return np.concatenate([full, self._unpacked([game["recent_slots"]], last_layers)])

    def _ring_words(self, row: int, start: int, stop: int) -> bytes:
        return self.ring[row].take(np.arange(start, stop), mode="wrap").tobytes()

    def _unpacked(self, words: Ints | Sequence[np.uint64], layers: int) -> Ints:
        """Return the slots of words that have so many layers each, the newest in the low bits."""
        layer_shifts = np.arange(layers)[::-1] * (64 // self.layers_per_word)
        shifts = layer_shifts[:, None] + np.arange(self.seats) * self.bits_per_slot
        slots = np.asarray(words)[:, None, None] >> shifts.astype(np.uint64)
        return (slots % 2**self.bits_per_slot).astype(np.int8).reshape(-1, self.seats)
