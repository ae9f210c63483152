"""Redealing what a seat cannot know, for agents that search."""

from collections.abc import Sequence

import numpy as np

from krig_env.engine.compiler.arrays import U64, Records
from krig_env.engine.compiler.jit import Kernel, inline, scratch
from krig_env.engine.game.chance import seed_game, shuffle, shuffle_held
from krig_env.engine.game.layer import pickup_order
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.state import (
    EveryNote,
    Game,
    Notes,
    Setup,
    card_at,
    entry,
    has,
    players,
    put,
    read,
    unpack,
)
from krig_env.engine.knowledge.notes import forget, list_unseen, lot_end, noted
from krig_env.rules import MAX_CARDS


@Kernel
def redeal_games(
    games: Sequence[Game],
    setup: Records,
    notes: EveryNote,
    observer: int,
    seed: int,
    sees_all: bool,
) -> None:
    """Give game i new chance and new hidden cards, from `seed + i` and one seat's notes alone."""
    rules = read(setup)
    for i in range(len(games)):
        game = games[i]
        seed_game(game, seed + U64(i), ~U64(0))  # no dealt game has this number
        if sees_all:
            continue
        redeal(game, rules, notes[i][observer])
        count_worth(game, rules)
        for seat in range(players(game, rules)):
            if seat != observer:  # their notes were of the old cards
                forget(game, rules, notes[i][seat], seat)


@inline
def redeal(game: Game, rules: Setup, notes: Notes) -> None:
    unseen = scratch(MAX_CARDS, np.int8)  # with any that are not in play: the seat cannot tell
    left = list_unseen(rules, notes, unseen)
    shuffle(game.chance, unseen[:left])
    for i in range(game.table_size):
        if notes.table[i] == 0:
            left -= 1
            layer, seat, _ = unpack(game.table[i])
            game.table[i] = entry(layer, seat, unseen[left])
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
