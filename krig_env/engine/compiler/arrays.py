"""The types of arrays, and casts."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer]
Floats: TypeAlias = NDArray[np.floating]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]
# Casts, for where Numba would turn a mix of signed and unsigned numbers into a float.
I64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
U64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
