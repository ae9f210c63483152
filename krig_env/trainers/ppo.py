"""Stable-Baselines3's PPO, set up to be quick with a small network."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from krig_env.formats.runs import algorithm_class
from krig_env.networks.network import Layers, Network
from krig_env.trainers.config import TrainConfig
from krig_env.trainers.league import League

FORCED_SHARE = 1 / 8  # of the steps with no choice are learned from: only the critic needs them
CRITIC_DEPTH = 2
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}
BFLOAT16 = bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
BFLOAT16 &= torch.backends.cpu.get_cpu_capability() == "AVX512"  # a user may hold it to less


class ChoicesBuffer(RolloutBuffer):
    """Its minibatches leave out the steps that teach nothing."""

    def reset(self) -> None:
        super().reset()
        self.choices = np.full((self.buffer_size, self.n_envs), 2)  # see `League`

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        if not self.generator_ready:
            for name, array in vars(self).items():
                if isinstance(array, np.ndarray):
                    setattr(self, name, array.reshape(self.buffer_size * self.n_envs, -1))
            self.generator_ready = True
        choices, size = self.choices[:, 0], len(self.choices)
        kept = (choices > 1) | (choices == 1) & (torch.rand(size).numpy() < FORCED_SHARE)
        rows = torch.randperm(size).numpy()
        rows = rows[kept[rows]] if kept.sum() > 1 else rows
        for batch in np.array_split(rows, max(1, len(rows) // (batch_size or size))):
            yield self._get_samples(batch)


class MaskableChoicesBuffer(ChoicesBuffer, MaskableRolloutBuffer):  # type: ignore[misc]
    pass


BUFFERS = {"PPO": ChoicesBuffer, "MaskablePPO": MaskableChoicesBuffer}


def new_model(config: TrainConfig, league: League, start: Network | None) -> Any:
    """A model with random weights, or with those of `start`, and of the critics that it has."""
    given = (start.layers, start.critic) if start else ([], [])
    actor, critic = (
        [len(b) for _, b in part[:-1]] if part else [config.width] * depth
        for part, depth in zip(given, (config.depth, CRITIC_DEPTH), strict=True)
    )
    names = "n_steps", "n_epochs", "gamma", "gae_lambda", "ent_coef"
    with own_torch(league.first_seed):
        model = algorithm_class(config.algorithm)(
            "MlpPolicy",
            league,
            learning_rate=LinearSchedule(config.learning_rate, 0, 1),
            policy_kwargs={
                "net_arch": {"pi": actor, "vf": critic},
                "activation_fn": ACTIVATIONS[start.activation if start else "relu"],
            },
            batch_size=config.n_steps,  # SB3 warns of one that does not divide the rollout
            rollout_buffer_class=BUFFERS[config.algorithm],
            device="cpu",
            **{name: getattr(config, name) for name in names},
        )
    model.batch_size = config.batch_size
    for layers, values in zip(linear_layers(model), given, strict=True):
        _load(layers, values)
    if config.lookahead and start and (seeing := start.seeing_critic):
        with own_torch(league.first_seed):
            model.seeing_critic = [torch.nn.Linear(*weight.T.shape) for weight, _ in seeing]
        _load(model.seeing_critic, seeing)
    return model


def _load(layers: Sequence[torch.nn.Linear], values: Layers) -> None:
    for layer, (weight, bias) in zip(layers, values, strict=False):
        layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def linear_layers(model: Any) -> tuple[list[torch.nn.Linear], list[torch.nn.Linear]]:
    """Those of the actor, and those of the critic."""
    policy, hidden = model.policy, model.policy.mlp_extractor
    return [*hidden.policy_net[::2], policy.action_net], [*hidden.value_net[::2], policy.value_net]


def learn(model: Any, league: League, steps: int, before_rollout: Callable[[], None]) -> None:
    """Train for at least so many more steps."""
    with own_torch(league.first_seed), _in_bfloat16(model.policy):
        callback = _BeforeRollout(league, before_rollout)
        model.learn(steps, callback, log_interval=None, reset_num_timesteps=False)


class _BeforeRollout(BaseCallback):
    def __init__(self, league: League, call: Callable[[], None]) -> None:
        super().__init__()
        self.league, self.call = league, call

    def _on_rollout_start(self) -> None:
        self.call()

    def _on_step(self) -> bool:
        buffer = self.locals["rollout_buffer"]
        buffer.choices[buffer.pos] = self.league.choices
        return True


@contextmanager
def own_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch and set it up for a small network, and afterwards leave it as it was."""
    distribution = torch.distributions.Distribution
    threads, validate = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(1)
    np.empty(31_000_000, np.uint8)  # once it has freed this much, glibc reuses smaller blocks
    distribution.set_default_validate_args(False)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash((seed,)))  # it would drop the high bits
            yield
    finally:
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validate)


def _in_bfloat16(policy: Any) -> ExitStack:
    """Run the hidden layers in 16 bits where the processor can, which is about twice as fast."""
    hooks, cast = ExitStack(), ExitStack()

    def enter(*_: object) -> None:
        cast.enter_context(torch.autocast("cpu", torch.bfloat16, BFLOAT16))

    def leave(_layers: object, _inputs: object, outputs: torch.Tensor) -> torch.Tensor:
        cast.close()
        return outputs.float()

    for layers in policy.mlp_extractor.children():
        hooks.enter_context(layers.register_forward_pre_hook(enter))
        hooks.enter_context(layers.register_forward_hook(leave))
    hooks.enter_context(cast)
    return hooks
