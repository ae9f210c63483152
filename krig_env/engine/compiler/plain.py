"""The engine as plain Python, for `NUMBA_DISABLE_JIT=1`: breakpoints, `print` and coverage work.

Nothing is compiled, and each kernel gets its arrays behind proxies that behave as memory does in
machine code. A read gives a Python number, since in NumPy `int8(3) << 10` is 0, and a write wraps
round. Only unsigned 64-bit numbers stay NumPy's, which wrap as the generators need.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial, update_wrapper, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from krig_env.engine.compiler.variant import GENERAL, Variant

F = TypeVar("F", bound=Callable[..., Any])
_variant = ContextVar("variant", default=GENERAL)  # of the kernel that this thread is running


class Array:
    """Stands for a NumPy array.

    Args:
        data: The array, which is written in place.
    """

    def __init__(self, data: np.ndarray) -> None:
        self.data = data
        self.shape = data.shape

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return _proxy(self.data[_checked(index)])

    def __setitem__(self, index: Any, value: float) -> None:
        self.data[_checked(index)] = _wrapped(value, self.data.dtype)

    def __repr__(self) -> str:
        return repr(self.data)


class Record:
    """Stands for one NumPy record, with its fields as attributes.

    Args:
        data: The record, which is written in place.
    """

    data: np.void

    def __init__(self, data: np.void) -> None:
        vars(self)["data"] = data

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dir__():
            raise AttributeError(name)
        return _proxy(self.data[name])

    def __setattr__(self, name: str, value: float) -> None:
        self.data[name] = _wrapped(value, self.data.dtype[name])

    __getitem__ = __getattr__
    __setitem__ = __setattr__

    def __dir__(self) -> tuple[str, ...]:
        return self.data.dtype.names or ()

    def __repr__(self) -> str:
        return repr({name: self.data[name].tolist() for name in self.__dir__()})


def _proxy(value: Any) -> Any:
    """Return a value as a kernel is to see it."""
    if isinstance(value, np.ndarray):
        return Array(value)
    if isinstance(value, np.void):
        return Record(value)
    if isinstance(value, np.generic) and not isinstance(value, np.uint64):
        return value.item()
    if isinstance(value, tuple):
        make = getattr(value, "_make", tuple)
        return make(_proxy(item) for item in value)
    return value


def _checked(index: Any) -> Any:
    """Refuse a negative index, which machine code would not count from the end."""
    if isinstance(index, tuple):
        return tuple(_checked(one) for one in index)
    if isinstance(index, slice):
        return index
    if index < 0:
        raise IndexError(f"compiled code takes no negative index, and this is {index}")
    return int(index)  # NumPy would take a bool as a mask


def _wrapped(value: float, dtype: np.dtype) -> Any:
    """Return a number as it is once stored in memory of that type."""
    if dtype.kind in "iu":
        return U64(value).astype(dtype)
    return value


def U64(value: float) -> np.uint64:
    """Return a number as 64 unsigned bits."""
    return np.uint64(int(value) % 2**64)


def I64(value: float) -> int:
    """Return a number as 64 signed bits."""
    return int(U64(value).astype(np.int64))


def trailing_zeros(bits: int) -> int:
    """Return the place of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


def row(array: Array | None, index: int) -> Any:
    """Return `array[index]`, or None for None."""
    return None if array is None else array[index]


def size_by_type(formula: Callable[[np.dtype], int]) -> Callable[[Record], int]:
    """Turn a function of a record's type into one of the record."""
    return lambda record: formula(record.data.dtype)


def stack_zeros(size: int, dtype: DTypeLike) -> Array:
    """Return a new array of zeros."""
    return Array(np.zeros(size, dtype))


stack_array = stack_zeros


def copy_record(target: Record, source: Record) -> None:
    """Copy one record over another."""
    for name in dir(source):
        target.data[name] = source.data[name]


def reader(tuple_type: type[NamedTuple], prefix: str = "") -> Callable[[Array], Any]:
    """Make a function that reads an array of one record as a named tuple."""

    def read(packed: Array) -> Any:
        record = packed[0]
        return tuple_type._make(
            getattr(record, prefix + name, record) for name in tuple_type._fields
        )

    return read


def inline(function: F) -> F:
    """Leave a function as it is."""
    return function


compiled = vectorized = inline


def optional(feature: str, *, inlined: bool = True) -> Callable[[F], F]:
    """Let only kernels whose variant has a feature call a function, as in machine code."""

    def mark(function: Any) -> Any:
        @wraps(function)
        def checked(*arguments: object) -> object:
            assert _variant.get().has(feature), f"this kernel lacks the feature {feature!r}"
            return function(*arguments)

        return checked

    return mark


class Kernel:
    """Calls a function with proxies for its arrays.

    Args:
        function: The kernel's source.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: object, variant: Variant = GENERAL) -> Any:
        """Run the function, and return its result."""
        _variant.set(variant)
        with np.errstate(over="ignore"):
            return self.function(*_proxy(arguments))

    def machine_code(self, *arguments: object, variant: Variant = GENERAL) -> Callable[..., Any]:
        """Return the kernel with its variant, as there is no machine code."""
        return partial(self, variant=variant)
