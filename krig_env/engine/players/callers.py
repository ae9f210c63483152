"""Who sits where: scripts, which the engine runs, and functions, which it asks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from krig_env.checks import brief
from krig_env.engine.compiler.arrays import Bools, Floats, Ints
from krig_env.engine.knowledge.fields import Sight
from krig_env.errors import KrigTypeError, KrigValueError

SUM_TOLERANCE = 0.01  # passes half-precision floats and thirds typed as 0.333, but no logits


@dataclass(frozen=True, eq=False)
class Caller:
    """A function with what it asked for when it was seated. Later changes to it do not count."""

    function: Callable[..., Any]
    sight: Sight
    state_size: int = 0

    def ask(
        self,
        observations: Floats,
        masks: Bools,
        state: Floats | None,
        seat: int,
        lays: Bools | None = None,
    ) -> Ints | Floats:
        """Its checked answer: a slot for each row, or rows of probabilities that sum to 1.

        Where a row `lays` nothing, its hand may be empty, and a bad answer is taken as slot 0.
        """
        shape = masks.shape
        answer = self.function(observations, masks, *([] if state is None else [state]))
        wanted = f"the policy of seat {seat} must return a slot or probabilities for each game"
        if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
            raise KrigTypeError(f"{wanted}, not what model.predict returns; see krig_env.from_sb3")
        try:
            array = np.asarray(answer)
        except (TypeError, ValueError, RuntimeError) as error:  # ragged, or a tensor with gradients
            raise KrigTypeError(f"{wanted}, not {brief(answer)}: {error}") from error
        if array.dtype.kind not in "iubf":
            raise KrigTypeError(f"{wanted}, not {brief(answer)}")
        if array.shape != (shape if array.dtype.kind == "f" else shape[:1]):
            raise KrigValueError(
                f"{wanted}: whole numbers of shape {shape[:1]} or floats of shape {shape}, "
                f"not {array.dtype} of shape {array.shape}"
            )
        if array.ndim == 1:
            good, rule = (array >= 0) & (array < shape[1]), f"slots are 0 to {shape[1] - 1}"
            checked: Any = np.where(good, array, 0).astype(np.int64)
        else:
            checked = np.array(array, np.float64, order="C")
            with np.errstate(all="ignore"):
                sums = np.einsum("ij->i", checked)
                good, rule = np.abs(sums - 1) <= SUM_TOLERANCE, "they are 0 or more and sum to 1"
                if not checked.min() >= 0:
                    good &= (checked >= 0).all(axis=1)
                checked /= sums[:, None]
            checked[~good] = np.arange(shape[1]) == 0
        if not (good := good if lays is None else good | ~lays).all():
            row = good.argmin()
            raise KrigValueError(f"{wanted}: {rule}, but row {row} is {array[row].tolist()}")
        return checked


Player: TypeAlias = str | Caller | None
"""A script's name, a function, or None where the caller of `Games.choose` plays."""


@dataclass
class Seated:
    """A function in one seat of some games, with its state for each of them."""

    caller: Caller
    seat: int
    rows: Ints  # rising
    state: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.state = np.zeros((len(self.rows), self.caller.state_size), np.float32)

    def leave(self, rows: Ints) -> None:
        stay = ~np.isin(self.rows, rows)
        self.rows, self.state = self.rows[stay], self.state[stay]

    def join(self, other: "Seated") -> bool:
        """Take over the games of the same function in the same seat, to ask it once for all."""
        ours, theirs = self.caller, other.caller
        if ours.function is not theirs.function or self.seat != other.seat:
            return False
        if (ours.sight, ours.state_size) != (theirs.sight, theirs.state_size):
            return False
        order = np.argsort(rows := np.concatenate([self.rows, other.rows]))
        self.rows, self.state = rows[order], np.concatenate([self.state, other.state])[order]
        return True
