"""`Tabular`: one small whole number as the observation, for learners that keep a table."""

from __future__ import annotations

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
OPENING, WAR_DOWN, WAR_UP = range(len(LAYERS))
MAX_STATES = 2_000_000


class StateNumbering:
    """Numbers every sorted hand in every kind of layer.

    Args:
        rules: The rules, which say what hands there are.

    Attributes:
        hands: Every sorted hand. State `i * len(LAYERS) + layer` has the i-th.
        size: The number of states.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        most_held = rules.hand if rules.variant == "choose" else 0
        cards = range(2, rules.all_ranks + 2)
        self.size = len(LAYERS) * comb(len(cards) + most_held, most_held)
        if self.size > MAX_STATES:
            raise KrigValueError(
                f"a table for these rules has {self.size:,} states, and the limit is "
                f"{MAX_STATES:,}: lower hand or ranks"
            )
        self.hands: list[tuple[int, ...]] = []
        for held in range(most_held + 1):
            self.hands.extend(combinations_with_replacement(cards, held))
        self._hand_numbers = {hand: number for number, hand in enumerate(self.hands)}

    def hands_in(self, observations: Floats) -> list[list[int]]:
        """Return the cards by slot in each of some observations."""
        slots = decode(self.rules, "table", observations, "hand")
        return [[card for card in hand if card] for hand in slots.tolist()]

    def states_of(self, observations: Floats, hands: list[list[int]]) -> list[int]:
        """Return the state of each of some observations, whose hands are given."""
        war_depths = decode(self.rules, "table", observations, "war_depth")[:, 0].tolist()
        face_downs = decode(self.rules, "table", observations, "face_down")[:, 0].tolist()
        states = []
        for hand, war_depth, face_down in zip(hands, war_depths, face_downs, strict=True):
            layer = OPENING
            if war_depth:
                layer = WAR_DOWN if face_down else WAR_UP
            states.append(self._hand_numbers[tuple(sorted(hand))] * len(LAYERS) + layer)
        return states


class TablePolicy:
    """A learned table as a policy. `Tabular.policy` makes it.

    Args:
        numbering: The table's states.
        slots: The slot of the sorted hand to lay in each state.
    """

    observation = "table"
    sort_hand = True
    thread_safe = True

    def __init__(self, numbering: StateNumbering, slots: Ints) -> None:
        self.rules = numbering.rules
        self._numbering = numbering
        self._slots = slots

    def check_rules(self, rules: Rules) -> None:
        """Refuse other `rules` than those that the table was learned under."""
        check_same_game(self.rules, rules, "this table was learned under")

    def __call__(self, observations: Floats, masks: Bools) -> Ints:
        """Return the slot to lay for each observation."""
        hands = self._numbering.hands_in(observations)
        return self._slots[self._numbering.states_of(observations, hands)]


class Tabular(gymnasium.Wrapper, RecordConstructorArgs):
    """Makes the observation one `Discrete` state: the sorted hand and the kind of layer.

    Action 0 lays the lowest card, 1 the next, and so on, whether or not the env sorts its hand.

    Args:
        env: One env from `gymnasium.make`, with its own observations.

    Examples:
        >>> import gymnasium
        >>> import numpy as np
        >>> env = krig_env.Tabular(gymnasium.make("KrigChoose-v0", ranks=5))
        >>> values = np.zeros((env.observation_space.n, env.action_space.n))
        >>> state, info = env.reset(seed=0)
        >>> report = krig_env.evaluate(env.policy(values))
    """

    def __init__(self, env: gymnasium.Env[Floats, Any]) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, KrigEnv) or env.observation_space != inner.observation_space:
            raise KrigTypeError("Tabular wraps one env from gym.make, with its own observations")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._inner = inner
        self._numbering = StateNumbering(inner.rules)
        self.observation_space = Discrete(self._numbering.size)
        self._slots_by_card = [0]  # the env's slots, from the lowest card to the highest
        if inner.core.is_dealt:
            observation, _ = inner.observe()
            self._read(observation)

    def _read(self, observation: Floats) -> int:
        """Note the order of the hand in an observation, and return its state."""
        [hand] = self._numbering.hands_in(observation[None])
        self._slots_by_card = sorted(range(len(hand)), key=lambda slot: hand[slot]) or [0]
        [state] = self._numbering.states_of(observation[None], [hand])
        return state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Deal a game as `KrigEnv.reset` does, and return the state and `info`."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._read(observation), info

    def step(self, action: int) -> tuple[int, SupportsFloat, bool, bool, dict[str, Any]]:
        """Lay one card.

        Args:
            action: The card's place in the sorted hand. An empty place means the lowest card.

        Returns:
            The state, the reward, `terminated`, `truncated` and `info`.
        """
        place = action_slot("action", action, self._numbering.rules.slots)
        if place >= len(self._slots_by_card):
            place = 0
        observation, reward, terminated, truncated, info = self.env.step(self._slots_by_card[place])
        return self._read(observation), reward, terminated, truncated, info

    def suggest(self, policy: Policy) -> int:
        """Return the action that a `policy` would take now."""
        return self._slots_by_card.index(self._inner.suggest(policy))

    def decode(self, state: int) -> tuple[tuple[int, ...], str]:
        """Say what a state stands for.

        Args:
            state: An observation of this env.

        Returns:
            The hand, lowest card first, and "opening", "war, face down" or "war, face up".
        """
        state = check_int("state", state, 0, self._numbering.size - 1)
        hand, layer = divmod(state, len(LAYERS))
        return self._numbering.hands[hand], LAYERS[layer]

    def policy(self, values: ArrayLike) -> TablePolicy:
        """Turn a learned table into a policy, which can be scored or seated as an opponent.

        Args:
            values: `values[state, action]`. Later changes to it do not reach the policy.

        Returns:
            The policy that lays the card of the highest value.
        """
        table = np.array(values, float)
        slots = self._numbering.rules.slots
        shape = (self._numbering.size, slots)
        if table.shape != shape:
            raise KrigValueError(f"values must have shape {shape}, not {table.shape}")
        if np.isnan(table).any():
            raise KrigValueError(f"values must be numbers, but has NaN: {short_repr(values)}")
        held = np.repeat([max(1, len(hand)) for hand in self._numbering.hands], len(LAYERS))
        table[np.arange(slots) >= held[:, None]] = -np.inf
        return TablePolicy(self._numbering, table.argmax(axis=1))

    def _repr_html_(self) -> str | None:
        return self._inner.core.html()
