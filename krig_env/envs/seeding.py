"""Gymnasium's `np_random` and `np_random_seed`, as the name of a series of games."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from krig_env.core.checks import MAX_SEED, check_int, is_list, seed_or_random, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Piles
from krig_env.engine import Games, Ints

Seeds = int | Sequence[int | None] | Ints | None


class Seeded:
    """Seeding or assigning `np_random` starts a new series at the next reset."""

    _games: Games
    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None
    _new_series = True
    _dealt = False

    def _seed(self, seed: int | None) -> None:
        seed = check_int("seed", seed_or_random(seed), 0, MAX_SEED - len(self._games) + 1)
        self._np_random, self._np_random_seed = np.random.default_rng(seed), seed
        self._new_series = True

    @property
    def np_random_seed(self) -> int:
        """`reset(seed=...)` with this gives the same games. It is -1 if there is no such seed."""
        if self._np_random_seed is None:
            self._seed(None)
        return self._np_random_seed  # type: ignore[return-value]

    @property
    def np_random(self) -> np.random.Generator:
        """Free for wrappers to draw from: the cards have generators of their own."""
        if self._np_random is None:
            self._seed(None)
        return self._np_random  # type: ignore[return-value]

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise KrigTypeError(
                f"np_random must be a numpy.random.Generator, not {short_repr(value)}"
            )
        self._np_random, self._np_random_seed, self._new_series = value, -1, True

    def _deal(self, seed: Any, deal: Piles | None = None, rows: Ints | None = None) -> None:
        """Start game 0 of a row's seed, or else its next game. Row i gets `seed + i`."""
        games, listed = self._games, {}
        games.check_idle()
        if is_list(seed) and hasattr(self, "num_envs"):
            if len(seed) != len(games):
                raise KrigValueError(f"seed must be one number or {len(games)}, not {len(seed)}")
            listed = {i: seed_or_random(one) for i, one in enumerate(seed) if one is not None}
        elif seed is not None:
            self._seed(seed)
        seeds, numbers = games.read("seed"), games.read("number") + np.uint64(1)
        if self._new_series:
            first = self.np_random_seed
            first = int(self.np_random.integers(2**53)) if first < 0 else first
            seeds, numbers[:] = np.uint64(first) + np.arange(len(games), dtype=np.uint64), 0
        if listed:
            seeds[[*listed]], numbers[[*listed]] = np.array([*listed.values()], np.uint64), 0
            self._np_random, self._np_random_seed = np.random.default_rng([*listed.values()]), -1
        chosen = slice(None) if rows is None else rows
        games.start(seeds[chosen], numbers[chosen], rows, deal)
        self._new_series, self._dealt = False, True
