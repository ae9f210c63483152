"""The all-seeing critic's activation. NumPy's tanh would take a third of a search's time."""

import numpy as np

from krig_env.engine.compiler import Floats, Kernel, vectorized

F32 = np.float32


def quick_silu(values: Floats) -> Floats:
    """In place, and with an error under 1e-4 of each input."""
    activate(values.reshape(-1))
    return values


@Kernel
def activate(values: Floats) -> None:
    by_fraction(values)


@vectorized
def by_fraction(values: Floats) -> None:
    """x / 2 times 1 + tanh(x / 2), that by seven terms of Lambert's continued fraction."""
    for i in range(len(values)):
        half = values[i] * F32(0.5)
        x = half if half < F32(4.97) else F32(4.97)  # where the fraction reaches 1
        x = x if x > F32(-4.97) else F32(-4.97)
        xx = x * x
        over = x * (F32(135135) + xx * (F32(17325) + xx * (F32(378) + xx)))
        under = F32(135135) + xx * (F32(62370) + xx * (F32(3150) + xx * F32(28)))
        values[i] = half + half * over / under
