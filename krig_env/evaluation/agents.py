"""`Actor`: asks an agent that plays in its own env for its actions."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, cast

from krig_env.core.checks import short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import Bools
from krig_env.evaluation.drivers import Action, Driver, Observation


class Predictor(Protocol):
    """An agent with the `predict` of Stable-Baselines3's models."""

    def predict(self, *arguments: Any, **keywords: Any) -> tuple[Action, Any]:
        """Return the action for an observation, and the next state."""


Agent: TypeAlias = Predictor | Callable[[Observation], Action]
"""A model with `predict(observation, state, episode_start, deterministic)`, or a function from an
env's observation to its action."""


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
        self.agent = cast(Any, agent)  # `_predicts` says which of the two kinds it is
        self._predicts = hasattr(agent, "predict")
        self._deterministic = deterministic is None or true_or_false("deterministic", deterministic)
        self._state: object = None
        if self._predicts:
            self._takes_masks = "action_masks" in inspect.signature(self.agent.predict).parameters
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
            return self.agent(observation)
        masks = {"action_masks": driver.action_masks()} if self._takes_masks else {}
        answer = self.agent.predict(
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
    if hasattr(agent, "reset"):
        raise KrigTypeError(
            f"{short_repr(agent)} has a method reset, so it may remember a game, but a function is "
            "never told when one begins. Give it predict(observation, state, episode_start, "
            "deterministic), which returns (action, state); or if it remembers nothing, pass "
            "lambda observation: agent(observation)"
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
