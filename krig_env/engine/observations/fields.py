"""The one table of the observations' fields, and the way back from an observation to whole numbers.

A field with a value for each seat starts with the observer and goes clockwise.
docs/observations.md explains each.
"""

from collections import namedtuple
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from krig_env.core.rules import Rules
from krig_env.engine.compiler import Ints, reader
from krig_env.engine.game.state import HABITS

OBSERVATIONS = ("table", "memory", "full", "odds", "outlook", "cards")
TABLE, MEMORY, FULL, ODDS, OUTLOOK, CARDS = range(len(OBSERVATIONS))
REMEMBERING = ("memory", "odds", "outlook")
DEEPEST_WAR = 4  # deeper wars look the same
HAND_SUMMARY = 5  # numbers that describe a hand


class ObservationSpec(NamedTuple):
    """What a seat is shown.

    Attributes:
        observation: One of `OBSERVATIONS`.
        sort_hand: Whether its own slots run from its lowest card to its highest.
    """

    observation: str = "table"
    sort_hand: bool = False

    @property
    def remembers(self) -> bool:
        """Whether the observation is made from the seat's belief."""
        return self.observation in REMEMBERING


class Field(NamedTuple):
    """Some numbers of an observation that lie side by side. None is above 1.

    Attributes:
        size: How many they are.
        kinds: The kinds of observation that have the field.
        used: Whether the rules have a use for it.
        scale: If they are whole numbers divided by something: that, or an array of one for each.
        low: Their least value.
        is_cards: Whether those whole numbers are cards less 1, with 0 for none.
    """

    size: int
    kinds: tuple[str, ...] = OBSERVATIONS
    used: bool = True
    scale: int | Ints | None = None
    low: int = 0
    is_cards: bool = False


@lru_cache(maxsize=256)
def all_fields(rules: Rules) -> dict[str, Field]:
    """Return the fields of every kind of observation, in the order in which they lie."""
    seats = rules.players
    others = seats - 1
    deck = rules.deck_size
    ranks = rules.all_ranks
    hand = rules.slots
    copies = np.bincount(rules.deck)[2:]
    choose = rules.variant == "choose"
    cards = ("cards",)
    memory = ("memory",)
    odds = ("odds", "outlook")
    outlook = ("outlook",)
    full = ("full",)
    return {
        "hand": Field(hand, used=choose, scale=ranks, is_cards=True),
        "lowest": Field(hand, used=choose),
        "highest": Field(hand, used=choose),
        "face_down": Field(1),
        "war_depth": Field(1, scale=DEEPEST_WAR),
        "table_size": Field(1, scale=deck),
        "pile_sizes": Field(seats, scale=deck),
        "last_up": Field(seats, scale=ranks, is_cards=True),
        "hand_sizes": Field(seats, used=choose, scale=rules.hand),
        "side_sizes": Field(seats, used=rules.pickup == "side_pile", scale=deck),
        "in_fight": Field(seats, used=seats > 2),
        "downs_left": Field(1, used=rules.face_down > 1, scale=max(1, rules.face_down)),
        "hand_cards": Field(hand * ranks, cards, choose),
        "last_up_cards": Field(seats * ranks, cards),
        "drawn_order": Field(hand, cards, choose),
        "known": Field(seats * ranks, memory, scale=np.tile(copies, seats)),
        "unseen": Field(ranks, memory, scale=copies),
        "shares": Field(seats, odds),
        "worths": Field(seats * hand, odds, choose),
        "next_cards": Field(seats * 2 * hand, REMEMBERING, scale=ranks, is_cards=True),
        "habits": Field(seats * HABITS, REMEMBERING, choose),
        "cards": Field(seats * deck, full, scale=ranks, is_cards=True),
        "table": Field(deck, full, scale=ranks, is_cards=True),
        "table_seats": Field(deck, full, scale=seats),
        "table_layers": Field(deck, full, scale=deck * (rules.face_down + 1)),
        "matchups": Field(others * hand * hand, (*REMEMBERING, "full"), choose, low=-1),
        "edges": Field(others * hand * 3, odds, choose, low=-1),
        "leads": Field(ranks, outlook, low=-1),
        "stake": Field(1, outlook),
        "shortages": Field(seats, outlook),
        "streaks": Field(seats * HABITS, outlook, choose),
        "next_hands": Field(seats * HAND_SUMMARY, outlook, choose),
        "other_hands": Field(others * HAND_SUMMARY, outlook, choose),
        "spare_cards": Field(others, outlook, choose),
        "ties": Field(others * hand * 3, outlook, choose),
        "next_edges": Field(others, outlook, choose, low=-1),
        "tie_edges": Field(others * hand, outlook, choose, low=-1),
    }


# Compiled code gets two tuples with a number for each field: `Offsets`, where it starts, and
# `Units`, 1 over its scale where that is one number.
_FIELDS = all_fields(Rules())
_SCALED = [name for name, field in _FIELDS.items() if isinstance(field.scale, int)]
_tuple_type = partial(namedtuple, module=__name__)
Offsets: Any = _tuple_type("Offsets", _FIELDS)
Units: Any = _tuple_type("Units", _SCALED)
OFFSET_FIELDS = tuple(f"at_{name}" for name in Offsets._fields)  # their names in packed params
UNIT_FIELDS = tuple(f"per_{name}" for name in Units._fields)
read_offsets = reader(Offsets, "at_")
read_units = reader(Units, "per_")


@lru_cache(maxsize=256)
def _slices(rules: Rules, observation: str) -> dict[str, slice]:
    """Return where each field lies. One that is left out has an empty slice."""
    slices = {}
    start = 0
    for name, field in all_fields(rules).items():
        size = field.size if field.used and observation in field.kinds else 0
        slices[name] = slice(start, start + size)
        start += size
    return slices


@lru_cache(maxsize=256)
def offsets_and_units(rules: Rules, observation: str) -> tuple[float, ...]:
    """Return the values of `OFFSET_FIELDS` and then of `UNIT_FIELDS`."""
    offsets = [where.start for where in _slices(rules, observation).values()]
    scales = [field.scale for field in all_fields(rules).values()]
    return (*offsets, *(1 / scale for scale in scales if isinstance(scale, int)))


def fields(rules: Rules, observation: str) -> dict[str, slice]:
    """Return where each field of an observation lies, but for those that it does not have."""
    slices = _slices(rules, observation)
    return {name: where for name, where in slices.items() if where.stop > where.start}


def width(rules: Rules, observation: str) -> int:
    """Return how many numbers an observation has."""
    return _slices(rules, observation)[Offsets._fields[-1]].stop


def lows(rules: Rules, observation: str) -> NDArray[np.float32]:
    """Return the least value of each number of an observation."""
    least = np.zeros(width(rules, observation), np.float32)
    for name, where in fields(rules, observation).items():
        least[where] = all_fields(rules)[name].low
    return least


def decode(
    rules: Rules, observation: str, observations: NDArray, name: str, whole: bool = True
) -> NDArray:
    """Read one field of some observations as cards or counts.

    Args:
        rules: The rules of their games.
        observation: Their kind.
        observations: An array whose last axis is an observation.
        name: The field.
        whole: Whether to round to whole numbers. Pass False for a field of means.

    Returns:
        An array whose last axis is the field. That is empty if the observations do not have it.
    """
    field = all_fields(rules)[name]
    values = observations[..., _slices(rules, observation)[name]].astype(float)
    if field.scale is not None and values.shape[-1]:
        values *= field.scale
    numbers = np.rint(values).astype(np.int64) if whole else values
    return numbers + (numbers > 0) if field.is_cards else numbers
