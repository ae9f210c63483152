"""`Training`: an agent that learns in a league, with its learning curve and its earlier versions.

PyTorch and Stable-Baselines3 are imported only when a training is made, as they are an extra.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from krig_env.core.checks import check_int, require
from krig_env.core.errors import KrigValueError
from krig_env.evaluation.report import Report
from krig_env.formats.checkpoints import Checkpoint
from krig_env.formats.progress import STEPS
from krig_env.policies.contract import name_of
from krig_env.policies.names import resolve
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.network import Network
from krig_env.policies.networks.onnx_policy import OnnxPolicy
from krig_env.policies.networks.sb3 import TorchPolicy
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.training.config import TrainConfig

MAX_CURVE_POINTS = 40
MIN_CURVE_GAMES = 50  # in one point
VERSIONS = 20  # of itself that an agent adds to the pool, evenly spaced


@dataclass(frozen=True)
class SavedState:
    """Where a training stood when it was saved.

    Attributes:
        agent: The actor and its critics.
        checkpoint: The step count and the optimizer's state.
        curve: The learning curve so far.
        versions: The pool's earlier versions, by the step that each was taken at.
    """

    agent: Network
    checkpoint: Checkpoint
    curve: list[list[int]]
    versions: dict[int, Network]


def training_seed(seed: int, leg: int) -> int:
    """Return the seed of a training's first game. Game i gets this plus i.

    Each seed and each resume has a range of its own. All lie above 2**63, and so above the seeds
    that an agent is scored on.

    Args:
        seed: The config's seed.
        leg: How often the training has been resumed.
    """
    check_int("the number of resumes", leg, 0, 2**16 - 1)
    return 2**63 + seed * 2**32 + leg * 2**16


class Training:
    """A training, in progress or done. `train` makes one.

    Args:
        config: The settings.
        folder: Where the run is saved, if it is.
        leg: How often the training has been resumed. Each leg has deals of its own.
        saved: The state to go on from. Without it the agent is new, or the config's `start`.

    Attributes:
        policy: A snapshot of the agent, which plays anywhere.
        steps: How many cards the learning seats have laid so far.
        curve: Points of [steps, wins, games], for the games that were not self-play.
        model: The Stable-Baselines3 model.
        config: The settings. With a `start`, `width` and `depth` are those of its layers.
        folder: Where the run is saved, or None.
        report: The agent's score, once a saved run has finished. After a training against a fixed
            opponent, `report.matches["opponent"]` is the match against that.
        opponent: That opponent, as it was loaded at the start, or None for "self" and "pool".
        versions: With "pool", the agent's earlier versions by the step of each.
    """

    def __init__(
        self,
        config: TrainConfig,
        folder: Path | None = None,
        leg: int = 0,
        saved: SavedState | None = None,
    ) -> None:
        require("stable_baselines3", "train")
        require("sb3_contrib", "train")
        from krig_env.training.league import League
        from krig_env.training.lookahead import LookaheadTrainer
        from krig_env.training.model import new_model, restore_progress
        from krig_env.training.ppo import PPOTrainer

        start = saved.agent if saved else _resolve_start(config)
        if start is not None:
            _check_start(start, config)
        self.config = _with_sizes_of(start, config) if start and config.start else config
        self.folder = folder
        self.leg = leg
        self.report: Report | None = None
        self.opponent: Player | None = None
        if config.mode == "fixed":
            self.opponent = player_for(config.opponent, config.rules, "opponent")
        self.curve: list[list[int]] = list(saved.curve) if saved else []
        self.versions: dict[int, Network] = dict(saved.versions) if saved else {}
        self.league = League(config, training_seed(config.seed, leg), self.opponent)
        self.model = new_model(config, self.league, start)
        if saved:
            restore_progress(self.model, saved.checkpoint)
        self._trainer: PPOTrainer | LookaheadTrainer
        if config.lookahead:
            seeing_critic = start.seeing_critic if start else []
            self._trainer = LookaheadTrainer(self.model, self.league, seeing_critic)
        else:
            self._trainer = PPOTrainer(self.model, self.league)

    def __repr__(self) -> str:
        opponent = name_of(self.config.opponent)
        return f"{type(self).__name__}({self.steps:,} steps against {opponent})"

    @property
    def steps(self) -> int:
        """How many cards the learning seats have laid so far."""
        return self.model.num_timesteps

    @property
    def policy(self) -> Network:
        """A snapshot of the agent, which plays anywhere."""
        from krig_env.training.model import ACTIVATIONS, actor_layers, arrays_of, critic_layers

        names = {kind: name for name, kind in ACTIVATIONS.items()}
        return Network(
            arrays_of(actor_layers(self.model)),
            names[self.model.policy.activation_fn],
            Setting(self.league.rules, self.league.obs_spec),
            deterministic=self.config.deterministic,
            masked=self.config.algorithm == "MaskablePPO",
            critic=arrays_of(critic_layers(self.model)),
            seeing_critic=arrays_of(self._trainer.seeing_critic),
        )

    def learn(self, progress: Callable[[Self], None]) -> None:
        """Train up to the config's steps.

        Args:
            progress: Gets this object before each rollout, and once at the end.
        """

        def before_rollout() -> None:
            self._decay_entropy_bonus()
            self._grow_pool()
            self._take_stock()
            progress(self)

        self._seat_versions()
        if self.steps < self.config.steps:
            self._trainer.learn(self.config.steps - self.steps, before_rollout)
        self._take_stock()
        progress(self)

    def _decay_entropy_bonus(self) -> None:
        config = self.config
        self.model.ent_coef = config.ent_coef * (1 - config.ent_decay * self.steps / config.steps)

    def _grow_pool(self) -> None:
        if self.config.mode != "pool":
            return
        if not self.versions or self.steps >= max(self.versions) + self.config.steps / VERSIONS:
            self.versions[self.steps] = self.policy
            self._seat_versions()

    def _seat_versions(self) -> None:
        """Let the agent meet the newest version, and one at random."""
        if not self.versions:
            return
        steps = sorted(self.versions)
        random_step = np.random.default_rng([self.config.seed, len(steps)]).choice(steps)
        self.league.seat_versions([self.versions[steps[-1]], self.versions[random_step]])

    def _take_stock(self) -> None:
        """Add a point to the curve if one is due, and log the update that has just been made."""
        if self._is_point_due():
            wins, games = self.league.take_tally()
            self.curve.append([self.steps, wins, games])
        logger = self.model.logger
        if not logger.name_to_value:  # there has been no update yet
            return
        logger.record(STEPS, self.steps)
        if self.curve:
            _, wins, games = self.curve[-1]
            logger.record("rollout/success_rate", wins / max(games, 1))
        logger.dump(self.steps)

    def _is_point_due(self) -> bool:
        if self.league.games_ended < MIN_CURVE_GAMES:
            return False
        last_point = self.curve[-1][0] if self.curve else 0
        spacing = self.config.steps / MAX_CURVE_POINTS
        return self.steps - last_point >= spacing or self.steps >= self.config.steps


def _resolve_start(config: TrainConfig) -> Network | None:
    if config.start is None:
        return None
    start = resolve(config.start, config.rules)
    if isinstance(start, OnnxPolicy):
        raise KrigValueError(
            f"start needs a network's layers, which the ONNX file {name_of(start)} does not give: "
            "pass a weights file or a saved run"
        )
    if isinstance(start, TorchPolicy):
        start = start.as_network()
    if (
        not isinstance(start, Network)
        or start.activation not in ("relu", "tanh")
        or start.normalization is not None
    ):
        raise KrigValueError(
            f"start must be a relu or tanh network without normalization, not {name_of(start)}"
        )
    return start


def _check_start(start: Network, config: TrainConfig) -> None:
    start.check_rules(config.rules)
    if start.observation != config.observation or start.sort_hand != config.sort_hand:
        raise KrigValueError(
            f"start needs observation={start.observation} and sort_hand={start.sort_hand}"
        )


def _with_sizes_of(start: Network, config: TrainConfig) -> TrainConfig:
    """Return the config with a start's sizes, unless they are such as no flag could ask for."""
    hidden = [len(bias) for _, bias in start.layers[:-1]]
    try:
        return replace(config, width=max(hidden, default=0), depth=len(hidden))
    except KrigValueError:
        return config
