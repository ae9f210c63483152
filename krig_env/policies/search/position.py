"""`Position`: what a policy that searches is given, in place of the real games."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.checks import MAX_SEED, check_int, is_list, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError
from krig_env.core.rules import Rules
from krig_env.engine import MAX_GAMES, Floats, Ints, ObservationSpec
from krig_env.policies.search.worlds import NEVER, Worlds, worlds_of_turn
from krig_env.policies.turn import Turn

Fork: TypeAlias = tuple[Any, Floats, dict[str, Any]]
"""A `seats_env` of worlds, its observations and its `info`."""
DrawWorlds: TypeAlias = Callable[[Ints, int, int, bool, ObservationSpec, float | None, int], Worlds]
"""`worlds_of_turn`, with its turn given."""


@dataclass(frozen=True, repr=False, eq=False)
class Position:
    """The games in which a policy is asked, with a row for each. It gives worlds, and no real card.

    Attributes:
        seat: The seat that the policy plays.
        rules: The rules of the games.
        obs_spec: What the policy is shown.
        rows: Which rows of the turn this position has.
        draw: Draws their worlds.
    """

    seat: int
    rules: Rules
    obs_spec: ObservationSpec
    rows: Ints
    draw: DrawWorlds

    @classmethod
    def of_turn(cls, turn: Turn) -> Position:
        """Return the position of a turn."""
        rows = np.arange(len(turn.rows))
        draw = partial(worlds_of_turn, turn)
        return cls(turn.seat, turn.games.rules, turn.obs_spec, rows, draw)

    def __len__(self) -> int:
        return len(self.rows)

    def fork(
        self,
        n: int,
        seed: int = 0,
        *,
        rows: ArrayLike | None = None,
        public: bool = False,
        **keywords: Any,
    ) -> Fork:
        """Draw worlds of these games, as an env in which every seat is an agent.

        Args:
            n: How many worlds for each row. Game `i * n + j` is world `j` of row `i`.
            seed: Another number gives other worlds.
            rows: The rows to fork, as numbers or as a mask; by default all.
            public: Whether to draw from what a spectator knows, so that the seat's hand varies too.
            **keywords: `observation` and `sort_hand`, by default the policy's own; and `reward`
                and `gamma`, as in any env.

        Returns:
            A `seats_env`, its observations and its `info`, as after a reset.
        """
        from krig_env.envs.seats import env_of_worlds  # late, since envs seat policies

        part = self if rows is None else self.part(self._checked_rows(rows))
        n = check_int("n", n, 1, MAX_GAMES)
        seed = check_int("seed", seed, 0, MAX_SEED)
        public = true_or_false("public", public)
        return env_of_worlds(
            self.rules,
            self.obs_spec._asdict() | keywords,
            lambda obs_spec, gamma: part.worlds(n, seed, public, obs_spec, gamma).games,
        )

    def _checked_rows(self, rows: Any) -> Ints:
        if not is_list(rows):
            raise KrigTypeError(f"rows must be a list of rows or a mask, not {short_repr(rows)}")
        if np.asarray(rows).dtype == bool and len(rows) == len(self):
            return np.flatnonzero(rows)
        return np.array([check_int("a row", row, 0, len(self) - 1) for row in rows], int)

    def part(self, rows: Ints) -> Position:
        """Return the position of some of these rows."""
        return replace(self, rows=self.rows[rows])

    def worlds(
        self,
        each: int,
        seed: int,
        public: bool,
        obs_spec: ObservationSpec,
        gamma: float | None = None,
        merge: int = NEVER,
    ) -> Worlds:
        """Draw worlds as a bare batch. The arguments are those of `worlds_of_turn`."""
        return self.draw(self.rows, each, seed, public, obs_spec, gamma, merge)
