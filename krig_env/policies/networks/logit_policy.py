"""What every trained policy has: its rules, what it is shown, and how it chooses."""

import copy
import hashlib
from dataclasses import replace
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from krig_env.core.checks import short_repr, true_or_false
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules, check_rules, check_same_game
from krig_env.engine import ObservationSpec, fields, width


class Setting(NamedTuple):
    """All that a policy needs to know of the env that it learned in."""

    rules: Rules
    obs_spec: ObservationSpec


class Normalization(NamedTuple):
    """Observations become `(observation - mean) / sd`, clipped to `clip` either way."""

    mean: np.ndarray
    sd: np.ndarray
    clip: np.ndarray

    def apply(self, observations: np.ndarray) -> np.ndarray:
        """Return observations of shape (..., width) normalized, as float32."""
        scaled = (observations - self.mean) / self.sd
        return scaled.clip(-self.clip, self.clip).astype(np.float32)


class LogitPolicy:
    """The base of the policies that choose by a logit, or an action value, for each slot.

    Such a policy keeps nothing between calls, so threads may share it.

    Args:
        setting: The rules that it learned, and what it is shown.
        deterministic: Whether it lays its likeliest slot, or samples one.
        masked: Whether it leaves empty slots out of its choice.
        epsilon: If not None, its outputs are action values, and sampling is epsilon-greedy.
        normalization: How it rescales observations, if it does.

    Attributes:
        source: The name or path that it was loaded from, or "".
    """

    thread_safe = True

    def __init__(
        self,
        setting: Setting,
        *,
        deterministic: bool,
        masked: bool,
        epsilon: float | None,
        normalization: Normalization | None,
    ) -> None:
        self.rules = setting.rules
        self.observation = setting.obs_spec.observation
        self.sort_hand = setting.obs_spec.sort_hand
        self.deterministic = true_or_false("deterministic", deterministic)
        self.masked = true_or_false("masked", masked)
        self.epsilon = check_epsilon(epsilon)
        self.normalization = normalization
        self.source = ""

    def __repr__(self) -> str:
        source = f"{self.source!r}, " if self.source else ""
        return (
            f"{type(self).__name__}({source}observation={self.observation!r}, "
            f"sort_hand={self.sort_hand}, deterministic={self.deterministic})"
        )

    @property
    def setting(self) -> Setting:
        """The rules that it plays, and what it is shown."""
        return Setting(self.rules, ObservationSpec(self.observation, self.sort_hand))

    @property
    def fingerprint(self) -> str:
        """A hash of all that its choices depend on: its weights, rules, observation and settings.

        Its name, its critics and `max_rounds` play no part. Equal fingerprints mean equal choices.
        A network in another kind of file has another one, as its numbers are rounded differently.
        """
        epsilon = None if self.deterministic else self.epsilon
        settings = (self.observation, self.sort_hand, self.deterministic, self.masked, epsilon)
        parts = [repr(replace(self.rules, max_rounds=1)), repr(settings)]
        digest = hashlib.sha256()
        for part in [*parts, *(self.normalization or ()), *self._model_parts()]:
            array = np.asarray(part)
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            digest.update(array.tobytes())
        return digest.hexdigest()

    def check_rules(self, rules: Rules) -> None:
        """Refuse other rules than its own, `max_rounds` aside.

        Args:
            rules: The rules that it is asked to play.

        Raises:
            ValueError: If they differ. The message says how to play them on purpose.
        """
        try:
            check_same_game(self.rules, rules, f"{self._name} was trained on")
        except KrigValueError as error:
            if self._fits(rules):
                advice = (
                    "To play these on purpose, use policy.with_rules(rules), where the policy may "
                    "come from krig_env.load_policy; its .save(path) writes a file for the commands"
                )
            else:
                advice = (
                    "Their observations or slots differ too, so even policy.with_rules(rules) "
                    "cannot play them: train a policy for them"
                )
            raise KrigValueError(f"{error}. {advice}") from None

    def with_rules(self, rules: Rules) -> Self:
        """Return a copy that plays other rules than it learned, to see how well it transfers.

        Args:
            rules: Rules that give its observation the same fields, and a hand the same slots.

        Returns:
            A policy with the same weights, whose own rules are these.

        Raises:
            ValueError: If the observations or the slots differ.

        Examples:
            >>> rules = krig_env.Rules(variant="choose", pickup="winner_first")
            >>> policy = krig_env.load_policy("champion").with_rules(rules)
        """
        if not self._fits(check_rules(rules)):
            raise KrigValueError(
                f"{self._name} cannot play these rules: they give its {self.observation!r} "
                f"observation other fields ({width(rules, self.observation)} numbers, where it "
                f"takes {width(self.rules, self.observation)}), or a hand other slots "
                f"({rules.slots}, where it has {self.rules.slots})"
            )
        policy = copy.copy(self)
        policy.rules = rules
        policy.source = f"{self.source or type(self).__name__} in other rules"
        return policy

    def inputs(self, observations: np.ndarray) -> np.ndarray:
        """Turn observations into what the first layer takes.

        Args:
            observations: Of shape (..., width).

        Returns:
            The same as float32, and normalized if the policy learned so.
        """
        inputs = np.asarray(observations, np.float32)
        size = self._input_size()
        if inputs.shape[-1:] != (size,):
            raise KrigValueError(
                f"this policy takes {self.observation!r} observations of shape (rows, {size}), "
                f"not {inputs.shape}"
            )
        return inputs if self.normalization is None else self.normalization.apply(inputs)

    def _model_parts(self) -> list[str | np.ndarray]:
        """Return the texts and arrays that say which logits it gives."""
        raise NotImplementedError

    def _input_size(self) -> int:
        raise NotImplementedError

    @property
    def _name(self) -> str:
        return self.source or "the policy"

    def _fits(self, rules: Rules) -> bool:
        same_fields = fields(rules, self.observation) == fields(self.rules, self.observation)
        return same_fields and rules.slots == self.rules.slots

    def _check_shapes(self, what: str, observation_shape: object, actions: object) -> None:
        expected_shape = (width(self.rules, self.observation),)
        if observation_shape != expected_shape or actions != self.rules.slots:
            raise KrigValueError(
                f"{what} does not fit the env: it takes observations of shape {observation_shape} "
                f"and has {actions} actions, but the env's {self.observation!r} observations have "
                f"shape {expected_shape} and it has {self.rules.slots} actions"
            )

    def _choose(self, logits: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Turn logits or action values into slots or probabilities. An empty slot means slot 0."""
        # With the slots as the first axis, NumPy's sums over them are far quicker.
        held = np.ascontiguousarray(np.asarray(masks, bool).T)
        logits = np.ascontiguousarray(logits.T)
        if self.masked:
            logits = np.where(held, logits, -np.inf)
        if self.deterministic:
            slots = logits.argmax(axis=0)
            return np.where(slots < held.sum(axis=0), slots, 0)
        if self.epsilon is None:
            probabilities = np.exp(logits - logits.max(axis=0))
        else:
            greedy = np.eye(len(held), dtype=np.float32)[:, logits.argmax(axis=0)]
            explored = held if self.masked else np.ones_like(held)
            uniform = explored * self.epsilon / explored.sum(axis=0)
            probabilities = greedy * (1 - self.epsilon) + uniform
        probabilities /= probabilities.sum(axis=0)
        probabilities[0] += (probabilities[1:] * ~held[1:]).sum(axis=0)
        probabilities[1:] *= held[1:]
        return np.ascontiguousarray(probabilities.T, np.float32)


def check_epsilon(value: object) -> float | None:
    """Return the share of choices that an epsilon-greedy policy leaves to chance, or None."""
    if value is None:
        return None
    if isinstance(value, Real) and 0 <= float(value) <= 1:
        return float(value)
    raise KrigValueError(f"epsilon must be None or from 0 to 1, not {short_repr(value)}")
