"""The `counter` policy's choice of an up card, made from its own hand and its notes alone.

It imagines the other seats' next cards many times over, each time laid in one of the orders that
their habits suggest. Then it matches its whole hand to the coming layers for the greatest mean
gain in worth, and lays the card that this plan starts with.
"""

import numpy as np

from krig_env.engine.chance import below, shuffle, start_stream
from krig_env.engine.jit import compiled, inline, scratch
from krig_env.engine.notes import LAYS_HIGHEST, LAYS_LOWEST, LAYS_TOP, list_unseen, lot_end, noted
from krig_env.engine.state import Floats, Game, Ints, Notes, Setup, has, players
from krig_env.rules import MAX_CARDS, MAX_HAND, MAX_PLAYERS

# Tuned against the other scripted policies; the win rates are flat around these values.
SAMPLES = 32
ANY_WEIGHT, DOUBT_POWER = 0.02, 15  # how readily it takes a seat to have no habit
ANY_CARD = 0.01  # what a card is worth just for being one
WAR_STAKE, WAR_WEIGHT = 0.1, 1.5  # the worth of a war's other cards, and of the chance to win it

LAYS_ANY = 3
PAIRS, SUBSETS, HABITS = MAX_HAND * MAX_HAND, 1 << MAX_HAND, LAYS_ANY * MAX_PLAYERS
PLACES, DRAWS, BOUNDS = MAX_CARDS + 2 * MAX_HAND * MAX_PLAYERS, 2 * MAX_CARDS, MAX_PLAYERS + 1


@compiled
def plan(game: Game, rules: Setup, notes: Notes, seat: int) -> int:
    # What is the same in every sample is worked out first. Seat s has `places[s]` and on in
    # `known` and `cards`, and is imagined by the draws from `steps[s]` to `steps[s + 1]`.
    unseen, known = scratch(MAX_CARDS, np.int8), scratch(PLACES, np.int8)
    cards, draws = scratch(PLACES, np.int8), scratch(DRAWS, np.int32)
    places, steps = scratch(BOUNDS, np.int64), scratch(BOUNDS, np.int64)
    limits, seats = scratch(HABITS, np.float64), players(game, rules)
    left = list_unseen(rules, notes, unseen)
    for one in range(seats):
        places[one + 1], steps[one + 1] = list_draws(
            game, rules, notes, one, left, known, places[one], draws, steps[one]
        )
        weigh_habits(notes, one, limits)
    stake, stream, gain = 0.0, scratch(2, np.uint64), scratch(PAIRS, np.float64)
    for i in range(game.table_size):
        stake += (rules.deck.worth[notes.table[i]] + ANY_CARD) / 2
    start_stream(stream, game.layers, game.count[seat])  # public numbers: no hidden card in them
    for _ in range(SAMPLES):
        to_beat, in_war = scratch(MAX_HAND, np.int64), scratch(MAX_HAND, np.int64)
        loot = scratch(MAX_HAND, np.float64)
        for place in range(places[seats]):
            cards[place] = known[place]
        for other in range(seats):
            if other == seat or not has(game.laying, other):
                continue
            imagine(draws, steps[other], steps[other + 1], unseen, stream, cards)
            habit, theirs = guess_habit(limits, other, stream), cards[places[other] :]
            arrange(rules, theirs, game.hand[other], habit, game.layer > 0, stream)
            for turn in range(rules.hand):
                to_beat[turn] = max(to_beat[turn], theirs[turn])
                loot[turn] += rules.deck.worth[theirs[turn]] + ANY_CARD
                up = war_card(rules, theirs, game.hand[other], turn, habit != LAYS_TOP)
                in_war[turn] = max(in_war[turn], up)
        imagine(draws, steps[seat], steps[seat + 1], unseen, stream, cards)
        add_gains(rules, cards[places[seat] :], game.hand[seat], stake, to_beat, in_war, loot, gain)
    return best_opening(gain, game.hand[seat])


@inline
def list_draws(
    game: Game,
    rules: Setup,
    notes: Notes,
    seat: int,
    unseen: int,
    known: Ints,
    at: int,
    draws: Ints,
    step: int,
) -> tuple[int, int]:
    """Add a seat's next two hands to `known`, and the draws that make one way for them to lie.

    A draw is a place, how many cards it picks from, and whether they are unseen ones or else those
    of its lot so far. Returns where the next seat's places and draws begin.
    """
    start = 0
    while start < min(2 * rules.hand, game.count[seat]):
        end = lot_end(game, notes, seat, start)
        for place in range(start, end):
            known[at + place] = noted(game, notes, seat, place)
            if known[at + place] == 0:
                draws[step], step = (at + place) << 10 | unseen << 1 | 1, step + 1
        for place in range(start + 1, end):
            draws[step], step = (at + place) << 10 | (place - start + 1) << 1, step + 1
        start = end
    return at + max(start, 2 * rules.hand), step


@inline
def imagine(draws: Ints, first: int, last: int, unseen: Ints, stream: Ints, cards: Ints) -> None:
    for step in range(first, last):
        place, size = draws[step] >> 10 & 1023, draws[step] >> 1 & 511
        pick = below(stream, size)
        if draws[step] & 1:
            cards[place] = unseen[pick]
        elif size == 2:  # the swap below, without a load that waits for the generator
            swap = (cards[place - 1] ^ cards[place]) * (1 - pick)
            cards[place - 1], cards[place] = cards[place - 1] ^ swap, cards[place] ^ swap
        else:
            other = place + 1 - size + pick
            cards[place], cards[other] = cards[other], cards[place]


@inline
def weigh_habits(notes: Notes, seat: int, limits: Floats) -> None:
    """The less a habit is doubted, the likelier `guess_habit` is to draw it."""
    total = ANY_WEIGHT
    for habit in range(LAYS_ANY):
        weight = (1 - notes.doubt[seat, habit]) ** DOUBT_POWER
        total += weight
        limits[seat * LAYS_ANY + habit] = 512 * weight / total


@inline
def guess_habit(limits: Floats, seat: int, stream: Ints) -> int:
    guess = LAYS_ANY
    for habit in range(LAYS_ANY):
        guess += (habit - guess) * (below(stream, 512) < limits[seat * LAYS_ANY + habit])
    return guess


@inline
def arrange(rules: Setup, hand: Ints, size: int, habit: int, in_war: bool, stream: Ints) -> None:
    """Put a hand in the order it will be laid. Whoever chooses at all goes high in a war."""
    if habit == LAYS_ANY:
        shuffle(stream, hand[:size])
    if habit == LAYS_TOP or (habit == LAYS_ANY and not in_war):
        return
    for i in range(rules.hand):
        high = (habit == LAYS_HIGHEST) | (in_war & (i == 0))
        for j in range(i + 1, rules.hand):
            swaps = (high | (habit == LAYS_LOWEST)) & (j < size) & ((hand[j] > hand[i]) == high)
            swap = (hand[i] ^ hand[j]) * swaps
            hand[i], hand[j] = hand[i] ^ swap, hand[j] ^ swap


@inline
def war_card(rules: Setup, cards: Ints, hand: int, turn: int, chooses: bool) -> int:
    """The up card that a seat would have for a war that starts at `turn`."""
    place = turn + 1 + rules.face_down
    if place >= 2 * rules.hand:
        return 0
    if not chooses:
        return cards[place]
    best = 0
    if place < hand:
        for i in range(turn + 1, rules.hand):
            best = max(best, cards[i] * (i < hand))
    else:
        for i in range(rules.hand):
            best = max(best, cards[hand + i])
    return best


@inline
def add_gains(
    rules: Setup,
    cards: Ints,
    size: int,
    stake: float,
    to_beat: Ints,
    in_war: Ints,
    loot: Floats,
    gain: Floats,
) -> None:
    """Add what each slot would gain at each turn. Who wins is too hard to predict for a branch."""
    for slot in range(rules.hand):
        if slot == size:
            break
        cards[0], cards[slot] = cards[slot], cards[0]
        card, worth = cards[0], rules.deck.worth[cards[0]] + ANY_CARD
        for turn in range(rules.hand):
            at, extra = turn * MAX_HAND + slot, stake if turn == 0 else 0.0
            wins, loses = card > to_beat[turn], card < to_beat[turn]
            gain[at] += (loot[turn] + extra) * wins - (worth + extra) * loses
            if card == to_beat[turn]:
                edge = np.sign(war_card(rules, cards, size, turn, True) - in_war[turn])
                gain[at] += WAR_WEIGHT * edge * (worth + extra + WAR_STAKE)


@inline
def best_opening(gain: Floats, size: int) -> int:
    """The first slot of the order of slots with the greatest sum of gains."""
    best = scratch(SUBSETS, np.float64)  # for each set of slots, when they are laid last
    opening = 0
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
