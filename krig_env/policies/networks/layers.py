"""Checks of the layers and statistics that a user gives to a `Network`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.checks import is_list, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.formats.weights import Layer
from krig_env.policies.networks.logit_policy import Normalization

Layers = Sequence[tuple[ArrayLike, ArrayLike | None]]
"""Layers as a user has them: arrays, lists or PyTorch tensors, with None for no bias."""


def check_layers(layers: Layers) -> list[Layer]:
    """Return read-only float32 copies of layers, if each takes what the one before it gives."""
    if not is_list(layers) or len(layers) == 0 or not all(map(_is_pair, layers)):
        raise KrigTypeError(
            f"layers must be a list of pairs (weight, bias), not {short_repr(layers)}"
        )
    checked: list[Layer] = []
    for depth, (weight, bias) in enumerate(layers):
        inputs = count_outputs(checked) if checked else None
        checked.append(_check_layer(depth, weight, bias, inputs))
    return checked


def check_critic(name: str, layers: Layers | None, inputs: int) -> list[Layer]:
    """Return a critic's checked layers, or an empty list if there is no critic."""
    if layers is None or (is_list(layers) and len(layers) == 0):
        return []
    checked = check_layers(layers)
    if count_inputs(checked) != inputs or count_outputs(checked) != 1:
        raise KrigValueError(f"{name} must have {inputs} inputs and one output")
    return checked


def check_normalization(parts: Sequence[ArrayLike], inputs: int) -> Normalization:
    """Return (mean, sd, clip) as arrays, if they suit a network with so many inputs."""
    if is_list(parts) and len(parts) == 3:
        mean, sd, clip = (_floats("normalization", part, np.float64) for part in parts)
        shapes_fit = mean.shape == sd.shape == (inputs,) and clip.shape == ()
        if shapes_fit and clip > 0 and sd.min() > 0:
            return Normalization(mean, sd, clip)
    raise KrigValueError(
        f"normalization must be (mean, sd, clip): {inputs} means, as many positive standard "
        "deviations, and a positive number"
    )


def count_inputs(layers: Sequence[Layer]) -> int:
    """Return how many numbers the first layer takes."""
    weight, _ = layers[0]
    return weight.shape[1]


def count_outputs(layers: Sequence[Layer]) -> int:
    """Return how many numbers the last layer gives."""
    _, bias = layers[-1]
    return len(bias)


def _is_pair(value: Any) -> bool:
    return is_list(value) and len(value) == 2


def _check_layer(
    depth: int, weight: ArrayLike, bias: ArrayLike | None, inputs: int | None
) -> Layer:
    weight = _floats(f"the weight of layer {depth}", weight, np.float32)
    if bias is None:
        bias = np.zeros(weight.shape[:1])
    bias = _floats(f"the bias of layer {depth}", bias, np.float32)
    if weight.ndim != 2 or bias.shape != weight.shape[:1] or inputs not in (None, weight.shape[1]):
        raise KrigValueError(
            f"layer {depth} must have a weight of shape (outputs, {inputs or 'inputs'}) and a bias "
            f"of shape (outputs,), not {weight.shape} and {bias.shape}"
        )
    return weight, bias


def _floats(name: str, values: Any, dtype: type) -> np.ndarray:
    """Make a read-only copy, also of a PyTorch tensor."""
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu().double().numpy()
        with np.errstate(over="ignore"):
            array: np.ndarray = np.asarray(values).astype(dtype, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise KrigTypeError(
            f"{name} must be an array of numbers, not {short_repr(values)}"
        ) from None
    if not np.isfinite(array).all():
        raise KrigValueError(f"{name} holds NaN or infinity")
    array.flags.writeable = False
    return array
