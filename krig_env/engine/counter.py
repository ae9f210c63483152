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
from krig_env.rules import MAX_CARDS, MAX_HAND

# Tuned against the other scripted policies; the win rates are flat around these values.
SAMPLES = 32
ANY_WEIGHT, DOUBT_POWER = 0.02, 15  # how readily it takes a seat to have no habit
ANY_CARD = 0.01  # what a card is worth just for being one
WAR_STAKE, WAR_WEIGHT = 0.1, 1.5  # the worth of a war's other cards, and of the chance to win it

LAYS_ANY = 3
PAIRS, SUBSETS, AHEAD = MAX_HAND * MAX_HAND, 1 << MAX_HAND, 2 * MAX_HAND


@compiled
def plan(game: Game, rules: Setup, notes: Notes, seat: int) -> int:
    size, hand = game.hand[seat], scratch(MAX_HAND, np.int8)
    for slot in range(size):
        hand[slot] = noted(game, notes, seat, slot)
    unseen = scratch(MAX_CARDS, np.int8)
    unseen = unseen[: list_unseen(rules, notes, unseen)]
    stream = scratch(2, np.uint64)
    start_stream(stream, game.layers, game.count[seat])  # public numbers: no hidden card in them
    stake = 0.0
    for i in range(game.table_size):
        stake += (rules.deck.worth[notes.table[i]] + ANY_CARD) / 2
    gain = scratch(PAIRS, np.float64)
    cards = scratch(MAX_CARDS, np.int8)
    for _ in range(SAMPLES):
        to_beat, in_war = scratch(MAX_HAND, np.int8), scratch(MAX_HAND, np.int8)
        loot = scratch(MAX_HAND, np.float64)
        for other in range(players(game, rules)):
            if other == seat or not has(game.laying, other):
                continue
            imagine(game, rules, notes, other, unseen, stream, cards)
            habit = guess_habit(notes, other, stream)
            arrange(cards[: game.hand[other]], habit, game.layer > 0, stream)
            for turn in range(size):
                to_beat[turn] = max(to_beat[turn], cards[turn])
                loot[turn] += rules.deck.worth[cards[turn]] + ANY_CARD
                up = war_card(rules, cards, game.hand[other], turn, habit != LAYS_TOP)
                in_war[turn] = max(in_war[turn], up)
        imagine(game, rules, notes, seat, unseen, stream, cards)
        for slot in range(size):
            cards[0], cards[slot] = cards[slot], cards[0]
            worth = rules.deck.worth[hand[slot]] + ANY_CARD
            for turn in range(size):
                extra = stake if turn == 0 else 0.0
                if hand[slot] == to_beat[turn]:
                    edge = np.sign(war_card(rules, cards, size, turn, True) - in_war[turn])
                    gain[turn * size + slot] += WAR_WEIGHT * edge * (worth + extra + WAR_STAKE)
                elif hand[slot] > to_beat[turn]:
                    gain[turn * size + slot] += loot[turn] + extra
                else:
                    gain[turn * size + slot] -= worth + extra
    return best_opening(gain, size)


@inline
def imagine(
    game: Game, rules: Setup, notes: Notes, seat: int, unseen: Ints, stream: Ints, cards: Ints
) -> None:
    """Fill `cards` with one way that a seat's next two hands may lie."""
    cards[:AHEAD] = 0
    start = 0
    while start < min(2 * rules.hand, game.count[seat]):
        end = lot_end(game, notes, seat, start)
        for place in range(start, end):
            cards[place] = noted(game, notes, seat, place) or unseen[below(stream, len(unseen))]
        shuffle(stream, cards[start:end])
        start = end


@inline
def guess_habit(notes: Notes, seat: int, stream: Ints) -> int:
    """Draw a habit; the less it is doubted, the likelier it is."""
    habit, total = LAYS_ANY, ANY_WEIGHT
    for other in range(LAYS_ANY):
        weight = (1 - notes.doubt[seat, other]) ** DOUBT_POWER
        total += weight
        if below(stream, 512) < 512 * weight / total:
            habit = other
    return habit


@inline
def arrange(hand: Ints, habit: int, in_war: bool, stream: Ints) -> None:
    """Put a hand in the order it will be laid. Whoever chooses at all goes high in a war."""
    if habit == LAYS_ANY:
        shuffle(stream, hand)
    if habit == LAYS_TOP:
        return
    for i in range(len(hand)):
        high = habit == LAYS_HIGHEST or (in_war and i == 0)
        if high or habit == LAYS_LOWEST:
            for j in range(i + 1, len(hand)):
                if (hand[j] > hand[i]) == high:
                    hand[i], hand[j] = hand[j], hand[i]


@inline
def war_card(rules: Setup, cards: Ints, hand: int, turn: int, chooses: bool) -> int:
    """The up card that a seat would have for a war that starts at `turn`."""
    place = turn + 1 + rules.face_down
    if place >= 2 * rules.hand:
        return 0
    if not chooses:
        return cards[place]
    start, end = (turn + 1, hand) if place < hand else (hand, hand + rules.hand)
    best = 0
    for i in range(start, end):
        best = max(best, cards[i])
    return best


@inline
def best_opening(gain: Floats, size: int) -> int:
    """The first slot of the order of slots with the greatest sum of `gain[turn * size + slot]`."""
    best = scratch(SUBSETS, np.float64)  # for each set of slots, when they are laid last
    opening = 0
    for left in range(1, 1 << size):
        turn = size
        for slot in range(size):
            turn -= has(left, slot)
        best[left] = -np.inf
        for slot in range(size):
            if has(left, slot):
                total = gain[turn * size + slot] + best[left ^ 1 << slot]
                if total > best[left] + 1e-9:
                    best[left], opening = total, slot
    return opening
