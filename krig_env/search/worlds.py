"""Worlds: copies of a game in which all that a seat cannot know has been dealt anew."""

from collections.abc import Sequence

import numpy as np

from krig_env.engine.beliefs.redeal import redeal
from krig_env.engine.beliefs.tracking import (
    believed_card,
    join,
    lose_track,
    lot_end,
    lot_start,
    track_hand,
)
from krig_env.engine.compiler.arrays import I64, U64, Ints, Records
from krig_env.engine.compiler.jit import Kernel, compiled, copy_record, inline, stack_zeros
from krig_env.engine.flow import begin_beliefs
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.rng import mix, roll, seed_game
from krig_env.engine.game.state import (
    CARD_VALUES,
    NOBODY,
    AllBeliefs,
    Belief,
    Game,
    Params,
    card_at,
    has,
    players,
    put,
    read_params,
)
from krig_env.engine.scripted.policies import OUTSIDE

APART = U64(0x5851F42D4C957F2D)  # any constant: it parts the worlds from the seat's own die
NEVER, BY_HANDS, BY_SORTED_HANDS = range(3)  # when two worlds count as one


@Kernel
def resample_games(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    seat: int,
    seed: int,
    sees_all: bool,
) -> None:
    """Make game i a world in place, from `seed + i`. Other seats forget, and keep their players."""
    params = read_params(packed)
    for i in range(len(games)):
        seed_game(games[i], seed + U64(i), ~U64(0))  # no dealt game has this number
        if not sees_all:
            redeal(games[i], params, beliefs[i][seat])
            count_worth(games[i], params)
            begin_beliefs(games[i], params, beliefs[i], ~(1 << seat | 1 << params.players))
            if has(params.remembering, params.players):  # what a spectator knows gives nothing away
                keep_true(games[i], params, beliefs[i][params.players])


@Kernel
def draw_worlds(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    public: bool,
    seed: int,
    dice: int,
    each: int,
    merge: int,
    worlds: Sequence[Game],
    world_beliefs: AllBeliefs,
    owners: Ints,
    counts: Ints,
    keys: Ints,
) -> int:
    """Draw `each` worlds for each row, and return how many are left after any `merge`.

    Worlds merge if they agree in every hand and next hand. The first stands for them all, with
    their number in `counts`: it is a fair draw from among them, so no mean is biased.
    """
    params, size, blank = read_params(packed), 0, worlds[len(worlds) - 1]
    for k, i in enumerate(rows):
        spectator, first = beliefs[i][players(blank, params)], size
        die = roll(games[i], seat) if dice < 0 else mix(games[i].layers << 8 | dice)
        key = mix(mix(die ^ APART) + die) ^ U64(seed)  # the sum cannot be undone to give the dice
        copy_record(blank, games[i])
        wipe(blank, params)
        for j in range(each):
            world, twin = worlds[size], first
            copy_record(world, blank)
            seed_game(world, key, j)
            redeal(world, params, spectator if public else beliefs[i][seat])
            keys[size] = hands_key(world, params, merge) if merge else j
            while merge and keys[twin] != keys[size]:
                twin += 1
            if merge and twin < size:
                counts[twin] += 1
                continue
            count_worth(world, params)
            give_notes(world, params, world_beliefs[size], spectator, not public)
            if not public:
                copy_record(world_beliefs[size][seat], beliefs[i][seat])
            owners[size], counts[size], size = k, 1, size + 1
    return size


@inline
def wipe(game: Game, params: Params) -> None:
    """Leave only what all have seen: no card, choice, player or seed."""
    for place in range(len(game.table)):
        game.table[place] = game.table[place] >> 7 << 7 if place < game.table_size else 0
    for seat in range(players(game, params)):
        game.slot[seat], game.script[seat], game.worth[seat] = 0, OUTSIDE, 0.0
        for place in range(len(game.table)):
            put(game, seat, place, 0)
    game.seed = game.number = game.taken = 0
    game.per_worth, game.taker = 0.0, NOBODY


@inline
def hands_key(game: Game, params: Params, merge: int) -> int:
    key = U64(0)
    for seat in range(players(game, params)):
        held = game.hand[seat]
        for place in range(min(held + params.hand, game.count[seat])):
            part = 8 if place >= held else place * (merge == BY_HANDS)
            key += mix(card_at(game, seat, place) | (16 * seat + part) << 8)
    return I64(key)


@compiled
def give_notes(
    world: Game, params: Params, beliefs: Sequence[Belief], spectator: Belief, check: bool
) -> None:
    """Each seat knows what a spectator would, and its own hand."""
    seats = players(world, params)
    copy_record(beliefs[seats], spectator)
    if check:
        keep_true(world, params, beliefs[seats])
    for seat in range(seats):
        copy_record(beliefs[seat], beliefs[seats])
        if world.hand[seat]:  # a spectator does not know the order of a hand
            join(
                world,
                beliefs[seat],
                seat,
                0,
                lot_end(world, beliefs[seat], seat, world.hand[seat] - 1),
            )
            track_hand(world, params, beliefs[seat], seat)


@compiled
def keep_true(world: Game, params: Params, belief: Belief) -> None:
    """Forget what this world belies. It is rare, but a seat may forget what a spectator keeps."""
    there = stack_zeros(CARD_VALUES, np.int16)
    for seat in range(players(world, params)):
        start, sure = 0, lot_start(world, belief, seat, world.hand[seat])
        while start < world.count[seat]:
            end = max(lot_end(world, belief, seat, start), sure)
            for place in range(start, end):
                there[card_at(world, seat, place)] += 1
            for place in range(start, end):
                card = believed_card(world, belief, seat, place)
                if there[card]:
                    there[card] -= 1
                elif card:
                    lose_track(world, params, belief, seat, place)
            for place in range(start, end):
                there[card_at(world, seat, place)] = 0
            start = end
    track_hand(world, params, belief, players(world, params))
