"""Numba's pipeline as we run it: from one function to an LLVM module in a *library*."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import binding
from numba import config, types
from numba.core import compiler, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import cpu_target
from numba.core.typed_passes import NoPythonSupportedFeatureValidation

Type: TypeAlias = Any  # one of Numba's types; it has no annotations

scalar_modules: dict[str, binding.ModuleRef] = {}
"""Each `VectorLibrary` as it was before it became vector code, by the symbol of its function."""


class PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function that only kernels call. Having no machine code of its own halves the wait."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class VectorLibrary(PartLibrary):
    """A part whose long loops are made into vector code before it joins a kernel.

    That makes the critic's activation four times as fast, and "outlook" a tenth faster.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.external and not function.is_declaration:
                scalar_modules[function.name] = self._final_module.clone()
        optimize(self, vectorize=True)


def optimize(library: JITCodeLibrary, vectorize: bool) -> None:
    """Optimise a library as a whole. Its parts become private, so no two kernels mix them up."""
    for function in library._final_module.functions:
        if function.linkage == binding.Linkage.linkonce_odr:
            function.linkage = "internal"
    with _configured(LOOP_VECTORIZE=vectorize, SLP_VECTORIZE=vectorize):
        JITCodeLibrary._optimize_final_module(library)


@contextmanager
def _configured(**settings: int) -> Iterator[None]:
    """Change Numba's settings for a while, so that they do not reach a user's own code."""
    before = {name: getattr(config, name) for name in settings}
    vars(config).update(settings)
    try:
        yield
    finally:
        vars(config).update(before)


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    """Takes an array's indices as unsigned.

    Allowing for negative ones keeps loops from becoming vector code, and halves the speed of
    `counter`.
    """

    _name = "krig_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: compiler.StateDict) -> bool:
        for node, signature in list(state.calltypes.items()):
            if isinstance(node, ir.SetItem) or getattr(node, "op", "") == "getitem":
                array, index, *value = signature.args
                if isinstance(array, types.Array):
                    del state.calltypes[node]
                    state.calltypes[node] = signature.replace(
                        args=(array, _unsigned(index), *value)
                    )
        return True


def _unsigned(index: Type) -> Type:
    if isinstance(index, types.Integer):
        return types.uintp
    if isinstance(index, types.BaseTuple) and all(isinstance(i, types.Integer) for i in index):
        return types.UniTuple(types.uintp, len(index))
    return index


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[object]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]


def compile_function(
    function: Callable[..., object],
    argument_types: tuple[Type, ...],
    library: JITCodeLibrary,
    return_type: Type | None = None,
    **options: bool,
) -> compiler.CompileResult:
    """Compile a function into a library, without Numba's runtime. `options` are Numba's flags."""
    flags = compiler.Flags()
    flags.nrt = False
    flags.error_model = "numpy"
    flags.no_cfunc_wrapper = True
    for name, value in options.items():
        setattr(flags, name, value)
    return compiler.compile_extra(
        cpu_target.typing_context,
        cpu_target.target_context,
        function,
        argument_types,
        return_type,
        flags,
        locals={},
        library=library,
        pipeline_class=_Pipeline,
    )
