"""The `counter` policy's choice of an up card, made from its own hand and its belief alone.

It samples the other seats' next cards many times over, each time laid in one of the orders that
their habits suggest. Then it matches its whole hand to the coming layers, or *turns*, for the
greatest mean gain in worth, and lays the card that this plan starts with.
"""

from typing import NamedTuple

import numpy as np

from krig_env.core.rules import MAX_HAND, MAX_PLAYERS
from krig_env.engine.beliefs.tracking import LAYS_TOP
from krig_env.engine.compiler import (
    Floats,
    Ints,
    inline,
    stack_array,
    stack_zeros,
    trailing_zeros,
    vectorized,
)
from krig_env.engine.game.state import Belief, Game, Params, has, players
from krig_env.engine.scripted.sampling import (
    BOUNDS,
    SAMPLES,
    arrange,
    most_sampled_cards,
    sample_cards,
)

# Tuned against the other scripted policies; the win rates are flat around these values.
ANY_CARD = 0.01  # what a card is worth just for being one
WAR_STAKE = 0.1  # the worth of a war's other cards
WAR_WEIGHT = 1.5  # of the edge in a war

UNITS = 2.0**50  # of worth: sums of whole numbers make vector code, and those of floats do not

# The sizes of arrays on the stack.
ALL_SEATS = SAMPLES * MAX_PLAYERS
ALL_TURNS = SAMPLES * MAX_HAND
PAIRS = MAX_HAND * MAX_HAND
SUBSETS = 1 << MAX_HAND


class Samples(NamedTuple):
    """The sampled cards. Each array but the first two has `SAMPLES` entries side by side.

    Attributes:
        seats: The other seats that lay, and then the own seat.
        first_places: Where each of those begins in `cards`.
        cards: By place. The other seats' hands are in the order in which they will be laid.
        habits: By seat.
        to_beat: By turn, the others' highest card.
        loot: By turn, the worth of the others' cards, in `UNITS`.
    """

    seats: Ints
    first_places: Ints
    cards: Ints
    habits: Ints
    to_beat: Ints
    loot: Ints


@vectorized
def plan(game: Game, params: Params, belief: Belief, seat: int) -> int:
    """Return the slot that the best order of a seat's hand begins with."""
    seats = stack_array(BOUNDS, np.int64)
    others = 0
    for other in range(players(game, params)):
        if other != seat and has(game.laying, other):
            seats[others] = other
            others += 1
    seats[others] = seat
    samples = Samples(
        seats[: others + 1],
        stack_array(BOUNDS, np.int64),
        stack_array(most_sampled_cards(game), np.int8),
        stack_array(ALL_SEATS, np.int8),
        stack_zeros(ALL_TURNS, np.int8),
        stack_zeros(ALL_TURNS, np.int64),
    )
    sample_cards(
        game, params, belief, samples.seats, samples.cards, samples.first_places, samples.habits
    )
    held = game.hand[seat]
    sum_up_turns(game, params, samples, held)

    stake = 0.0
    for i in range(game.table_size):
        stake += (params.deck.worth[belief.table[i]] + ANY_CARD) / 2
    gains = stack_array(PAIRS, np.float64)
    own = samples.cards[samples.first_places[others] * SAMPLES :]
    for slot in range(held):
        for k in range(SAMPLES):  # bring this slot's card to the front
            own[k], own[slot * SAMPLES + k] = own[slot * SAMPLES + k], own[k]
        for turn in range(held):
            on_table = stake if turn == 0 else 0.0
            gains[turn * MAX_HAND + slot] = gain(game, params, samples, own, held, turn, on_table)
    return best_opening(gains, held)


@inline
def sum_up_turns(game: Game, params: Params, samples: Samples, turns: int) -> None:
    """Arrange the others' hands, and fill `to_beat` and `loot`."""
    to_beat = samples.to_beat
    loot = samples.loot
    for i in range(len(samples.seats) - 1):
        theirs = samples.cards[samples.first_places[i] * SAMPLES :]
        arrange(theirs, game.hand[samples.seats[i]], samples.habits[i * SAMPLES :], game.layer > 0)
        for k in range(turns * SAMPLES):
            to_beat[k] = max(to_beat[k], theirs[k])
            loot[k] += int((params.deck.worth[theirs[k]] + ANY_CARD) * UNITS)


@inline
def gain(
    game: Game, params: Params, samples: Samples, own: Ints, held: int, turn: int, on_table: float
) -> float:
    """Return the gain, summed over the samples, of laying the first card of `own` in a turn."""
    card = own[0]
    wins = ties = taken = 0
    for k in range(SAMPLES):
        there = samples.to_beat[turn * SAMPLES + k]
        wins += card > there
        ties |= (card == there) << k
        taken += samples.loot[turn * SAMPLES + k] & (0 - (card > there))  # all its bits, or none
    losses = SAMPLES - wins
    edge = 0
    while ties:
        k = trailing_zeros(ties)
        ties &= ties - 1
        losses -= 1
        ours = war_card(params, own, k, held, turn, True)
        theirs = highest_war_card(game, params, samples, k, turn)
        edge += (ours > theirs) - (ours < theirs)
    at_risk = params.deck.worth[card] + ANY_CARD + on_table
    from_wars = WAR_WEIGHT * edge * (at_risk + WAR_STAKE)
    return taken / UNITS + wins * on_table - losses * at_risk + from_wars


@inline
def highest_war_card(game: Game, params: Params, samples: Samples, k: int, turn: int) -> int:
    """Return the highest up card of the others, in sample `k`, in a war that starts in a turn."""
    highest = 0
    for i in range(len(samples.seats) - 1):
        chooses = samples.habits[i * SAMPLES + k] != LAYS_TOP
        at = samples.first_places[i] * SAMPLES + k
        held = game.hand[samples.seats[i]]
        highest = max(highest, war_card(params, samples.cards, at, held, turn, chooses))
    return highest


@inline
def war_card(params: Params, cards: Ints, at: int, held: int, turn: int, chooses: bool) -> int:
    """Return the up card that a seat would have for a war that starts in a turn, or else 0."""
    place = turn + 1 + params.face_down
    if place >= 2 * params.hand:
        return 0
    if not chooses:
        return cards[at + place * SAMPLES]
    is_in_this_hand = place < held
    start = turn + 1 if is_in_this_hand else held
    end = held if is_in_this_hand else held + params.hand
    best = 0
    for i in range(start, end):
        best = max(best, cards[at + i * SAMPLES])
    return best


@inline
def best_opening(gains: Floats, size: int) -> int:
    """Return the first slot of the order of slots with the greatest sum of gains."""
    best = stack_array(SUBSETS, np.float64)  # for each set of slots, when they are laid last
    best[0] = 0.0
    opening = 0
    for left in range(1, 1 << size):
        turn = size
        for slot in range(size):
            turn -= has(left, slot)
        best[left] = -np.inf
        for slot in range(size):
            if has(left, slot):
                total = gains[turn * MAX_HAND + slot] + best[left ^ (1 << slot)]
                if total > best[left] + 1e-9:
                    best[left] = total
                    opening = slot
    return opening
