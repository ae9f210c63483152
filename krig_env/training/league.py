"""`League`: the games that an agent learns from, as one Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.vec_env import VecEnv

from krig_env.engine import WON, Games, Ints, Lookahead, Sight, Step, lows
from krig_env.policies.contract import Policy, players_for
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
        self.config, self.first_seed, self.rules = config, seed, config.rules
        self.sight = Sight(config.observation, config.sort_hand)
        rows, seats = config.n_envs, config.rules.players
        own_share = (1 - (config.scripted or WATCHED)) * (config.mode == "self")
        own_games = min(int(rows * own_share), rows - 1) // seats
        self.hosted = rows - own_games * seats
        kind = Lookahead if config.lookahead else Games
        gamma = config.gamma if config.reward == "shaped" else None
        self.parts = [
            kind(config.rules, size, watched=watched, sight=self.sight, gamma=gamma)
            for size, watched in ((self.hosted, 1), (own_games, seats))
            if size
        ]
        self.for_versions = np.arange(0)
        self.only_watched = config.mode == "self" and not config.scripted
        if config.mode == "fixed" or self.only_watched:
            self._seat("counter" if self.only_watched else config.opponent)
        else:
            scripted = self.hosted if config.mode == "self" else round(rows * config.scripted)
            ends = np.cumsum([*SCRIPT_SHARES.values()]) * scripted // sum(SCRIPT_SHARES.values())
            *parts, self.for_versions = np.split(np.arange(self.hosted), ends)
            for name, part in zip(SCRIPT_SHARES, parts, strict=True):
                self._seat(name, part)
        self.lessons: list[np.ndarray] = []
        self.wins = self.games = 0  # against other policies
        self.render_mode, low = None, lows(config.rules, config.observation)
        super().__init__(rows, Box(low, np.ones_like(low)), Discrete(config.rules.slots))

    def _seat(self, opponent: Policy, rows: Ints | None = None) -> None:
        players = players_for(opponent, self.rules.players - 1, self.rules, "opponent", self.sight)
        self.parts[0].seat(players, rows)

    def seat_versions(self, versions: Sequence[Policy]) -> None:
        """Share the pool's games that have no script among earlier versions of the agent."""
        for one, rows in zip(
            versions, np.array_split(self.for_versions, len(versions)), strict=True
        ):
            self._seat(one, rows)

    def reset(self) -> np.ndarray:
        shown = []
        for games, first in zip(self.parts, (0, self.hosted), strict=False):
            games.start(np.arange(len(games), dtype=np.uint64) + (self.first_seed + first), 0)
            seats = [games.observe(seat) for seat in range(games.watched)]
            shown.append([np.concatenate(np.stack(x, 1)) for x in zip(*seats, strict=True)])
        seen, self.masks = map(np.concatenate, zip(*shown, strict=True))
        self.active = np.ones(self.num_envs, bool)
        return seen

    def step_async(self, actions: np.ndarray) -> None:
        self.slots = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        choices = sum(self.masks.T) * self.active
        choices[: self.hosted * self.only_watched] = 0
        self.lessons.append(choices)
        slots = self.slots[: self.hosted], self.slots[self.hosted :]
        steps = [games.step(part)[:-1] for games, part in zip(self.parts, slots, strict=False)]
        step = Step._make([*map(np.concatenate, zip(*steps, strict=True)), 0])
        self.masks, self.active = step.masks, step.active
        over = step.terminated | step.truncated
        self.wins += int((over & (step.ends == WON))[: self.hosted].sum())
        self.games += int(over[: self.hosted].sum())
        # With "success", a draw or a stalled game is no better than a loss.
        rewards = step.rewards == 1 if self.config.reward == "success" else step.rewards
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for row in np.flatnonzero(step.truncated & ~step.terminated):
            last = step.observations[row]
            infos[row] = {"TimeLimit.truncated": True, "terminal_observation": last}
        return step.observations, rewards.astype(np.float32), over, infos

    # The rest is what a VecEnv must have, and MaskablePPO's way to ask for masks.

    def action_masks(self) -> np.ndarray:
        return self.masks

    def env_method(self, method_name: str, *_: Any, **__: Any) -> Any:
        return getattr(self, method_name)()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("a league is set by its config")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        pass
