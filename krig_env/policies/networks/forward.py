"""The forward pass of a plain neural network, in NumPy."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from krig_env.formats.weights import Layer

TILE = 16  # rows in one matrix product
BLOCK = 512  # rows whose values stay in the processor's cache
CACHE_LINE = 64  # bytes

Activation = Callable[[np.ndarray], np.ndarray]  # it may overwrite its argument


def _silu(values: np.ndarray) -> np.ndarray:
    """Compute x * sigmoid(x) as x/2 * (1 + tanh(x/2)), which cannot overflow."""
    values *= 0.5
    gate = np.tanh(values)
    gate += 1
    return np.multiply(values, gate, out=gate)


ACTIVATIONS: dict[str, Activation] = {
    "relu": lambda x: np.maximum(x, 0, out=x),
    "tanh": lambda x: np.tanh(x, out=x),
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "silu": _silu,
}


def _aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that begins at a cache line. BLAS reads such weights a third faster."""
    room = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


class Forward:
    """Linear layers as a function, whose result for a row does not depend on the other rows.

    BLAS rounds by the shape of a product, so the rows are cut into tiles of one shape. That is why
    a seed gives the same games however they are split into batches.

    Args:
        layers: The weight and bias of each layer.
        activation: What goes between the layers: a key of `ACTIVATIONS`, or a function.
    """

    def __init__(self, layers: Sequence[Layer], activation: str | Activation) -> None:
        self.layers = [(_aligned(weight.T), np.tile(bias, (TILE, 1))) for weight, bias in layers]
        self.activation = activation

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Return the last layer's outputs (..., outputs) for inputs of shape (..., inputs)."""
        rows = inputs.reshape(-1, inputs.shape[-1])
        if len(rows) <= BLOCK:
            outputs = self._block(rows)
        else:
            starts = range(0, len(rows), BLOCK)
            outputs = np.concatenate([self._block(rows[at : at + BLOCK]) for at in starts])
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[1])

    def _block(self, rows: np.ndarray) -> np.ndarray:
        count, width = rows.shape
        values = np.zeros((math.ceil(count / TILE), TILE, width), np.float32)
        values.reshape(-1, width)[:count] = rows
        activate = self.activation if callable(self.activation) else ACTIVATIONS[self.activation]
        for depth, (weight, bias) in enumerate(self.layers):
            if depth > 0:
                values = activate(values)
            values = values @ weight
            values += bias
        return values.reshape(-1, values.shape[2])[:count]
