"""Who sits where: scripts, which the engine runs, and functions, which it asks."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine.compiler.arrays import Bools, Floats, Ints
from krig_env.engine.observations.fields import ObservationSpec

SUM_TOLERANCE = 0.01  # passes half-precision floats and thirds typed as 0.333, but no logits


@dataclass(frozen=True, eq=False)
class PythonPolicy:
    """A function with what it asked for when it was seated. Later changes to it do not count."""

    function: Callable[..., Any]
    obs_spec: ObservationSpec
    state_size: int = 0
    searches: bool = False  # whether it gets the keyword `position`
    only_to_choose: bool = False  # whether it need not be asked where a seat has no choice
    source: object = None  # the policy that `function` was bound from, if it was
    around: Callable[[], AbstractContextManager] = nullcontext  # entered while it is asked

    def ask(
        self,
        observations: Floats,
        masks: Bools,
        state: Floats | None,
        seat: int,
        lays: Bools | None = None,
        **position: object,
    ) -> Ints | Floats:
        """Its checked answer: a slot for each row, or rows of probabilities that sum to 1.

        Where a row `lays` nothing, its hand may be empty, and a bad answer is taken as slot 0.
        """
        shape = masks.shape
        answer = self.function(observations, masks, *([] if state is None else [state]), **position)
        wanted = f"the policy of seat {seat} must return a slot or probabilities for each game"
        if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
            raise KrigTypeError(f"{wanted}, not what model.predict returns; see krig_env.from_sb3")
        try:
            array = np.asarray(answer)
        except (TypeError, ValueError, RuntimeError) as error:  # ragged, or a tensor with gradients
            raise KrigTypeError(f"{wanted}, not {short_repr(answer)}: {error}") from error
        if array.dtype.kind not in "iubf":
            raise KrigTypeError(f"{wanted}, not {short_repr(answer)}")
        if array.shape != (shape if array.dtype.kind == "f" else shape[:1]):
            raise KrigValueError(
                f"{wanted}: whole numbers of shape {shape[:1]} or floats of shape {shape}, "
                f"not {array.dtype} of shape {array.shape}"
            )
        if array.ndim == 1:
            checked: Any = array.astype(np.int64)  # seen as unsigned, a negative slot is too high
            good, rule = checked.view(np.uint64) < shape[1], f"slots are 0 to {shape[1] - 1}"
        else:
            checked = np.array(array, np.float64, order="C")
            with np.errstate(all="ignore"):
                sums = np.einsum("ij->i", checked)
                good, rule = np.abs(sums - 1) <= SUM_TOLERANCE, "they are 0 or more and sum to 1"
                if not checked.min() >= 0:
                    good &= (checked >= 0).all(axis=1)
                checked /= sums[:, None]
        if good.all():
            return checked
        checked[~good] = 0 if array.ndim == 1 else np.arange(shape[1]) == 0
        if not (good := good if lays is None else good | ~lays).all():
            row = good.argmin()
            raise KrigValueError(f"{wanted}: {rule}, but row {row} is {array[row].tolist()}")
        return checked


Player: TypeAlias = str | PythonPolicy | None
"""A script's name, a function, or None where the caller of `Games.choose` plays."""


class Seating:
    """The function in one seat of each game, or None, and its state there."""

    def __init__(self, games: int) -> None:
        self.callers, self.state = np.full(games, None), np.zeros((games, 0), np.float32)
        self._groups: list[tuple[PythonPolicy, Ints]] | None = None

    def seat(self, caller: PythonPolicy | None, rows: Ints) -> None:
        if caller and (more := caller.state_size - self.state.shape[1]) > 0:
            self.state = np.pad(self.state, [(0, 0), (0, more)])
        self.callers[rows], self.state[rows], self._groups = caller, 0, None

    def groups(self) -> list[tuple[PythonPolicy, Ints]]:
        """Each distinct policy with its games, so that it is asked once for all of them."""
        if self._groups is None:
            found: dict[object, list[int]] = {}
            for row, one in enumerate(self.callers.tolist()):
                if one is not None:
                    policy = one.function if one.source is None else one.source
                    key = id(policy), one.obs_spec, one.state_size, one.searches
                    found.setdefault(key, []).append(row)
            self._groups = [(self.callers[rows[0]], np.array(rows)) for rows in found.values()]
        return self._groups
