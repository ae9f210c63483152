"""`Tabular`: one small whole number as the observation, for learners that keep a table."""

from functools import partial
from itertools import combinations_with_replacement
from math import comb
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from krig_env.core.checks import action_slot, check_int, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules, check_same_game
from krig_env.engine import Bools, Floats, Ints, decode
from krig_env.envs.single import KrigEnv
from krig_env.policies.contract import Policy

LAYERS = ("opening", "war, face down", "war, face up")
MAX_STATES = 2_000_000


class _States:
    """Numbers every sorted hand in every kind of layer."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        held, cards = rules.hand * (rules.variant == "choose"), range(2, rules.all_ranks + 2)
        if (size := len(LAYERS) * comb(len(cards) + held, held)) > MAX_STATES:
            raise KrigValueError(
                f"a table for these rules has {size:,} states, and the limit is {MAX_STATES:,}: "
                "lower hand or ranks"
            )
        self.hands = [h for n in range(held + 1) for h in combinations_with_replacement(cards, n)]
        self.numbers = {hand: i for i, hand in enumerate(self.hands)}

    def read(self, seen: Floats) -> tuple[list[int], list[list[int]]]:
        """The state of each of some observations, and its cards by slot."""
        field = partial(decode, self.rules, "table", seen)
        hands = [[*filter(None, hand)] for hand in field("hand").tolist()]
        layers = (2 * (field("war_depth") > 0) - field("face_down"))[:, 0].tolist()
        numbers = (self.numbers[tuple(sorted(hand))] for hand in hands)
        return [n * len(LAYERS) + layer for n, layer in zip(numbers, layers, strict=True)], hands


class Tabular(gymnasium.Wrapper, RecordConstructorArgs):
    """The observation is a `Discrete` index of the sorted hand and the kind of layer.

    Action 0 lays the lowest card, 1 the next, and so on, whether or not the env sorts its hand.
    `decode` gives an index's cards, and `policy` turns a learned table into a policy.
    """

    def __init__(self, env: gymnasium.Env[Floats, Any]) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, KrigEnv) or env.observation_space != inner.observation_space:
            raise KrigTypeError("Tabular wraps one env from gym.make, with its own observations")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._inner, self._states, self._hand = inner, _States(inner.rules), list[int]()
        self.observation_space = Discrete(len(self._states.hands) * len(LAYERS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        seen, info = self.env.reset(seed=seed, options=options)
        [state], [self._hand] = self._states.read(seen[None])
        return state, info

    def step(self, action: int) -> tuple[int, SupportsFloat, bool, bool, dict[str, Any]]:
        order, shown = self._order(), action_slot("action", action, self._inner.rules.slots)
        seen, reward, terminated, truncated, info = self.env.step(
            order[shown if shown < len(order) else 0]
        )
        [state], [self._hand] = self._states.read(seen[None])
        return state, reward, terminated, truncated, info

    def _repr_html_(self) -> str | None:
        return self._inner._repr_html_()

    def _order(self) -> list[int]:
        return sorted(range(len(self._hand)), key=self._hand.__getitem__) or [0]

    def suggest(self, policy: Policy) -> int:
        """The action that a policy would take now."""
        return self._order().index(self._inner.suggest(policy))

    def decode(self, state: int) -> tuple[tuple[int, ...], str]:
        """The hand, lowest card first, and the kind of layer: one of `LAYERS`."""
        hands = self._states.hands
        hand, layer = divmod(
            check_int("state", state, 0, len(hands) * len(LAYERS) - 1), len(LAYERS)
        )
        return hands[hand], LAYERS[layer]

    def policy(self, values: ArrayLike) -> "TablePolicy":
        """The policy that lays the card of the highest `values[state, action]`, as they are now."""
        table, rules = np.array(values, float), self._inner.rules
        if table.shape != (shape := (len(self._states.hands) * len(LAYERS), rules.slots)):
            raise KrigValueError(f"values must have shape {shape}, not {table.shape}")
        if np.isnan(table).any():
            raise KrigValueError(f"values must be numbers, but has NaN: {short_repr(values)}")
        held = np.repeat([max(1, len(hand)) for hand in self._states.hands], len(LAYERS))
        table[np.arange(rules.slots) >= held[:, None]] = -np.inf
        return TablePolicy(self._states, table.argmax(axis=1))


class TablePolicy:
    observation, sort_hand, thread_safe = "table", True, True

    def __init__(self, states: _States, slots: Ints) -> None:
        self.rules, self._states, self._slots = states.rules, states, slots

    def check_rules(self, rules: Rules) -> None:
        check_same_game(self.rules, rules, "this table was learned under")

    def __call__(self, observations: Floats, _masks: Bools) -> Ints:
        return self._slots[self._states.read(observations)[0]]
