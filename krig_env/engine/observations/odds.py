"""The fields of "memory" and "odds": what a seat's belief implies. They read no hidden card.

An *edge* is the probability to win less the probability to lose.
"""

import numpy as np

from krig_env.core.rules import MAX_HAND
from krig_env.engine import features
from krig_env.engine.beliefs.tracking import believed_card, lot_end
from krig_env.engine.compiler import Floats, Ints, inline, optional, stack_zeros
from krig_env.engine.game.hands import slot_at
from krig_env.engine.game.state import CHOOSE, HABITS, Belief, Game, Params, clockwise, players
from krig_env.engine.observations.fields import Offsets
from krig_env.engine.observations.visible import height

# For each own slot, the probabilities that it beats all the cards of a hand, or none, and so on.
BEATS_ALL, BEATS_NONE, LOSES_TO_ALL, LOSES_TO_NONE = range(0, 4 * MAX_HAND, MAX_HAND)
PRODUCTS = 4 * MAX_HAND


@optional(features.of_observation("memory"), inlined=False)
def write_memory(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """Write what "memory" adds to "table"."""
    for i in range(at.known, at.unseen):
        out[i] = 0
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        known = out[at.known + i * params.ranks :]
        for place in range(game.count[seat]):
            card = believed_card(game, belief, seat, place)
            if card:
                known[card - 2] += 1
        for rank in range(params.ranks):
            known[rank] /= params.deck.copies[rank + 2]
    for rank in range(params.ranks):
        out[at.unseen + rank] = belief.unseen[rank + 2] / params.deck.copies[rank + 2]
    write_coming_cards(game, params, belief, observer, order, at, out, False)


@optional(features.of_observation("odds"))
def write_odds(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """Write what "odds" adds to "table"."""
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        worth = belief.worth[seat] + belief.unseen_worth * (game.count[seat] - belief.known[seat])
        out[at.shares + i] = min(max(worth * params.deck.per_worth, 0.0), 1.0)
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
    with_odds: bool,
) -> None:
    """Write `next_cards`, `habits` and `matchups`, and `with_odds` also `worths` and `edges`."""
    hand = params.hand
    for i in range(at.worths, at.leads):
        out[i] = 0
    own = stack_zeros(MAX_HAND, np.int64)  # the observer's cards, as they are shown
    if params.variant == CHOOSE:
        for shown in range(hand):
            is_held = shown < game.hand[observer]
            own[shown] = believed_card(game, belief, observer, slot_at(order, shown)) * is_held
            out[at.next_cards + shown] = height(params, own[shown])
            if with_odds:
                out[at.worths + shown] = params.deck.worth[own[shown]]
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        start = game.hand[seat] if i == 0 else 0
        write_next_cards(game, params, belief, seat, start, out[at.next_cards + 2 * hand * i :])
        if params.variant == CHOOSE:
            for habit in range(HABITS):
                out[at.habits + HABITS * i + habit] = 1 - belief.violation_rate[seat, habit]
        if i > 0 and game.hand[seat]:
            write_matchups(game, params, belief, seat, i, own, at, out, with_odds)


@inline
def write_next_cards(
    game: Game, params: Params, belief: Belief, seat: int, start: int, out: Floats
) -> None:
    """Write the expected height at each of a seat's top places: the mean over that place's lot."""
    size = min(2 * params.hand, game.count[seat])
    while start < size:
        # Most lots have one card or two. Their ends are taken without a loop, and one counts twice.
        end = lot_end(game, belief, seat, start)
        first = believed_card(game, belief, seat, start)
        last = believed_card(game, belief, seat, end - 1)
        total = first + last
        unknowns = (first == 0) + (last == 0)
        for place in range(start + 1, end - 1):
            card = believed_card(game, belief, seat, place)
            total += card
            unknowns += card == 0
        count = max(2, end - start)
        mean = (total - count + unknowns * belief.unseen_card) / (count * params.ranks)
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
    turn: int,
    own: Ints,
    at: Offsets,
    out: Floats,
    with_odds: bool,
) -> None:
    """Write each own card's edge over each slot of the seat that is `turn` seats on.

    `with_odds`, also the worths of those slots and the `edges` over that seat's whole hand.
    """
    hand = params.hand
    held = game.hand[seat]
    matchups = out[at.matchups + (turn - 1) * hand * hand :]
    products = stack_zeros(PRODUCTS, np.float64)
    for i in range(PRODUCTS):
        products[i] = 1.0
    start = 0
    while start < held:
        end = lot_end(game, belief, seat, start)
        wins = stack_zeros(MAX_HAND, np.float64)
        losses = stack_zeros(MAX_HAND, np.float64)
        worth = sum_over_lot(game, params, belief, seat, start, end, own, wins, losses)
        per_card = 1 / (end - start)
        for place in range(start, min(end, held)):
            for slot in range(hand):
                edge = (wins[slot] - losses[slot]) * per_card
                matchups[slot * hand + place] = edge if own[slot] else 0.0
            if not with_odds:
                continue
            out[at.worths + turn * hand + place] = worth * per_card
            card = believed_card(game, belief, seat, place)
            for slot in range(hand):
                win = wins[slot] * per_card
                loss = losses[slot] * per_card
                if end <= held:  # the lot lies wholly in the hand, so this very card is there
                    win, loss = win_and_loss(belief, own[slot], card)
                products[BEATS_ALL + slot] *= win
                products[BEATS_NONE + slot] *= 1 - win
                products[LOSES_TO_ALL + slot] *= loss
                products[LOSES_TO_NONE + slot] *= 1 - loss
        start = end
    if with_odds:
        write_edges(hand, held, own, matchups, products, out[at.edges + (turn - 1) * hand * 3 :])


@inline
def sum_over_lot(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    start: int,
    end: int,
    own: Ints,
    wins: Floats,
    losses: Floats,
) -> float:
    """Add up how each own card does against the cards of a lot, and return their worth."""
    worth = 0.0
    for place in range(start, end):
        card = believed_card(game, belief, seat, place)
        worth += params.deck.worth[card] if card else belief.unseen_worth
        for slot in range(params.hand):
            win, loss = win_and_loss(belief, own[slot], card)
            wins[slot] += win
            losses[slot] += loss
    return worth


@inline
def write_edges(
    hand: int, held: int, own: Ints, matchups: Floats, products: Floats, out: Floats
) -> None:
    """Write each own card's edge over a hand's lowest card, a random one and its highest.

    The products take that hand's uncertain cards as independent.
    """
    for slot in range(hand):
        total = 0.0
        for place in range(hand):
            total += matchups[slot * hand + place]
        if own[slot]:
            out[3 * slot] = 1 - products[BEATS_NONE + slot] - products[LOSES_TO_ALL + slot]
            out[3 * slot + 1] = total / held
            out[3 * slot + 2] = products[BEATS_ALL + slot] + products[LOSES_TO_NONE + slot] - 1


@inline
def win_and_loss(belief: Belief, own: int, card: int) -> tuple[float, float]:
    """Return the probabilities that `own` beats a believed card, and that it loses to it."""
    if card:
        return 1.0 * (own > card), 1.0 * (own < card)
    return 1.0 * belief.unseen_below[own], 1.0 - belief.unseen_below[own + 1]
