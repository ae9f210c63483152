"""Dealing anew what an observer cannot know. Only its belief says where a card goes."""

import numpy as np

from krig_env.core.rules import MAX_CARDS
from krig_env.engine.beliefs.tracking import believed_card, list_unseen, lot_end
from krig_env.engine.compiler import compiled, inline, stack_zeros
from krig_env.engine.game.layer import pickup_order
from krig_env.engine.game.rng import shuffle, shuffle_held
from krig_env.engine.game.state import (
    Belief,
    Game,
    Params,
    card_at,
    entry,
    has,
    players,
    put,
    unpack,
)


@compiled
def redeal(game: Game, params: Params, belief: Belief) -> None:
    """Put each known card in its lot, fill the other places with unseen ones, and shuffle lots."""
    unseen = stack_zeros(MAX_CARDS, np.int8)  # with any that are not in play: the seat cannot tell
    left = list_unseen(params, belief, unseen)
    shuffle(game.rng_state, unseen[:left])
    for i in range(game.table_size):
        left -= belief.table[i] == 0
        layer, seat, _ = unpack(game.table[i])
        game.table[i] = entry(layer, seat, belief.table[i] or unseen[left])
    for seat in range(players(game, params)):
        for place in range(game.count[seat]):
            card = believed_card(game, belief, seat, place)
            left -= card == 0
            put(game, seat, place, card or unseen[left])
        start = 0
        while start < game.count[seat]:
            end = lot_end(game, belief, seat, start)
            shuffle_held(game, seat, start, end - start)
            if params.pickup_sorts_cards:  # the lot was picked up in order, but a hand may be mixed
                mixed = game.hand[seat] if has(belief.order_unknown, seat) else 0
                sort_held(game, params, seat, max(start, mixed), end)
            start = end


@inline
def sort_held(game: Game, params: Params, seat: int, start: int, end: int) -> None:
    """Put a seat's cards from place `start` to `end` in the pickup's order."""
    for i in range(start + 1, end):
        for place in range(i, start, -1):
            upper = card_at(game, seat, place - 1)
            lower = card_at(game, seat, place)
            if pickup_order(game, params, 0, upper) > pickup_order(game, params, 0, lower):
                put(game, seat, place - 1, lower)
                put(game, seat, place, upper)
