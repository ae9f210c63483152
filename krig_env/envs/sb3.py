"""The native Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from krig_env.checks import is_list, seed_or_random
from krig_env.engine.state import CAP, Array
from krig_env.envs.adapter import RENDER_FPS, last_info
from krig_env.envs.batched import Batched
from krig_env.errors import KrigAttributeError, KrigValueError


class KrigVecEnv(Batched, VecEnv):
    """`num_envs` copies of `KrigEnv` in one compiled call, with a `Monitor`'s episode logs."""

    def __init__(self, num_envs: int = 1, seed: int | None = None, **keywords: Any) -> None:
        self._set_up_batch(num_envs, **keywords)
        VecEnv.__init__(self, self.num_envs, self._box(), Discrete(self.rules.slots))
        self.metadata["render_fps"] = RENDER_FPS  # type: ignore[assignment]
        self._returns = np.zeros(self.num_envs)
        self._actions: Any = None
        self._started = time.time()
        if seed is not None:
            self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._seeds = self._seeds_from(seed_or_random(seed))
        return self._seeds

    def reset(self) -> Array:
        if not is_list(self._options) or len(self._options) != self.num_envs:
            raise KrigValueError(f"set_options takes one dict, or a list of {self.num_envs}")
        deals, rows = [self._given_deal(options) for options in self._options], self._rows(None)
        self._deal(rows, self._seeds, None)
        state = self._games.state
        for row, deal in enumerate(deals):
            if deal is not None:
                self._games.start(rows[[row]], state["seed"][row], state["number"][row], deal)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        observations, masks = self._games.observe(0)
        self.reset_infos = [self._info(row, mask) for row, mask in enumerate(masks)]
        self._show()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        step = self._step_all(self._actions)
        self._returns += step.rewards
        each = zip(step.masks.copy(), step.rounds.tolist(), step.wars.tolist(), strict=True)
        infos = [
            {"action_mask": mask, "rounds": rounds, "wars": wars, "TimeLimit.truncated": False}
            for mask, rounds, wars in each
        ]
        for row, end in zip(step.finished.tolist(), step.ends.tolist(), strict=True):
            infos[row] |= last_info(end or CAP) | {
                "terminal_observation": step.observations[row].copy(),
                "TimeLimit.truncated": not step.terminated[row],
                "episode": {
                    "r": float(self._returns[row]),
                    "l": int(self._games.state["layers"][row]),
                    "t": round(time.time() - self._started, 6),
                },
            }
        if len(step.finished):
            self._restart(step)
            self._returns[step.finished] = 0
            for row in step.finished.tolist():
                self.reset_infos[row] = self._info(row, step.masks[row])
        self._show()
        dones = step.terminated | step.truncated
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._close_window()

    def get_images(self) -> list[Any]:
        if self.render_mode != "rgb_array":
            raise KrigValueError("get_images needs an env made with render_mode='rgb_array'")
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if len(set(self._rows(indices))) != self.num_envs:
            raise KrigValueError(
                f"the games share their attributes: set {attr_name} for all indices"
            )
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **more: Any) -> list:
        rows = self._rows(indices)
        if method_name in ("action_masks", "suggest"):
            return list(getattr(self, method_name)(*args, **more)[rows])
        if method_name == "render":
            return [self._render(row) for row in rows]
        if method_name == "set_opponent":
            self.set_opponent(*args, **more | {"indices": rows})
            return [None] * len(rows)
        raise KrigAttributeError(
            f"env_method takes action_masks, suggest, render or set_opponent, not {method_name!r}"
        )

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor] * len(self._rows(indices))
