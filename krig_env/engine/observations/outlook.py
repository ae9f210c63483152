"""The fields that "outlook" adds to "odds": who leads, how likely a war is, and who would win it.

Like those of "odds", they come from a seat's belief and read no hidden card.
"""

import numpy as np

from krig_env.engine import features
from krig_env.engine.beliefs.tracking import believed_card, lot_end, lot_start, streak
from krig_env.engine.compiler import Floats, inline, optional, stack_array, stack_zeros, vectorized
from krig_env.engine.game.hands import slot_at
from krig_env.engine.game.state import CHOOSE, HABITS, Belief, Game, Params, clockwise, players
from krig_env.engine.observations.fields import HAND_SUMMARY, Offsets
from krig_env.engine.observations.visible import height

CARDS = 80  # room for every card of a deck and one more, in whole `LANES`
LANES = 16  # cards in one go of a loop: a constant length makes vector code
FEW_HANDS = 3  # a seat with fewer cards than this many hands is near its end
MOST_SPARE = 4
MOST_STAKE = 4


@optional(features.of_observation("outlook"), inlined=False)
def write_outlook(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """Write what "outlook" adds to "odds"."""
    write_leads(game, params, belief, observer, out[at.leads :])
    stake = 0.0
    for i in range(game.table_size):
        stake += params.deck.worth[belief.table[i]] if belief.table[i] else belief.unseen_worth
    out[at.stake] = min(stake / MOST_STAKE, 1.0)
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        out[at.shortages + i] = max(0.0, 1 - game.count[seat] / (FEW_HANDS * params.hand))
        if params.variant == CHOOSE:
            for habit in range(HABITS):
                out[at.streaks + HABITS * i + habit] = streak(belief, seat, habit)
    if params.variant == CHOOSE:
        write_wars(game, params, belief, observer, order, at, out)


@inline
def write_leads(game: Game, params: Params, belief: Belief, observer: int, out: Floats) -> None:
    """Write the observer's expected share of each rank, less the mean of the others'."""
    seats = players(game, params)
    other_weight = -1 / (seats - 1)
    unknown = 0.0  # the same lead, in cards that are not known
    for seat in range(seats):
        weight = 1.0 if seat == observer else other_weight
        unknown += weight * (game.count[seat] - belief.known[seat])
    own = stack_zeros(CARDS, np.int16)
    for place in range(game.count[observer]):
        own[believed_card(game, belief, observer, place)] += 1
    laid = stack_zeros(CARDS, np.int16)
    for i in range(game.table_size):
        laid[belief.table[i]] += 1
    for card in range(2, params.ranks + 2):
        others = params.deck.copies[card] - belief.unseen[card] - own[card] - laid[card]
        lead = own[card] + other_weight * others + unknown * unseen_share(belief, card)
        out[card - 2] = min(max(lead / params.deck.copies[card], -1.0), 1.0)


@inline
def unseen_share(belief: Belief, card: int) -> float:
    """Return the probability that an unseen card is this one."""
    return max(belief.unseen_below[card + 1] - belief.unseen_below[card], 0.0)


@inline
def write_wars(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """Write `next_hands`, `other_hands`, `spare_cards`, `ties`, `next_edges` and `tie_edges`."""
    hand = params.hand
    own_below = stack_array(CARDS, np.float64)
    below = stack_array(CARDS, np.float64)
    above = stack_array(CARDS, np.float64)
    held = game.hand[observer]
    summary = out[at.next_hands :]
    write_hand(game, params, belief, observer, held, held + hand, own_below, above, summary)
    for i in range(players(game, params) - 1):
        seat = clockwise(game, params, observer, i + 1)
        held = game.hand[seat]

        summary = out[at.next_hands + HAND_SUMMARY * (i + 1) :]
        write_hand(game, params, belief, seat, held, held + hand, below, above, summary)
        edge = 0.0
        for card in range(2, params.ranks + 2):
            edge += (own_below[card + 1] - own_below[card]) * (below[card] + below[card + 1] - 1)
        edge = min(max(edge, -1.0), 1.0)
        out[at.next_edges + i] = edge

        summary = out[at.other_hands + HAND_SUMMARY * i :]
        write_hand(game, params, belief, seat, 0, held, below, above, summary)
        spare = lot_end(game, belief, seat, held - 1) - held if held else 0
        out[at.spare_cards + i] = min(spare / MOST_SPARE, 1.0)
        for shown in range(hand):
            ties = out[at.ties + 3 * (i * hand + shown) :]
            card = believed_card(game, belief, observer, slot_at(order, shown))
            ties[0] = ties[1] = ties[2] = 0
            if shown < game.hand[observer] and held:
                ties[0] = max(above[card] - above[card + 1], 0.0)
                ties[1] = expected_copies(game, belief, seat, card) / held
                ties[2] = max(below[card + 1] - below[card], 0.0)
            out[at.tie_edges + i * hand + shown] = edge * min(ties[1] * held, 1.0)


@vectorized
def write_hand(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    start: int,
    end: int,
    below: Floats,
    above: Floats,
    out: Floats,
) -> None:
    """Sum up the cards that a seat has from place `start` to `end`.

    `out` gets the expected height and worth of the highest and of the lowest, and the mean worth.
    For each card, `below` gets the probability that they are all below it, and `above` that they
    are all at or above it.
    """
    end = min(end, game.count[seat])
    worth = 0.0
    for base in range(0, params.ranks + 3, LANES):
        worth = bound_hand(game, params, belief, seat, start, end, base, below, above)
    high = high_worth = low = low_worth = 0.0
    for card in range(2, params.ranks + 2):
        is_highest = below[card + 1] - below[card]
        is_lowest = above[card] - above[card + 1]
        high += is_highest * height(params, card)
        low += is_lowest * height(params, card)
        high_worth += is_highest * params.deck.worth[card]
        low_worth += is_lowest * params.deck.worth[card]
    out[0] = high
    out[1] = high_worth
    out[2] = low
    out[3] = low_worth
    out[4] = worth / params.hand
    for i in range(HAND_SUMMARY):
        out[i] = min(max(out[i], 0.0), 1.0)


@inline
def bound_hand(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    start: int,
    end: int,
    base: int,
    below: Floats,
    above: Floats,
) -> float:
    """Fill `below` and `above` for `LANES` cards from `base`. Return the hand's expected worth."""
    all_below = stack_array(LANES, np.float64)
    all_above = stack_array(LANES, np.float64)
    lower = stack_array(LANES, np.float64)  # how many of a lot's cards are expected below each card
    for k in range(LANES):
        all_below[k] = 1.0
        all_above[k] = 1.0 if start < end else 0.0
    worth = 0.0
    first = lot_start(game, belief, seat, start) if start < end else end
    while first < end:
        last = lot_end(game, belief, seat, first)
        size = last - first
        drawn = min(last, end) - max(first, start)
        lot_worth = count_lower(game, params, belief, seat, first, last, base, lower)
        worth += lot_worth * drawn / size
        for i in range(drawn):  # without putting back
            per_card = 1 / (size - i)
            for k in range(LANES):
                all_below[k] *= max(lower[k] - i, 0.0) * per_card
                all_above[k] *= max(size - i - lower[k], 0.0) * per_card
        first = last
    for k in range(LANES):
        below[base + k] = all_below[k]
        above[base + k] = all_above[k]
    return worth


@inline
def count_lower(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    start: int,
    end: int,
    base: int,
    lower: Floats,
) -> float:
    """Count a lot's cards below each of `LANES` cards from `base`. Return the lot's worth."""
    for k in range(LANES):
        lower[k] = 0.0
    worth = 0.0
    for place in range(start, end):
        card = believed_card(game, belief, seat, place)
        worth += params.deck.worth[card] if card else belief.unseen_worth
        for k in range(LANES):
            if_unknown = belief.unseen_below[base + k] * (card == 0)
            lower[k] += if_unknown + ((card > 0) & (card < base + k))
    return worth


@inline
def expected_copies(game: Game, belief: Belief, seat: int, card: int) -> float:
    """Return how many copies of a card a seat's hand is expected to hold."""
    total = 0.0
    start = 0
    while start < game.hand[seat]:
        end = lot_end(game, belief, seat, start)
        copies = 0.0
        for place in range(start, end):
            there = believed_card(game, belief, seat, place)
            copies += 1.0 * (there == card) if there else unseen_share(belief, card)
        total += copies * (min(end, game.hand[seat]) - start) / (end - start)
        start = end
    return total
