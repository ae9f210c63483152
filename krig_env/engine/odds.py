"""The fields of "memory" and "odds": what a seat's notes imply. They read no hidden card."""

import numpy as np

from krig_env.engine.hands import slot_at
from krig_env.engine.jit import compiled, inline, scratch
from krig_env.engine.notes import lot_end, noted
from krig_env.engine.state import CHOOSE, Floats, Game, Notes, Setup, clockwise, players
from krig_env.rules import MAX_HAND


@inline
def height(rules: Setup, card: int) -> float:
    """A card from 1 / ranks up to 1; no card is 0."""
    return max(card - 1, 0) * (1 / rules.ranks)


@compiled
def write_memory(
    game: Game, rules: Setup, notes: Notes, observer: int, order: int, out: Floats
) -> None:
    seats, ranks = players(game, rules), rules.ranks
    for i in range(seats * ranks):
        out[i] = 0
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        for place in range(game.count[seat]):
            card = noted(game, notes, seat, place)
            if card:
                out[i * ranks + card - 2] += 1
    for rank in range(ranks):
        out[seats * ranks + rank] = notes.unseen[rank + 2]
        for i in range(seats + 1):
            out[i * ranks + rank] /= rules.deck.copies[rank + 2]
    write_ahead(game, rules, notes, observer, order, out[(seats + 1) * ranks :], False)


@inline
def write_odds(
    game: Game, rules: Setup, notes: Notes, observer: int, order: int, out: Floats
) -> None:
    seats, worth, at = players(game, rules), rules.deck.worth, players(game, rules)
    unseen, total = 0, 0.0
    for card in range(2, rules.ranks + 2):
        unseen, total = unseen + notes.unseen[card], total + notes.unseen[card] * worth[card]
    unknown = total / max(1, unseen)
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        share = notes.worth[seat] + unknown * (game.count[seat] - notes.known[seat])
        out[i] = min(max(share * rules.deck.per_worth, 0.0), 1.0)
        if rules.variant != CHOOSE:
            continue
        for slot in range(rules.hand):
            held = slot < game.hand[seat]
            own = noted(game, notes, seat, slot_at(order, slot)) * held
            out[at + slot] = 0.0 if i else worth[own]
        start = 0
        while i and start < game.hand[seat]:
            end, total = lot_end(game, notes, seat, start), 0.0
            for place in range(start, end):
                card = noted(game, notes, seat, place)
                total += worth[card] + unknown * (card == 0)
            for place in range(start, min(end, game.hand[seat])):
                out[at + place] = total / (end - start)
            start = end
        at += rules.hand
    write_ahead(game, rules, notes, observer, order, out[at:], True)


@inline
def write_ahead(
    game: Game, rules: Setup, notes: Notes, observer: int, order: int, out: Floats, edges: bool
) -> None:
    """`next_cards`, `habits`, `matchups`, and perhaps `edges`."""
    seats, hand = players(game, rules), rules.hand
    below = scratch(68, np.int16)  # how many unseen cards are lower than each card
    unseen = total = 0
    for card in range(2, rules.ranks + 2):
        unseen, total = unseen + notes.unseen[card], total + notes.unseen[card] * (card - 1)
        below[card + 1] = unseen
    per_unseen = 1 / max(1, unseen)
    for i in range(seats):
        seat = clockwise(game, rules, observer, i)
        write_next(game, rules, notes, seat, total * per_unseen, out[2 * hand * i :])
    if rules.variant != CHOOSE:
        return
    own = scratch(MAX_HAND, np.int64)
    for slot in range(hand):
        held = slot < game.hand[observer]
        own[slot] = noted(game, notes, observer, slot_at(order, slot)) * held
        out[slot] = height(rules, own[slot]) if held else out[slot]
    at = 2 * hand * seats
    for i in range(seats):
        for habit in range(3):
            out[at + 3 * i + habit] = 1 - notes.doubt[clockwise(game, rules, observer, i), habit]
    at += 3 * seats
    for i in range(1, seats):
        seat = clockwise(game, rules, observer, i)
        for slot in range(hand):
            card, row = own[slot], (i - 1) * hand + slot
            lower, higher = below[card] * per_unseen, (unseen - below[card + 1]) * per_unseen
            three = write_matchups(
                game, rules, notes, seat, card, lower, higher, out[at + row * hand :]
            )
            for k in range(3 * edges):
                out[at + (seats - 1) * hand * hand + 3 * row + k] = three[k]


@inline
def write_next(
    game: Game, rules: Setup, notes: Notes, seat: int, unknown: float, out: Floats
) -> None:
    """The expected height at each of a seat's top places: the mean over that place's lot."""
    for place in range(2 * rules.hand):
        out[place] = 0
    start, size = 0, min(2 * rules.hand, game.count[seat])
    while start < size:
        end, total = lot_end(game, notes, seat, start), 0.0
        for place in range(start, end):
            card = noted(game, notes, seat, place)
            total += card - 1 if card else unknown
        for place in range(start, min(end, size)):
            out[place] = total / ((end - start) * rules.ranks)
        start = end


@inline
def write_matchups(
    game: Game,
    rules: Setup,
    notes: Notes,
    seat: int,
    own: int,
    lower: float,
    higher: float,
    out: Floats,
) -> tuple[float, float, float]:
    """The edge of the card `own` over each slot of a seat: the chance to win less that to lose.

    `lower` and `higher` are the chances that an unknown card is so. Returns the edges over that
    seat's lowest card, any card and highest card, with its uncertain cards taken as independent.
    """
    for place in range(rules.hand):
        out[place] = 0
    size = game.hand[seat] * (own > 0)
    beats_all = ties_all = loses_all = yields_all = 1.0
    start, total = 0, 0.0
    while start < size:
        end, wins, losses = lot_end(game, notes, seat, start), 0.0, 0.0
        for place in range(start, end):
            card = noted(game, notes, seat, place)
            wins += own > card if card else lower
            losses += own < card if card else higher
        wins, losses = wins / (end - start), losses / (end - start)
        for place in range(start, min(end, size)):
            out[place] = wins - losses
            total += wins - losses
            card = noted(game, notes, seat, place)
            win = wins if end > size else own > card if card else lower
            loss = losses if end > size else own < card if card else higher
            beats_all, ties_all = beats_all * win, ties_all * (1 - loss)
            loses_all, yields_all = loses_all * loss, yields_all * (1 - win)
        start = end
    if size == 0:
        return 0.0, 0.0, 0.0
    return 1 - yields_all - loses_all, total / size, beats_all + ties_all - 1
