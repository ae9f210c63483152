"""Checks of plain arguments. Each error names the argument and says what is allowed."""

import importlib.util
import os
import reprlib
import secrets
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from krig_env.core.errors import KrigModuleNotFoundError, KrigTypeError, KrigValueError

Numbers: TypeAlias = NDArray[np.integer]

MAX_SEED = 2**64 - 1


def short_repr(value: Any) -> str:
    """A value as an error message shows it: on one line, and cut if long."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a far larger number"
    return " ".join(reprlib.repr(value).split())


def check_int(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as a Python int, if it is a whole number from `low` to `high`."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):  # an array or a tensor
        value = value.item()
    is_whole = isinstance(value, int) and not isinstance(value, bool)
    if is_whole and low <= int(value) <= high:
        return int(value)
    error = KrigValueError if is_whole else KrigTypeError
    raise error(f"{name} must be a whole number from {low:,} to {high:,}, not {short_repr(value)}")


def action_slot(name: str, value: Any, slots: int) -> int:
    """Return what `Discrete(slots)` contains as a Python int. That has the bools too."""
    is_bool = isinstance(value, bool) or str(getattr(value, "dtype", "")).endswith("bool")
    return check_int(name, value + 0 if is_bool else value, 0, slots - 1)


def check_int_array(wanted: str, values: Any, shape: tuple[int, ...]) -> Numbers:
    """Return `values` as an array of whole numbers or bools. An error begins with `wanted`."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):  # ragged, for one
        array = np.asarray(None)
    if array.dtype.kind not in "iub":
        raise KrigTypeError(f"{wanted}: whole numbers, not {short_repr(values)}")
    if array.shape != shape:
        raise KrigValueError(f"{wanted}: shape {shape}, not {array.shape}")
    return array


def one_of(name: str, value: Any, allowed: Collection[str]) -> str:
    """Return `value`, if it is one of the allowed words."""
    if isinstance(value, str) and value in allowed:
        return str(value)
    error = KrigValueError if isinstance(value, str) else KrigTypeError
    raise error(f"{name} must be one of {', '.join(map(repr, allowed))}, not {short_repr(value)}")


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise KrigTypeError(f"{name} must be True or False, not {short_repr(value)}")
    return bool(value)


def is_list(value: Any) -> bool:
    """Whether a value is a sequence of any kind, such as a tuple, deque or array, but not text."""
    if hasattr(value, "__array__"):
        return getattr(value, "ndim", 0) > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def seed_or_random(seed: Any) -> int:
    """Return a checked seed, or a fresh one for None. Fresh seeds are exact in any JSON reader."""
    return secrets.randbits(53) if seed is None else check_int("seed", seed, 0, MAX_SEED)


def check_memory(what: str, needed: int) -> None:
    """Refuse what cannot fit, before the system ends the process for it."""
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > memory:
            raise KrigValueError(
                f"{what} needs {needed / 1e9:,.0f} GB; this machine has {memory / 1e9:,.0f} GB"
            )


def require(module: str, extra: str) -> None:
    """Say what to install if an optional dependency is missing."""
    if importlib.util.find_spec(module) is None:
        raise KrigModuleNotFoundError(
            f"this needs {module}, which comes with the extra krig-env[{extra}]: "
            f'run pip install ".[{extra}]" in a clone of krig-env',
            name=module,
        )


def printable(text: str) -> str:
    r"""A user's text on one line, with escape codes, line breaks and the like spelled out: \x1b."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
