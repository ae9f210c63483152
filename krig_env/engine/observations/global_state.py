"""The global state: a game of two seats with all its cards, for a privileged critic.

No player is shown it. The numbers are from one seat's side. Where a hand is still to be laid, they
hold what it would gain if its cards met the other's in a random order, so that a game's value is
nearly linear in them. Weights files hold critics that take these numbers, so their order is part of
that format:

    3 for each rank     the lead once both hands are laid, the table, and the next hands' gain
    8 for each slot     the height and worth of both hands and both next hands, highest first
    for each own slot   2 for each of the other's, who wins and whether they tie; and 1 more,
                        whether the other's card in this place is its top one
    `OF_WARS`           see `write_wars`
    2 `OF_A_SEAT`       see `write_seat`
    `POLICIES`          one-hot, the scripted policy that an agent in seat 0 is playing
"""

from collections.abc import Sequence

import numpy as np

from krig_env.core.rules import MAX_HAND, Rules
from krig_env.engine.beliefs.tracking import believed_card, lot_end, streak
from krig_env.engine.compiler import Floats, Ints, compiled, inline, stack_zeros
from krig_env.engine.game.state import FROM_PYTHON, HABITS, Belief, Game, Params, card_at, unpack
from krig_env.engine.observations.visible import height

OF_WARS = 7  # numbers
OF_A_SEAT = 9
POLICIES = 8
ALL_HANDS = 4 * MAX_HAND  # the own hand and the other's, and then both next hands


def global_state_width(rules: Rules) -> int:
    """Return how many numbers the global state has."""
    of_cards = 3 * rules.all_ranks + 9 * rules.hand + 2 * rules.hand**2
    return of_cards + OF_WARS + 2 * OF_A_SEAT + POLICIES


@compiled
def write_global_state(
    game: Game, params: Params, beliefs: Sequence[Belief], side: int, out: Floats
) -> None:
    """Write the global state from the side of seat `side`."""
    hand = params.hand
    for i in range(len(out)):
        out[i] = 0
    cards = stack_zeros(ALL_HANDS, np.int64)
    for i in range(2):
        seat = i ^ side
        held = game.hand[seat]
        list_sorted(game, params, seat, 0, held, cards[i * hand :])
        list_sorted(game, params, seat, held, game.count[seat] - held, cards[(2 + i) * hand :])

    write_ranks(game, params, side, cards, out)
    at = 3 * params.ranks
    for i in range(4 * hand):
        out[at + 2 * i] = height(params, cards[i])
        out[at + 2 * i + 1] = params.deck.worth[cards[i]]
    at += 8 * hand
    for i in range(hand):
        for j in range(hand):
            own = cards[i]
            other = cards[hand + j]
            out[at] = sign(own, other) * (own * other > 0)
            out[at + 1] = (own == other) & (own > 0)
            at += 2
        out[at] = cards[hand + i] == card_at(game, 1 - side, 0)
        at += 1
    write_wars(game, params, cards, out[at:])
    at += OF_WARS
    for seat in range(2):
        write_seat(game, params, beliefs[1 - seat], seat, out[at + (seat ^ side) * OF_A_SEAT :])
    at += 2 * OF_A_SEAT
    if params.num_agents == 1 and game.policy[1] != FROM_PYTHON:
        out[at + min(game.policy[1], POLICIES - 1)] = 1


@inline
def sign(own: int, other: int) -> int:
    """Return 1 if the own card wins, -1 if it loses, and 0 for a tie."""
    return (own > other) - (own < other)


@inline
def list_sorted(game: Game, params: Params, seat: int, start: int, size: int, out: Ints) -> None:
    """List up to a hand of the `size` cards that a seat has from place `start`, highest first."""
    for i in range(params.hand):
        card = card_at(game, seat, start + i) * (i < size)
        before = 0  # higher cards, and equal ones in earlier places
        for j in range(params.hand):
            other = card_at(game, seat, start + j) * (j < size)
            before += other + (j < i) > card
        out[before] = card


@inline
def write_ranks(game: Game, params: Params, side: int, cards: Ints, out: Floats) -> None:
    """Write the three numbers of each rank."""
    hand = params.hand
    per_copy = 1 / params.deck.copies[2]
    for seat in range(2):
        share = per_copy if seat == side else -per_copy
        for place in range(game.count[seat]):
            out[card_at(game, seat, place) - 2] += share
    for i in range(game.table_size):  # a war goes to the higher hand
        _, _, card = unpack(game.table[i])
        out[card - 2] += per_copy * sign(cards[0], cards[hand])
        out[params.ranks + card - 2] += 2 * per_copy
    if game.layer == 0:
        add_gains(params, cards, 2 * per_copy / max(game.hand[0], game.hand[1]), out)
    add_gains(params, cards[2 * hand :], 4 * per_copy / hand, out[2 * params.ranks :])


@inline
def add_gains(params: Params, cards: Ints, weight: float, out: Floats) -> None:
    """Let each card of the first hand in `cards` meet each of the next. The lower is taken."""
    for i in range(params.hand):
        for j in range(params.hand):
            own = cards[i]
            other = cards[params.hand + j]
            lower = min(own, other)
            out[max(lower - 2, 0)] += weight * sign(own, other) * (lower > 0)


@inline
def count_ties(params: Params, cards: Ints) -> int:
    """Return how many pairs of cards, one from each of the first two hands in `cards`, tie."""
    ties = 0
    for i in range(params.hand):
        for j in range(params.hand):
            ties += (cards[i] == cards[params.hand + j]) & (cards[i] > 0)
    return ties


@inline
def write_wars(game: Game, params: Params, cards: Ints, out: Floats) -> None:
    """Write who would win a war with the next hands, how likely one is, and where the round is."""
    hand = params.hand
    next_war = sign(cards[2 * hand], cards[3 * hand])
    ties = count_ties(params, cards)
    out[0] = next_war
    out[1] = ties * next_war
    out[2] = ties / 2
    out[3] = count_ties(params, cards[2 * hand :]) / 2
    out[4] = max(game.hand[0], game.hand[1]) - hand + 1
    out[5] = game.downs
    out[6] = game.layer > 0


@inline
def write_seat(game: Game, params: Params, belief: Belief, seat: int, out: Floats) -> None:
    """Write how many cards a seat has, and what the other seat's `belief` makes of it."""
    held = game.hand[seat]
    unsure = lot_end(game, belief, seat, max(held - 1, 0)) - held
    for place in range(held):
        unsure += believed_card(game, belief, seat, place) == 0
    out[0] = 2 * game.count[seat] / params.deck_size - 1
    out[1] = max(0, 3 * params.hand - game.count[seat]) / 4
    out[2] = min(unsure, 4) / 2
    for habit in range(HABITS):
        out[3 + habit] = 1 - 2 * belief.violation_rate[seat, habit]
        out[3 + HABITS + habit] = streak(belief, seat, habit)
