"""Parts: the functions that kernels call. Each is compiled once for each set of argument types."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, compiler, typing
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.extending import lower_builtin

from krig_env.engine.compiler.pipeline import PartLibrary, Type, VectorLibrary, compile_function
from krig_env.engine.compiler.variant import GENERAL, Variant

F = TypeVar("F", bound=Callable[..., Any])
RETURN_TYPES = {None: types.none, int: types.int64, float: types.float64}

_parts: set[Callable[..., object]] = set()
_optional_calls: dict[str, "_OptionalCall"] = {}


def inline(function: F) -> F:
    """Mark a small function, which is copied into each compiled caller."""
    return _part(function, PartLibrary, forceinline=True)


def compiled(function: F) -> F:
    """Mark a larger function, which the compiler may leave as a call."""
    return _part(function, PartLibrary, forceinline=False)


def vectorized(function: F) -> F:
    """Mark a large function with long loops, which are made into vector code."""
    return _part(function, VectorLibrary, forceinline=False)


def optional(feature: str, *, inlined: bool = True) -> Callable[[F], F]:
    """Mark a function that is compiled only for kernels whose variant has a feature.

    Its callers are compiled against a bare name, which each kernel fills in: with the function, or
    with one that raises an error. So kernels with different features still share those callers.

    Args:
        feature: Any name. `Variant.features` lists those that a kernel is to have.
        inlined: Whether it is copied into its callers, as with `inline`.

    Returns:
        A decorator, for a function that returns None, an int (the default) or a float.
    """

    def mark(function: F) -> F:
        return_type = RETURN_TYPES[inspect.get_annotations(function).get("return", int)]

        def lower(context: Any, builder: ir.IRBuilder, signature: Signature, values: Any) -> Any:
            return _optional_call(function, signature, feature, inlined).emit(builder, values)

        _register(function, lambda arguments: return_type(*arguments), lower)
        return function

    return mark


def _part(function: F, library_type: type[PartLibrary], forceinline: bool) -> F:
    @cache
    def result_for(arguments: tuple[Type, ...]) -> compiler.CompileResult:
        return compile_part(function, arguments, library_type, forceinline)

    def lower(context: Any, builder: ir.IRBuilder, signature: Signature, values: Any) -> Any:
        result = result_for(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    _register(function, lambda arguments: result_for(arguments).signature, lower)
    return function


def compile_part(
    function: Callable[..., object],
    arguments: tuple[Type, ...],
    library_type: type[PartLibrary],
    forceinline: bool,
    return_type: Type | None = None,
    variant: Variant = GENERAL,
) -> compiler.CompileResult:
    """Compile a function that Python does not call. Only a `reader` in it looks at `variant`."""
    library = library_type(cpu_target.target_context.codegen(), function.__name__)
    library.variant = variant
    return compile_function(
        function,
        arguments,
        library,
        return_type,
        no_compile=True,
        no_cpython_wrapper=True,
        forceinline=forceinline,
    )


def _register(
    function: Callable[..., object],
    signature_for: Callable[[tuple[Type, ...]], Signature],
    lower: Callable[..., object],
) -> None:
    """Tell Numba the type of a call of `function`, and the instructions that make it."""

    class Template(typing.templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Type, ...], _keywords: object) -> Signature:
            return signature_for(tuple(_widened(argument) for argument in arguments))

    typing.templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(lower)
    _parts.add(function)


def _widened(argument: Type) -> Type:
    """Turn all smaller whole numbers into int64, so that one compilation serves them."""
    argument = types.unliteral(argument)
    if isinstance(argument, types.Integer) and argument.bitwidth < 64:
        return types.int64
    return argument


class _OptionalCall:
    """An optional part with given argument types, under the name that its callers declare."""

    def __init__(
        self, function: Callable[..., object], signature: Signature, feature: str, inlined: bool
    ) -> None:
        self.function = function
        self.signature = signature
        self.feature = feature
        self.inlined = inlined
        self.name = f"optional.{function.__name__}.{len(_optional_calls)}"
        self.convention = cpu_target.target_context.call_conv
        self.llvm_type = self.convention.get_function_type(signature.return_type, signature.args)

    def emit(self, builder: ir.IRBuilder, values: list[ir.Value]) -> ir.Value:
        """Call it by name, and pass on any error."""
        callee = cgutils.get_or_insert_function(builder.module, self.llvm_type, self.name)
        status, result = self.convention.call_function(
            builder, callee, self.signature.return_type, self.signature.args, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            self.convention.return_status_propagate(builder, status)
        return result

    @cached_property
    def body(self) -> binding.ModuleRef:
        """The function itself."""
        signature = self.signature
        result = compile_part(
            self.function, signature.args, PartLibrary, self.inlined, signature.return_type
        )
        module = result.library._get_module_for_linking()
        module.get_function(result.fndesc.llvm_func_name).name = self.name
        return module

    @cached_property
    def refusal(self) -> binding.ModuleRef:
        """A function of the same type that raises an error."""
        module = cpu_target.target_context.create_module(self.name)
        function = ir.Function(module, self.llvm_type, self.name)
        function.linkage = "linkonce_odr"
        function.attributes.add("alwaysinline")
        message = f"this kernel was compiled without the feature {self.feature!r}"
        builder = ir.IRBuilder(function.append_basic_block())
        self.convention.return_user_exc(builder, AssertionError, (message,))
        return binding.parse_assembly(str(module))


@cache
def _optional_call(
    function: Callable[..., object], signature: Signature, feature: str, inlined: bool
) -> _OptionalCall:
    call = _OptionalCall(function, signature, feature, inlined)
    _optional_calls[call.name] = call
    return call


def link_optional_parts(module: binding.ModuleRef, variant: Variant) -> None:
    """Define the optional parts that a kernel's module calls, and those that they call in turn."""
    while True:
        declared = [function.name for function in module.functions if function.is_declaration]
        calls = [_optional_calls[name] for name in declared if name in _optional_calls]
        if not calls:
            return
        for call in calls:
            definition = call.body if variant.has(call.feature) else call.refusal
            module.link_in(definition, preserve=True)


def source_files(kernel: Callable[..., object]) -> set[Path]:
    """Return the file of a kernel, and of every part that its module or theirs have imported."""
    found = set()
    waiting = [kernel.__module__]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            values = vars(sys.modules[name]).values()
            waiting += [
                one.__module__ for one in values if inspect.isfunction(one) and one in _parts
            ]
    return {Path(inspect.getfile(sys.modules[name])) for name in found}
