"""`League`: the games that an agent learns from, as one Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from krig_env.envs.seats import KrigSeatsEnv
from krig_env.envs.vector import KrigVectorEnv
from krig_env.policies.contract import Policy
from krig_env.training.config import TrainConfig

# How the steps against scripts are shared out. The strong ones have most to teach.
SCRIPT_SHARES = {"top": 2, "random": 2, "highest": 1, "lowest": 1, "saver": 3, "striker": 4}
SCRIPT_SHARES["counter"] = 7
WATCHED = 1 / 32  # of pure self-play's rows meet counter, for the curve alone


class League(VecEnv):
    """The first rows are seat 0 against other policies. The rest are every seat of self-play.

    A row idles from its episode's end until its game is dealt anew. Idle steps teach nothing, and
    `lessons` says so: it has, for each step so far, how many slots each row could choose from.
    """

    def __init__(self, config: TrainConfig, seed: int) -> None:
        self.config, self.first_seed, keywords = config, seed, config.env_keywords()
        rows, self.seats = config.n_envs, config.rules.players
        own_share = (1 - (config.scripted or WATCHED)) * (config.mode == "self")
        own_games = min(int(rows * own_share), rows - 1) // self.seats
        self.hosted = rows - own_games * self.seats
        self.own = KrigSeatsEnv(own_games, **keywords) if own_games else None
        self.others = KrigVectorEnv(self.hosted, numeric_info=True, **keywords)
        self.for_versions = np.arange(0)
        self.only_watched = config.mode == "self" and not config.scripted
        if config.mode == "fixed":
            self.others.set_opponent(config.opponent)
        elif self.only_watched:
            self.others.set_opponent("counter")
        else:
            scripted = self.hosted if config.mode == "self" else round(rows * config.scripted)
            ends = np.cumsum([*SCRIPT_SHARES.values()]) * scripted // sum(SCRIPT_SHARES.values())
            *parts, self.for_versions = np.split(np.arange(self.hosted), ends)
            for name, part in zip(SCRIPT_SHARES, parts, strict=True):
                self.others.set_opponent(name, part)
        self.lessons: list[np.ndarray] = []
        self.wins = self.games = 0  # against other policies
        super().__init__(
            rows, self.others.single_observation_space, self.others.single_action_space
        )

    def seat_versions(self, versions: Sequence[Policy]) -> None:
        """Share the pool's games that have no script among earlier versions of the agent."""
        for one, rows in zip(
            versions, np.array_split(self.for_versions, len(versions)), strict=True
        ):
            self.others.set_opponent(one, rows)

    def reset(self) -> np.ndarray:
        seen, info = self.others.reset(seed=self.first_seed)
        parts = [(seen, info["action_mask"])]
        if self.own:
            seen, info = self.own.reset(seed=self.first_seed + self.hosted)
            parts.append((seen, info["action_mask"]))
        seen, self.masks = self._joined(parts)
        self.active = np.ones(self.num_envs, bool)
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self.slots = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        choices = sum(self.masks.T) * self.active
        choices[: self.hosted * self.only_watched] = 0
        self.lessons.append(choices)
        seen, rewards, terminated, truncated, info = self.others.step(self.slots[: self.hosted])
        over = terminated | truncated
        self.wins += int(info["is_success"][over].sum())
        self.games += int(over.sum())
        parts: list[Any] = [(seen, rewards, terminated, truncated, info["action_mask"], ~over)]
        if self.own:
            *step, info = self.own.step(self.slots[self.hosted :].reshape(-1, self.seats))
            parts.append((*step, info["action_mask"], info["active"]))
        seen, rewards, terminated, truncated, self.masks, self.active = self._joined(parts)
        if self.config.reward == "success":
            rewards = rewards == 1  # a draw or a stalled game is then no better than a loss
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row in np.flatnonzero(truncated & ~terminated):
            infos[row] = {"TimeLimit.truncated": True, "terminal_observation": seen[row]}
        return seen, rewards.astype(np.float32), terminated | truncated, infos

    @staticmethod
    def _joined(parts: Sequence[Sequence[np.ndarray]]) -> list[np.ndarray]:
        """Each array of the games against others, followed by a row for each seat of self-play."""
        return [
            np.concatenate([first, *(seats.reshape(-1, *first.shape[1:]) for seats in more)])
            for first, *more in zip(*parts, strict=True)
        ]

    # The rest is what a VecEnv must have, and MaskablePPO's way to ask for masks.

    def env_method(self, method_name: str, *_: Any, **__: Any) -> Any:
        return {"action_masks": self.masks}[method_name]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.others, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("a league is set by its config")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        pass
