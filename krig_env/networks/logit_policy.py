"""What every trained policy has: the rules it learned, what it is shown, and how it chooses."""

from numbers import Real
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from krig_env.core.checks import short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules, check_same_game
from krig_env.engine import ObservationSpec, width


class Setting(NamedTuple):
    """All that a policy needs to know of an env."""

    rules: Rules
    obs_spec: ObservationSpec


class Normalization(NamedTuple):
    """Observations become `(observation - mean) / sd`, clipped to `clip` either way."""

    mean: np.ndarray
    sd: np.ndarray
    clip: np.ndarray


def setting_of(env: object) -> Setting:
    """The setting of one of our envs, however it is wrapped, or of an env's id."""
    inner: Any = env
    try:
        if isinstance(env, str):
            inner = gymnasium.make(env)
        inner = getattr(inner, "unwrapped", inner)
        if (
            not hasattr(inner, "obs_spec")
            and hasattr(inner, "has_attr")
            and inner.has_attr("obs_spec")
        ):
            return Setting(inner.get_attr("rules")[0], inner.get_attr("obs_spec")[0])  # SB3's
        if isinstance(inner, gymnasium.vector.SyncVectorEnv | gymnasium.vector.AsyncVectorEnv):
            return Setting(inner.get_attr("rules")[0], inner.get_attr("obs_spec")[0])
        return Setting(inner.rules, inner.obs_spec)
    except (AttributeError, gymnasium.error.Error):
        error = KrigValueError if isinstance(env, str) else KrigTypeError
        raise error(
            f'env must be an env of krig-env, or an id such as "KrigChoose-v1", not {short_repr(env)}'
        ) from None


class LogitPolicy:
    """A policy that rates each slot. It keeps nothing between calls, so threads may share it."""

    thread_safe = True

    def __init__(
        self,
        setting: Setting,
        deterministic: bool,
        masked: bool,
        epsilon: float | None,
        normalization: Normalization | None,
    ) -> None:
        self.rules, self.source = setting.rules, ""  # the source is a name or a path, once loaded
        self.observation, self.sort_hand = setting.obs_spec.observation, setting.obs_spec.sort_hand
        self.deterministic = true_or_false("deterministic", deterministic)
        self.masked = true_or_false("masked", masked)
        if epsilon is not None and not (isinstance(epsilon, Real) and 0 <= float(epsilon) <= 1):
            raise KrigValueError(f"epsilon must be None or from 0 to 1, not {short_repr(epsilon)}")
        self.epsilon = None if epsilon is None else float(epsilon)
        self.normalization = normalization

    @property
    def setting(self) -> Setting:
        return Setting(self.rules, ObservationSpec(self.observation, self.sort_hand))

    def check_rules(self, rules: Rules) -> None:
        check_same_game(self.rules, rules, f"{self.source or 'the policy'} was trained on")

    def _check_fit(self, what: str, shape: object, actions: object) -> None:
        expected = (width(self.rules, self.observation),), self.rules.slots
        if (shape, actions) != expected:
            raise KrigValueError(
                f"{what} does not fit the env: it takes observations of shape {shape} and has "
                f"{actions} actions, but the env's {self.observation!r} observations have shape "
                f"{expected[0]} and it has {expected[1]} actions"
            )

    def _inputs(self, observations: np.ndarray, size: int) -> np.ndarray:
        inputs = np.asarray(observations, np.float32)
        if inputs.shape[-1:] != (size,):
            raise KrigValueError(
                f"this policy takes {self.observation!r} observations of shape (rows, {size}), "
                f"not {inputs.shape}"
            )
        if self.normalization is None:
            return inputs
        mean, sd, clip = self.normalization
        return ((inputs - mean) / sd).clip(-clip, clip).astype(np.float32)

    def _choose(self, ratings: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Slots or probabilities, from logits or action values. An empty slot means slot 0."""
        held = np.ascontiguousarray(np.asarray(masks, bool).T)  # slots first, which is far quicker
        ratings = np.ascontiguousarray(ratings.T)
        if self.masked:
            ratings = np.where(held, ratings, -np.inf)
        if self.deterministic:
            slots = ratings.argmax(axis=0)
            return np.where(slots < held.sum(axis=0), slots, 0)
        if self.epsilon is None:
            chances = np.exp(ratings - ratings.max(axis=0))
        else:
            best = np.eye(len(held), dtype=np.float32)[:, ratings.argmax(axis=0)]
            tried = held if self.masked else np.ones_like(held)
            chances = best * (1 - self.epsilon) + tried * self.epsilon / tried.sum(axis=0)
        chances /= chances.sum(axis=0)
        chances[0] += (chances[1:] * ~held[1:]).sum(axis=0)
        chances[1:] *= held[1:]
        return np.ascontiguousarray(chances.T, np.float32)

    def __repr__(self) -> str:
        source = f"{self.source!r}, " * bool(self.source)
        return (
            f"{type(self).__name__}({source}observation={self.observation!r}, "
            f"sort_hand={self.sort_hand}, deterministic={self.deterministic})"
        )
