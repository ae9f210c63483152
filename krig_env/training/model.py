"""The Stable-Baselines3 model that holds an agent's actor and critic, whichever trainer is used."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from torch import nn

from krig_env.core.errors import KrigValueError
from krig_env.formats.checkpoints import Checkpoint
from krig_env.formats.weights import Layer
from krig_env.policies.networks.network import Network
from krig_env.training.config import TrainConfig
from krig_env.training.league import League
from krig_env.training.torch_setup import seeded_torch

FORCED_SHARE = 1 / 8  # of the steps without a choice are learned from: only the critic needs them
CRITIC_DEPTH = 2
ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh}

Model: TypeAlias = PPO | MaskablePPO


class ChoicesBuffer(RolloutBuffer):
    """A rollout buffer whose minibatches leave out the steps that teach nothing.

    Attributes:
        choices: For each step and row, how many slots there were to choose from; see `League`.
    """

    def reset(self) -> None:
        """Empty the buffer. A step counts as a choice until it is known to be none."""
        super().reset()
        self.choices = np.full((self.buffer_size, self.n_envs), 2)

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """Yield shuffled minibatches of every step with a choice, and of a few without."""
        size = self.buffer_size * self.n_envs
        if not self.generator_ready:
            for name, array in vars(self).items():
                if isinstance(array, np.ndarray):
                    setattr(self, name, array.reshape(size, -1))
            self.generator_ready = True
        choices = self.choices[:, 0]
        sampled = torch.rand(size).numpy() < FORCED_SHARE
        kept = (choices > 1) | ((choices == 1) & sampled)
        rows = torch.randperm(size).numpy()
        if kept.sum() > 1:  # advantages cannot be normalized over fewer
            rows = rows[kept[rows]]
        batches = max(1, len(rows) // (batch_size or size))
        for batch in np.array_split(rows, batches):
            yield self._get_samples(batch)


class MaskableChoicesBuffer(ChoicesBuffer, MaskableRolloutBuffer):  # type: ignore[misc]
    """The same buffer for MaskablePPO."""


def new_model(config: TrainConfig, league: League, start: Network | None) -> Model:
    """Build the model of a training.

    Args:
        config: The training's settings.
        league: The games that it learns from.
        start: A network whose actor, and critic if it has one, replace the random weights.

    Returns:
        A model that has taken no step, and logs nowhere.
    """
    actor = start.layers if start else []
    critic = start.critic if start else []
    sizes = {
        "pi": hidden_sizes(actor) if actor else [config.width] * config.depth,
        "vf": hidden_sizes(critic) if critic else [config.width] * CRITIC_DEPTH,
    }
    masked = config.algorithm == "MaskablePPO"
    algorithm: Any = MaskablePPO if masked else PPO
    with seeded_torch(league.first_seed):
        model = algorithm(
            "MlpPolicy",
            league,
            learning_rate=LinearSchedule(config.learning_rate, end=0, end_fraction=1),
            n_steps=config.n_steps,
            batch_size=config.n_steps,  # replaced below
            n_epochs=config.n_epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            ent_coef=config.ent_coef,
            rollout_buffer_class=MaskableChoicesBuffer if masked else ChoicesBuffer,
            policy_kwargs={
                "net_arch": sizes,
                "activation_fn": ACTIVATIONS[start.activation if start else "relu"],
            },
            device="cpu",
        )
    # SB3 warns of a size that does not divide the rollout. Our buffer splits any evenly.
    model.batch_size = config.batch_size
    model.set_logger(Logger(None, []))  # the default makes a temporary folder
    if actor:
        load_layers(actor_layers(model), actor)
    if critic:
        load_layers(critic_layers(model), critic)
    return model


def restore_progress(model: Model, checkpoint: Checkpoint) -> None:
    """Give a model the counts and the optimizer's state that were saved with its weights."""
    model.num_timesteps = checkpoint.steps
    model._n_updates = checkpoint.updates  # noqa: SLF001 (SB3 logs it, and has no setter)
    try:
        model.policy.optimizer.load_state_dict(checkpoint.optimizer_state)
    except (KeyError, TypeError, ValueError) as error:
        raise KrigValueError(
            f"{checkpoint.path} is damaged: its optimizer does not fit its weights ({error})"
        ) from None


def actor_layers(model: Model) -> list[nn.Linear]:
    """Return the linear layers of a model's actor."""
    policy: Any = model.policy
    return [*policy.mlp_extractor.policy_net[::2], policy.action_net]


def critic_layers(model: Model) -> list[nn.Linear]:
    """Return the linear layers of a model's critic."""
    policy: Any = model.policy
    return [*policy.mlp_extractor.value_net[::2], policy.value_net]


def hidden_sizes(layers: Sequence[Layer]) -> list[int]:
    """Return the units in each hidden layer."""
    return [len(bias) for _, bias in layers[:-1]]


def load_layers(modules: Sequence[nn.Linear], layers: Sequence[Layer]) -> None:
    """Copy arrays into PyTorch's layers of the same shapes."""
    for module, (weight, bias) in zip(modules, layers, strict=True):
        module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def arrays_of(modules: Sequence[nn.Linear]) -> list[Layer]:
    """Return views of PyTorch's layers as arrays."""
    return [(module.weight.detach().numpy(), module.bias.detach().numpy()) for module in modules]
