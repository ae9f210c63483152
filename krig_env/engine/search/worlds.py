"""Worlds: copies of a game in which all that a seat cannot know has been dealt anew."""

from collections.abc import Sequence

import numpy as np

from krig_env.engine.compiler.arrays import I64, U64, Ints, Records
from krig_env.engine.compiler.jit import Kernel, compiled, copy_record, inline, scratch
from krig_env.engine.flow import begin_notes
from krig_env.engine.game.chance import mix, roll, seed_game
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.state import (
    CARD_VALUES,
    NOBODY,
    EveryNote,
    Game,
    Notes,
    Setup,
    card_at,
    has,
    players,
    put,
    read,
)
from krig_env.engine.knowledge.notes import join, lose_track, lot_end, lot_start, note_hand, noted
from krig_env.engine.knowledge.redeal import redeal
from krig_env.engine.players.scripts import OUTSIDE

APART = U64(0x5851F42D4C957F2D)  # any constant: it parts the worlds from the seat's own die
NEVER, BY_HANDS, BY_SORTED_HANDS = range(3)  # when two worlds count as one


@Kernel
def resample_games(
    games: Sequence[Game], setup: Records, notes: EveryNote, seat: int, seed: int, sees_all: bool
) -> None:
    """Make game i a world in place, from `seed + i`. Other seats forget, and keep their players."""
    rules = read(setup)
    for i in range(len(games)):
        seed_game(games[i], seed + U64(i), ~U64(0))  # no dealt game has this number
        if not sees_all:
            redeal(games[i], rules, notes[i][seat])
            count_worth(games[i], rules)
            begin_notes(games[i], rules, notes[i], ~(1 << seat | 1 << rules.players))
            if has(rules.remembering, rules.players):  # what a spectator knows gives nothing away
                keep_true(games[i], rules, notes[i][rules.players])


@Kernel
def draw_worlds(
    games: Sequence[Game],
    setup: Records,
    notes: EveryNote,
    rows: Ints,
    seat: int,
    public: bool,
    seed: int,
    dice: int,
    each: int,
    merge: int,
    worlds: Sequence[Game],
    world_notes: EveryNote,
    owners: Ints,
    counts: Ints,
    keys: Ints,
) -> int:
    """Draw `each` worlds for each row, and return how many are left after any `merge`.

    Worlds merge if they agree in every hand and next hand. The first stands for them all, with
    their number in `counts`: it is a fair draw from among them, so no mean is biased.
    """
    rules, size, blank = read(setup), 0, worlds[len(worlds) - 1]
    for k, i in enumerate(rows):
        spectator, first = notes[i][players(blank, rules)], size
        die = roll(games[i], seat) if dice < 0 else mix(games[i].layers << 8 | dice)
        key = mix(mix(die ^ APART) + die) ^ U64(seed)  # the sum cannot be undone to give the dice
        copy_record(blank, games[i])
        wipe(blank, rules)
        for j in range(each):
            world, twin = worlds[size], first
            copy_record(world, blank)
            seed_game(world, key, j)
            redeal(world, rules, spectator if public else notes[i][seat])
            keys[size] = hands_key(world, rules, merge) if merge else j
            while merge and keys[twin] != keys[size]:
                twin += 1
            if merge and twin < size:
                counts[twin] += 1
                continue
            count_worth(world, rules)
            give_notes(world, rules, world_notes[size], spectator, not public)
            if not public:
                copy_record(world_notes[size][seat], notes[i][seat])
            owners[size], counts[size], size = k, 1, size + 1
    return size


@inline
def wipe(game: Game, rules: Setup) -> None:
    """Leave only what all have seen: no card, choice, player or seed."""
    for place in range(len(game.table)):
        game.table[place] = game.table[place] >> 7 << 7 if place < game.table_size else 0
    for seat in range(players(game, rules)):
        game.slot[seat], game.script[seat], game.worth[seat] = 0, OUTSIDE, 0.0
        for place in range(len(game.table)):
            put(game, seat, place, 0)
    game.seed = game.number = game.taken = 0
    game.per_worth, game.taker = 0.0, NOBODY


@inline
def hands_key(game: Game, rules: Setup, merge: int) -> int:
    key = U64(0)
    for seat in range(players(game, rules)):
        held = game.hand[seat]
        for place in range(min(held + rules.hand, game.count[seat])):
            part = 8 if place >= held else place * (merge == BY_HANDS)
            key += mix(card_at(game, seat, place) | (16 * seat + part) << 8)
    return I64(key)


@compiled
def give_notes(
    world: Game, rules: Setup, notes: Sequence[Notes], spectator: Notes, check: bool
) -> None:
    """Each seat knows what a spectator would, and its own hand."""
    seats = players(world, rules)
    copy_record(notes[seats], spectator)
    if check:
        keep_true(world, rules, notes[seats])
    for seat in range(seats):
        copy_record(notes[seat], notes[seats])
        if world.hand[seat]:  # a spectator does not know the order of a hand
            join(
                world, notes[seat], seat, 0, lot_end(world, notes[seat], seat, world.hand[seat] - 1)
            )
            note_hand(world, rules, notes[seat], seat)


@compiled
def keep_true(world: Game, rules: Setup, notes: Notes) -> None:
    """Forget what this world belies. It is rare, but a seat may forget what a spectator keeps."""
    there = scratch(CARD_VALUES, np.int16)
    for seat in range(players(world, rules)):
        start, sure = 0, lot_start(world, notes, seat, world.hand[seat])
        while start < world.count[seat]:
            end = max(lot_end(world, notes, seat, start), sure)
            for place in range(start, end):
                there[card_at(world, seat, place)] += 1
            for place in range(start, end):
                card = noted(world, notes, seat, place)
                if there[card]:
                    there[card] -= 1
                elif card:
                    lose_track(world, rules, notes, seat, place)
            for place in range(start, end):
                there[card_at(world, seat, place)] = 0
            start = end
    note_hand(world, rules, notes, players(world, rules))
