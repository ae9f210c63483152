"""The fields of "memory" and "odds": what a seat's notes imply. They read no hidden card."""

import numpy as np

from krig_env.core.rules import MAX_HAND
from krig_env.engine import features
from krig_env.engine.beliefs.tracking import believed_card, lot_end
from krig_env.engine.compiler import Floats, Ints, inline, optional, stack_zeros
from krig_env.engine.game.hands import slot_at
from krig_env.engine.game.state import CHOOSE, Belief, Game, Params, clockwise, players
from krig_env.engine.observations.fields import Offsets
from krig_env.engine.observations.visible import height


@optional(features.of_observation("memory"), inlined=False)
def write_memory(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    for i in range(at.known, at.unseen):
        out[i] = 0
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        for place in range(game.count[seat]):
            card = believed_card(game, belief, seat, place)
            if card:
                out[at.known + i * params.ranks + card - 2] += 1
        for rank in range(params.ranks):
            out[at.known + i * params.ranks + rank] /= params.deck.copies[rank + 2]
    for rank in range(params.ranks):
        out[at.unseen + rank] = belief.unseen[rank + 2] / params.deck.copies[rank + 2]
    write_coming_cards(game, params, belief, observer, order, at, out, False)


@optional(features.of_observation("odds"))
def write_odds(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        share = belief.worth[seat] + belief.unseen_worth * (game.count[seat] - belief.known[seat])
        out[at.shares + i] = min(max(share * params.deck.per_worth, 0.0), 1.0)
    write_coming_cards(game, params, belief, observer, order, at, out, True)


@inline
def write_coming_cards(
    game: Game,
    params: Params,
    belief: Belief,
    observer: int,
    order: int,
    at: Offsets,
    out: Floats,
    odds: bool,
) -> None:
    """`next_cards`, `habits` and `matchups`, and for "odds" `worths` and `edges` too."""
    hand, choose, own = params.hand, params.variant == CHOOSE, stack_zeros(MAX_HAND, np.int64)
    for i in range(at.worths, at.leads):
        out[i] = 0
    for slot in range(hand * choose):
        held = slot < game.hand[observer]
        own[slot] = believed_card(game, belief, observer, slot_at(order, slot)) * held
        out[at.next_cards + slot] = height(params, own[slot])
        if odds:
            out[at.worths + slot] = params.deck.worth[own[slot]]
    for i in range(players(game, params)):
        seat, cards = clockwise(game, params, observer, i), out[at.next_cards + 2 * hand * i :]
        write_next(game, params, belief, seat, 0 if i else game.hand[seat], cards)
        for habit in range(3 * choose):
            out[at.habits + 3 * i + habit] = 1 - belief.violation_rate[seat, habit]
        if i and game.hand[seat]:
            row = (i - 1) * hand
            starts = at.worths + i * hand, at.matchups + row * hand, at.edges + row * 3
            write_matchups(game, params, belief, seat, own, odds, starts, out)


@inline
def write_next(
    game: Game, params: Params, belief: Belief, seat: int, start: int, out: Floats
) -> None:
    """The expected height at each of a seat's top places: the mean over that place's lot."""
    size, unknown = min(2 * params.hand, game.count[seat]), belief.unseen_card
    while start < size:
        end = lot_end(game, belief, seat, start)
        first, last = (
            believed_card(game, belief, seat, start),
            believed_card(game, belief, seat, end - 1),
        )
        total, unknowns, count = first + last, (first == 0) + (last == 0), max(2, end - start)
        for place in range(start + 1, end - 1):  # seldom any. A lot of one has counted twice
            card = believed_card(game, belief, seat, place)
            total, unknowns = total + card, unknowns + (card == 0)
        mean = (total - count + unknowns * unknown) / (count * params.ranks)
        out[start] = out[min(end, size) - 1] = mean
        for place in range(start + 1, min(end, size) - 1):
            out[place] = mean
        start = end


@inline
def write_matchups(
    game: Game,
    params: Params,
    belief: Belief,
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
    size, hand, start = game.hand[seat], params.hand, 0
    # For each own slot, the chances that it beats all the cards so far, none of them, and so on.
    beats_all, beats_none = stack_zeros(MAX_HAND, np.float64), stack_zeros(MAX_HAND, np.float64)
    loses_all, loses_none = stack_zeros(MAX_HAND, np.float64), stack_zeros(MAX_HAND, np.float64)
    for slot in range(hand):
        beats_all[slot] = beats_none[slot] = loses_all[slot] = loses_none[slot] = 1.0
    while start < size:
        end, worth = lot_end(game, belief, seat, start), 0.0
        wins, losses = stack_zeros(MAX_HAND, np.float64), stack_zeros(MAX_HAND, np.float64)
        for place in range(start, end):
            card = believed_card(game, belief, seat, place)
            worth += params.deck.worth[card] if card else belief.unseen_worth
            for slot in range(hand):
                win, loss = chances(belief, own[slot], card)
                wins[slot], losses[slot] = wins[slot] + win, losses[slot] + loss
        each = 1 / (end - start)
        for place in range(start, min(end, size)):
            for slot in range(hand):
                edge = (wins[slot] - losses[slot]) * each
                out[matchups + slot * hand + place] = edge if own[slot] else 0.0
            if not odds:
                continue
            out[worths + place], card = worth * each, believed_card(game, belief, seat, place)
            for slot in range(hand):
                win, loss = wins[slot] * each, losses[slot] * each
                if end <= size:  # the lot lies wholly in the hand, so this very card is there
                    win, loss = chances(belief, own[slot], card)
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
def chances(belief: Belief, own: int, card: int) -> tuple[float, float]:
    """That the card `own` beats a noted card, and that it loses to it."""
    if card:
        return 1.0 * (own > card), 1.0 * (own < card)
    return 1.0 * belief.unseen_below[own], 1.0 - belief.unseen_below[own + 1]
