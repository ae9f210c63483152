"""How the engine becomes machine code. This folder knows nothing of the game.

Python calls a `Kernel`: one piece of machine code, optimised as a whole with the *parts* that it
calls. A part is a function marked `inline`, `compiled`, `vectorized` or `optional`, and for Python
it stays a plain function.

Compiled code has no runtime, so it cannot allocate. It checks no bounds either: callers check every
argument, and an index is never negative. Every use of Numba's private interface is in this folder.

With `NUMBA_DISABLE_JIT=1` the same names come from `plain.py`, and the engine runs as Python. For a
GPU, `ptx.py` makes a `DeviceKernel` of the same parts, and `cuda.py` launches it.
"""

from typing import TYPE_CHECKING

import numba

from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.switch import switch
from krig_env.engine.compiler.variant import GENERAL, Variant
from krig_env.engine.compiler.waiting import while_compiling

if TYPE_CHECKING or not numba.config.DISABLE_JIT:
    from krig_env.engine.compiler.intrinsics import (
        I64,
        U64,
        copy_record,
        reader,
        row,
        size_by_type,
        stack_array,
        stack_zeros,
        trailing_zeros,
    )
    from krig_env.engine.compiler.kernel import Kernel
    from krig_env.engine.compiler.parts import compiled, inline, optional, vectorized
else:
    from krig_env.engine.compiler.plain import (
        I64,
        U64,
        Kernel,
        compiled,
        copy_record,
        inline,
        optional,
        reader,
        row,
        size_by_type,
        stack_array,
        stack_zeros,
        trailing_zeros,
        vectorized,
    )

__all__ = [
    "GENERAL",
    "I64",
    "U64",
    "Bools",
    "Floats",
    "Ints",
    "Kernel",
    "Records",
    "Variant",
    "compiled",
    "copy_record",
    "inline",
    "optional",
    "reader",
    "row",
    "size_by_type",
    "stack_array",
    "stack_zeros",
    "switch",
    "trailing_zeros",
    "vectorized",
    "while_compiling",
]
