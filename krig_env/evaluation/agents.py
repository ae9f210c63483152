"""Letting an agent act in an env of any kind: Gymnasium's single or vector env, or SB3's `VecEnv`.

Nothing here reads a reward or an `info`. The results reach `evaluate` by another way, which
`krig_env.envs.series` describes.
"""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from krig_env.core.checks import short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import Bools

# What these are is between the user's wrappers and the user's agent.
Observation: TypeAlias = Any
Action: TypeAlias = Any


class Predictor(Protocol):
    """An agent with the `predict` of Stable-Baselines3's models."""

    def predict(self, *arguments: Any, **keywords: Any) -> tuple[Action, Any]:
        """Return the action for an observation, and the next state."""


Agent: TypeAlias = Predictor | Callable[[Observation], Action]
"""A model with `predict(observation, state, episode_start, deterministic)`, or a function from an
env's observation to its action."""


class Driver(Protocol):
    """One way to reset and step an env, whichever interface it has. Episodes follow each other."""

    def reset(self) -> tuple[Observation, Bools]:
        """Return the first observation, and True for each of the env's rows."""

    def step(self, action: Action) -> tuple[Observation, Bools]:
        """Return the next observation, and in which rows it is the first of an episode."""

    def action_masks(self) -> Bools:
        """Return which actions are allowed now."""

    def attributes(self, name: str) -> list[Any]:
        """Return the value of an attribute in every wrapper that has it."""

    def close(self) -> None:
        """Close the env."""


class _SingleDriver:
    """Drives a Gymnasium env."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env = env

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

    def attributes(self, name: str) -> list[Any]:
        return list(_in_wrappers(self.env, name, inner="env"))

    def close(self) -> None:
        self.env.close()


class _VectorDriver:
    """Drives a Gymnasium vector env, in any of its three modes of autoreset."""

    def __init__(self, env: VectorEnv) -> None:
        self.env = env
        self.mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self.ended = np.zeros(env.num_envs, bool)  # in the last step

    def reset(self) -> tuple[Observation, Bools]:
        observation, _ = self.env.reset()
        return observation, np.ones(self.env.num_envs, bool)

    def step(self, action: Action) -> tuple[Observation, Bools]:
        ended_before = self.ended
        observation: Observation
        observation, _, terminated, truncated, _ = self.env.step(action)
        self.ended = np.logical_or(terminated, truncated)
        if self.mode == AutoresetMode.NEXT_STEP:
            return observation, ended_before
        if self.mode == AutoresetMode.DISABLED and self.ended.any():
            observation, _ = self.env.reset(options={"reset_mask": self.ended})
        return observation, self.ended

    def action_masks(self) -> Bools:
        return np.stack(self._call("action_masks"))

    def attributes(self, name: str) -> list[Any]:
        values = list(_in_wrappers(self.env, name, inner="env"))
        holds_envs = isinstance(
            self.env.unwrapped, gymnasium.vector.SyncVectorEnv | gymnasium.vector.AsyncVectorEnv
        )
        if holds_envs and all(self._call("has_wrapper_attr", name)):
            values += self._call(name)
        return values

    def close(self) -> None:
        self.env.close()

    def _call(self, name: str, *arguments: object) -> list[Any]:
        batch: Any = self.env.unwrapped  # `VectorEnv` does not declare `call`
        return list(batch.call(name, *arguments))


class _Sb3Driver:
    """Drives a Stable-Baselines3 `VecEnv`."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self) -> tuple[Observation, Bools]:
        return self.env.reset(), np.ones(self.env.num_envs, bool)

    def step(self, action: Action) -> tuple[Observation, Bools]:
        observation, _, dones, _ = self.env.step(action)
        return observation, dones

    def action_masks(self) -> Bools:
        return np.stack(self.env.env_method("action_masks"))

    def attributes(self, name: str) -> list[Any]:
        values = list(_in_wrappers(self.env, name, inner="venv"))
        if self.env.unwrapped.has_attr(name):
            values += self.env.unwrapped.get_attr(name)
        return values

    def close(self) -> None:
        self.env.close()


def _in_wrappers(env: object, name: str, inner: str) -> Iterator[Any]:
    """Yield an attribute of each wrapper that has it. A wrapper holds the next one as `inner`."""
    while env is not None:
        if name in vars(env):
            yield vars(env)[name]
        env = vars(env).get(inner)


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


class Actor:
    """Asks an agent for its actions, and keeps its recurrent state between the steps.

    Args:
        agent: A model with `predict`, the method `predict` itself, or a function.
        deterministic: What `predict` is asked for. None means True.

    Raises:
        KrigTypeError: If the agent is none of those.
    """

    def __init__(self, agent: Agent, deterministic: bool | None) -> None:
        if inspect.ismethod(agent) and agent.__name__ == "predict":
            agent = agent.__self__  # type: ignore[assignment]
        self._agent = cast(Any, agent)  # `_predicts` says which of the two kinds it is
        self._predicts = hasattr(agent, "predict")
        self._deterministic = deterministic is None or true_or_false("deterministic", deterministic)
        self._state: object = None
        if self._predicts:
            self._takes_masks = "action_masks" in inspect.signature(self._agent.predict).parameters
        else:
            _check_function(agent, self._deterministic)

    def forget(self) -> None:
        """Drop the recurrent state, before the agent goes on to another env."""
        self._state = None

    def act(self, observation: Observation, episode_starts: Bools, driver: Driver) -> Action:
        """Return the agent's action.

        Args:
            observation: What the env shows now.
            episode_starts: In which rows that is the first observation of an episode.
            driver: The env, for an agent that takes `action_masks`, as `MaskablePPO` does.

        Returns:
            What to step the env with.
        """
        if not self._predicts:
            return self._agent(observation)
        masks = {"action_masks": driver.action_masks()} if self._takes_masks else {}
        answer = self._agent.predict(
            observation,
            state=self._state,
            episode_start=episode_starts,
            deterministic=self._deterministic,
            **masks,
        )
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise KrigTypeError(
                f"predict must return a pair (action, state), not {short_repr(answer)}"
            )
        action, self._state = answer
        return action


def _check_function(agent: object, deterministic: bool) -> None:
    """Refuse an agent without `predict`, unless it is a function of one observation."""
    if not callable(agent) or not accepts(agent, "observation"):
        raise KrigTypeError(
            "with make_env the agent must have predict, or be a function from the env's "
            f"observation to its action, not {short_repr(agent)}. A name, a path or a function of "
            "(observations, masks) is a policy, and needs no make_env"
        )
    if not deterministic:
        raise KrigValueError("deterministic=False is for an agent with predict, not a function")


def accepts(function: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    """Tell whether a function can be called so, without calling it.

    Args:
        function: Any callable.
        *arguments: The positional arguments of the call.
        **keywords: Its keywords.

    Returns:
        False if its signature rules the call out.
    """
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    except ValueError:  # a built-in function need not tell its signature
        return True
    return True
