"""`Seeder`: Gymnasium's `np_random` and `np_random_seed`, and the games that they name."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from krig_env.core.checks import (
    FRESH_SEED_BITS,
    MAX_SEED,
    check_int,
    seed_or_random,
    short_repr,
)
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import Games, Ints

Seeds: TypeAlias = int | Sequence[int | None] | Ints | None
UNKNOWN = -1  # Gymnasium's `np_random_seed` for a generator that no one seed gave


class Seeder:
    """Says which game each row of a batch deals next.

    A seed names a sequence of games, numbered from 0, and row i plays those of `seed + i`. Seeding,
    or assigning a generator, starts new sequences at the next deal.

    Args:
        games: The batch.
        seed: If its games are in progress: the seed of the first, whose sequence it goes on with.

    Attributes:
        starts_anew: Whether the next deal begins new sequences.
    """

    def __init__(self, games: Games, seed: int | None = None) -> None:
        self._games = games
        self._seed = seed
        self._rng: np.random.Generator | None = None
        self.starts_anew = seed is None

    @property
    def seed(self) -> int:
        """The seed of the first row, or `UNKNOWN`. If none was given, one is drawn."""
        if self._seed is None:
            self._seed = seed_or_random(None)
        return self._seed

    @property
    def rng(self) -> np.random.Generator:
        """A generator from that seed. The cards have generators of their own."""
        if self._rng is None:
            self._rng = np.random.default_rng(self.seed)
        return self._rng

    @rng.setter
    def rng(self, rng: np.random.Generator) -> None:
        if not isinstance(rng, np.random.Generator):
            raise KrigTypeError(
                f"np_random must be a numpy.random.Generator, not {short_repr(rng)}"
            )
        self._rng = rng
        self._seed = UNKNOWN
        self.starts_anew = True

    def reseed(self, seed: object) -> None:
        """Start the sequences of a seed at the next deal. None draws a fresh seed."""
        self._seed = check_int("seed", seed_or_random(seed), 0, MAX_SEED - len(self._games) + 1)
        self._rng = None
        self.starts_anew = True

    def seeds_of(self, rows: Ints) -> list[int]:
        """Return the seed of each of some rows."""
        if not self.starts_anew:
            return self._games.read("seed", rows).tolist()
        if self.seed == UNKNOWN:
            return [UNKNOWN] * len(rows)
        return [self.seed + row for row in rows.tolist()]

    def next_games(self) -> tuple[Ints, Ints]:
        """Return the seed and the number of the game that each row is to deal."""
        if not self.starts_anew:
            return self._games.read("seed"), self._games.read("number") + np.uint64(1)
        first = self.seed
        if first == UNKNOWN:
            first = int(self.rng.integers(2**FRESH_SEED_BITS))
        self.starts_anew = False
        size = len(self._games)
        return np.uint64(first) + np.arange(size, dtype=np.uint64), np.zeros(size, np.uint64)

    def next_games_of(self, listed: Any) -> tuple[Ints, Ints]:
        """Do `next_games` with a list of a seed for each row. With None, a row goes on as it is."""
        size = len(self._games)
        if len(listed) != size:
            raise KrigValueError(f"seed must be one number or {size}, not {len(listed)}")
        rows = [row for row, seed in enumerate(listed) if seed is not None]
        given = [seed_or_random(listed[row]) for row in rows]
        seeds, numbers = self.next_games()
        if rows:
            seeds[rows] = np.array(given, np.uint64)
            numbers[rows] = 0
            self._rng = np.random.default_rng(given)
            self._seed = UNKNOWN
        return seeds, numbers
