"""The fields of "memory" and "odds": what a seat's notes imply. They read no hidden card."""

import numpy as np

from krig_env.engine.compiler.arrays import Floats, Ints
from krig_env.engine.compiler.jit import compiled, inline, scratch
from krig_env.engine.game.hands import slot_at
from krig_env.engine.game.state import CHOOSE, Game, Notes, Setup, clockwise, players
from krig_env.engine.knowledge.fields import Places
from krig_env.engine.knowledge.notes import lot_end, noted
from krig_env.engine.knowledge.visible import height
from krig_env.rules import MAX_HAND


@compiled
def write_memory(
    game: Game, rules: Setup, notes: Notes, observer: int, order: int, at: Places, out: Floats
) -> None:
    for i in range(at.known, at.unseen):
        out[i] = 0
    for i in range(players(game, rules)):
        seat = clockwise(game, rules, observer, i)
        for place in range(game.count[seat]):
            card = noted(game, notes, seat, place)
            if card:
                out[at.known + i * rules.ranks + card - 2] += 1
        for rank in range(rules.ranks):
            out[at.known + i * rules.ranks + rank] /= rules.deck.copies[rank + 2]
    for rank in range(rules.ranks):
        out[at.unseen + rank] = notes.unseen[rank + 2] / rules.deck.copies[rank + 2]
    write_coming_cards(game, rules, notes, observer, order, at, out, False)


@inline
def write_odds(
    game: Game, rules: Setup, notes: Notes, observer: int, order: int, at: Places, out: Floats
) -> None:
    for i in range(players(game, rules)):
        seat = clockwise(game, rules, observer, i)
        share = notes.worth[seat] + notes.unseen_worth * (game.count[seat] - notes.known[seat])
        out[at.shares + i] = min(max(share * rules.deck.per_worth, 0.0), 1.0)
    write_coming_cards(game, rules, notes, observer, order, at, out, True)


@inline
def write_coming_cards(
    game: Game,
    rules: Setup,
    notes: Notes,
    observer: int,
    order: int,
    at: Places,
    out: Floats,
    odds: bool,
) -> None:
    """`next_cards`, `habits` and `matchups`, and for "odds" `worths` and `edges` too."""
    hand, choose, own = rules.hand, rules.variant == CHOOSE, scratch(MAX_HAND, np.int64)
    for i in range(at.worths, at.leads):
        out[i] = 0
    for slot in range(hand * choose):
        held = slot < game.hand[observer]
        own[slot] = noted(game, notes, observer, slot_at(order, slot)) * held
        out[at.next_cards + slot] = height(rules, own[slot])
        if odds:
            out[at.worths + slot] = rules.deck.worth[own[slot]]
    for i in range(players(game, rules)):
        seat, cards = clockwise(game, rules, observer, i), out[at.next_cards + 2 * hand * i :]
        write_next(game, rules, notes, seat, 0 if i else game.hand[seat], cards)
        for habit in range(3 * choose):
            out[at.habits + 3 * i + habit] = 1 - notes.doubt[seat, habit]
        if i and game.hand[seat]:
            row = (i - 1) * hand
            starts = at.worths + i * hand, at.matchups + row * hand, at.edges + row * 3
            write_matchups(game, rules, notes, seat, own, odds, starts, out)


@inline
def write_next(game: Game, rules: Setup, notes: Notes, seat: int, start: int, out: Floats) -> None:
    """The expected height at each of a seat's top places: the mean over that place's lot."""
    size, unknown = min(2 * rules.hand, game.count[seat]), notes.unseen_card
    while start < size:
        end = lot_end(game, notes, seat, start)
        first, last = noted(game, notes, seat, start), noted(game, notes, seat, end - 1)
        total, unknowns, count = first + last, (first == 0) + (last == 0), max(2, end - start)
        for place in range(start + 1, end - 1):  # seldom any. A lot of one has counted twice
            card = noted(game, notes, seat, place)
            total, unknowns = total + card, unknowns + (card == 0)
        mean = (total - count + unknowns * unknown) / (count * rules.ranks)
        out[start] = out[min(end, size) - 1] = mean
        for place in range(start + 1, min(end, size) - 1):
            out[place] = mean
        start = end


@inline
def write_matchups(
    game: Game,
    rules: Setup,
    notes: Notes,
    seat: int,
    own: Ints,
    odds: bool,
    at: tuple[int, int, int],
    out: Floats,
) -> None:
    """Each own card's edge over a seat's slots: the chance to win less the chance to lose.

    For "odds", also the worths of those slots, and the edges over that seat's lowest card, any card
    and highest card. There its uncertain cards are taken as independent.
    """
    worths, matchups, edges = at
    size, hand, start = game.hand[seat], rules.hand, 0
    # For each own slot, the chances that it beats all the cards so far, none of them, and so on.
    beats_all, beats_none = scratch(MAX_HAND, np.float64), scratch(MAX_HAND, np.float64)
    loses_all, loses_none = scratch(MAX_HAND, np.float64), scratch(MAX_HAND, np.float64)
    for slot in range(hand):
        beats_all[slot] = beats_none[slot] = loses_all[slot] = loses_none[slot] = 1.0
    while start < size:
        end, worth = lot_end(game, notes, seat, start), 0.0
        wins, losses = scratch(MAX_HAND, np.float64), scratch(MAX_HAND, np.float64)
        for place in range(start, end):
            card = noted(game, notes, seat, place)
            worth += rules.deck.worth[card] if card else notes.unseen_worth
            for slot in range(hand):
                win, loss = chances(notes, own[slot], card)
                wins[slot], losses[slot] = wins[slot] + win, losses[slot] + loss
        each = 1 / (end - start)
        for place in range(start, min(end, size)):
            for slot in range(hand):
                edge = (wins[slot] - losses[slot]) * each
                out[matchups + slot * hand + place] = edge if own[slot] else 0.0
            if not odds:
                continue
            out[worths + place], card = worth * each, noted(game, notes, seat, place)
            for slot in range(hand):
                win, loss = wins[slot] * each, losses[slot] * each
                if end <= size:  # the lot lies wholly in the hand, so this very card is there
                    win, loss = chances(notes, own[slot], card)
                beats_all[slot] *= win
                beats_none[slot] *= 1 - win
                loses_all[slot] *= loss
                loses_none[slot] *= 1 - loss
        start = end
    for slot in range(hand * odds):
        total = 0.0
        for place in range(hand):
            total += out[matchups + slot * hand + place]
        if own[slot]:
            out[edges + 3 * slot] = 1 - beats_none[slot] - loses_all[slot]
            out[edges + 3 * slot + 1] = total / size
            out[edges + 3 * slot + 2] = beats_all[slot] + loses_none[slot] - 1


@inline
def chances(notes: Notes, own: int, card: int) -> tuple[float, float]:
    """That the card `own` beats a noted card, and that it loses to it."""
    if card:
        return 1.0 * (own > card), 1.0 * (own < card)
    return 1.0 * notes.unseen_below[own], 1.0 - notes.unseen_below[own + 1]
