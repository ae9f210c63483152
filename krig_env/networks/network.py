"""`Network`: a plain neural network as a policy, played with NumPy and kept in a weights file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.checks import is_list, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import Rules
from krig_env.engine import OBSERVATIONS, ObservationSpec
from krig_env.engine.observations.global_state import global_state_width
from krig_env.formats.weights import read_weights, write_weights
from krig_env.networks.logit_policy import LogitPolicy, Normalization, Setting, setting_of
from krig_env.networks.wrappers import normalization_of

Layers = Sequence[tuple[ArrayLike, ArrayLike | None]]
TILE, BLOCK = 16, 512  # rows in one product, and rows whose values stay in the processor's cache


def _silu(values: np.ndarray) -> np.ndarray:
    values *= 0.5
    gate = np.tanh(values)
    gate += 1
    return np.multiply(values, gate, out=gate)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda x: np.maximum(x, 0, out=x),
    "tanh": lambda x: np.tanh(x, out=x),
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "leaky_relu": lambda x: np.maximum(x, 0.01 * x),
    "silu": _silu,
}


class Forward:
    """Layers as a function. A row's outputs do not depend on the size of its batch.

    BLAS rounds by the shape of a product, so every product here has one shape.
    """

    def __init__(
        self, layers: Sequence[tuple[np.ndarray, np.ndarray]], activation: str | Callable
    ) -> None:
        self.layers = [(weight.T.copy(), np.tile(bias, (TILE, 1))) for weight, bias in layers]
        self.activation = activation

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        size = len(rows := inputs.reshape(-1, inputs.shape[-1]))
        if size > BLOCK:
            return np.concatenate([self(rows[at : at + BLOCK]) for at in range(0, size, BLOCK)])
        values = np.zeros((-(-size // TILE), TILE, rows.shape[1]), np.float32)
        values.reshape(-1, rows.shape[1])[:size] = rows
        activate = self.activation if callable(self.activation) else ACTIVATIONS[self.activation]
        for depth, (weight, bias) in enumerate(self.layers):
            values = (activate(values) if depth else values) @ weight
            values += bias
        return values.reshape(-1, bias.shape[1])[:size].reshape(*inputs.shape[:-1], bias.shape[1])


class Network(LogitPolicy):
    """Linear layers with one activation between them, from an observation to a logit for each slot.

    `layers` are pairs of a weight (outputs, inputs) and a bias, as in `torch.nn.Linear`; they are
    copied. `env` is the env that the network learned in, or its id. A `deterministic` network lays
    its likeliest slot, and any other samples one. A `masked` network never picks an empty slot.
    With `epsilon` the outputs are action values, and sampling is epsilon-greedy. `normalization`
    is (mean, sd, clip), for a network that takes `(observation - mean) / sd`, clipped; by default
    that of the env's `VecNormalize` or `NormalizeObservation`. A `critic` is the layers of its
    value network, and a `seeing_critic` those that a training with lookahead has made. They play
    no part in its choices, but serve search, advice and a training that starts from it.
    """

    only_to_choose = True

    def __init__(
        self,
        layers: Layers,
        activation: str,
        env: object = "KrigChoose-v1",
        *,
        deterministic: bool = True,
        masked: bool = False,
        epsilon: float | None = None,
        normalization: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
        critic: Layers | None = None,
        seeing_critic: Layers | None = None,
    ) -> None:
        self.activation = one_of("activation", activation, ACTIVATIONS)
        self.layers = _checked_layers(layers)
        inputs, outputs = self.layers[0][0].shape[1], len(self.layers[-1][1])
        setting, wrapped = setting_of(env), normalization_of(env)
        normalization = wrapped if normalization is None else normalization
        scaling = None if normalization is None else _checked_normalization(normalization, inputs)
        super().__init__(setting, deterministic, masked, epsilon, scaling)
        self._check_fit("the network", (inputs,), outputs)
        self.critic = _checked_critic("critic", critic, inputs)
        self.seeing_critic = _checked_critic(
            "seeing_critic", seeing_critic, global_state_width(self.rules)
        )

    @cached_property
    def _forward(self) -> Forward:
        return Forward(self.layers, self.activation)

    def inputs(self, observations: np.ndarray) -> np.ndarray:
        return self._inputs(observations, self.layers[0][0].shape[1])

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        values = self._forward(self.inputs(observations))
        if not np.isfinite(values).all():
            raise KrigValueError(f"the outputs of {self!r} hold NaN or infinity")
        return self._choose(values, masks)

    def chances(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Its probabilities, also if it is deterministic."""
        answer = self(observations, masks)
        return np.eye(self.rules.slots)[answer] if self.deterministic else answer.astype(float)

    def save(self, path: Where) -> None:
        """Write a weights file, which `load_policy` reads and every command takes."""
        tensors = {} if self.normalization is None else self.normalization._asdict()
        parts = {"": self.layers} | {f"{name}.": getattr(self, name) for name in CRITICS}
        for part, layers in parts.items():
            for depth, (weight, bias) in enumerate(layers):
                tensors |= {f"{part}{depth}.weight": weight, f"{part}{depth}.bias": bias}
        about = {"rules": asdict(self.rules)} | {name: getattr(self, name) for name in AS_JSON}
        words = {"observation": self.observation, "activation": self.activation}
        write_weights(path, tensors, words | {k: json.dumps(value) for k, value in about.items()})


AS_JSON = ("sort_hand", "deterministic", "masked", "epsilon")  # metadata holds only text
CRITICS = ("critic", "seeing_critic")


def read_network(path: Where) -> Network:
    tensors, metadata = read_weights(path)
    try:
        about = {name: _from_json(metadata, name) for name in ("rules", *AS_JSON)}
        observation = one_of("observation", metadata["observation"], OBSERVATIONS)
        obs_spec = ObservationSpec(observation, true_or_false("sort_hand", about.pop("sort_hand")))
        setting = Setting(Rules(**about.pop("rules")), obs_spec)
        if "mean" in tensors:
            about["normalization"] = [tensors.pop(name) for name in Normalization._fields]
        counts = {part: sum(name.startswith(f"{part}.") for name in tensors) for part in CRITICS}
        about |= {part: _layers_in(tensors, f"{part}.", n) or None for part, n in counts.items()}
        layers = _layers_in(tensors, "", len(tensors) - sum(counts.values()))
        return Network(layers, metadata["activation"], setting, **about)
    except KeyError as error:
        raise KrigValueError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None


def _layers_in(tensors: dict[str, np.ndarray], part: str, count: int) -> Layers:
    depths = range(-(-count // 2))
    return [(tensors[f"{part}{depth}.weight"], tensors[f"{part}{depth}.bias"]) for depth in depths]


def _from_json(metadata: dict[str, str], name: str) -> Any:
    try:
        return json.loads(metadata[name])
    except (TypeError, ValueError, RecursionError):
        raise KrigValueError(f"{name} is not JSON: {short_repr(metadata[name])}") from None


def _floats(name: str, values: Any, kind: type) -> np.ndarray:
    """A read-only copy, also of a PyTorch tensor."""
    try:
        if hasattr(values, "detach"):
            values = values.detach().cpu().double().numpy()
        with np.errstate(over="ignore"):
            array: np.ndarray = np.asarray(values).astype(kind, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise KrigTypeError(
            f"{name} must be an array of numbers, not {short_repr(values)}"
        ) from None
    if not np.isfinite(array).all():
        raise KrigValueError(f"{name} holds NaN or infinity")
    array.flags.writeable = False
    return array


def _checked_layers(layers: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    if not (is_list(layers) and len(layers) and all(is_list(x) and len(x) == 2 for x in layers)):
        raise KrigTypeError(
            f"layers must be a list of pairs (weight, bias), not {short_repr(layers)}"
        )
    checked: list[tuple[np.ndarray, np.ndarray]] = []
    for depth, (weight, bias) in enumerate(layers):
        weight = _floats(f"the weight of layer {depth}", weight, np.float32)
        bias = np.zeros(weight.shape[:1]) if bias is None else bias
        bias = _floats(f"the bias of layer {depth}", bias, np.float32)
        inputs = len(checked[-1][1]) if checked else "inputs"
        if (
            weight.ndim != 2
            or bias.shape != weight.shape[:1]
            or (depth and weight.shape[1] != inputs)
        ):
            raise KrigValueError(
                f"layer {depth} must have a weight of shape (outputs, {inputs}) and a bias of "
                f"shape (outputs,), not {weight.shape} and {bias.shape}"
            )
        checked.append((weight, bias))
    return checked


def _checked_critic(name: str, layers: Any, inputs: int) -> list[tuple[np.ndarray, np.ndarray]]:
    checked = (
        [] if layers is None or (is_list(layers) and not len(layers)) else _checked_layers(layers)
    )
    if checked and (checked[0][0].shape[1], len(checked[-1][1])) != (inputs, 1):
        raise KrigValueError(f"{name} must have {inputs} inputs and one output")
    return checked


def _checked_normalization(parts: Any, inputs: int) -> Normalization:
    if is_list(parts) and len(parts) == 3:
        mean, sd, clip = (_floats("normalization", part, np.float64) for part in parts)
        if mean.shape == sd.shape == (inputs,) and clip.shape == () and min(clip, *sd) > 0:
            return Normalization(mean, sd, clip)
    raise KrigValueError(
        f"normalization must be (mean, sd, clip): {inputs} means, as many positive standard "
        "deviations, and a positive number"
    )
