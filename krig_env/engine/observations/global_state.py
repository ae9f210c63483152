"""The *overview*: a game of two seats with all its cards, for a critic. No player is shown it.

The numbers are from one seat's side. Where a hand is still to be laid, they hold what it would gain
if its cards met the other's in a random order, so that a game's value is nearly linear in them.
Weights files hold critics that take these numbers, so their order is part of that format.
"""

from collections.abc import Sequence

import numpy as np

from krig_env.core.rules import MAX_HAND, Rules
from krig_env.engine.beliefs.tracking import believed_card, lot_end, streak
from krig_env.engine.compiler import Floats, Ints, compiled, inline, stack_zeros
from krig_env.engine.game.state import Belief, Game, Params, card_at, unpack
from krig_env.engine.observations.visible import height

OF_A_SEAT = 9  # numbers
SCRIPTS_TOLD_APART = 8
ALL_HANDS = 4 * MAX_HAND  # both seats' hands, and both their next hands


def global_state_width(rules: Rules) -> int:
    hand = rules.hand
    return 3 * rules.all_ranks + 9 * hand + 2 * hand**2 + 7 + 2 * OF_A_SEAT + SCRIPTS_TOLD_APART


@compiled
def write_global_state(
    game: Game, params: Params, beliefs: Sequence[Belief], side: int, out: Floats
) -> None:
    hand, cards = params.hand, stack_zeros(ALL_HANDS, np.int64)
    for i in range(len(out)):
        out[i] = 0
    for i in range(2):
        seat, held = i ^ side, game.hand[i ^ side]
        list_sorted(game, params, seat, 0, held, cards[i * hand :])
        list_sorted(game, params, seat, held, game.count[seat] - held, cards[(2 + i) * hand :])
    write_ranks(game, params, side, cards, out)
    at, ties, next_ties = 3 * params.ranks, 0, 0
    for i in range(4 * hand):
        out[at + 2 * i], out[at + 2 * i + 1] = height(params, cards[i]), params.deck.worth[cards[i]]
    at += 8 * hand
    for i in range(hand):
        for j in range(hand):
            own, other = cards[i], cards[hand + j]
            out[at], tie = sign(own, other) * (own * other > 0), (own == other) & (own > 0)
            out[at + 1], ties, at = tie, ties + tie, at + 2
            own, other = cards[2 * hand + i], cards[3 * hand + j]
            next_ties += (own == other) & (own > 0)
        out[at], at = cards[hand + i] == card_at(game, 1 - side, 0), at + 1  # what `top` lays
    next_war = sign(cards[2 * hand], cards[3 * hand])
    out[at], out[at + 1], out[at + 2] = next_war, ties * next_war, ties / 2
    out[at + 3], out[at + 4] = next_ties / 2, max(game.hand[0], game.hand[1]) - hand + 1
    out[at + 5], out[at + 6] = game.downs, game.layer > 0
    for seat in range(2):
        write_seat(game, params, beliefs[1 - seat], seat, out[at + 7 + (seat ^ side) * OF_A_SEAT :])
    if params.num_agents == 1 and game.policy[1] >= 0:
        out[at + 7 + 2 * OF_A_SEAT + min(game.policy[1], SCRIPTS_TOLD_APART - 1)] = 1


@inline
def sign(own: int, other: int) -> int:
    return (own > other) - (own < other)


@inline
def list_sorted(game: Game, params: Params, seat: int, start: int, size: int, out: Ints) -> None:
    """Up to a hand of a seat's cards, highest first."""
    for i in range(params.hand):
        card, higher = card_at(game, seat, start + i) * (i < size), 0
        for j in range(params.hand):
            higher += card_at(game, seat, start + j) * (j < size) + (j < i) > card
        out[higher] = card


@inline
def write_ranks(game: Game, params: Params, side: int, cards: Ints, out: Floats) -> None:
    """For each rank: the lead once these hands are laid, the table, and the next hands' gain."""
    hand, each = params.hand, 1 / params.deck.copies[2]
    for seat in range(2):
        for place in range(game.count[seat]):
            out[card_at(game, seat, place) - 2] += each * (1 - 2 * (seat ^ side))
    for i in range(game.table_size):  # a war goes to the higher hand
        rank = unpack(game.table[i])[2] - 2
        out[rank] += each * sign(cards[0], cards[hand])
        out[params.ranks + rank] += 2 * each
    if game.layer == 0:
        add_gains(params, cards, 2 * each / max(game.hand[0], game.hand[1]), out)
    add_gains(params, cards[2 * hand :], 4 * each / hand, out[2 * params.ranks :])


@inline
def add_gains(params: Params, cards: Ints, weight: float, out: Floats) -> None:
    """Every card of one hand meets every card of the next in `cards`, and the lower is taken."""
    for i in range(params.hand):
        for j in range(params.hand):
            own, other = cards[i], cards[params.hand + j]
            lower = min(own, other)
            out[max(lower - 2, 0)] += weight * sign(own, other) * (lower > 0)


@inline
def write_seat(game: Game, params: Params, belief: Belief, seat: int, out: Floats) -> None:
    """How many cards a seat has, and what the other seat's `notes` make of it."""
    held = game.hand[seat]
    unsure = lot_end(game, belief, seat, max(held - 1, 0)) - held
    for place in range(held):
        unsure += believed_card(game, belief, seat, place) == 0
    out[0] = 2 * game.count[seat] / params.deck_size - 1
    out[1], out[2] = max(0, 3 * params.hand - game.count[seat]) / 4, min(unsure, 4) / 2
    for habit in range(3):
        out[3 + habit] = 1 - 2 * belief.violation_rate[seat, habit]
        out[6 + habit] = streak(belief, seat, habit)
