"""How the engine is compiled. Every use of Numba's private parts is in this file.

Python calls a `Kernel`. It is one piece of machine code, optimised as a whole with the functions
that it calls, which are marked `inline` or `compiled` and stay plain functions for Python.

Nothing here has Numba's runtime, so compiled code counts no references, and code that would
allocate fails to compile. It checks no bounds either, so callers check every argument, and an index
that is a variable is never negative.
"""

import gc
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from llvmlite import binding, ir
from numba import config, typeof, types
from numba.core import cgutils, compiler, serialize, typing
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir import SetItem
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typed_passes import NoPythonSupportedFeatureValidation
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.extending import intrinsic, lower_builtin
from numba.np.arrayobj import populate_array

from krig_env.engine.compiler import cache as stored

F = TypeVar("F", bound=Callable[..., Any])
while_compiling: list[Callable[[], AbstractContextManager]] = []  # each is entered for each kernel


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """A function that only kernels call. It gets no machine code of its own,
    which halves the time to compile."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WidePart(_Part):
    """A part whose loops are long, and are made into vector code before it joins a kernel.

    That makes the critic's activation four times as fast, and "outlook" a tenth faster.
    """

    def _optimize_final_module(self) -> None:
        _optimize(self, vectorize=True)


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """A kernel, with the fields of the setup that it takes as constants.

    Those make a batch 1.6 times as fast. Its loops mostly run twice, so vector code gains nothing
    there, and would take a third longer to optimise.
    """

    constants: Mapping[str, float]

    def _optimize_final_module(self) -> None:
        _optimize(self, vectorize=False)


def _optimize(library: Any, vectorize: bool) -> None:
    """Its parts are made private, so that no two cached kernels can mix up their names."""
    for function in library._final_module.functions:
        if function.linkage == binding.Linkage.linkonce_odr:
            function.linkage = "internal"
    with _configured(LOOP_VECTORIZE=vectorize, SLP_VECTORIZE=vectorize):
        JITCodeLibrary._optimize_final_module(library)


@contextmanager
def _configured(**settings: int) -> Iterator[None]:
    before = {name: getattr(config, name) for name in settings}
    vars(config).update(settings)
    try:
        yield
    finally:
        vars(config).update(before)


@register_pass(mutates_CFG=False, analysis_only=False)
class _NoWrapAround(FunctionPass):  # type: ignore[misc]
    """Takes an array's indices as unsigned. Allowing for negative ones keeps loops from becoming
    vector code, and halves the speed of `counter`."""

    _name = "krig_no_wrap_around"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in [*state.calltypes.items()]:
            if isinstance(node, SetItem) or getattr(node, "op", "") == "getitem":
                array, index, *value = signature.args
                parts = index if isinstance(index, types.BaseTuple) else [index]
                if isinstance(array, types.Array) and all(
                    isinstance(p, types.Integer) for p in parts
                ):
                    index = (
                        types.UniTuple(types.uintp, len(parts)) if parts is index else types.uintp
                    )
                    del state.calltypes[node]
                    state.calltypes[node] = signature.replace(args=(array, index, *value))
        return True


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_NoWrapAround, NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]


@contextmanager
def _without_collector() -> Iterator[None]:
    """Compiling makes so many small objects that looking for cycles takes a tenth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _compile(function: Any, arguments: Any, library: Any, **options: bool) -> Any:
    flags = compiler.Flags()
    flags.nrt, flags.error_model, flags.no_cfunc_wrapper = False, "numpy", True
    for name, value in options.items():
        setattr(flags, name, value)
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, arguments, None, flags, {}, library, _Pipeline
    )


def _part(function: F, forceinline: bool, kind: type = _Part) -> F:
    @cache
    def variant(arguments: tuple[Any, ...]) -> Any:
        library = kind(cpu_target.target_context.codegen(), function.__name__)
        options = {"no_compile": True, "no_cpython_wrapper": True, "forceinline": forceinline}
        return _compile(function, arguments, library, **options)

    def widened(kind: Any) -> Any:
        """All smaller whole numbers become int64, so that one variant serves them."""
        kind = types.unliteral(kind)
        return types.int64 if isinstance(kind, types.Integer) and kind.bitwidth < 64 else kind

    class Typing(typing.templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return variant(tuple(map(widened, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = variant(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    typing.templates.infer_global(function, types.Function(Typing))
    return function


def inline(function: F) -> F:
    """A small function, copied into each compiled caller."""
    return _part(function, forceinline=True)


def compiled(function: F) -> F:
    """A larger function, which the compiler may leave as a call."""
    return _part(function, forceinline=False)


def vectorized(function: F) -> F:
    """A large function with long loops."""
    return _part(function, forceinline=False, kind=_WidePart)


def switch(
    cases: Sequence[Callable[..., int]], given: str, facts: Mapping[str, Callable[..., Any]]
) -> Callable[..., int]:
    """A compiled function of (case, *given) that calls `cases[case]`.

    A case gets what its parameters name: one of `given`, or the result of one of `facts`, which get
    their own arguments in that way. A case that takes `notes` is skipped where those are None.
    """
    known: dict[str, Any] = {f"case_{i}": inline(case) for i, case in enumerate(cases)} | {**facts}

    def call(name: str) -> str:
        wanted = inspect.signature(known[name]).parameters
        if unknown := wanted.keys() - {*given.split(", "), *facts}:
            allowed = ", ".join([given, *facts])
            raise TypeError(f"{known[name].__name__} takes {unknown}, but may take {allowed}")
        return f"{name}({', '.join(call(one) if one in facts else one for one in wanted)})"

    lines = [f"def switch(case, {given}):"]
    for i in range(len(cases)):
        guard = "belief is not None and " * ("belief" in inspect.signature(cases[i]).parameters)
        lines.append(f"    if {guard}case == {i}: return {call(f'case_{i}')}")
    known["__name__"] = __name__
    exec("\n".join([*lines, "    return 0"]), known)
    return inline(known["switch"])


class Kernel:
    """A function that Python calls with games, their setup, their notes or None, and more.

    It compiles on first use: once for each layout, with and without notes. Fields of the setup that
    are named in `fixed` become constants, which is faster, for one more compilation.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.variants: dict[tuple[Any, ...], Any] = {}
        self._words: dict[tuple[str, ...], Any] = {}  # where the fixed fields lie in a setup

    def __call__(self, *arguments: Any, fixed: Sequence[str] = ()) -> Any:
        return self._variant(arguments, fixed)(*arguments)

    def unchecked(self, *arguments: Any, fixed: Sequence[str] = ()) -> Callable[..., Any]:
        """The bare machine code, for arguments of these very types. It halves one env's step."""
        return self._variant(arguments, fixed).get_overload(tuple(map(typeof, arguments)))

    def _variant(self, arguments: tuple[Any, ...], fixed: Sequence[str]) -> Any:
        games, setup, notes = arguments[:3]
        if (words := self._words.get(fixed := tuple(fixed))) is None:  # each has eight bytes
            words = self._words[fixed] = np.array(
                [setup.dtype.fields[k][1] // 8 for k in fixed], int
            )
        key = games.itemsize, notes is None, fixed, fixed and setup.view("i8")[words].tobytes()
        if key not in self.variants:
            with global_compiler_lock:
                if key not in self.variants:
                    kinds = tuple(map(typeof, arguments))
                    constants = {name: setup[name].item() for name in fixed}
                    self.variants[key] = self._build(key, kinds, constants)
        return self.variants[key]

    def _build(self, key: tuple[Any, ...], kinds: tuple[Any, ...], constants: Any) -> Any:
        context = cpu_target.target_context
        machine = context.codegen().magic_tuple(), numba.__version__, llvmlite.__version__
        variant = key, [*map(str, kinds)], machine, config.BOUNDSCHECK, str(config.OPT)
        name = stored.name(self.function.__name__, variant)
        source: Any = self.function
        function = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
        function.__qualname__ = name
        dispatcher = CPUDispatcher(function, targetoptions={"nopython": True})
        if (parts := stored.load(name)) is not None:
            result = compiler.CompileResult._rebuild(context, *parts)
        else:
            library = _Whole(context.codegen(), name)
            library.constants = constants
            library.enable_object_caching()
            # There is no engine without the compiler, so NUMBA_DISABLE_JIT is for the user's code.
            with _configured(DISABLE_JIT=0), _without_collector(), ExitStack() as hooks:
                for hook in while_compiling:
                    hooks.enter_context(hook())
                result = _compile(function, kinds, library, release_gil=True)
            stored.save(name, serialize.dumps(result._reduce()))
        dispatcher.add_overload(result)
        dispatcher.disable_compile()
        return dispatcher


def reader(kind: Any, prefix: str = "") -> Any:
    """A function for kernels that turns their setup into the named tuple `kind`.

    Its fields are the record's numbers, under that prefix, which the compiler can then keep in
    registers, or the constants that the kernel was asked to fix. Any other is the record itself.
    """

    def read(_: Any, setup: Any) -> Any:
        names, members = [prefix + name for name in kind._fields], dict(setup.dtype.members)
        result = types.BaseTuple.from_types([members.get(k, setup.dtype) for k in names], kind)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            data = context.make_array(setup)(context, builder, arguments[0]).data
            record = builder.bitcast(data, context.get_value_type(setup.dtype))
            constants = context.active_code_library.constants

            def value(name: str) -> Any:
                number, offset = context.get_value_type(members[name]), setup.dtype.offset(name)
                if name in constants:
                    return number(constants[name])
                return builder.load(cgutils.get_record_member(builder, record, offset, number))

            values = [value(name) if name in members else record for name in names]
            return context.make_tuple(builder, result, values)

        return result(setup), generate

    return intrinsic(read)


@intrinsic
def row(typing: Any, notes: Any, i: Any) -> Any:
    """`notes[i]`, or None for None. Code behind `notes is not None` is then never compiled."""
    if notes == types.none:
        return types.none(notes, i), lambda context, *_: context.get_dummy_value()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_function(operator.getitem, signature)(builder, arguments)

    return typing.resolve_function_type(operator.getitem, (notes, types.intp), {}), generate


@intrinsic(prefer_literal=True)
def stack_zeros(_: Any, size: Any, dtype: Any) -> Any:
    """`np.zeros(size, dtype)` on the caller's stack, for a constant size."""
    return _on_stack(size, dtype, zeroed=True)


@intrinsic(prefer_literal=True)
def stack_array(_: Any, size: Any, dtype: Any) -> Any:
    """The same for `np.empty`."""
    return _on_stack(size, dtype, zeroed=False)


def _on_stack(size: Any, dtype: Any, zeroed: bool) -> Any:
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(dtype.dtype)
        width, length = context.get_abi_sizeof(item), size.literal_value
        with builder.goto_entry_block():
            data = builder.bitcast(builder.alloca(ir.ArrayType(item, length)), item.as_pointer())
        if zeroed:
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
