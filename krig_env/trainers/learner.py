"""`Training`: a model that learns in a league, with its curve and its earlier versions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from krig_env.core.checks import check_int, require
from krig_env.core.errors import KrigValueError
from krig_env.evaluation.report import Report
from krig_env.formats.runs import load_model
from krig_env.networks.logit_policy import setting_of
from krig_env.networks.network import Network
from krig_env.networks.sb3 import TorchPolicy
from krig_env.policies.names import name_of, resolve
from krig_env.trainers.config import TrainConfig

CURVE_POINTS, CURVE_GAMES = 40, 50  # at most so many points, of at least so many games
VERSIONS = 20  # of itself that an agent adds to the pool, evenly spaced


def training_seed(seed: int, leg: int) -> int:
    """Game i gets this + i: a range for each seed and each resume, above any seed below 2**63."""
    return 1 << 63 | seed << 32 | check_int("the number of resumes", leg, 0, 2**16 - 1) << 16


class Training:
    """A training, in progress or done.

    `model` is SB3's, `policy` a snapshot of it, and `curve` has points of [steps, wins, games] for
    the games that were not self-play. A saved run has its `folder`, and at the end its `report`.
    """

    def __init__(self, config: TrainConfig, leg: int = 0, saved: Path | None = None) -> None:
        require("stable_baselines3", "train")
        from stable_baselines3.common.logger import Logger

        from krig_env.trainers.league import League
        from krig_env.trainers.ppo import BUFFERS, linear_layers, new_model

        self.config, self.leg = config, leg
        self.curve: list[list[int]] = []
        self.versions: dict[int, Network] = {}  # the pool's, by the step that they were taken at
        self.folder: Path | None = None
        self.report: Report | None = None
        self.league = League(config, training_seed(config.seed, leg))
        if saved:
            buffer = BUFFERS[config.algorithm]
            self.model = load_model(
                config.algorithm, saved, self.league, rollout_buffer_class=buffer
            )
        else:
            self.model = new_model(config, self.league, self._start())
        self.model.set_logger(Logger(None, []))  # the default makes a temporary folder
        if config.start is not None:
            hidden = [layer.out_features for layer in linear_layers(self.model)[0][:-1]]
            with suppress(ValueError):  # sizes that no flag could ask for
                self.config = replace(config, width=max(hidden), depth=len(hidden))

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def policy(self) -> Network:
        return self.snapshot(self.model)

    def __repr__(self) -> str:
        return f"Training({self.steps:,} steps against {name_of(self.config.opponent)})"

    def snapshot(self, model: Any) -> Network:
        from krig_env.trainers.ppo import linear_layers

        policy = TorchPolicy(model, setting_of(self.league.venv), self.config.deterministic)
        critics = linear_layers(model)[1], getattr(model, "seeing_critic", [])
        return policy.as_network(*([(one.weight, one.bias) for one in c] or None for c in critics))

    def _start(self) -> Network | None:
        config, start = self.config, resolve(self.config.start, self.config.rules.players)
        if start is None:
            return None
        start = start.as_network() if isinstance(start, TorchPolicy) else start
        if (
            not isinstance(start, Network)
            or start.activation not in ("relu", "tanh")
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
        from krig_env.trainers import lookahead, ppo

        learn = lookahead.learn if self.config.lookahead else ppo.learn
        self._seat_versions()
        if (left := self.config.steps - self.steps) > 0:
            learn(self.model, self.league, left, partial(self._before_rollout, progress))
        self._note_curve()
        self._log()
        progress(self)

    def _before_rollout(self, progress: Callable[["Training"], None]) -> None:
        config = self.config
        self.model.ent_coef = config.ent_coef * (1 - config.ent_decay * self.steps / config.steps)
        due = max(self.versions) + config.steps / VERSIONS if self.versions else 0
        if config.mode == "pool" and self.steps >= due:
            self.versions[self.steps] = self.policy
            self._seat_versions()
        self._note_curve()
        self._log()
        progress(self)

    def _log(self) -> None:
        """A row for the update that has just been made."""
        if (logger := self.model.logger).name_to_value:
            logger.record("time/total_timesteps", self.steps)
            for _, wins, games in self.curve[-1:]:
                logger.record("rollout/success_rate", wins / max(games, 1))
            logger.dump(self.steps)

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
