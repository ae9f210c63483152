"""The `counter` policy's choice of an up card, made from its own hand and its notes alone.

It imagines the other seats' next cards many times over, each time laid in one of the orders that
their habits suggest. Then it matches its whole hand to the coming layers for the greatest mean
gain in worth, and lays the card that this plan starts with.

Chance is drawn first, sample by sample. All else goes through the samples in its innermost loop,
where nothing is hard to predict. So arrays have `SAMPLES` entries side by side for each place.
"""

import numpy as np

from krig_env.core.rules import MAX_CARDS, MAX_HAND, MAX_PLAYERS
from krig_env.engine.beliefs.tracking import (
    LAYS_HIGHEST,
    LAYS_LOWEST,
    LAYS_TOP,
    believed_card,
    list_unseen,
    lot_end,
)
from krig_env.engine.compiler import (
    Floats,
    Ints,
    inline,
    stack_array,
    stack_zeros,
    trailing_zeros,
    vectorized,
)
from krig_env.engine.game.rng import below, seed_rng
from krig_env.engine.game.state import Belief, Game, Params, has, players

# Tuned against the other scripted policies; the win rates are flat around these values.
SAMPLES = 32
ANY_WEIGHT, VIOLATION_POWER = 0.02, 15  # how readily it takes a seat to have no habit
ANY_CARD = 0.01  # what a card is worth just for being one
WAR_STAKE, WAR_WEIGHT = 0.1, 1.5  # the worth of a war's other cards, and of the chance to win it

LAYS_ANY, SHORT_LOT = 3, 6
UNITS = 2.0**50  # of worth: sums of whole numbers make vector code, and those of floats do not
PAIRS, SUBSETS, HABITS = MAX_HAND * MAX_HAND, 1 << MAX_HAND, LAYS_ANY * MAX_PLAYERS
PLACES = MAX_CARDS + 2 * MAX_HAND * MAX_PLAYERS  # for every seat's next two hands, in whole lots
DRAWS, BOUNDS = 2 * MAX_CARDS + MAX_HAND * MAX_PLAYERS, MAX_PLAYERS + 1
ALL_PLACES, ALL_DRAWS, ALL_SEATS, ALL_TURNS = (
    SAMPLES * n for n in (PLACES, DRAWS, MAX_PLAYERS, MAX_HAND)
)


@vectorized
def plan(game: Game, params: Params, belief: Belief, seat: int) -> int:
    # The seats that lay are imagined one after the other, and this one last. The i-th has the
    # places from `first[i]` in `cards`, and the draws from `steps[i]`.
    unseen, cards = stack_array(MAX_CARDS, np.int8), stack_array(ALL_PLACES, np.int8)
    draws, picks = stack_array(DRAWS, np.int32), stack_array(ALL_DRAWS, np.int16)
    others, first, steps = (
        stack_array(BOUNDS, np.int64),
        stack_array(BOUNDS, np.int64),
        stack_zeros(BOUNDS, np.int64),
    )
    habits, left, count, at = (
        stack_array(ALL_SEATS, np.int8),
        list_unseen(params, belief, unseen),
        0,
        0,
    )
    for other in range(players(game, params)):
        if other != seat and has(game.laying, other):
            others[count], count = other, count + 1
    others[count] = seat
    for i in range(count + 1):
        first[i] = at
        at, step = list_draws(game, params, belief, others[i], left, cards, at, draws, steps[i])
        for place in range(1, game.hand[others[i]] * (i < count)):  # for a seat with no habit
            draws[step], step = draw(first[i] + place, place + 1, False), step + 1
        steps[i + 1] = step
    roll_all(game, belief, others[: count + 1], draws, steps, picks, habits)
    for step in range(steps[count + 1]):
        make_draw(draws[step], picks[step * SAMPLES :], unseen, cards)

    to_beat, loot = stack_zeros(ALL_TURNS, np.int8), stack_zeros(ALL_TURNS, np.int64)
    for i in range(count):
        theirs = cards[first[i] * SAMPLES :]
        arrange(theirs, game.hand[others[i]], habits[i * SAMPLES :], game.layer > 0)
        for k in range(game.hand[seat] * SAMPLES):
            to_beat[k] = max(to_beat[k], theirs[k])
            loot[k] += int((params.deck.worth[theirs[k]] + ANY_CARD) * UNITS)

    stake, gain, own = 0.0, stack_array(PAIRS, np.float64), cards[first[count] * SAMPLES :]
    for i in range(game.table_size):
        stake += (params.deck.worth[belief.table[i]] + ANY_CARD) / 2
    for slot in range(game.hand[seat]):
        for k in range(SAMPLES):
            own[k], own[slot * SAMPLES + k] = own[slot * SAMPLES + k], own[k]
        card, worth = own[0], params.deck.worth[own[0]] + ANY_CARD
        for turn in range(game.hand[seat]):
            wins, ties, edge, taken = 0, 0, 0, 0
            for k in range(SAMPLES):
                there = to_beat[turn * SAMPLES + k]
                wins, ties = wins + (card > there), ties | (card == there) << k
                taken += loot[turn * SAMPLES + k] & (0 - (card > there))
            losses = SAMPLES - wins
            while ties:
                k, ties, losses, up = trailing_zeros(ties), ties & (ties - 1), losses - 1, 0
                for i in range(count):
                    chooses, sample = habits[i * SAMPLES + k] != LAYS_TOP, first[i] * SAMPLES + k
                    up = max(
                        up, war_card(params, cards, sample, game.hand[others[i]], turn, chooses)
                    )
                ours = war_card(params, own, k, game.hand[seat], turn, True)
                edge += (ours > up) - (ours < up)
            extra = stake if turn == 0 else 0.0
            war = WAR_WEIGHT * edge * (worth + extra + WAR_STAKE)
            gain[turn * MAX_HAND + slot] = (
                taken / UNITS + wins * extra - losses * (worth + extra) + war
            )
    return best_opening(gain, game.hand[seat])


@inline
def draw(place: int, size: int, unseen: bool) -> int:
    """A place is to get one of `size` unseen cards, or to swap with one of the `size` up to it."""
    return place << 10 | unseen << 9 | size


@inline
def list_draws(
    game: Game,
    params: Params,
    belief: Belief,
    seat: int,
    unseen: int,
    cards: Ints,
    at: int,
    draws: Ints,
    step: int,
) -> tuple[int, int]:
    """Add what is known of a seat's next two hands to `cards`, and the draws that make the rest.

    Returns where the next places and draws begin.
    """
    start = 0
    while start < 2 * params.hand:
        end = lot_end(game, belief, seat, start)
        for place in range(start, end):
            card = believed_card(game, belief, seat, place)
            for k in range(SAMPLES):
                cards[(at + place) * SAMPLES + k] = card
            draws[step] = draw(at + place, unseen, True)
            step += (card == 0) & (place < game.count[seat])
        for place in range(start + 1, end):
            draws[step], step = draw(at + place, place - start + 1, False), step + 1
        start = end
    return at + start, step


@inline
def roll_all(
    game: Game, belief: Belief, seats: Ints, draws: Ints, steps: Ints, picks: Ints, habits: Ints
) -> None:
    """Each sample's pick for each draw, and its guess at the habit of each seat but the last."""
    stream, limits = stack_zeros(2, np.uint64), stack_array(HABITS, np.int64)
    seed_rng(stream, game.layers, game.count[seats[-1]])  # public numbers: no card is in them
    for i in range(len(seats) - 1):
        total = ANY_WEIGHT
        for habit in range(LAYS_ANY):  # the less it is doubted, the likelier it is
            weight = (1 - belief.violation_rate[seats[i], habit]) ** VIOLATION_POWER
            total += weight
            limits[i * LAYS_ANY + habit] = np.ceil(512 * weight / total)
    last = len(seats) - 1
    for k in range(SAMPLES):
        for i in range(last):
            mixing, guess = steps[i + 1] - game.hand[seats[i]] + 1, LAYS_ANY
            roll_some(stream, draws, steps[i], mixing, picks, k)
            for habit in range(LAYS_ANY):
                guess += (habit - guess) * (below(stream, 512) < limits[i * LAYS_ANY + habit])
            habits[i * SAMPLES + k] = guess
            if guess == LAYS_ANY:
                roll_some(stream, draws, mixing, steps[i + 1], picks, k)
            for step in range(mixing, steps[i + 1] * (guess != LAYS_ANY)):
                picks[step * SAMPLES + k] = step - mixing + 1  # the card stays where it is
        roll_some(stream, draws, steps[last], steps[last + 1], picks, k)


@inline
def roll_some(stream: Ints, draws: Ints, step: int, end: int, picks: Ints, k: int) -> None:
    while step < end:
        picks[step * SAMPLES + k] = below(stream, draws[step] & 511)
        step += 1


@inline
def make_draw(draw: int, picks: Ints, unseen: Ints, cards: Ints) -> None:
    at, size = (draw >> 10) * SAMPLES, draw & 511
    if draw >> 9 & 1:
        for k in range(SAMPLES):
            cards[at + k] = unseen[picks[k]]
    elif size <= SHORT_LOT:  # the swap below, in a form that makes vector code
        fresh, kept = stack_array(SAMPLES, np.int8), stack_array(SAMPLES, np.int8)
        short = stack_array(SAMPLES, np.int8)
        for k in range(SAMPLES):
            fresh[k], short[k] = cards[at + k], picks[k]
        for pick in range(size):
            there = at - (size - 1 - pick) * SAMPLES
            for k in range(SAMPLES):
                card = cards[there + k]
                kept[k] = card if short[k] == pick else kept[k]
                cards[there + k] = fresh[k] if short[k] == pick else card
        for k in range(SAMPLES):
            cards[at + k] = kept[k]
    else:
        for k in range(SAMPLES):
            other = at + (picks[k] + 1 - size) * SAMPLES + k
            cards[at + k], cards[other] = cards[other], cards[at + k]


@inline
def arrange(hand: Ints, size: int, habits: Ints, in_war: bool) -> None:
    """Put a hand in the order it will be laid. Whoever chooses at all goes high in a war."""
    for i in range(size):
        for j in range(i + 1, size):
            for k in range(SAMPLES):
                upper, lower, habit = hand[i * SAMPLES + k], hand[j * SAMPLES + k], habits[k]
                high = (habit == LAYS_HIGHEST) | (in_war & (i == 0) & (habit != LAYS_TOP))
                swap = (upper ^ lower) * (
                    (high | (habit == LAYS_LOWEST)) & ((lower > upper) == high)
                )
                hand[i * SAMPLES + k], hand[j * SAMPLES + k] = upper ^ swap, lower ^ swap


@inline
def war_card(params: Params, cards: Ints, at: int, hand: int, turn: int, chooses: bool) -> int:
    """The up card that a seat would have for a war that starts at `turn`."""
    place = turn + 1 + params.face_down
    if place >= 2 * params.hand:
        return 0
    if not chooses:
        return cards[at + place * SAMPLES]
    start, end = (turn + 1, hand) if place < hand else (hand, hand + params.hand)
    best = 0
    for i in range(start, end):
        best = max(best, cards[at + i * SAMPLES])
    return best


@inline
def best_opening(gain: Floats, size: int) -> int:
    """The first slot of the order of slots with the greatest sum of gains."""
    best = stack_array(SUBSETS, np.float64)  # for each set of slots, when they are laid last
    best[0], opening = 0.0, 0
    for left in range(1, 1 << size):
        turn = size
        for slot in range(size):
            turn -= has(left, slot)
        best[left] = -np.inf
        for slot in range(size):
            if has(left, slot):
                total = gain[turn * MAX_HAND + slot] + best[left ^ 1 << slot]
                if total > best[left] + 1e-9:
                    best[left], opening = total, slot
    return opening
