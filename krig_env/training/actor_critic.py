"""`ActorCritic`: the three networks of a training with lookahead, and how they are updated.

The actor is the SB3 model's, so that a run is saved and played like any other. The privileged
critic sees all cards. The model's own critic, the *plain* one, learns the privileged critic's
targets from the observation alone, so that PPO can later start from it.
"""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from krig_env.engine.observations.global_state import global_state_width
from krig_env.formats.weights import Layer
from krig_env.training.config import TrainConfig
from krig_env.training.model import Model, actor_layers, critic_layers, load_layers
from krig_env.training.muon import Muon
from krig_env.training.torch_setup import FLOAT

WARM_UP = 100  # updates over which the learning rate rises
MOMENTUM = 0.9
ROWS = 128  # batches are padded to a multiple of this, as PyTorch compiles code for each new shape
TINY = 1e-12  # keeps the logarithm of an empty slot's probability finite


class Choices(NamedTuple):
    """Samples for the actor."""

    observations: Tensor
    masks: Tensor
    values: Tensor  # of each slot


class Targets(NamedTuple):
    """Samples for a critic."""

    inputs: Tensor
    values: Tensor


class ActorCritic:
    """The actor and both critics, with their optimizers.

    Args:
        model: Holds the actor and the plain critic, the step count and the logger.
        config: The training's settings.
        seeing_critic: The privileged critic's layers. If empty, a new one is drawn from PyTorch's
            generator.
    """

    def __init__(self, model: Model, config: TrainConfig, seeing_critic: Sequence[Layer]) -> None:
        self.model = model
        self.config = config
        self.updates = 0
        self.activation = model.policy.activation_fn()
        self.actor = actor_layers(model)
        self.slow_actor = copy.deepcopy(self.actor)  # the magnet
        self.plain_critic = critic_layers(model)
        if seeing_critic:
            self.seeing_critic = _given_critic(seeing_critic)
        else:
            self.seeing_critic = _new_critic(global_state_width(config.rules), config.width)

        # Muon learns this far faster than Adam, but takes only the hidden layers' matrices.
        matrices = [layer.weight for layer in (*self.actor[:-1], *self.seeing_critic[:-1])]
        layers = nn.ModuleList([*self.actor, *self.seeing_critic, *self.plain_critic])
        others = [one for one in layers.parameters() if not any(one is m for m in matrices)]
        self.optimizers = [
            Muon(matrices, MOMENTUM, FLOAT),
            torch.optim.Adam(others, betas=(MOMENTUM, 0.99), eps=1e-9, fused=True),
        ]

    def probabilities(self, choices: Choices, slow: bool = False) -> Tensor:
        """Ask the actor how likely it is to lay each slot. An empty slot means slot 0.

        Args:
            choices: The observations and masks.
            slow: Whether to ask the slow copy in its place.

        Returns:
            Probabilities of shape (slots, rows). With the slots first, sums are far quicker.
        """
        held = choices.masks.T.contiguous()
        layers = self.slow_actor if slow else self.actor
        logits = _forward(layers, self.activation, choices.observations).T.contiguous()
        if self.config.algorithm == "MaskablePPO":
            logits = logits.masked_fill(~held, -torch.inf)
        probabilities = logits.softmax(0)
        first_slot = probabilities[:1] + (probabilities * ~held).sum(0)
        return torch.cat([first_slot, probabilities[1:] * held[1:]])

    @torch.no_grad()
    def log_probabilities(self, choices: Choices, slow: bool = False) -> Tensor:
        """Return the logarithms of `probabilities`, without gradients."""
        return (self.probabilities(choices, slow) + TINY).log()

    def value(self, global_states: Tensor) -> Tensor:
        """Return the privileged critic's expected payoff, from -1 to 1, for each global state."""
        return _forward(self.seeing_critic, nn.functional.silu, global_states)[:, 0].tanh()

    def update(self, choices: Choices, seeing: Targets, plain: Targets) -> None:
        """Take one step on a minibatch.

        Args:
            choices: The actor's samples.
            seeing: The privileged critic's.
            plain: The plain critic's.
        """
        plain_values = _forward(self.plain_critic, self.activation, plain.inputs)[:, 0]
        actor_loss = self._actor_loss(choices)
        value_loss = _squared_error(plain_values, plain.values)
        value_loss += _squared_error(self.value(seeing.inputs), seeing.values)
        loss = actor_loss + value_loss
        loss.backward()

        self.updates += 1
        learning_rate = self._learning_rate()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
            optimizer.zero_grad()
        if self.config.magnet:
            self._move_magnet()

        logger = self.model.logger
        logger.record_mean("train/loss", loss.item())
        logger.record_mean("train/policy_gradient_loss", actor_loss.item())
        logger.record_mean("train/value_loss", value_loss.item())
        logger.record("train/learning_rate", learning_rate)

    def _actor_loss(self, choices: Choices) -> Tensor:
        """Return minus the mean gain: the value, plus entropy, less the KL from the magnet."""
        probabilities = self.probabilities(choices)
        with torch.no_grad():
            logs = (probabilities + TINY).log()
            gains = choices.values.T - self.model.ent_coef * logs
            if self.config.magnet:
                gains -= self.config.magnet * (logs - self.log_probabilities(choices, slow=True))
        return -(probabilities * gains).sum() / max(1, len(choices.values))

    def _learning_rate(self) -> float:
        share_left = 1 - self.model.num_timesteps / self.config.steps
        return self.config.learning_rate * min(share_left, self.updates / WARM_UP)

    def _move_magnet(self) -> None:
        share = 1 / self.config.magnet_lag
        for slow, layer in zip(self.slow_actor, self.actor, strict=True):
            slow.weight.data.lerp_(layer.weight.data, share)
            slow.bias.data.lerp_(layer.bias.data, share)


def _new_critic(inputs: int, width: int) -> list[nn.Linear]:
    layers = [nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, 1)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, gain=0.01 if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return layers


def _given_critic(layers: Sequence[Layer]) -> list[nn.Linear]:
    with torch.random.fork_rng(devices=[]):  # the weights that this draws are replaced
        modules = [nn.Linear(weight.shape[1], len(bias)) for weight, bias in layers]
    load_layers(modules, layers)
    return modules


def _forward(
    layers: Sequence[nn.Linear], activation: Callable[[Tensor], Tensor], inputs: Tensor
) -> Tensor:
    padding = -len(inputs) % ROWS
    values = nn.functional.pad(inputs.to(FLOAT), (0, 0, 0, padding))
    for depth, layer in enumerate(layers):
        if depth > 0:
            values = activation(values)
        values = nn.functional.linear(values, layer.weight.to(FLOAT), layer.bias.to(FLOAT))
    return values[: len(inputs)].float()


def _squared_error(values: Tensor, targets: Tensor) -> Tensor:
    """Return the mean squared error, which is 0 for no samples."""
    return (values - targets).square().sum() / max(1, len(values))
