"""`League`: the games that an agent learns from, which are one or two `sb3_env`s side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper

from krig_env.engine import WON
from krig_env.envs.sb3 import KrigVecEnv
from krig_env.policies.contract import Policy, players_for
from krig_env.trainers.config import TrainConfig
from krig_env.trainers.lookahead_step import step_with_lookahead

# How the steps against scripts are shared out. The strong ones have most to teach.
SCRIPT_SHARES = {"top": 2, "random": 2, "highest": 1, "lowest": 1, "saver": 3, "striker": 4}
SCRIPT_SHARES["counter"] = 7
WATCHED = 1 / 32  # of pure self-play's rows meet counter, for the curve alone


class _LookingAhead(KrigVecEnv):
    def _step(self, actions: Any, shape: tuple[int, ...]) -> Any:
        step, *self.tried = step_with_lookahead(self._stepper, actions)
        return step


class League(VecEnvWrapper):
    """The first rows are seat 0 against other policies. The rest are every seat of self-play.

    A seat's episode ends when it goes out, and its row then idles until the next deal. `choices`
    has how many slots each row could choose from in the last step: 0 where that teaches nothing.
    """

    def __init__(self, config: TrainConfig, seed: int) -> None:
        self.config, self.first_seed = config, seed
        rows, seats = config.n_envs, config.rules.players
        own_share = (1 - (config.scripted or WATCHED)) * (config.mode == "self")
        self.hosted = rows - min(int(rows * own_share), rows - 1) // seats * seats
        kind, keywords = _LookingAhead if config.lookahead else KrigVecEnv, config.env_keywords()
        self.parts = [host := kind(self.hosted, seed, **keywords)]
        if own := rows - self.hosted:
            self.parts.append(kind(own, seed + self.hosted, opponent="self", **keywords))
        self.only_watched = config.mode == "self" and not config.scripted
        if config.mode == "fixed" or self.only_watched:
            # It is shown what it is shown when it is scored, and not what the learner is.
            opponent = "counter" if self.only_watched else config.opponent
            players: Any = players_for(opponent, seats - 1, config.rules, "opponent")
            host.set_opponent(players)
        else:
            scripted = self.hosted if config.mode == "self" else round(rows * config.scripted)
            ends = np.cumsum([*SCRIPT_SHARES.values()]) * scripted // sum(SCRIPT_SHARES.values())
            *parts, self.for_versions = np.split(np.arange(self.hosted), ends)
            for name, part in zip(SCRIPT_SHARES, parts, strict=True):
                host.set_opponent(name, part)
        self.wins = self.games = 0  # against other policies
        super().__init__(host)
        self.num_envs = rows

    def seat_versions(self, versions: Sequence[Policy]) -> None:
        """Share the pool's games that have no script among earlier versions of the agent."""
        shares = np.array_split(self.for_versions, len(versions))
        for version, rows in zip(versions, shares, strict=True):
            self.parts[0].set_opponent(version, rows)

    def reset(self) -> np.ndarray:
        seen = np.concatenate([part.reset() for part in self.parts])
        self.masks = np.concatenate([part.action_masks() for part in self.parts])
        self.active = np.ones(self.num_envs, bool)
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self.slots = np.split(actions, [self.hosted])

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        self.choices = np.einsum("ij->i", self.masks, dtype=int) * self.active
        self.choices[: self.hosted * self.only_watched] = 0
        results = [part.step(slots) for part, slots in zip(self.parts, self.slots, strict=False)]
        steps = zip(*(part._last[:7] for part in self.parts), strict=True)
        seen, masks, rewards, terminated, truncated, active, ends = map(np.concatenate, steps)
        over, self.masks = terminated | truncated, masks.view(bool)
        self.active = active | np.concatenate([dealt_anew for _, _, dealt_anew, _ in results])
        self.wins += int((over & (ends == WON))[: self.hosted].sum())
        self.games += int(over[: self.hosted].sum())
        if self.config.reward == "success":  # a draw or a stalled game is no better than a loss
            rewards = rewards == 1
        return seen, rewards.astype(np.float32), over, [info for one in results for info in one[3]]

    def env_method(self, method_name: str, *_: Any, **__: Any) -> Any:
        assert method_name == "action_masks"  # as MaskablePPO asks
        return self.masks
