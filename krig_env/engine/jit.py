"""How the engine is compiled and cached.

Nothing here has Numba's runtime (`_nrt=False`), so compiled code counts no references, and code
that would allocate fails to compile. It checks no bounds either: callers check every argument.
"""

import contextlib
import hashlib
import operator
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from numba import config, njit, typeof, types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload
from numba.np.arrayobj import populate_array

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]


_SOURCES = [
    Path(__file__).parent.with_name("rules.py"),
    *sorted(Path(__file__).parent.glob("*.py")),
]
FINGERPRINT = _digest([path.read_text(encoding="utf-8") for path in _SOURCES])


def _renamed(function: Any, name: str, constants: dict[str, Any] | None = None) -> Any:
    copy = FunctionType(function.__code__, function.__globals__ | (constants or {}))
    copy.__qualname__ = f"{name}_{FINGERPRINT}"
    return copy


def inline(function: F) -> F:
    """A small function, copied into each compiled caller."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def compiled(function: F) -> F:
    """A larger function, for compiled callers only.

    Numba names machine code after the order in which a process met its record types, so code that
    two processes cached for two layouts could share a name. Each variant gets its own here.
    """

    def variant(*argument_types: Any) -> Any:
        return _renamed(function, f"{function.__name__}_{_digest(argument_types)}")

    overload(function, jit_options={**_OPTIONS, "forceinline": False}, strict=False)(variant)
    return function


FIXED: Any = None  # stands for the setup in a kernel that is called with fixed=True


class Kernel:
    """A function that Python calls with games, their setup, their notes or None, and more.

    It compiles on first use, once for each layout, with and without notes. With `fixed=True` it
    compiles for that very setup, whose fields become constants: faster, for one more compilation.

    Numba's cache misses a change in another file, so a cached name has a hash of them all. Each
    variant has its own name too, as processes that share one cache entry can mix up signatures.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.variants: dict[tuple[int, bool, bytes], Any] = {}

    def __call__(self, *arguments: Any, fixed: bool = False) -> Any:
        return self._variant(arguments, fixed)(*arguments)

    def unchecked(self, *arguments: Any) -> Any:
        """The bare machine code, which is quicker to call, for arguments of these very types."""
        return self._variant(arguments, False).get_overload(tuple(map(typeof, arguments)))

    def _variant(self, arguments: tuple[Any, ...], fixed: bool) -> Any:
        games, setup, notes = arguments[:3]
        key = games.itemsize, notes is None, setup.tobytes() if fixed else b""
        if key not in self.variants:
            self.variants[key] = self._compile(key, arguments)
        return self.variants[key]

    def _compile(self, key: tuple[int, bool, bytes], arguments: tuple[Any, ...]) -> Any:
        name = f"{self.function.__name__}_{_digest(key)}"
        constants = {"FIXED": arguments[1].copy()} if key[2] else {}
        variant = njit(**_OPTIONS)(_renamed(self.function, name, constants))
        with contextlib.suppress(RuntimeError):  # no folder is writable
            variant.enable_caching()
        # Our loops mostly run twice, so vector code for them only costs time.
        with global_compiler_lock:
            before, config.LOOP_VECTORIZE = config.LOOP_VECTORIZE, 0
            try:
                variant.compile(tuple(map(typeof, arguments)))
            finally:
                config.LOOP_VECTORIZE = before
        variant.disable_compile()
        return variant


@intrinsic
def row(typing: Any, notes: Any, i: Any) -> Any:
    """`notes[i]`, or None for None. Code behind `notes is not None` is then never compiled."""
    if notes == types.none:
        return types.none(notes, i), lambda context, *_: context.get_dummy_value()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_function(operator.getitem, signature)(builder, arguments)

    return typing.resolve_function_type(operator.getitem, (notes, types.intp), {}), generate


@intrinsic(prefer_literal=True)
def scratch(_: Any, size: Any, dtype: Any) -> Any:
    """`np.zeros(size, dtype)` on the caller's stack, for a constant size."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(dtype.dtype)
        width, length = context.get_abi_sizeof(item), size.literal_value
        data = cgutils.alloca_once(builder, item, size=length)
        cgutils.memset(builder, data, cgutils.intp_t(width * length), 0)
        array = context.make_array(array_type)(context, builder)
        shape, strides = [cgutils.intp_t(length)], [cgutils.intp_t(width)]
        return populate_array(array, data, shape, strides, width, meminfo=None)._getvalue()

    return array_type(size, dtype), generate


@intrinsic
def copy_record(_: Any, target: Any, source: Any) -> Any:
    """`records[i] = source`, which Numba would compile to an instruction for each byte."""

    def generate(context: Any, builder: Any, _: Any, pointers: Any) -> Any:
        cgutils.raw_memcpy(builder, pointers[0], pointers[1], cgutils.intp_t(source.size), 1)
        return context.get_dummy_value()

    return types.none(target, source), generate
