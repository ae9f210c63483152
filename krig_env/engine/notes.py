"""What a seat with a good memory knows, worked out only from what it has seen.

For every seat, the notes list a card for each place from the top down, or 0 where it is unknown.
Places that are `joined` to the one above form a *lot*: cards that were shuffled together, so that
their order is unknown. The notes are never wrong about which cards a lot or a hand holds: where
there is doubt, they forget.
"""

import numpy as np

from krig_env.engine.jit import compiled, inline, scratch
from krig_env.engine.layer import chosen, pickup_place
from krig_env.engine.state import (
    CARD_VALUES,
    CHOOSE,
    HIGH_FIRST,
    SHUFFLED,
    SIDE_PILE,
    Array,
    Game,
    Notes,
    Setup,
    card_at,
    has,
    players,
)

# `doubt[seat, habit]` rises towards 1 when a seat opens a round against that habit, and fades
# when it does not.
LAYS_TOP, LAYS_HIGHEST, LAYS_LOWEST = range(3)
FIRST_DOUBT, DOUBT_RATE = 0.1, 0.06


@inline
def lot_end(notes: Notes, seat: int, place: int) -> int:
    """The first place after the lot that `place` is in."""
    place += 1
    while notes.joined[seat, place]:
        place += 1
    return place


@inline
def lot_start(notes: Notes, seat: int, place: int) -> int:
    while notes.joined[seat, place]:
        place -= 1
    return place


@inline
def find(notes: Notes, seat: int, card: int, start: int, end: int) -> int:
    """The first place from `start` that is noted as `card`, or `end`."""
    while start < end and notes.card[seat, start] != card:
        start += 1
    return start


@inline
def find_or_unknown(notes: Notes, seat: int, card: int, start: int, end: int) -> int:
    place = find(notes, seat, card, start, end)
    return place if place < end else find(notes, seat, 0, start, end)


@compiled
def forget(notes: Notes) -> None:
    notes.card[:] = 0
    notes.joined[:] = False
    notes.table[:] = 0
    notes.doubt[:] = FIRST_DOUBT


@compiled
def note_hand(game: Game, notes: Notes, seat: int) -> None:
    """A seat looks at its own hand."""
    for slot in range(game.hand[seat]):
        card = card_at(game, seat, slot)
        place = find_or_unknown(notes, seat, card, slot, lot_end(notes, seat, slot))
        notes.card[seat, place] = notes.card[seat, slot]
        notes.card[seat, slot] = card
        notes.joined[seat, slot + 1] = False


@compiled
def note_layer(game: Game, rules: Setup, notes: Notes, observer: int) -> None:
    """The observer watches the layer that is about to be laid."""
    on_table = game.table_size
    for seat in range(players(game, rules)):
        if not has(game.laying, seat):
            continue
        slot, hand = chosen(game, seat), max(1, game.hand[seat])
        own = seat == observer and rules.variant == CHOOSE
        card = card_at(game, seat, slot) if own or game.downs == 0 else 0
        if game.layer == 0 and hand > 1:
            note_habit(notes, seat, hand, card)
        place = slot if own else trace(notes, seat, hand, card)
        notes.joined[seat, place + 1] &= notes.joined[seat, place]
        for i in range(place, game.count[seat] - 1):
            notes.card[seat, i] = notes.card[seat, i + 1]
            notes.joined[seat, i] = notes.joined[seat, i + 1]
        notes.joined[seat, game.count[seat] - 1] = False
        notes.table[on_table] = card
        on_table += 1


@inline
def surely_in_hand(notes: Notes, seat: int, hand: int) -> int:
    """The number of top places whose lots lie wholly in the hand."""
    return lot_start(notes, seat, hand)


@inline
def trace(notes: Notes, seat: int, hand: int, card: int) -> int:
    """The place to strike out when a seat lays `card` from a hand that the observer cannot see."""
    sure, reach = surely_in_hand(notes, seat, hand), lot_end(notes, seat, hand - 1)
    if card == 0:  # face down: it may be any of them
        notes.card[seat, :reach] = 0
        return 0
    place = find_or_unknown(notes, seat, card, 0, reach)
    if place >= sure and find(notes, seat, 0, 0, sure) < sure:
        notes.joined[seat, 1:reach] = True  # an unknown card in the hand may have been its twin
    return place


@inline
def note_habit(notes: Notes, seat: int, hand: int, card: int) -> None:
    top_lot = lot_end(notes, seat, 0)
    not_top = find_or_unknown(notes, seat, card, 0, top_lot) == top_lot
    not_highest = not_lowest = False
    for place in range(surely_in_hand(notes, seat, hand)):
        not_highest |= notes.card[seat, place] > card
        not_lowest |= 0 < notes.card[seat, place] < card
    for habit, broken in enumerate((not_top, not_highest, not_lowest)):
        notes.doubt[seat, habit] += DOUBT_RATE * (broken - notes.doubt[seat, habit])


@compiled
def note_pickup(game: Game, rules: Setup, notes: Notes, taker: int) -> None:
    """The observer watches the table go under the taker's cards."""
    start, size = game.count[taker], game.table_size
    one_lot = rules.pickup in (SHUFFLED, SIDE_PILE)
    for i in range(size):  # sorting by rank hides where an unknown card goes
        one_lot |= rules.pickup == HIGH_FIRST and notes.table[i] == 0
    for i in range(size):
        place = i if one_lot else pickup_place(game, rules, taker, i)
        notes.card[taker, start + place] = notes.table[i]
    notes.joined[taker, start - game.side[taker] + 1 : start + size] = one_lot


@compiled
def list_unseen(game: Game, rules: Setup, notes: Notes, unseen: Array) -> int:
    """List the deck's cards whose place is not known; return how many they are."""
    left = scratch(CARD_VALUES, np.int16)
    for card in range(CARD_VALUES):
        left[card] = rules.copies[card]
    for seat in range(players(game, rules)):
        for place in range(game.count[seat]):
            left[notes.card[seat, place]] -= 1
    for i in range(game.table_size):
        left[notes.table[i]] -= 1
    size = 0
    for card in range(1, CARD_VALUES):
        for _ in range(left[card]):
            unseen[size] = card
            size += 1
    return size
