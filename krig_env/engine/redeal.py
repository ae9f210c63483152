"""Redealing what seat 0 cannot know, for agents that search."""

import numpy as np

from krig_env.engine.chance import seed_game, shuffle, shuffle_held
from krig_env.engine.jit import Kernel, scratch
from krig_env.engine.notes import forget, list_unseen, lot_end, note_hand
from krig_env.engine.state import U64, Array, entry, players, put, unpack
from krig_env.rules import MAX_CARDS


@Kernel
def redeal(games: Array, setup: Array, notes: Array, seed: int, sees_all: bool) -> None:
    """Give game 0 new chance and new hidden cards, drawn from `seed` and seat 0's notes alone."""
    game, rules, known = games[0], setup[0], notes[0, 0]
    seed_game(game, seed, ~U64(0))  # no dealt game has this number
    if sees_all:
        return
    unseen = scratch(MAX_CARDS, np.int8)  # with any that are not in play: seat 0 cannot tell
    left = list_unseen(game, rules, known, unseen)
    shuffle(game.chance, unseen[:left])

    for i in range(game.table_size):
        if known.table[i] == 0:
            left -= 1
            layer, seat, _ = unpack(game.table[i])
            game.table[i] = entry(layer, seat, unseen[left])
    for seat in range(players(game, rules)):
        for place in range(game.count[seat]):
            left -= known.card[seat, place] == 0
            put(game, seat, place, known.card[seat, place] or unseen[left])
        start = 0
        while start < game.count[seat]:
            end = lot_end(known, seat, start)
            shuffle_held(game, seat, start, end - start)
            start = end
    for seat in range(1, players(game, rules)):  # their notes were of the old cards
        forget(notes[0, seat])
        note_hand(game, notes[0, seat], seat)
