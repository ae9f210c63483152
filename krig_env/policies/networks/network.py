"""`Network`: a plain neural network as a policy, played with NumPy and kept in a weights file."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.checks import one_of
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import Rules
from krig_env.engine.observations.global_state import global_state_width
from krig_env.formats.onnx_files import has_onnx_name
from krig_env.formats.weights import Layer, Tensors, read_weights, write_weights
from krig_env.policies.networks.forward import ACTIVATIONS, Forward
from krig_env.policies.networks.layers import (
    Layers,
    check_critic,
    check_layers,
    check_normalization,
    count_inputs,
    count_outputs,
)
from krig_env.policies.networks.logit_policy import LogitPolicy, Normalization, Setting
from krig_env.policies.networks.metadata import (
    MadeForAnother,
    Metadata,
    check_same_width,
    choosing_in,
    metadata_of,
    reading,
    setting_in,
)
from krig_env.policies.networks.wrappers import describe_env


class Network(LogitPolicy):
    """A policy made of linear layers, which give a logit for each slot from an observation.

    It plays with NumPy alone, and `save` writes it to a file that is safe to share. Its critics
    play no part in its choices: they serve search, and a training that starts from it.

    Args:
        layers: Pairs of a weight of shape (outputs, inputs) and a bias, as in `torch.nn.Linear`.
            They are copied.
        activation: What goes between the layers: "relu", "tanh", "elu", "leaky_relu" or "silu".
        env: The env that it learned in, or its id. This gives its rules and its observation. A
            wrapper that may change observations or actions is refused, unless it only normalizes.
        deterministic: Whether it lays its likeliest slot, or samples one.
        masked: Whether it learned with action masks, and so never picks an empty slot.
        epsilon: If given, the outputs are action values, and sampling is epsilon-greedy.
        normalization: (mean, sd, clip), if it takes `(observation - mean) / sd`, clipped. By
            default that of the env's `VecNormalize` or `NormalizeObservation`.
        critic: The layers of its value network, which takes the same observation.
        seeing_critic: The layers of the privileged critic that a training with lookahead makes.

    Examples:
        >>> layers = [(layer.weight, layer.bias) for layer in actor]
        >>> krig_env.Network(layers, "tanh", env="KrigChoose-v1").save("mine.safetensors")
    """

    only_to_choose = True  # it need not be asked where a seat has no choice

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
        self.layers = check_layers(layers)
        inputs = count_inputs(self.layers)
        setting, env_normalization = describe_env(env, trained=normalization is None)
        if normalization is None:
            normalization = env_normalization
        checked = None if normalization is None else check_normalization(normalization, inputs)
        super().__init__(
            setting,
            deterministic=deterministic,
            masked=masked,
            epsilon=epsilon,
            normalization=checked,
        )
        self._check_shapes("the network", (inputs,), count_outputs(self.layers))
        self.critic = check_critic("critic", critic, inputs)
        state_width = global_state_width(self.rules)
        self.seeing_critic = check_critic("seeing_critic", seeing_critic, state_width)

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Choose for a batch of games.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.

        Returns:
            A slot for each row if it is deterministic, or else probabilities (rows, slots).
        """
        logits = self._forward(self.inputs(observations))
        if not np.isfinite(logits).all():
            raise KrigValueError(f"the outputs of {self!r} hold NaN or infinity")
        return self._choose(logits, masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Return how likely it is to lay each slot, also if it is deterministic.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.

        Returns:
            Probabilities of shape (rows, slots).
        """
        answer = self(observations, masks)
        if self.deterministic:
            return np.eye(self.rules.slots)[answer]
        return answer.astype(float)

    def with_rules(self, rules: Rules) -> Self:
        """Return a copy that plays other rules than it learned, to see how well it transfers.

        Args:
            rules: Rules that give its observation the same fields, and a hand the same slots.

        Returns:
            A network with the same weights, whose own rules are these. It keeps its privileged
            critic only if that fits them too.

        Raises:
            ValueError: If the observations or the slots differ.

        Examples:
            >>> rules = krig_env.Rules(variant="choose", pickup="winner_first")
            >>> network = krig_env.load_policy("champion").with_rules(rules)
        """
        network = super().with_rules(rules)
        if global_state_width(rules) != global_state_width(self.rules):
            network.seeing_critic = []
        return network

    def save(self, path: Where) -> None:
        """Write a weights file, which `load_policy` reads and every command takes.

        Args:
            path: Where to write it. By custom its name ends in `.safetensors`.
        """
        if has_onnx_name(path):
            raise KrigValueError(
                f"cannot write {path}: a plain network is saved as a weights file, which needs no "
                "extra to play. Give it a name that ends in .safetensors"
            )
        tensors = _tensors_of(self.layers, "")
        tensors |= _tensors_of(self.critic, "critic.")
        tensors |= _tensors_of(self.seeing_critic, "seeing_critic.")
        if self.normalization is not None:
            tensors |= self.normalization._asdict()
        write_weights(path, tensors, metadata_of(self) | {"activation": self.activation})

    @cached_property
    def _forward(self) -> Forward:
        return Forward(self.layers, self.activation)

    def _model_parts(self) -> list[str | np.ndarray]:
        return [self.activation, *(array for layer in self.layers for array in layer)]

    def _input_size(self) -> int:
        return count_inputs(self.layers)


def read_network(path: Where) -> Network:
    """Read a weights file.

    Args:
        path: The file.

    Returns:
        The network as it was saved.

    Raises:
        ValueError: If the file is damaged, or is no weights file of ours.
    """
    tensors, metadata = read_weights(path)
    with reading(path):
        return _network_of(tensors, metadata)


def _network_of(tensors: Tensors, metadata: Metadata) -> Network:
    setting = setting_in(metadata)
    normalization = None
    if "mean" in tensors:
        normalization = Normalization(tensors.pop("mean"), tensors.pop("sd"), tensors.pop("clip"))
    critic = _take_layers(tensors, "critic.")
    seeing_critic = _take_layers(tensors, "seeing_critic.")
    layers = _take_layers(tensors, "")  # all that are left
    check_same_width(count_inputs(check_layers(layers)), setting)
    if seeing_critic:
        _check_same_global_state(count_inputs(check_layers(seeing_critic)), setting)
    return Network(
        layers,
        metadata["activation"],
        setting,
        **choosing_in(metadata),
        normalization=normalization,
        critic=critic,
        seeing_critic=seeing_critic,
    )


def _check_same_global_state(inputs: int, setting: Setting) -> None:
    now = global_state_width(setting.rules)
    if inputs != now:
        raise MadeForAnother(
            f"what its seeing_critic is shown has changed, from {inputs} numbers to {now}"
        )


def _tensors_of(layers: list[Layer], prefix: str) -> Tensors:
    tensors = {}
    for depth, (weight, bias) in enumerate(layers):
        tensors[f"{prefix}{depth}.weight"] = weight
        tensors[f"{prefix}{depth}.bias"] = bias
    return tensors


def _take_layers(tensors: Tensors, prefix: str) -> list[Layer]:
    """Remove the tensors whose names begin with a prefix, and return them as layers."""
    count = sum(name.startswith(prefix) for name in tensors)
    return [
        (tensors.pop(f"{prefix}{depth}.weight"), tensors.pop(f"{prefix}{depth}.bias"))
        for depth in range(math.ceil(count / 2))
    ]
