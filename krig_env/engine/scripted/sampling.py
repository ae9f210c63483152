"""For `counter`: many samples at once of the cards that the seats hold, drawn from one belief.

The seats that lay are sampled one after the other, and the observer last. What is uncertain becomes
a list of *draws*, each of which fills a place with an unseen card or swaps two places. Their random
numbers are drawn first, sample by sample. All else goes through the samples in its innermost loop,
where nothing is hard to predict. So arrays have `SAMPLES` entries side by side for each place.
"""

import numpy as np

from krig_env.core.rules import MAX_HAND, MAX_PLAYERS
from krig_env.engine.beliefs.tracking import (
    LAYS_HIGHEST,
    LAYS_LOWEST,
    LAYS_TOP,
    believed_card,
    list_unseen,
    lot_end,
)
from krig_env.engine.compiler import Ints, inline, size_by_type, stack_array, stack_zeros
from krig_env.engine.game.rng import below, seed_rng
from krig_env.engine.game.state import HABITS, Belief, Game, Params, capacity

# Tuned against the other scripted policies; the win rates are flat around these values.
SAMPLES = 32
NO_HABIT_WEIGHT = 0.02  # how readily it takes a seat to have no habit
VIOLATION_POWER = 15  # how quickly it gives up one that is violated

NO_HABIT = HABITS
HABIT_DIE = 512
SHORT_LOT = 6
DRAW_BITS = 9  # of a draw's size

# The sizes of arrays on the stack. The large ones go by the layout, since a GPU reserves a stack
# for each of the 100,000 or more threads that it can run at once.
ALL_HABITS = HABITS * MAX_PLAYERS
BOUNDS = MAX_PLAYERS + 1


def _most_draws(game: np.dtype) -> int:
    seats, cards = capacity(game)
    return 2 * cards + MAX_HAND * seats


def _most_places(game: np.dtype) -> int:
    """Return the room for every seat's next two hands, in whole lots."""
    seats, cards = capacity(game)
    return cards + 2 * MAX_HAND * seats


most_cards = size_by_type(lambda game: capacity(game)[1])
most_draws = size_by_type(_most_draws)
most_picks = size_by_type(lambda game: SAMPLES * _most_draws(game))
most_sampled_cards = size_by_type(lambda game: SAMPLES * _most_places(game))


@inline
def sample_cards(
    game: Game,
    params: Params,
    belief: Belief,
    seats: Ints,
    cards: Ints,
    first_places: Ints,
    habits: Ints,
) -> None:
    """Sample the next two hands of some seats, and guess the habits of all but the last.

    Args:
        game: The game, of which only what is public is read.
        params: Its params.
        belief: The belief of the last of `seats`.
        seats: The seats.
        cards: Gets the cards, by place and sample.
        first_places: Gets where each seat's places begin in `cards`.
        habits: Gets each guess, by seat and sample.
    """
    unseen = stack_array(most_cards(game), np.int8)
    unseen_count = list_unseen(params, belief, unseen)
    draws = stack_array(most_draws(game), np.int32)
    first_draws = stack_zeros(BOUNDS, np.int64)
    last = len(seats) - 1
    at = 0
    for i in range(len(seats)):
        first_places[i] = at
        at, step = list_draws(
            game, params, belief, seats[i], unseen_count, cards, at, draws, first_draws[i]
        )
        if i < last:  # shuffle its hand, in case it has no habit
            for place in range(1, game.hand[seats[i]]):
                draws[step] = pack_draw(first_places[i] + place, place + 1, False)
                step += 1
        first_draws[i + 1] = step
    picks = stack_array(most_picks(game), np.int16)
    pick_all(game, belief, seats, draws, first_draws, picks, habits)
    for step in range(first_draws[last + 1]):
        make_draw(draws[step], picks[step * SAMPLES :], unseen, cards)


@inline
def pack_draw(place: int, size: int, from_unseen: bool) -> int:
    """Return a draw: a place gets one of `size` unseen cards, or swaps with one of `size` above."""
    return place << (DRAW_BITS + 1) | from_unseen << DRAW_BITS | size


@inline
def draw_size(draw: int) -> int:
    """Return how many cards a draw picks among."""
    return draw & ((1 << DRAW_BITS) - 1)


@inline
def list_draws(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    unseen_count: int,
    cards: Ints,
    at: int,
    draws: Ints,
    step: int,
) -> tuple[int, int]:
    """Add what is known of a seat's next two hands to `cards`, and the draws that make the rest.

    Returns where the next places and the next draws begin.
    """
    start = 0
    while start < 2 * params.hand:
        end = lot_end(game, belief, seat, start)
        for place in range(start, end):
            card = believed_card(game, belief, seat, place)
            for k in range(SAMPLES):
                cards[(at + place) * SAMPLES + k] = card
            draws[step] = pack_draw(at + place, unseen_count, True)
            step += (card == 0) & (place < game.count[seat])  # else the next draw overwrites it
        for place in range(start + 1, end):
            draws[step] = pack_draw(at + place, place - start + 1, False)
            step += 1
        start = end
    return at + start, step


@inline
def pick_all(
    game: Game,
    belief: Belief,
    seats: Ints,
    draws: Ints,
    first_draws: Ints,
    picks: Ints,
    habits: Ints,
) -> None:
    """Draw each sample's pick for each draw, and its guess at each other seat's habit."""
    last = len(seats) - 1
    rng_state = stack_zeros(2, np.uint64)
    seed_rng(rng_state, game.layers, game.count[seats[last]])  # public numbers: no card is in them
    limits = stack_array(ALL_HABITS, np.int64)
    for i in range(last):
        list_habit_limits(belief, seats[i], limits[i * HABITS :])
    for k in range(SAMPLES):
        for i in range(last):
            end = first_draws[i + 1]
            hand_shuffle = end - game.hand[seats[i]] + 1  # the first draw that shuffles its hand
            pick_some(rng_state, draws, first_draws[i], hand_shuffle, picks, k)
            guess = NO_HABIT
            for habit in range(HABITS):
                guess += (habit - guess) * (
                    below(rng_state, HABIT_DIE) < limits[i * HABITS + habit]
                )
            habits[i * SAMPLES + k] = guess
            if guess == NO_HABIT:
                pick_some(rng_state, draws, hand_shuffle, end, picks, k)
            else:
                for step in range(hand_shuffle, end):
                    picks[step * SAMPLES + k] = step - hand_shuffle + 1  # the card stays put
        pick_some(rng_state, draws, first_draws[last], first_draws[last + 1], picks, k)


@inline
def list_habit_limits(belief: Belief, seat: int, limits: Ints) -> None:
    """List on how many faces of the die each habit in turn replaces the guess so far."""
    total = NO_HABIT_WEIGHT
    for habit in range(HABITS):
        weight = (1 - belief.violation_rate[seat, habit]) ** VIOLATION_POWER
        total += weight
        limits[habit] = np.ceil(HABIT_DIE * weight / total)


@inline
def pick_some(rng_state: Ints, draws: Ints, step: int, end: int, picks: Ints, k: int) -> None:
    """Draw sample `k`'s picks for the draws from `step` to `end`."""
    while step < end:
        picks[step * SAMPLES + k] = below(rng_state, draw_size(draws[step]))
        step += 1


@inline
def make_draw(draw: int, picks: Ints, unseen: Ints, cards: Ints) -> None:
    """Carry out one draw in every sample."""
    at = (draw >> (DRAW_BITS + 1)) * SAMPLES
    size = draw_size(draw)
    if (draw >> DRAW_BITS) & 1:
        for k in range(SAMPLES):
            cards[at + k] = unseen[picks[k]]
    elif size <= SHORT_LOT:
        swap_in_short_lot(at, size, picks, cards)
    else:
        for k in range(SAMPLES):
            other = at + (picks[k] + 1 - size) * SAMPLES + k
            cards[at + k], cards[other] = cards[other], cards[at + k]


@inline
def swap_in_short_lot(at: int, size: int, picks: Ints, cards: Ints) -> None:
    """Do the swap of `make_draw` in a form that makes vector code: try each pick on all samples."""
    given = stack_array(SAMPLES, np.int8)
    received = stack_array(SAMPLES, np.int8)
    short_picks = stack_array(SAMPLES, np.int8)
    for k in range(SAMPLES):
        given[k] = cards[at + k]
        short_picks[k] = picks[k]
    for pick in range(size):
        there = at - (size - 1 - pick) * SAMPLES
        for k in range(SAMPLES):
            card = cards[there + k]
            received[k] = card if short_picks[k] == pick else received[k]
            cards[there + k] = given[k] if short_picks[k] == pick else card
    for k in range(SAMPLES):
        cards[at + k] = received[k]


@inline
def arrange(hand: Ints, size: int, habits: Ints, in_war: bool) -> None:
    """Put each sample of a hand in the order of its habit. Whoever chooses goes high in a war."""
    for i in range(size):
        for j in range(i + 1, size):
            for k in range(SAMPLES):
                upper = hand[i * SAMPLES + k]
                lower = hand[j * SAMPLES + k]
                habit = habits[k]
                wants_high = (habit == LAYS_HIGHEST) | (in_war & (i == 0) & (habit != LAYS_TOP))
                sorts = wants_high | (habit == LAYS_LOWEST)
                swap = (upper ^ lower) * (sorts & ((lower > upper) == wants_high))
                hand[i * SAMPLES + k] = upper ^ swap
                hand[j * SAMPLES + k] = lower ^ swap
