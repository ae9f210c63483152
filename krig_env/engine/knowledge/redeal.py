"""Dealing anew what an observer cannot know. Only its notes say where a card goes."""

import numpy as np

from krig_env.engine.compiler.jit import compiled, inline, scratch
from krig_env.engine.game.chance import shuffle, shuffle_held
from krig_env.engine.game.layer import pickup_order
from krig_env.engine.game.state import (
    Game,
    Notes,
    Setup,
    card_at,
    entry,
    has,
    players,
    put,
    unpack,
)
from krig_env.engine.knowledge.notes import list_unseen, lot_end, noted
from krig_env.rules import MAX_CARDS


@compiled
def redeal(game: Game, rules: Setup, notes: Notes) -> None:
    unseen = scratch(MAX_CARDS, np.int8)  # with any that are not in play: the seat cannot tell
    left = list_unseen(rules, notes, unseen)
    shuffle(game.chance, unseen[:left])
    for i in range(game.table_size):
        left -= notes.table[i] == 0
        layer, seat, _ = unpack(game.table[i])
        game.table[i] = entry(layer, seat, notes.table[i] or unseen[left])
    for seat in range(players(game, rules)):
        for place in range(game.count[seat]):
            card = noted(game, notes, seat, place)
            left -= card == 0
            put(game, seat, place, card or unseen[left])
        start = 0
        while start < game.count[seat]:
            end = lot_end(game, notes, seat, start)
            shuffle_held(game, seat, start, end - start)
            if rules.by_card:  # the lot was picked up in order, but a hand may have been mixed
                mixed = game.hand[seat] * has(notes.muddled, seat)
                sort_held(game, rules, seat, max(start, mixed), end)
            start = end


@inline
def sort_held(game: Game, rules: Setup, seat: int, start: int, end: int) -> None:
    """Put a seat's cards from place `start` to `end` in the pickup's order."""
    for i in range(start + 1, end):
        for place in range(i, start, -1):
            upper, lower = card_at(game, seat, place - 1), card_at(game, seat, place)
            if pickup_order(game, rules, 0, upper) > pickup_order(game, rules, 0, lower):
                put(game, seat, place - 1, lower)
                put(game, seat, place, upper)
