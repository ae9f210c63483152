"""One way to step an env of any kind: Gymnasium's single or vector env, or SB3's `VecEnv`.

Nothing here reads a reward or an `info`. The results reach `evaluate` by another way, which
`krig_env.envs.series` describes.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError
from krig_env.engine import Bools

# What these are is between the user's wrappers and the user's agent.
Observation: TypeAlias = Any
Action: TypeAlias = Any

IN_WORKER = "krig_evaluate"  # the attribute under which a worker's env is given a function


class Driver:
    """Resets and steps an env, whichever interface it has. Episodes follow each other.

    Args:
        env: The env, with all its wrappers.
    """

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self) -> tuple[Observation, Bools]:
        """Return the first observation, and True for each of the env's rows."""
        raise NotImplementedError

    def step(self, action: Action) -> tuple[Observation, Bools]:
        """Return the next observation, and in which rows it is the first of an episode."""
        raise NotImplementedError

    def action_masks(self) -> Bools:
        """Return which actions are allowed now, by the outermost wrapper that says so."""
        raise NotImplementedError

    def in_workers(self, function: Callable[..., object]) -> Callable[..., list[Any]]:
        """Return a function that calls this one in each of the env's processes, if it has any."""
        batch = self.env.unwrapped
        if "processes" not in vars(batch):
            return lambda *_: []
        batch.set_attr(IN_WORKER, function)
        return partial(self._call, IN_WORKER)

    def close(self) -> None:
        """Close the env."""
        self.env.close()

    def _call(self, name: str, *arguments: object) -> list[Any]:
        """Call a method of each env of the bare batch."""
        raise NotImplementedError


class _SingleDriver(Driver):
    """Drives a Gymnasium env."""

    def reset(self) -> tuple[Observation, Bools]:
        observation, _ = self.env.reset()
        return observation, np.ones(1, bool)

    def step(self, action: Action) -> tuple[Observation, Bools]:
        observation, _, terminated, truncated, _ = self.env.step(action)
        if terminated or truncated:
            return self.reset()
        return observation, np.zeros(1, bool)

    def action_masks(self) -> Bools:
        return self.env.get_wrapper_attr("action_masks")()


class _VectorDriver(Driver):
    """Drives a Gymnasium vector env, in any of its three modes of autoreset."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self.ended = np.zeros(env.num_envs, bool)  # in the last step

    def reset(self) -> tuple[Observation, Bools]:
        observation, _ = self.env.reset()
        self.ended = np.zeros(self.env.num_envs, bool)
        return observation, np.ones(self.env.num_envs, bool)

    def step(self, action: Action) -> tuple[Observation, Bools]:
        ended_before = self.ended
        observation, _, terminated, truncated, _ = self.env.step(action)
        # The flags may be tensors, of which NumPy's own functions would make numbers.
        ended = terminated | truncated
        self.ended = np.array(ended.tolist(), bool)
        if self.mode == AutoresetMode.NEXT_STEP:
            return observation, ended_before
        if self.mode == AutoresetMode.DISABLED and self.ended.any():
            observation, _ = self.env.reset(options={"reset_mask": ended})
        return observation, self.ended

    def action_masks(self) -> Bools:
        for level in _from_outside(self.env, inner="env"):
            if _defines(level, "action_masks"):
                return level.action_masks()
        return np.stack(self._call("action_masks"))

    def _call(self, name: str, *arguments: object) -> list[Any]:
        return list(self.env.unwrapped.call(name, *arguments))


class _Sb3Driver(Driver):
    """Drives a Stable-Baselines3 `VecEnv`."""

    def reset(self) -> tuple[Observation, Bools]:
        return self.env.reset(), np.ones(self.env.num_envs, bool)

    def step(self, action: Action) -> tuple[Observation, Bools]:
        observation, _, dones, _ = self.env.step(action)
        return observation, np.array(dones.tolist(), bool)

    def action_masks(self) -> Bools:
        """A wrapper has masks of its own as that method, or through its own `env_method`."""
        for level in _from_outside(self.env, inner="venv"):
            if _defines(level, "action_masks"):
                return np.asarray(level.action_masks())
            if not level.env_method.__module__.startswith("stable_baselines3."):
                break
        return np.stack(level.env_method("action_masks"))

    def _call(self, name: str, *arguments: object) -> list[Any]:
        return self.env.unwrapped.env_method(name, *arguments)


def _from_outside(env: object, inner: str) -> Iterator[Any]:
    """Yield each wrapper, and then the bare batch. A wrapper holds the next one as `inner`."""
    while env is not None:
        yield env
        env = vars(env).get(inner)


def _defines(level: object, name: str) -> bool:
    """Return whether a wrapper has an attribute itself, and does not just pass the question on."""
    return name in vars(level) or hasattr(type(level), name)


def driver_for(env: object) -> Driver:
    """Choose how to step an env.

    Args:
        env: What a user's `make_env` has returned.

    Returns:
        The driver for its interface.

    Raises:
        KrigTypeError: If it has none of the three interfaces.
    """
    if isinstance(env, gymnasium.Env):
        return _SingleDriver(env)
    if isinstance(env, VectorEnv):
        return _VectorDriver(env)
    if hasattr(env, "step_wait"):  # SB3 is an extra, so its class is not at hand
        return _Sb3Driver(env)
    raise KrigTypeError(
        "make_env must return a Gymnasium env, a Gymnasium vector env or a Stable-Baselines3 "
        f"VecEnv, not {short_repr(env)}"
    )
