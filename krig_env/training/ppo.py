"""`Training`: Stable-Baselines3's PPO at work in a league."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule

from krig_env.checks import whole
from krig_env.errors import KrigValueError
from krig_env.formats.runs import algorithm_class, load_model
from krig_env.policies.names import name_of, resolve
from krig_env.policies.network import Network
from krig_env.policies.sb3 import TorchPolicy
from krig_env.policies.trained import setting_of
from krig_env.training.config import TrainConfig
from krig_env.training.league import League

if TYPE_CHECKING:
    from krig_env.training.evaluate import Report

CURVE_POINTS, CURVE_GAMES = 40, 50  # at most so many points, of at least so many games
VERSIONS = 20  # of itself that an agent adds to the pool, evenly spaced
FORCED_SHARE = 1 / 8  # of the steps with no choice are learned from: only the critic needs them
ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


def training_seed(seed: int, leg: int) -> int:
    """Game i gets this + i: a range for each seed and each resume, above any seed below 2**63."""
    return 1 << 63 | seed << 32 | whole("the number of resumes", leg, 0, 2**16 - 1) << 16


class Training:
    """A training, in progress or done.

    `model` is SB3's, `policy` a snapshot of it, and `curve` has points of [steps, wins, games] for
    the games that were not self-play. A saved run has its `folder`, and at the end its `report`.
    """

    def __init__(self, config: TrainConfig, leg: int = 0, saved: Path | None = None) -> None:
        self.config, self.leg = config, leg
        self.curve: list[list[int]] = []
        self.versions: dict[int, Network] = {}  # the pool's, by the step that they were taken at
        self.folder: Path | None = None
        self.report: Report | None = None
        self.league = League(config, training_seed(config.seed, leg))
        with _own_torch(training_seed(config.seed, 0)):
            self.model = load_model(config.algorithm, saved, self.league) if saved else self._new()
        self.model.set_logger(Logger(None, []))  # the default makes a temporary folder

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def policy(self) -> Network:
        return self.snapshot(self.model)

    def __repr__(self) -> str:
        return f"Training({self.steps:,} steps against {name_of(self.config.opponent)})"

    def snapshot(self, model: Any) -> Network:
        return TorchPolicy(model, setting_of(self.league), self.config.deterministic).as_network()

    def _new(self) -> Any:
        config, start = self.config, self._start()
        actor = [len(bias) for _, bias in start.layers[:-1]] if start else [config.width] * 2
        names = "n_steps", "n_epochs", "gamma", "gae_lambda", "ent_coef"
        model = algorithm_class(config.algorithm)(
            "MlpPolicy",
            self.league,
            learning_rate=LinearSchedule(config.learning_rate, 0, 1),
            policy_kwargs={
                "net_arch": {"pi": actor, "vf": [config.width] * 2},
                "activation_fn": ACTIVATIONS[start.activation if start else "relu"],
            },
            batch_size=config.n_steps,  # SB3 warns of one that does not divide the rollout
            device="cpu",
            **{name: getattr(config, name) for name in names},
        )
        model.batch_size = config.batch_size
        layers = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net]
        for layer, (weight, bias) in zip(layers, start.layers if start else (), strict=False):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        return model

    def _start(self) -> Network | None:
        config, start = self.config, resolve(self.config.start)
        if start is None:
            return None
        start = start.as_network() if isinstance(start, TorchPolicy) else start
        if (
            not isinstance(start, Network)
            or start.activation not in ACTIVATIONS
            or start.normalization
        ):
            raise KrigValueError(
                f"start must be a relu or tanh network without normalization, not {name_of(start)}"
            )
        start.check_rules(config.rules)
        if (start.observation, start.sort_hand) != (config.observation, config.sort_hand):
            raise KrigValueError(
                f"start needs observation={start.observation} and sort_hand={start.sort_hand}"
            )
        return start

    def learn(self, progress: Callable[["Training"], None]) -> None:
        """Train up to the config's steps. `progress` is called before each rollout, and last."""
        model, seed = self.model, training_seed(self.config.seed, self.leg)
        model.rollout_buffer.get = partial(self._minibatches, np.random.default_rng(seed))
        self._seat_versions()
        np.empty(31_000_000, np.uint8)  # once it has freed this much, glibc reuses smaller blocks
        if (left := self.config.steps - self.steps) > 0:
            with _own_torch(seed), _in_bfloat16(model.policy):
                callback = _BeforeRollout(partial(self._before_rollout, progress))
                model.learn(left, callback, log_interval=None, reset_num_timesteps=False)
        self._note_curve()
        progress(self)

    def _before_rollout(self, progress: Callable[["Training"], None]) -> None:
        config = self.config
        self.league.lessons.clear()
        self.model.ent_coef = config.ent_coef * (1 - config.ent_decay * self.steps / config.steps)
        due = max(self.versions) + config.steps / VERSIONS if self.versions else 0
        if config.mode == "pool" and self.steps >= due:
            self.versions[self.steps] = self.policy
            self._seat_versions()
        self._note_curve()
        progress(self)

    def _seat_versions(self) -> None:
        """The newest, and one at random."""
        if taken := sorted(self.versions):
            any_one = np.random.default_rng([self.config.seed, len(taken)]).choice(taken)
            self.league.seat_versions([self.versions[taken[-1]], self.versions[any_one]])

    def _note_curve(self) -> None:
        league, total = self.league, self.config.steps
        since = self.steps - (self.curve[-1][0] if self.curve else 0)
        if league.games >= CURVE_GAMES and (since >= total / CURVE_POINTS or self.steps >= total):
            self.curve.append([self.steps, league.wins, league.games])
            league.wins = league.games = 0

    def _minibatches(self, dice: np.random.Generator, batch_size: int) -> Iterator[Any]:
        """In place of the rollout buffer's `get`: it leaves out the steps that teach nothing."""
        buffer, choices = self.model.rollout_buffer, np.concatenate(self.league.lessons)
        if not buffer.generator_ready:
            for name, array in vars(buffer).items():
                if isinstance(array, np.ndarray):
                    setattr(buffer, name, array.reshape(len(choices), -1))
            buffer.generator_ready = True
        kept = (choices > 1) | (choices == 1) & (dice.random(len(choices)) < FORCED_SHARE)
        rows = dice.permutation(np.flatnonzero(kept) if kept.sum() > 1 else len(choices))
        for batch in np.array_split(rows, max(1, len(rows) // batch_size)):
            yield buffer._get_samples(batch)


class _BeforeRollout(BaseCallback):
    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self.call = call

    def _on_rollout_start(self) -> None:
        self.call()

    def _on_step(self) -> bool:
        return True


@contextmanager
def _own_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch and set it up for a small network, and afterwards leave it as it was."""
    distribution = torch.distributions.Distribution
    threads, validate = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(1)
    distribution.set_default_validate_args(False)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash((seed,)))  # it would drop the high bits
            yield
    finally:
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validate)


@contextmanager
def _in_bfloat16(policy: Any) -> Iterator[None]:
    """Multiply in 16 bits where the processor can, which is about twice as fast."""

    def forward(layer: torch.nn.Linear, inputs: torch.Tensor) -> torch.Tensor:
        outputs = torch.nn.functional.linear(
            inputs.bfloat16(), layer.weight.bfloat16(), layer.bias.bfloat16()
        )
        return outputs.float() if layer in (policy.action_net, policy.value_net) else outputs

    able = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    layers = [layer for layer in policy.modules() if able and isinstance(layer, torch.nn.Linear)]
    for layer in layers:
        vars(layer)["forward"] = partial(forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
