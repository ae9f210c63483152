"""The table of `simulate(per_game=True)`, which has a row for each game, and its CSV file."""

import csv
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from krig_env.analysis.simulation.summary import Summary
from krig_env.core.checks import check_memory
from krig_env.core.files import Where, replacing
from krig_env.engine import ENDS, NOBODY, Ints, Records

END_WORDS = np.array([word or "" for word in ENDS])
COLUMNS = {
    "game": np.dtype(np.int64),
    "end": END_WORDS.dtype,
    "winner": np.dtype(np.int64),
    "rounds": np.dtype(np.int64),
    "wars": np.dtype(np.int64),
}
CARD = np.dtype(np.int8)
CSV_BLOCK = 10_000  # rows that are turned into Python objects at once


class PerGameTable:
    """Room for every game's outcome and deal, which is filled in the order of the games.

    Args:
        games: The number of rows.
        seats: The number of piles in a deal.
        cards: The number of cards in the largest pile.

    Raises:
        KrigValueError: If the table would not fit in this machine's memory.
    """

    def __init__(self, games: int, seats: int, cards: int) -> None:
        row_bytes = sum(dtype.itemsize for dtype in COLUMNS.values())
        row_bytes += seats * cards * CARD.itemsize
        check_memory(f"a table with a row for each of {games:,} games", games * row_bytes)
        self._columns = {name: np.empty(games, dtype) for name, dtype in COLUMNS.items()}
        self._deals = np.empty((games, seats, cards), CARD)
        self._filled = 0

    def add(self, outcomes: Records, deals: Ints) -> None:
        """Fill the next rows.

        Args:
            outcomes: The engine's outcome of each game.
            deals: The piles that each began with.
        """
        rows = slice(self._filled, self._filled + len(outcomes))
        self._columns["game"][rows] = np.arange(rows.start, rows.stop)
        self._columns["end"][rows] = END_WORDS[outcomes["end"]]
        for name in ("winner", "rounds", "wars"):
            self._columns[name][rows] = outcomes[name]
        self._deals[rows] = deals
        self._filled = rows.stop

    def attached_to(self, summary: Summary) -> Summary:
        """Return `summary` with the rows that have been filled. They are not copied."""
        per_game = {name: column[: self._filled] for name, column in self._columns.items()}
        return replace(summary, per_game=per_game, deals=self._deals[: self._filled])


def write_csv(per_game: dict[str, np.ndarray], deals: Ints, path: Where) -> None:
    """Write a line for each game, under a line of headings.

    After the columns of `per_game` comes each seat's pile, top card first, with spaces between the
    cards. The winner of a game that has none is left empty.

    Args:
        per_game: A summary's `per_game`.
        deals: Its `deals`.
        path: The file, which is replaced whole.
    """
    piles = [f"pile_{seat}" for seat in range(deals.shape[1])]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *piles])
        for first in range(0, len(deals), CSV_BLOCK):
            writer.writerows(_csv_rows(per_game, deals, slice(first, first + CSV_BLOCK)))


def _csv_rows(per_game: dict[str, np.ndarray], deals: Ints, rows: slice) -> Iterator[list[object]]:
    columns = [per_game[name][rows].tolist() for name in COLUMNS]
    for game, end, winner, rounds, wars, deal in zip(*columns, deals[rows].tolist(), strict=True):
        piles = [" ".join(str(card) for card in pile if card) for pile in deal]
        yield [game, end, "" if winner == NOBODY else winner, rounds, wars, *piles]
