"""`Position`: what a policy that searches is given, in place of the real games."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from krig_env.core.checks import MAX_SEED, check_int, is_list, short_repr, true_or_false
from krig_env.core.errors import KrigRuntimeError, KrigTypeError
from krig_env.engine.compiler.arrays import Floats, Ints
from krig_env.engine.observations.fields import ObservationSpec
from krig_env.search.worlds import NEVER, draw_worlds

if TYPE_CHECKING:
    from krig_env.engine.games import Games


class Worlds(NamedTuple):
    games: "Games"
    owners: Ints  # (worlds,): the row of the position that each is a world of, rising
    counts: Ints  # (worlds,): how many of those that were drawn it stands for


@dataclass(repr=False)
class Position:
    """The games in which a policy is asked, with a row for each. `seat` is the seat it plays."""

    seat: int
    _games: "Games | None"  # None once the turn is over
    _rows: Ints
    _sight: ObservationSpec
    _dice: int | None = None  # in place of the seat's own, so that no seed has a say in advice
    as_env: ClassVar[Callable[..., Any]]  # set by `envs/seats.py`, which lies above the engine

    def __len__(self) -> int:
        return len(self._rows)

    def fork(
        self, n: int, seed: int = 0, *, rows: Any = None, public: bool = False, **keywords: Any
    ) -> tuple[Any, Floats, dict[str, Any]]:
        """A `seats_env` of `n` worlds for each row, with its observations and `info`.

        Game `i * n + j` is world `j` of row `i`, or of `rows[i]`. With `public` they are drawn from
        what a spectator knows. The keywords are `observation`, `sort_hand`, `reward` and `gamma`.
        """
        rows = range(len(self)) if rows is None else rows
        if not is_list(rows):
            raise KrigTypeError(f"rows must be a list of rows or a mask, not {short_repr(rows)}")
        if np.asarray(rows).dtype == bool and len(rows) == len(self):
            rows = np.flatnonzero(rows)
        part = self.part(np.array([check_int("a row", row, 0, len(self) - 1) for row in rows], int))
        how = (
            check_int("n", n, 1, 10**8),
            check_int("seed", seed, 0, MAX_SEED),
            true_or_false("public", public),
        )
        return Position.as_env(
            self._real().rules,
            self._sight._asdict() | keywords,
            lambda obs_spec, gamma: part.worlds(*how, obs_spec, gamma).games,
        )

    def part(self, rows: Ints) -> "Position":
        return replace(self, _rows=self._rows[rows])

    def worlds(
        self,
        each: int,
        seed: int,
        public: bool,
        obs_spec: ObservationSpec,
        gamma: float | None = None,
        merge: int = NEVER,
    ) -> Worlds:
        real, most = self._real(), each * len(self)
        worlds = real.room_for_worlds(most, obs_spec, gamma)
        owners, counts, keys = np.empty((3, most), np.int64)
        state, setup, notes = worlds._arrays
        dice = -1 if self._dice is None else self._dice
        how = self._rows, self.seat, public, np.uint64(seed), dice, each, merge
        with real._lock:
            given = real._state, setup, real._notes, *how
            size = draw_worlds(*given, state, notes, owners, counts, keys)
        worlds.keep(size)
        return Worlds(worlds, owners[:size], counts[:size])

    def _real(self) -> "Games":
        if self._games is None:
            raise KrigRuntimeError("a position can be forked only in the turn that it is given in")
        return self._games
