"""`DeviceKernel`: a function of the engine as PTX, the assembly language of NVIDIA's GPUs.

Numba makes LLVM code of the function and its parts, as it does for a `Kernel`, and LLVM's NVPTX
back end takes it from there. The GPU's driver compiles PTX itself, so no CUDA toolkit is needed.
The code calls no library and fuses no arithmetic, so its numbers are those of the processor.
"""

import math
import pickle
from collections.abc import Sequence
from functools import cache as memoized
from typing import NamedTuple, TypeAlias

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine.compiler import cache
from krig_env.engine.compiler.kernel import Source
from krig_env.engine.compiler.parts import compile_part, link_optional_parts
from krig_env.engine.compiler.pipeline import PartLibrary, Type, scalar_modules
from krig_env.engine.compiler.variant import Variant
from krig_env.engine.compiler.waiting import compiling

TRIPLE = "nvptx64-nvidia-cuda"
ARCHITECTURE = "sm_70"  # a driver compiles its PTX for any later GPU too
ENTRY = "run"
WORD = ir.IntType(64)


class DeviceArray(NamedTuple):
    """An array in C order, in memory that a GPU can reach."""

    address: int
    dtype: np.dtype
    shape: tuple[int, ...]


Argument: TypeAlias = DeviceArray | None


def types_of(arguments: Sequence[Argument]) -> tuple[Type, ...]:
    """Return Numba's types of some arguments."""
    return tuple(
        types.none if one is None else _array_type(one.dtype, len(one.shape)) for one in arguments
    )


@memoized
def _array_type(dtype: np.dtype, dimensions: int) -> Type:
    return types.Array(numba.from_dtype(dtype), dimensions, "C")


def words_of(threads: int, arguments: Sequence[Argument]) -> list[int]:
    """Return the 64-bit parameters of a launch: the number of threads, and then each argument.

    Numba passes None as a null pointer. It passes an array as two owners, which ours lack, its
    size, the size of an item, its address, its shape and its strides.
    """
    words = [threads]
    for argument in arguments:
        if argument is None:
            words.append(0)
            continue
        address, dtype, shape = argument
        strides = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        words += [0, 0, math.prod(shape), dtype.itemsize, address, *shape, *strides]
    return words


class DeviceKernel(Source):
    """A function that each thread of a GPU runs once, with its own number as the first argument.

    Its other arguments are arrays or None, and it returns nothing. It holds the features of its
    variant and no more, as each costs every thread registers and stack.
    """

    def ptx(self, argument_types: tuple[Type, ...], variant: Variant) -> str:
        """Return its PTX, from disk or newly compiled. `ENTRY` takes what `words_of` returns."""
        name = self.cache_name(argument_types, variant, (TRIPLE, ARCHITECTURE))
        saved = cache.load(name)
        if saved is not None:
            return str(saved[0])
        with global_compiler_lock, compiling(f"{self.function.__name__} for a GPU", variant):
            text = _as_ptx(self.module(argument_types, variant))
        cache.save(name, pickle.dumps((text,)))
        return text

    @global_compiler_lock
    def module(self, argument_types: tuple[Type, ...], variant: Variant) -> binding.ModuleRef:
        """Return its LLVM code with all its parts and its entry, not yet optimised for a GPU."""
        if numba.config.DISABLE_JIT:
            raise KrigRuntimeError("a GPU cannot run plain Python: unset NUMBA_DISABLE_JIT")
        arguments = (types.int64, *argument_types)
        result = compile_part(self.function, arguments, PartLibrary, True, types.none, variant)
        module = _entry_module(result)
        module.link_in(result.library._get_module_for_linking(), preserve=True)
        link_optional_parts(module, variant)
        for symbol in [function.name for function in module.functions]:
            if symbol in scalar_modules:  # its definition is strong, and replaces the vector code
                module.link_in(scalar_modules[symbol], preserve=True)
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != ENTRY:
                value.linkage = "internal"
        return module


def _entry_module(result: compiler.CompileResult) -> binding.ModuleRef:
    """Return the function that a launch calls: it finds its thread's number, and calls `result`."""
    context = cpu_target.target_context
    module = context.create_module(ENTRY)
    callee_type = context.call_conv.get_function_type(types.none, result.signature.args)
    callee = ir.Function(module, callee_type, result.fndesc.llvm_func_name)
    returned, raised, _, *word_types = callee_type.args
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [WORD, *word_types]), ENTRY)
    entry.calling_convention = "ptx_kernel"
    threads, *words = entry.args

    builder = ir.IRBuilder(entry.append_basic_block())
    unused = [builder.alloca(returned.pointee), builder.alloca(raised.pointee)]
    block_start = builder.mul(_register(builder, "ctaid"), _register(builder, "ntid"))
    thread = builder.add(block_start, _register(builder, "tid"))
    with builder.if_then(builder.icmp_signed("<", thread, threads)):
        code = builder.call(callee, [*unused, thread, *words])
        # Only a bug raises an error, such as a call of a part that the variant lacks.
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", code, code.type(0))):
            builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), "llvm.trap"), [])
    builder.ret_void()
    return binding.parse_assembly(str(module))


def _register(builder: ir.IRBuilder, name: str) -> ir.Value:
    """Read the number of the block ("ctaid"), its size ("ntid") or the place in it ("tid")."""
    function_type = ir.FunctionType(ir.IntType(32), [])
    read = ir.Function(builder.module, function_type, f"llvm.nvvm.read.ptx.sreg.{name}.x")
    return builder.zext(builder.call(read, []), WORD)


def _as_ptx(module: binding.ModuleRef) -> str:
    """Optimise a module for a GPU, and return its assembly."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(cpu=ARCHITECTURE, opt=3)
    module.triple = TRIPLE
    module.data_layout = str(machine.target_data)
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = False
    options.slp_vectorization = False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_assembly(module)
