"""Observations: the list of fields, and the compiled code that writes them in that order.

Per-seat fields start with the observer and go clockwise. docs/environments.md explains each.
"""

from itertools import accumulate

import numpy as np

from krig_env.engine.jit import compiled, inline, scratch
from krig_env.engine.notes import list_unseen, lot_end, lot_start
from krig_env.engine.policies import extremes
from krig_env.engine.state import (
    CARD_VALUES,
    CHOOSE,
    SIDE_PILE,
    Array,
    Game,
    Notes,
    Setup,
    card_at,
    clockwise,
    has,
    players,
    unpack,
)
from krig_env.rules import MAX_CARDS, Rules

OBSERVATIONS = ("table", "memory", "full")
TABLE, MEMORY, FULL = range(3)
DEEPEST = 4  # deeper wars look the same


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
    if observation == "memory":
        sizes |= {
            "known": seats * rules.ranks,
            "unseen": rules.ranks,
            "next_cards": seats * 2 * rules.slots,
            "habits": seats * 3 * choose,
        }
    if observation == "full":
        sizes |= {"cards": seats * deck, "table": deck, "table_seats": deck, "table_layers": deck}
    if observation != "table":
        sizes["matchups"] = (seats - 1) * hand * hand
    ends = accumulate(sizes.values())
    return {
        name: slice(end - size, end)
        for (name, size), end in zip(sizes.items(), ends, strict=True)
        if size
    }


def width(rules: Rules, observation: str) -> int:
    return [*fields(rules, observation).values()][-1].stop


@inline
def observe(game: Game, rules: Setup, notes: Array, seat: int, kind: int, out: Array) -> None:
    at = write_table(game, rules, seat, out)
    if notes is not None and kind == MEMORY:
        write_memory(game, rules, notes[seat], seat, out[at:])
    elif kind == FULL:
        write_full(game, rules, seat, out[at:])


@inline
def write_mask(game: Game, rules: Setup, seat: int, out: Array) -> None:
    legal = game.hand[seat] * has(game.laying, seat)
    out[0] = 1
    for slot in range(1, rules.hand):
        out[slot] = slot < legal


@inline
def height(rules: Setup, card: int) -> float:
    """A card from 1 / ranks up to 1; no card is 0."""
    return max(card - 1, 0) * (1 / rules.ranks)


@inline
def write_table(game: Game, rules: Setup, observer: int, out: Array) -> int:
    seats, per_card, at = players(game, rules), 1 / (rules.ranks * rules.suits), 0
    if rules.variant == CHOOSE:
        lowest, highest = extremes(game, rules, observer)
        for slot in range(rules.hand):
            held = slot < game.hand[observer]
            out[slot] = height(rules, card_at(game, observer, slot) * held)
            out[rules.hand + slot] = held & (slot == lowest)
            out[2 * rules.hand + slot] = held & (slot == highest)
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
def write_memory(game: Game, rules: Setup, notes: Notes, observer: int, out: Array) -> None:
    seats, ranks, hand = players(game, rules), rules.ranks, rules.hand
    unseen = scratch(MAX_CARDS, np.int8)
    unseen = unseen[: list_unseen(game, rules, notes, unseen)]
    out[:] = 0
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        for card in notes.card[seat, : game.count[seat]]:
            if card:
                out[i * ranks + card - 2] += 1
    for card in unseen:
        out[seats * ranks + card - 2] += 1
    at = (seats + 1) * ranks
    for i in range(at):
        out[i] /= rules.suits
    value = scratch(CARD_VALUES, np.float64)
    for card in range(2, ranks + 2):
        value[card] = height(rules, card)
    value[0] = mean(value, unseen)
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        for place in range(min(2 * hand, game.count[seat])):
            out[at + place] = expected(value, notes, seat, place)
        at += 2 * hand
    if rules.variant != CHOOSE:
        return
    for i in range(seats):
        for doubt in notes.doubt[clockwise(game, rules, observer, i)]:
            out[at] = 1 - doubt
            at += 1
    for slot in range(game.hand[observer]):
        for card in range(2, ranks + 2):
            value[card] = np.sign(notes.card[observer, slot] - card)
        value[0] = mean(value, unseen)
        for i in range(1, seats):
            seat = clockwise(game, rules, observer, i)
            for place in range(game.hand[seat]):
                out[at + matchup(hand, i, slot, place)] = expected(value, notes, seat, place)


@inline
def mean(value: Array, cards: Array) -> float:
    total = 0.0
    for card in cards:
        total += value[card]
    return total / max(1, len(cards))


@inline
def expected(value: Array, notes: Notes, seat: int, place: int) -> float:
    """The mean value of the cards that may be at a place; `value[0]` stands for an unknown one."""
    return mean(
        value, notes.card[seat, lot_start(notes, seat, place) : lot_end(notes, seat, place)]
    )


@inline
def matchup(hand: int, other: int, slot: int, other_slot: int) -> int:
    return ((other - 1) * hand + slot) * hand + other_slot


@compiled
def write_full(game: Game, rules: Setup, observer: int, out: Array) -> None:
    seats, deck, hand = players(game, rules), rules.ranks * rules.suits, rules.hand
    out[:] = 0
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        for place in range(game.count[seat]):
            out[i * deck + place] = height(rules, card_at(game, seat, place))
    at = seats * deck
    for i in range(game.table_size):
        layer, seat, card = unpack(game.table[i])
        out[at + i] = height(rules, card)
        out[at + deck + i] = ((seat - observer) % seats + 1) / seats
        out[at + 2 * deck + i] = (layer + 1) / (deck * (rules.face_down + 1))
    at += 3 * deck
    for slot in range(game.hand[observer]):
        for i in range(1, seats):
            seat = clockwise(game, rules, observer, i)
            for place in range(game.hand[seat]):
                edge = np.sign(card_at(game, observer, slot) - card_at(game, seat, place))
                out[at + matchup(hand, i, slot, place)] = edge
