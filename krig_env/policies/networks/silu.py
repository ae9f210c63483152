"""The privileged critic's activation, compiled. NumPy's tanh would take a third of a search."""

import numpy as np

from krig_env.engine.compiler import Floats, Kernel, vectorized

F32 = np.float32
LIMIT = 4.97  # where the fraction for tanh reaches 1


def quick_silu(values: Floats) -> Floats:
    """Apply SiLU in place, with an error under 1e-4 of each input.

    Args:
        values: A contiguous float32 array.

    Returns:
        The same array.
    """
    _silu_kernel(values.reshape(-1))
    return values


@Kernel
def _silu_kernel(values: Floats) -> None:
    _silu(values)


@vectorized
def _silu(values: Floats) -> None:
    """Compute x/2 * (1 + tanh(x/2)), with tanh by seven terms of Lambert's continued fraction."""
    for i in range(len(values)):
        half = values[i] * F32(0.5)
        x = half if half < F32(LIMIT) else F32(LIMIT)
        x = x if x > F32(-LIMIT) else F32(-LIMIT)
        square = x * x
        numerator = x * (F32(135135) + square * (F32(17325) + square * (F32(378) + square)))
        denominator = F32(135135) + square * (F32(62370) + square * (F32(3150) + square * F32(28)))
        values[i] = half + half * numerator / denominator
