"""Observations: the list of fields, and the compiled code that writes them in that order.

Per-seat fields start with the observer and go clockwise. docs/observations.md explains each.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from krig_env.engine.hands import AS_HELD, extremes, shown_order, slot_at
from krig_env.engine.jit import compiled, inline
from krig_env.engine.odds import height, write_memory, write_odds
from krig_env.engine.outlook import SPREAD, write_outlook
from krig_env.engine.state import (
    CHOOSE,
    SIDE_PILE,
    Floats,
    Game,
    Ints,
    SeatNotes,
    Setup,
    card_at,
    clockwise,
    has,
    players,
    unpack,
)
from krig_env.rules import Rules

OBSERVATIONS = ("table", "memory", "full", "odds", "outlook")
TABLE, MEMORY, FULL, ODDS, OUTLOOK = range(5)
DEEPEST = 4  # deeper wars look the same


class Sight(NamedTuple):
    """What a seat is shown."""

    observation: str = "table"
    sort_hand: bool = False

    @property
    def remembers(self) -> bool:
        return self.observation not in ("table", "full")


def fields(rules: Rules, observation: str) -> dict[str, slice]:
    """Where each field lies. A field that these rules have no use for is left out."""
    seats, deck, choose = rules.players, rules.deck_size, rules.variant == "choose"
    hand = rules.hand * choose
    sizes = {
        "hand": hand,
        "lowest": hand,
        "highest": hand,
        "face_down": 1,
        "war_depth": 1,
        "table_size": 1,
        "pile_sizes": seats,
        "last_up": seats,
        "hand_sizes": seats * choose,
        "side_sizes": seats * (rules.pickup == "side_pile"),
        "in_fight": seats * (seats > 2),
        "downs_left": int(rules.face_down > 1),
    }
    ahead = {"next_cards": seats * 2 * rules.slots, "habits": seats * 3 * choose}
    matchups = {"matchups": (seats - 1) * hand * hand}
    if observation == "memory":
        sizes |= {"known": seats * rules.all_ranks, "unseen": rules.all_ranks} | ahead | matchups
    if observation in ("odds", "outlook"):
        sizes |= {"shares": seats, "worths": seats * hand} | ahead | matchups
        sizes |= {"edges": (seats - 1) * hand * 3}
    if observation == "outlook":
        others = (seats - 1) * choose
        sizes |= {"leads": rules.all_ranks, "stake": 1, "shortages": seats}
        sizes |= {"streaks": 3 * seats * choose}
        sizes |= {"next_hands": SPREAD * seats * choose, "other_hands": SPREAD * others}
        sizes |= {"spare_cards": others, "ties": others * hand * 3}
        sizes |= {"next_edges": others, "tie_edges": others * hand}
    if observation == "full":
        sizes |= {"cards": seats * deck, "table": deck, "table_seats": deck, "table_layers": deck}
        sizes |= matchups
    ends = accumulate(sizes.values())
    return {
        name: slice(end - size, end)
        for (name, size), end in zip(sizes.items(), ends, strict=True)
        if size
    }


def width(rules: Rules, observation: str) -> int:
    return [*fields(rules, observation).values()][-1].stop


def lows(rules: Rules, observation: str) -> Floats:
    """The least value at each place of an observation. The greatest is 1."""
    low, where = np.zeros(width(rules, observation), np.float32), fields(rules, observation)
    for name in where.keys() & {"matchups", "edges", "leads", "next_edges", "tie_edges"}:
        low[where[name]] = -1
    return low


@inline
def observe(
    game: Game, rules: Setup, notes: SeatNotes, seat: int, kind: int, sort_hand: int, out: Floats
) -> None:
    order = shown_order(game, rules, seat, sort_hand)
    at = write_table(game, rules, seat, order, out)
    if notes is not None and kind >= ODDS:
        at += write_odds(game, rules, notes[seat], seat, order, out[at:])
        if kind == OUTLOOK:
            write_outlook(game, rules, notes[seat], seat, order, out[at:])
    elif notes is not None and kind == MEMORY:
        write_memory(game, rules, notes[seat], seat, order, out[at:])
    elif kind == FULL:
        write_full(game, rules, seat, order, out[at:])


@inline
def write_mask(game: Game, rules: Setup, seat: int, out: Ints) -> None:
    legal = game.hand[seat] * has(game.laying, seat)
    out[0] = 1
    for slot in range(1, rules.hand):
        out[slot] = slot < legal


@inline
def write_table(game: Game, rules: Setup, observer: int, order: int, out: Floats) -> int:
    seats, per_card, at = players(game, rules), 1 / rules.deck_size, 0
    if rules.variant == CHOOSE:
        lowest, highest = extremes(game, rules, observer)
        for shown in range(rules.hand):
            slot, held = slot_at(order, shown), shown < game.hand[observer]
            out[shown] = height(rules, card_at(game, observer, slot) * held)
            out[rules.hand + shown] = held & (slot == lowest)
            out[2 * rules.hand + shown] = held & (slot == highest)
        at = 3 * rules.hand
    out[at] = game.downs > 0
    out[at + 1] = min(game.depth, DEEPEST) / DEEPEST
    out[at + 2] = game.table_size * per_card
    at += 3
    for i in range(seats):
        seat, column = clockwise(game, rules, observer, i), at + i
        out[column] = game.count[seat] * per_card
        column += seats
        out[column] = height(rules, game.up[seat])
        if rules.variant == CHOOSE:
            column += seats
            out[column] = game.hand[seat] * (1 / rules.hand)
        if rules.pickup == SIDE_PILE:
            column += seats
            out[column] = game.side[seat] * per_card
        if seats > 2:
            column += seats
            out[column] = has(game.fight, seat)
    at = column + 1
    if rules.face_down > 1:
        out[at] = game.downs / rules.face_down
        at += 1
    return at


@compiled
def write_full(game: Game, rules: Setup, observer: int, order: int, out: Floats) -> None:
    seats, deck, hand = players(game, rules), rules.deck_size, rules.hand
    for i in range((seats + 3) * deck + (seats - 1) * hand * hand * (rules.variant == CHOOSE)):
        out[i] = 0
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        for place in range(game.count[seat]):
            card = card_at(game, seat, slot_at(AS_HELD if i else order, place))
            out[i * deck + place] = height(rules, card)
    at = seats * deck
    for i in range(game.table_size):
        layer, seat, card = unpack(game.table[i])
        out[at + i] = height(rules, card)
        out[at + deck + i] = ((seat - observer) % seats + 1) / seats
        out[at + 2 * deck + i] = (layer + 1) / (deck * (rules.face_down + 1))
    at += 3 * deck
    for slot in range(game.hand[observer]):
        own = card_at(game, observer, slot_at(order, slot))
        for i in range(1, seats):
            seat = clockwise(game, rules, observer, i)
            for place in range(game.hand[seat]):
                card = card_at(game, seat, place)
                out[at + ((i - 1) * hand + slot) * hand + place] = (own > card) - (own < card)
