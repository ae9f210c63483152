"""What compiled code needs and Numba lacks, written in LLVM's instructions.

An intrinsic gets the types of a call. It returns a signature, and a function that emits the code.
`plain.py` says the same things in Python, and is the easier one to read.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from krig_env.engine.compiler.arrays import Records
from krig_env.engine.compiler.pipeline import Type

__all__ = [
    "I64",
    "U64",
    "copy_record",
    "reader",
    "row",
    "size_by_type",
    "stack_array",
    "stack_zeros",
    "trailing_zeros",
]

Context: TypeAlias = Any  # Numba's typing context or target context
Lowering: TypeAlias = tuple[Type, Callable[..., ir.Value]]

# Casts, for where Numba would turn a mix of signed and unsigned numbers into a float.
I64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
U64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]


def reader(tuple_type: type[NamedTuple], prefix: str = "") -> Callable[[Records], Any]:
    """Make a function that reads an array of one record as a named tuple. Only kernels may call it.

    The compiler keeps a tuple's numbers in registers. A field that the kernel's variant names is a
    constant instead, which makes a batch 1.6 times as fast.

    Args:
        tuple_type: The class of the result. A field that the record lacks is the record itself.
        prefix: What the record's names have before the tuple's.

    Returns:
        The function.
    """
    names = [prefix + name for name in tuple_type._fields]

    def read(_typing: Context, packed: Type) -> Lowering:
        members = dict(packed.dtype.members)
        field_types = [members.get(name, packed.dtype) for name in names]
        result = types.BaseTuple.from_types(field_types, tuple_type)

        def emit(context: Context, builder: ir.IRBuilder, _: Type, values: Any) -> ir.Value:
            data = context.make_array(packed)(context, builder, values[0]).data
            record = builder.bitcast(data, context.get_value_type(packed.dtype))
            constants = dict(context.active_code_library.variant.constants)

            def field(name: str) -> ir.Value:
                if name not in members:
                    return record
                number = context.get_value_type(members[name])
                if name in constants:
                    return number(constants[name])
                offset = packed.dtype.offset(name)
                return builder.load(cgutils.get_record_member(builder, record, offset, number))

            return context.make_tuple(builder, result, [field(name) for name in names])

        return result(packed), emit

    return intrinsic(read)


@intrinsic
def row(typing: Context, array: Type, index: Type) -> Lowering:
    """Return `array[index]`, or None for None. Code behind `is not None` is then never compiled."""
    if array == types.none:
        return types.none(array, index), lambda context, *_: context.get_dummy_value()

    def emit(context: Context, builder: ir.IRBuilder, signature: Type, values: Any) -> ir.Value:
        return context.get_function(operator.getitem, signature)(builder, values)

    return typing.resolve_function_type(operator.getitem, (array, types.intp), {}), emit


def size_by_type(formula: Callable[[np.dtype], int]) -> Callable[[Any], int]:
    """Turn a function of a record's type into one of the record, whose result is a constant."""

    def size(_typing: Context, record: Type) -> Lowering:
        value = formula(record.dtype)
        return types.literal(value)(record), lambda *_: cgutils.intp_t(value)

    return intrinsic(size)


@intrinsic(prefer_literal=True)
def stack_zeros(_typing: Context, size: Type, dtype: Type) -> Lowering:
    """Return `np.zeros(size, dtype)` on the caller's stack. The size must be a constant."""
    return _on_stack(size, dtype, zeroed=True)


@intrinsic(prefer_literal=True)
def stack_array(_typing: Context, size: Type, dtype: Type) -> Lowering:
    """Return `np.empty(size, dtype)` on the caller's stack. The size must be a constant."""
    return _on_stack(size, dtype, zeroed=False)


def _on_stack(size: Type, dtype: Type, zeroed: bool) -> Lowering:
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Context, builder: ir.IRBuilder, *_: object) -> ir.Value:
        length = size.literal_value
        item = context.get_data_type(dtype.dtype)
        itemsize = context.get_abi_sizeof(item)
        with builder.goto_entry_block():
            data = builder.bitcast(builder.alloca(ir.ArrayType(item, length)), item.as_pointer())
        if zeroed:
            cgutils.memset(builder, data, cgutils.intp_t(itemsize * length), 0)
        array = context.make_array(array_type)(context, builder)
        shape = [cgutils.intp_t(length)]
        strides = [cgutils.intp_t(itemsize)]
        return populate_array(array, data, shape, strides, itemsize, meminfo=None)._getvalue()

    return array_type(size, dtype), emit


@intrinsic
def copy_record(_typing: Context, target: Type, source: Type) -> Lowering:
    """Copy one record over another. For `records[i] = source`, Numba copies byte by byte."""

    def emit(context: Context, builder: ir.IRBuilder, _: Type, pointers: Any) -> ir.Value:
        cgutils.raw_memcpy(builder, pointers[0], pointers[1], cgutils.intp_t(source.size), 1)
        return context.get_dummy_value()

    return types.none(target, source), emit
