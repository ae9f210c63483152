"""`ActorCritic`: the networks of a training with lookahead, and how they are updated.

The actor is the SB3 model's, so a run is saved and played like any other. The model's own, *plain*
critic learns the values of the all-seeing one from the observation alone, for PPO to start from.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from krig_env.engine.observations.global_state import global_state_width
from krig_env.trainers.config import TrainConfig
from krig_env.trainers.muon import Muon
from krig_env.trainers.ppo import BFLOAT16, linear_layers

WARM_UP = 100  # updates over which the learning rate rises
MOMENTUM = 0.9
ROWS = 128  # batches are padded to a multiple, as PyTorch compiles code for each new shape
FLOAT = torch.bfloat16 if BFLOAT16 else torch.float32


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
    def __init__(self, model: Any, config: TrainConfig) -> None:
        self.model, self.config, self.updates = model, config, 0
        self.actor, self.plain = linear_layers(model)
        self.activation = model.policy.activation_fn()
        if not hasattr(model, "seeing_critic"):  # saved in model.zip
            model.seeing_critic = _new_critic(global_state_width(config.rules), config.width)
        self.critic: list[nn.Linear] = model.seeing_critic
        self.slow = copy.deepcopy(self.actor)
        hidden = [layer.weight for layer in (*self.actor[:-1], *self.critic[:-1])]
        weights = nn.ModuleList([*self.actor, *self.critic, *self.plain]).parameters()
        rest = [one for one in weights if not any(one is other for other in hidden)]
        self.optimizers = [  # Muon learns this far faster than Adam, but takes only matrices
            Muon(hidden, MOMENTUM, FLOAT),
            torch.optim.Adam(rest, betas=(MOMENTUM, 0.99), eps=1e-9, fused=True),
        ]

    def chances(self, observations: Tensor, masks: Tensor, slow: bool = False) -> Tensor:
        """Probabilities with the slots first, which is far quicker. An empty slot means slot 0."""
        held, layers = masks.T.contiguous(), self.slow if slow else self.actor
        logits = _forward(layers, self.activation, observations).T.contiguous()
        if self.config.algorithm == "MaskablePPO":
            logits = logits.masked_fill(~held, -torch.inf)
        chances = logits.softmax(0)
        first = chances[:1] + (chances * ~held).sum(0)
        return torch.cat([first, chances[1:] * held[1:]])

    @torch.no_grad()
    def log_chances(self, choices: Choices) -> Tensor:
        return (self.chances(choices.observations, choices.masks) + 1e-12).log()

    def value(self, inputs: Tensor) -> Tensor:
        """What a seat can expect to be paid, from its overview."""
        return _forward(self.critic, nn.functional.silu, inputs)[:, 0].tanh()

    def update(self, choices: Choices, seeing: Targets, plain: Targets) -> None:
        """One step on a minibatch."""
        config, guesses = self.config, _forward(self.plain, self.activation, plain.inputs)[:, 0]
        actor, critics = self._actor_loss(choices), _error(guesses, plain.values)
        critics += _error(self.value(seeing.inputs), seeing.values)
        torch.autograd.backward(loss := actor + critics)
        for name, value in {
            "loss": loss,
            "policy_gradient_loss": actor,
            "value_loss": critics,
        }.items():
            self.model.logger.record_mean(f"train/{name}", value.item())
        self.updates += 1
        share = min(1 - self.model.num_timesteps / config.steps, self.updates / WARM_UP)
        self.model.logger.record("train/learning_rate", config.learning_rate * share)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = config.learning_rate * share
            optimizer.step()
            optimizer.zero_grad()
        if config.magnet:
            for slow, layer in zip(self.slow, self.actor, strict=True):
                slow.weight.data.lerp_(layer.weight.data, 1 / config.magnet_lag)
                slow.bias.data.lerp_(layer.bias.data, 1 / config.magnet_lag)

    def _actor_loss(self, choices: Choices) -> Tensor:
        """The mean value, with a bonus for entropy and a cost for leaving the slow copy."""
        chances = self.chances(choices.observations, choices.masks)
        with torch.no_grad():
            logs = (chances + 1e-12).log()
            gains = choices.values.T - self.model.ent_coef * logs
            if self.config.magnet:
                slow = self.chances(choices.observations, choices.masks, slow=True)
                gains -= self.config.magnet * (logs - (slow + 1e-12).log())
        return -(chances * gains).sum() / max(1, len(choices.values))


def _new_critic(inputs: int, width: int) -> list[nn.Linear]:
    layers = [nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, 1)]
    for layer in layers:
        nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return layers


def _forward(
    layers: Sequence[nn.Linear], activation: Callable[[Tensor], Tensor], inputs: Tensor
) -> Tensor:
    values = nn.functional.pad(inputs.to(FLOAT), (0, 0, 0, -len(inputs) % ROWS))
    for depth, layer in enumerate(layers):
        values = activation(values) if depth else values
        values = nn.functional.linear(values, layer.weight.to(FLOAT), layer.bias.to(FLOAT))
    return values[: len(inputs)].float()


def _error(values: Tensor, targets: Tensor) -> Tensor:
    return (values - targets).square().sum() / max(1, len(values))
