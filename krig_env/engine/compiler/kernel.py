"""`Kernel`: a compiled function that Python calls."""

import sys
from collections.abc import Callable
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, TypeAlias

import llvmlite
import numba
from numba._dispatcher import compute_fingerprint
from numba.core import compiler, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from krig_env.engine.compiler import cache
from krig_env.engine.compiler.parts import link_optional_parts, source_files
from krig_env.engine.compiler.pipeline import Type, compile_function, optimize
from krig_env.engine.compiler.variant import GENERAL, Variant
from krig_env.engine.compiler.waiting import compiling

MachineCode: TypeAlias = Callable[..., Any]
# A process that has needed this many variants of a kernel is likely to go on. It is then quicker
# to compile every feature at once.
MOST_NARROW_VARIANTS = 4


class KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel with all its parts.

    Its loops mostly run twice, so vector code gains nothing, and would take a third longer to make.
    """

    def __init__(self, name: str, variant: Variant) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.variant = variant
        self.enable_object_caching()

    def _optimize_final_module(self) -> None:
        link_optional_parts(self._final_module, self.variant)
        optimize(self, vectorize=False)


class Source:
    """A kernel's function, and the names under which its compiled forms are cached.

    Args:
        function: Its source, which may call parts.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function

    def cache_name(self, types: tuple[Type, ...], variant: Variant, processor: object) -> str:
        """Return a name that changes with all that the compiled code depends on."""
        features = None if variant.features is None else sorted(variant.features)
        versions = sys.version, numba.__version__, llvmlite.__version__
        settings = numba.config.BOUNDSCHECK, str(numba.config.OPT)
        call = self.function.__module__, [str(one) for one in types], features, variant.constants
        details = cache.digest((call, processor, versions, settings, self._sources))
        return f"{self.function.__name__}_{details}_{cache.FINGERPRINT}"

    @cached_property
    def _sources(self) -> str:
        """A hash of its sources outside the engine, which has one fingerprint."""
        files = source_files(self.function)
        return cache.digest_files(path for path in files if cache.ENGINE not in path.parents)


class Kernel(Source):
    """A function of arrays, numbers and tuples of those, which runs as machine code.

    It is compiled on first use for each set of argument types, and cached on disk. It releases the
    GIL while it runs.

    Args:
        function: Its source, which may call parts.

    Attributes:
        results: What this process has compiled or loaded, by argument types and variant.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self.results: dict[tuple[tuple[Type, ...], Variant], compiler.CompileResult] = {}
        self._machine_code: dict[tuple[bytes, Variant], MachineCode] = {}
        update_wrapper(self, function)

    def __call__(self, *arguments: object, variant: Variant = GENERAL) -> Any:
        """Run the kernel, and return its result."""
        return self.machine_code(*arguments, variant=variant)(*arguments)

    def machine_code(self, *arguments: Any, variant: Variant = GENERAL) -> MachineCode:
        """Return the bare machine code, which must be given arguments of these very types."""
        key = compute_fingerprint(arguments), variant
        if key not in self._machine_code:
            types = tuple(numba.typeof(argument) for argument in arguments)
            with global_compiler_lock:
                self._machine_code[key] = self._find(types, variant).entry_point
        return self._machine_code[key]

    def _find(self, types: tuple[Type, ...], wanted: Variant) -> compiler.CompileResult:
        """Return a variant that serves: from memory, else from disk, else newly compiled."""
        for (known_types, variant), result in self.results.items():
            if known_types == types and variant.covers(wanted):
                return result
        with_every_feature = wanted._replace(features=None)
        for variant in (wanted, with_every_feature):
            saved = cache.load(self._name(types, variant))
            if saved is not None:
                result = compiler.CompileResult._rebuild(cpu_target.target_context, *saved)
                break
        else:
            variant = wanted if len(self.results) < MOST_NARROW_VARIANTS else with_every_feature
            result = self._compile(types, variant)
        self.results[types, variant] = result
        return result

    def _compile(self, types: tuple[Type, ...], variant: Variant) -> compiler.CompileResult:
        name = self._name(types, variant)
        source: Any = self.function
        # A copy under that name, so that no two cached kernels have the same symbol.
        function = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
        function.__qualname__ = name
        with compiling(source.__name__, variant):
            library = KernelLibrary(name, variant)
            result = compile_function(function, types, library, release_gil=True)
        cache.save(name, serialize.dumps(result._reduce()))
        return result

    def _name(self, types: tuple[Type, ...], variant: Variant) -> str:
        return self.cache_name(types, variant, cpu_target.target_context.codegen().magic_tuple())
