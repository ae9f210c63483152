"""Deals as programming exercises write them: with counts of cards, or with cards run together.

Nothing in such a text says which numbers are counts. So every layout is tried, and the caller
accepts the text if exactly one reading fits.
"""

from enum import Enum
from itertools import accumulate, pairwise
from typing import NamedTuple

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import MAX_CARDS
from krig_env.formats.deal_words import (
    Card,
    TypedDeal,
    has_suit,
    parse_pile,
    split_run,
    stated_count,
)


class Header(Enum):
    """The counts at the top of the text. Each value is what a note calls it."""

    NONE = ""
    TOTAL = "the total first"
    ONE_SIZE = "one count for all piles"
    ALL_SIZES = "all counts first"


class Layout(NamedTuple):
    """One way to write a deal.

    Attributes:
        header: The counts at the top.
        count_each: Whether each pile begins with its own count.
        run_together: Whether each pile is one word, such as AT2.
    """

    header: Header
    count_each: bool
    run_together: bool

    def __str__(self) -> str:
        features = []
        if self.header is not Header.NONE:
            features.append(self.header.value)
        if self.count_each:
            features.append("a count before each pile")
        if self.run_together:
            features.append("cards run together")
        return " and ".join(features)


class Reading(NamedTuple):
    """The piles that a text stands for, if it has this layout."""

    piles: TypedDeal
    layout: Layout


LAYOUTS = [
    Layout(header, count_each, run_together)
    for run_together in (False, True)
    for header, count_each in (
        (Header.NONE, False),
        (Header.NONE, True),
        (Header.TOTAL, False),
        (Header.TOTAL, True),
        (Header.ONE_SIZE, False),
        (Header.ALL_SIZES, False),
    )
]


def readings_of(rows: list[list[str]], players: int) -> list[Reading]:
    """Find every deal that some rows of words can stand for.

    Args:
        rows: The words of each line.
        players: The number of piles.

    Returns:
        The different deals, each with the first of `LAYOUTS` that gives it.
    """
    most_words = MAX_CARDS + 2 * players + 1
    if not all(rows) or sum(map(len, rows)) > most_words:
        return []
    readings: list[Reading] = []
    for layout in LAYOUTS:
        try:
            piles = _Reader(rows, layout).read(players)
        except KrigValueError:
            continue
        if all(piles != reading.piles for reading in readings):
            readings.append(Reading(piles, layout))
    return readings


class _Reader:
    """Reads the words in order under one layout. It raises `KrigValueError` if they do not fit."""

    def __init__(self, rows: list[list[str]], layout: Layout) -> None:
        self.layout = layout
        self.words = [word for row in rows for word in row]
        self.position = 0
        # The positions at which the header or a pile may end.
        self.breaks = list(accumulate(len(row) for row in rows))
        if len(rows) == 1 and layout.count_each and layout.header is Header.NONE:
            self.breaks = list(range(len(self.words) + 1))  # only the counts tell

    def read(self, players: int) -> TypedDeal:
        header = self.layout.header
        counts = self._read_header(players)
        sizes: list[int | None] = [None] * players
        if header is Header.ALL_SIZES:
            sizes = [*counts]
        elif header is Header.ONE_SIZE:
            sizes = [counts[0]] * players
        piles = [self._read_pile(size) for size in sizes]
        _expect(self.position == len(self.words))
        if header is Header.TOTAL:
            _expect(counts[0] == sum(map(len, piles)))
        return piles

    def _read_header(self, players: int) -> list[int]:
        if self.layout.header is Header.NONE:
            return []
        length = players if self.layout.header is Header.ALL_SIZES else 1
        counts = [stated_count(self._read_word()) for _ in range(length)]
        _expect(self.position in self.breaks and 0 not in counts)
        return counts

    def _read_pile(self, size: int | None) -> list[Card]:
        """Read a pile of `size` cards, or for None the rest of the row."""
        if self.layout.count_each:
            size = stated_count(self._read_word())
        start = self.position
        _expect(start < len(self.words))
        if self.layout.run_together:
            cards = split_run(self._read_word())
        else:
            self.position = self._next_break() if size is None else start + size
            cards = self.words[start : self.position]
        pile = parse_pile(cards, where="")
        _expect(self.position in self.breaks and size in (None, len(pile)))
        _expect(not self._hides_a_count(cards, start))
        return pile

    def _read_word(self) -> str:
        _expect(self.position < len(self.words))
        self.position += 1
        return self.words[self.position - 1]

    def _next_break(self) -> int:
        return next(end for end in self.breaks if end > self.position)

    def _hides_a_count(self, cards: list[str], start: int) -> bool:
        """Return whether a "card" of the pile that began at `start` looks like a count.

        That is a bare number among cards with suits, or one alone above a longer line of cards.
        """
        if any(map(has_suit, cards)) and any(map(stated_count, cards)):
            return True
        ends = [end for end in self.breaks if start < end <= self.position]
        row_lengths = [end - begin for begin, end in pairwise([start, *ends])]
        return row_lengths != sorted(row_lengths, reverse=True)


def _expect(holds: bool) -> None:
    if not holds:
        raise KrigValueError("the words do not fit this layout")
