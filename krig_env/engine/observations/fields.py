"""The one table of the observations' fields, and the way back from an observation to whole numbers.

Per-seat fields start with the observer and go clockwise. docs/observations.md explains each.
"""

from collections import namedtuple
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from krig_env.core.rules import Rules

OBSERVATIONS = ("table", "memory", "full", "odds", "outlook", "cards")
TABLE, MEMORY, FULL, ODDS, OUTLOOK, CARDS = range(6)
DEEPEST = 4  # deeper wars look the same
SPREAD = 5  # numbers that describe a hand


class ObservationSpec(NamedTuple):
    """What a seat is shown."""

    observation: str = "table"
    sort_hand: bool = False

    @property
    def remembers(self) -> bool:
        return self.observation in ("memory", "odds", "outlook")


class Field(NamedTuple):
    size: int  # 0 where the rules or the observation have no use for it
    scale: Any = None  # if it is whole numbers over something: that, or an array of one for each
    low: int = 0  # its least value; the greatest is 1
    cards: bool = False  # whether those numbers are cards less 1, with 0 for none


@lru_cache(maxsize=256)
def table(rules: Rules, observation: str) -> dict[str, Field]:
    """Every field, in the order in which they lie."""
    seats, deck, ranks = rules.players, rules.deck_size, rules.all_ranks
    memory, full, outlook = (observation == kind for kind in ("memory", "full", "outlook"))
    odds, choose = outlook or observation == "odds", rules.variant == "choose"
    hand, others = rules.hand * choose, (seats - 1) * choose
    copies = np.bincount(rules.deck)[2:]
    return {
        "hand": Field(hand, ranks, cards=True),
        "lowest": Field(hand),
        "highest": Field(hand),
        "face_down": Field(1),
        "war_depth": Field(1, DEEPEST),
        "table_size": Field(1, deck),
        "pile_sizes": Field(seats, deck),
        "last_up": Field(seats, ranks, cards=True),
        "hand_sizes": Field(seats * choose, rules.hand),
        "side_sizes": Field(seats * (rules.pickup == "side_pile"), deck),
        "in_fight": Field(seats * (seats > 2)),
        "downs_left": Field(int(rules.face_down > 1), max(1, rules.face_down)),
        "hand_cards": Field((observation == "cards") * hand * ranks),
        "last_up_cards": Field((observation == "cards") * seats * ranks),
        "top_slot": Field((observation == "cards") * hand),
        "known": Field(memory * seats * ranks, np.tile(copies, seats)),
        "unseen": Field(memory * ranks, copies),
        "shares": Field(odds * seats),
        "worths": Field(odds * seats * hand),
        "next_cards": Field((memory or odds) * seats * 2 * rules.slots, ranks, cards=True),
        "habits": Field((memory or odds) * seats * 3 * choose),
        "cards": Field(full * seats * deck, ranks, cards=True),
        "table": Field(full * deck, ranks, cards=True),
        "table_seats": Field(full * deck, seats),
        "table_layers": Field(full * deck, deck * (rules.face_down + 1)),
        "matchups": Field((memory or odds or full) * others * hand * hand, low=-1),
        "edges": Field(odds * others * hand * 3, low=-1),
        "leads": Field(outlook * ranks, low=-1),
        "stake": Field(outlook),
        "shortages": Field(outlook * seats),
        "streaks": Field(outlook * seats * 3 * choose),
        "next_hands": Field(outlook * seats * SPREAD * choose),
        "other_hands": Field(outlook * others * SPREAD),
        "spare_cards": Field(outlook * others),
        "ties": Field(outlook * others * hand * 3),
        "next_edges": Field(outlook * others, low=-1),
        "tie_edges": Field(outlook * others * hand, low=-1),
    }


# What compiled code gets of the table: where each field starts, and 1 over each single scale.
_ALL, _tuple = table(Rules(), "table"), partial(namedtuple, module=__name__)
Places: Any = _tuple("Places", _ALL)
Units: Any = _tuple("Units", [name for name in _ALL if type(_ALL[name].scale) is int])


@lru_cache(maxsize=256)
def places(rules: Rules, observation: str) -> dict[str, slice]:
    sizes = {name: field.size for name, field in table(rules, observation).items()}
    ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
    return {name: slice(end - size, end) for (name, size), end in ends}


def fields(rules: Rules, observation: str) -> dict[str, slice]:
    """Where each field lies. A field that these rules have no use for is left out."""
    return {name: at for name, at in places(rules, observation).items() if at.stop > at.start}


def width(rules: Rules, observation: str) -> int:
    return places(rules, observation)[Places._fields[-1]].stop


def lows(rules: Rules, observation: str) -> NDArray[np.float32]:
    sizes, _, least, _ = zip(*table(rules, observation).values(), strict=True)
    return np.repeat(np.array(least, np.float32), np.array(sizes, int))


def decode(rules: Rules, observation: str, seen: NDArray, name: str, whole: bool = True) -> NDArray:
    """A field of some observations as cards or counts. Those that are means are not `whole`."""
    field = table(rules, observation)[name]
    values = seen[..., places(rules, observation)[name]].astype(float)
    values *= 1 if field.scale is None or not field.size else field.scale
    values = np.rint(values).astype(np.int64) if whole else values
    return values + (values > 0) if field.cards else values
