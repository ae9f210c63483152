"""Checks of plain arguments. Each error names the argument and says what is allowed."""

import importlib.util
import reprlib
import secrets
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
import psutil
from numpy.typing import NDArray

from krig_env.core.errors import KrigModuleNotFoundError, KrigTypeError, KrigValueError

Numbers: TypeAlias = NDArray[np.integer]

MAX_SEED = 2**64 - 1
FRESH_SEED_BITS = 53  # what a float holds, so that any JSON reader keeps the seed exact


def short_repr(value: object) -> str:
    """Return a value as an error message shows it: on one line, and cut if it is long."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a far larger number"
    return " ".join(reprlib.repr(value).split())


def printable(text: str) -> str:
    r"""Return a user's text on one line, with escape codes and the like spelled out, as \x1b."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


def plain_text(value: object) -> str:
    """Return `str(value)`, but for a `(str, Enum)` the word that it equals and not its name."""
    return str.__str__(value) if isinstance(value, str) else str(value)


def check_int(name: str, value: Any, low: int, high: int) -> int:
    """Check that a value is a whole number within limits.

    Args:
        name: What the error calls the value.
        value: An int, a NumPy integer, or an array or tensor without axes. A bool is refused.
        low: The lowest value allowed.
        high: The highest value allowed.

    Returns:
        The value as a Python int.

    Raises:
        KrigTypeError: If it is no whole number.
        KrigValueError: If it is outside the limits.
    """
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    is_whole = isinstance(value, int) and not isinstance(value, bool)
    if is_whole and low <= value <= high:
        return int(value)
    error = KrigValueError if is_whole else KrigTypeError
    raise error(f"{name} must be a whole number from {low:,} to {high:,}, not {short_repr(value)}")


def action_slot(name: str, value: Any, slots: int) -> int:
    """Check that an action is in `Discrete(slots)`, which also contains the bools.

    Args:
        name: What the error calls the action.
        value: The action.
        slots: The number of slots in a hand.

    Returns:
        The slot as a Python int.
    """
    is_bool = isinstance(value, bool) or str(getattr(value, "dtype", "")).endswith("bool")
    if is_bool:
        value = value + 0  # makes an integer of a bool, and of an array or a tensor of bools
    return check_int(name, value, 0, slots - 1)


def check_int_array(wanted: str, values: object, shape: tuple[int, ...]) -> Numbers:
    """Check that some values make an array of whole numbers or bools.

    Args:
        wanted: What was asked for, in words. An error begins with it.
        values: Anything that NumPy can read as an array.
        shape: The shape that the array must have.

    Returns:
        The array, which is not copied if it is one already.
    """
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):  # ragged, for one
        array = None
    if array is None or array.dtype.kind not in "iub":
        raise KrigTypeError(f"{wanted}: whole numbers, not {short_repr(values)}")
    if array.shape != shape:
        raise KrigValueError(f"{wanted}: shape {shape}, not {array.shape}")
    return array


def one_of(name: str, value: object, allowed: Collection[str]) -> str:
    """Check that a value is one of some words.

    Args:
        name: What the error calls the value.
        value: The value.
        allowed: The words, which the error lists.

    Returns:
        The word as a plain str, also for a member of a `(str, Enum)` that equals it.
    """
    if isinstance(value, str) and value in allowed:
        return plain_text(value)
    error = KrigValueError if isinstance(value, str) else KrigTypeError
    words = ", ".join(map(repr, allowed))
    raise error(f"{name} must be one of {words}, not {short_repr(value)}")


def true_or_false(name: str, value: object) -> bool:
    """Check that a value is a bool, and not just something truthy such as "no".

    Args:
        name: What the error calls the value.
        value: A Python or NumPy bool.

    Returns:
        The value as a Python bool.
    """
    if not isinstance(value, bool | np.bool_):
        raise KrigTypeError(f"{name} must be True or False, not {short_repr(value)}")
    return bool(value)


def is_list(value: object) -> bool:
    """Return whether a value is a sequence, such as a tuple, deque or array, but not text."""
    if hasattr(value, "__array__"):
        return getattr(value, "ndim", 0) > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def seed_or_random(seed: object) -> int:
    """Return a checked seed, or a fresh one for None."""
    if seed is None:
        return secrets.randbits(FRESH_SEED_BITS)
    return check_int("seed", seed, 0, MAX_SEED)


def check_memory(what: str, needed: int) -> None:
    """Refuse work that cannot fit in this machine's memory, before the system ends the process.

    Args:
        what: The work, in words. The error begins with it.
        needed: The bytes that it takes.
    """
    memory = psutil.virtual_memory().total
    if needed > memory:
        raise KrigValueError(
            f"{what} needs {needed / 1e9:,.0f} GB; this machine has {memory / 1e9:,.0f} GB"
        )


def require(module: str, extra: str) -> None:
    """Say what to install if an optional dependency is missing. It is not imported.

    Args:
        module: The name that the dependency is imported by.
        extra: The extra of this package that installs it.

    Raises:
        KrigModuleNotFoundError: If the module is not installed.
    """
    if importlib.util.find_spec(module) is None:
        raise KrigModuleNotFoundError(
            f"this needs {module}, which comes with the extra krig-env[{extra}]: "
            f'run pip install ".[{extra}]" in a clone of krig-env',
            name=module,
        )
