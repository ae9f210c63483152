"""A seat's observation and its information state, as OpenSpiel's tensors and strings."""

import math
from functools import lru_cache

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import Floats, decode, fields, width
from krig_env.openspiel.state import KrigState

LONGEST_TENSOR = 100_000  # a game whose information states need more gives them as strings only
FLOAT_BYTES = 4


def longest_round(rules: Rules) -> int:
    """Return a bound on the layers in one round, and on the cards that chance draws in one."""
    return rules.deck_size + rules.face_down * rules.players


def information_state_shape(rules: Rules) -> tuple[int, int]:
    """Return the most observations that a game can have, and the floats in each with its slot."""
    # Two seats lay in each layer, but for down layers in which they save their last card.
    per_round = longest_round(rules) if rules.short == "last_card" else rules.deck_size // 2
    return rules.max_rounds * per_round + 1, width(rules, "table") + rules.slots


def has_information_tensor(rules: Rules) -> bool:
    """Return whether an information state is short enough to be given as a tensor."""
    return math.prod(information_state_shape(rules)) <= LONGEST_TENSOR


class Observer:
    """OpenSpiel's observer of what one seat knows.

    Args:
        rules: The rules.
        perfect_recall: Whether it shows every "table" observation so far, each with the slot that
            the seat laid, and not just the last.

    Attributes:
        tensor: The floats that `set_from` fills in, or None if there would be too many.
        dict: The same floats by name, in their shape.
    """

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._rules = rules
        self._perfect_recall = perfect_recall
        shape = information_state_shape(rules) if perfect_recall else (width(rules, "table"),)
        self._line_bytes = FLOAT_BYTES * shape[-1]
        self.tensor: Floats | None = None
        self.dict: dict[str, Floats] = {}
        if has_information_tensor(rules) or not perfect_recall:
            self.tensor = np.zeros(math.prod(shape), np.float32)
            self.dict["layers" if perfect_recall else "table"] = self.tensor.reshape(shape)

    def set_from(self, state: KrigState, player: int) -> None:
        """Fill `tensor` with what the seat `player` knows in `state`, and zeros after that."""
        if self.tensor is None:
            raise KrigValueError(
                "these rules have no information-state tensor, as it would be too long: "
                "use the string, or lower max_rounds"
            )
        known = np.frombuffer(state.known_to(player, self._perfect_recall), np.float32)
        self.tensor[: len(known)] = known
        self.tensor[len(known) :] = 0

    def string_from(self, state: KrigState, player: int) -> str:
        """Return what the seat `player` knows in `state`, with a line for each observation."""
        known = state.known_to(player, self._perfect_recall)
        lines = [
            _spell_out(self._rules, known[start : start + self._line_bytes])
            for start in range(0, len(known), self._line_bytes)
        ]
        return "\n".join([f"seat {player}", *lines])


@lru_cache(maxsize=100_000)
def _spell_out(rules: Rules, known: bytes) -> str:
    """Write an observation, and the slot that was laid if it is there, in whole numbers."""
    numbers = np.frombuffer(known, np.float32)
    parts = []
    for name in fields(rules, "table"):
        if name not in ("lowest", "highest"):  # these follow from the hand
            values = ",".join(map(str, decode(rules, "table", numbers, name)))
            parts.append(f"{name}={values}")
    parts += [f"laid={slot}" for slot in np.flatnonzero(numbers[width(rules, "table") :])]
    return " ".join(parts)
