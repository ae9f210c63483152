"""What a policy's function returns, and the checks of that."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import Bools, Floats, Ints

SUM_TOLERANCE = 0.01  # passes half-precision floats and thirds typed as 0.333, but no logits

Answer: TypeAlias = NDArray[Any]
"""A slot for each row, or a row of probabilities for each."""


def checked_answer(
    returned: object, shape: tuple[int, ...], seat: int, lays: Bools | None = None
) -> Answer:
    """Check what a function has returned.

    Args:
        returned: What it returned.
        shape: That of its masks: (rows, slots).
        seat: The seat that it plays, for an error's message.
        lays: The rows in which that seat lays a card; by default all. In the others its hand may
            be empty, and a bad answer is taken as slot 0.

    Returns:
        A slot for each row, or rows of probabilities that sum to 1.

    Raises:
        KrigError: If the answer is neither.
    """
    wanted = f"the policy of seat {seat} must return a slot or probabilities for each game"
    given = answer_as_array(returned, shape, wanted)
    answer: Answer
    if given.ndim == 1:
        answer, is_valid = _checked_slots(given, shape[1])
        rule = f"slots are 0 to {shape[1] - 1}"
    else:
        answer, is_valid = _checked_probabilities(given)
        rule = "they are 0 or more and sum to 1"
    if is_valid.all():
        return answer
    is_wrong = ~is_valid if lays is None else ~is_valid & lays
    if is_wrong.any():
        row = is_wrong.argmax()
        raise KrigValueError(f"{wanted}: {rule}, but row {row} is {given[row].tolist()}")
    answer[~is_valid] = first_slots(1, answer)
    return answer


def first_slots(rows: int, like: Answer) -> Answer:
    """Return an answer of the same kind as another, which lays slot 0 in each of `rows` rows."""
    answer = np.zeros((rows, *like.shape[1:]), like.dtype)
    if answer.ndim == 2:
        answer[:, 0] = 1
    return answer


def as_probabilities(answer: Answer, slots: int) -> Floats:
    """Return an answer as a row of probabilities for each game."""
    return np.eye(slots)[answer] if answer.ndim == 1 else np.asarray(answer, float)


def answer_as_array(returned: object, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    """Return what a function returned as whole numbers for each row, or floats of this shape."""
    if isinstance(returned, tuple) and len(returned) == 2 and returned[1] is None:
        raise KrigTypeError(f"{wanted}, not what model.predict returns; see krig_env.from_sb3")
    try:
        array = np.asarray(returned)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged, or a tensor with gradients
        raise KrigTypeError(f"{wanted}, not {short_repr(returned)}: {error}") from error
    if array.dtype.kind not in "iubf":
        raise KrigTypeError(f"{wanted}, not {short_repr(returned)}")
    if array.shape != (shape if array.dtype.kind == "f" else shape[:1]):
        raise KrigValueError(
            f"{wanted}: whole numbers of shape {shape[:1]} or floats of shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array


def _checked_slots(given: np.ndarray, slots: int) -> tuple[Ints, Bools]:
    """Return a copy of some slots, and which are in range."""
    copy = given.astype(np.int64)
    return copy, copy.view(np.uint64) < slots  # seen as unsigned, a negative slot is too high


def _checked_probabilities(given: np.ndarray) -> tuple[Floats, Bools]:
    """Return a copy of some probabilities whose rows sum to exactly 1, and which rows are valid."""
    copy = np.array(given, np.float64, order="C")
    with np.errstate(all="ignore"):
        sums = np.einsum("ij->i", copy)  # far quicker than `sum` for short rows
        is_valid = np.abs(sums - 1) <= SUM_TOLERANCE
        if not copy.min() >= 0:
            is_valid &= (copy >= 0).all(axis=1)
        copy /= sums[:, None]
    return copy, is_valid
