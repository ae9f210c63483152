"""The fields that "outlook" adds to "odds": who leads, how likely a war is, and who would win it.

Like those of "odds", they come from a seat's notes and read no hidden card.
"""

import numpy as np

from krig_env.engine import features
from krig_env.engine.beliefs.tracking import believed_card, lot_end, lot_start, streak
from krig_env.engine.compiler import (
    Floats,
    inline,
    optional,
    stack_array,
    stack_zeros,
    vectorized,
)
from krig_env.engine.game.hands import slot_at
from krig_env.engine.game.state import CHOOSE, Belief, Game, Params, clockwise, players
from krig_env.engine.observations.fields import HAND_SUMMARY, Offsets
from krig_env.engine.observations.visible import height

CARDS, LANES = 80, 16  # room for every card of a deck, and one more; cards in one go of a loop
FEW = 3  # hands; a seat with fewer cards is near its end
MOST_SPARE, MOST_STAKE = 4, 4


@optional(features.of_observation("outlook"), inlined=False)
def write_outlook(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    stake, choose = 0.0, params.variant == CHOOSE
    write_leads(game, params, belief, observer, out[at.leads :])
    for i in range(game.table_size):
        stake += params.deck.worth[belief.table[i]] if belief.table[i] else belief.unseen_worth
    out[at.stake] = min(stake / MOST_STAKE, 1.0)
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        out[at.shortages + i] = max(0.0, 1 - game.count[seat] / (FEW * params.hand))
        for habit in range(3 * choose):
            out[at.streaks + 3 * i + habit] = streak(belief, seat, habit)
    if choose:
        write_wars(game, params, belief, observer, order, at, out)


@inline
def write_leads(game: Game, params: Params, belief: Belief, observer: int, out: Floats) -> None:
    """Of a rank's cards, those that are not unseen, the observer's or laid are the others'."""
    seats, unknown = players(game, params), 0.0
    own, laid, other = stack_zeros(CARDS, np.int16), stack_zeros(CARDS, np.int16), -1 / (seats - 1)
    for seat in range(seats):
        unknown += (1.0 if seat == observer else other) * (game.count[seat] - belief.known[seat])
    for place in range(game.count[observer]):
        own[believed_card(game, belief, observer, place)] += 1
    for i in range(game.table_size):
        laid[belief.table[i]] += 1
    for card in range(2, params.ranks + 2):
        others = params.deck.copies[card] - belief.unseen[card] - own[card] - laid[card]
        lead = own[card] + other * others + unknown * unseen_share(belief, card)
        out[card - 2] = min(max(lead / params.deck.copies[card], -1.0), 1.0)


@inline
def unseen_share(belief: Belief, card: int) -> float:
    return max(belief.unseen_below[card + 1] - belief.unseen_below[card], 0.0)


@inline
def write_wars(
    game: Game, params: Params, belief: Belief, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """`next_hands`, `other_hands`, `spare_cards`, `ties`, `next_edges` and `tie_edges`."""
    below, above, own = (
        stack_array(CARDS, np.float64),
        stack_array(CARDS, np.float64),
        stack_array(CARDS, np.float64),
    )
    held, hand = game.hand[observer], params.hand
    write_hand(game, params, belief, observer, held, held + hand, own, above, out[at.next_hands :])
    for i in range(players(game, params) - 1):
        seat = clockwise(game, params, observer, i + 1)
        held, edge, theirs = game.hand[seat], 0.0, out[at.next_hands + HAND_SUMMARY * (i + 1) :]
        write_hand(game, params, belief, seat, held, held + hand, below, above, theirs)
        for card in range(2, params.ranks + 2):
            edge += (own[card + 1] - own[card]) * (below[card] + below[card + 1] - 1)
        out[at.next_edges + i] = edge = min(max(edge, -1.0), 1.0)
        theirs = out[at.other_hands + HAND_SUMMARY * i :]
        write_hand(game, params, belief, seat, 0, held, below, above, theirs)
        spare = lot_end(game, belief, seat, held - 1) - held if held else 0
        out[at.spare_cards + i] = min(spare / MOST_SPARE, 1.0)
        for slot in range(hand):
            tie = at.ties + 3 * (i * hand + slot)
            card = believed_card(game, belief, observer, slot_at(order, slot))
            out[tie] = out[tie + 1] = out[tie + 2] = 0
            if slot < game.hand[observer] and held:
                out[tie] = max(above[card] - above[card + 1], 0.0)
                out[tie + 1] = twins(game, belief, seat, card) / held
                out[tie + 2] = max(below[card + 1] - below[card], 0.0)
            out[at.tie_edges + i * hand + slot] = edge * min(out[tie + 1] * held, 1.0)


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
    """The expected height and worth of the highest and lowest at some places, and the mean worth.

    It leaves, for each card, the chances that they are all `below` it and all at or `above` it.
    """
    end = min(end, game.count[seat])
    all_below, all_above = stack_array(LANES, np.float64), stack_array(LANES, np.float64)
    lower, worth = stack_array(LANES, np.float64), 0.0
    for base in range(0, params.ranks + 3, LANES):  # loops of a constant length make vector code
        for k in range(LANES):
            all_below[k], all_above[k] = 1.0, 1.0 * (start < end)
        first, worth = lot_start(game, belief, seat, start) if start < end else end, 0.0
        while first < end:
            last = lot_end(game, belief, seat, first)
            size, drawn, total = last - first, min(last, end) - max(first, start), 0.0
            for k in range(LANES):
                lower[k] = 0.0
            for place in range(first, last):
                card = believed_card(game, belief, seat, place)
                total += params.deck.worth[card] if card else belief.unseen_worth
                for k in range(LANES):
                    unknown = belief.unseen_below[base + k] * (card == 0)
                    lower[k] += unknown + ((card > 0) & (card < base + k))
            worth += total * drawn / size
            for i in range(drawn):  # without putting back
                each = 1 / (size - i)
                for k in range(LANES):
                    all_below[k] *= max(lower[k] - i, 0.0) * each
                    all_above[k] *= max(size - i - lower[k], 0.0) * each
            first = last
        for k in range(LANES):
            below[base + k], above[base + k] = all_below[k], all_above[k]
    high = high_worth = low = low_worth = 0.0
    for card in range(2, params.ranks + 2):
        highest, lowest = below[card + 1] - below[card], above[card] - above[card + 1]
        high, low = high + highest * height(params, card), low + lowest * height(params, card)
        high_worth += highest * params.deck.worth[card]
        low_worth += lowest * params.deck.worth[card]
    out[0], out[1], out[2], out[3], out[4] = high, high_worth, low, low_worth, worth / params.hand
    for i in range(HAND_SUMMARY):
        out[i] = min(max(out[i], 0.0), 1.0)


@inline
def twins(game: Game, belief: Belief, seat: int, card: int) -> float:
    """How many copies of a card a seat's hand is expected to hold."""
    start, total = 0, 0.0
    while start < game.hand[seat]:
        end, copies = lot_end(game, belief, seat, start), 0.0
        for place in range(start, end):
            there = believed_card(game, belief, seat, place)
            copies += 1.0 * (there == card) if there else unseen_share(belief, card)
        total += copies * (min(end, game.hand[seat]) - start) / (end - start)
        start = end
    return total
