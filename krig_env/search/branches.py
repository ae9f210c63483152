"""Branches: where each of a seat's slots leads, for a critic to value.

With two seats a slot is tried against each of the other's, for a critic that sees all cards. The
*plain* way serves any number of seats: the others lay what they have chosen, and the critic gets
the seat's own observation.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.core.checks import check_memory
from krig_env.engine.compiler import Bools, Floats, Ints, Kernel, Records, copy_record, inline
from krig_env.engine.flow import advance
from krig_env.engine.game.hands import real_slot
from krig_env.engine.game.rewards import count_worth, end_reward, potential
from krig_env.engine.game.state import (
    PLAYING,
    AllBeliefs,
    Belief,
    Game,
    Params,
    has,
    players,
    read_params,
)
from krig_env.engine.games import Games
from krig_env.engine.observations.fields import read_offsets, read_units
from krig_env.engine.observations.global_state import global_state_width, write_global_state
from krig_env.engine.observations.observe import observe
from krig_env.engine.params import copy_records


class Branches(NamedTuple):
    """A branch goes on to the next choice or to the game's end, with the chance of its game."""

    pays: Floats  # (games, own slots, the other's or 1): the pay, or if it goes on the potential
    places: Ints  # (branches that go on,): where each is in the flat `pays`
    after: Floats  # (those, width): its overview or observation

    def table(self, values: Floats) -> Floats:
        """`pays`, with a critic's value added for each branch that goes on."""
        (table := self.pays.copy()).reshape(-1)[self.places] += values.ravel()
        return table


def _room(games: Games, shape: tuple[int, int, int], width: int) -> tuple[Any, ...]:
    check_memory(f"looking ahead in {shape[0]:,} games", 4 * (size := math.prod(shape)) * width)
    spare = np.empty_like(games.state[:1]), np.empty((1, games.rules.players), games.layout.belief)
    arrays = (
        np.zeros(shape, np.float32),
        np.empty(size, np.int64),
        np.empty((size, width), np.float32),
    )
    return *spare, Branches(*arrays)


def branch(
    games: Games, rows: Ints, seat: int, chances: Floats, is_sorted: Bools, sides: int = 1
) -> Branches:
    """Try each of a seat's slots against each of the other's that has a chance in `rows`.

    The seat's are as the batch shows them, and the other's are sorted where `is_sorted`. With two
    `sides`, the overview from the seat's side is followed by that from the other's.
    """
    games.remember()
    shape = len(rows), games.rules.hand, games.rules.hand
    room = _room(games, shape, sides * global_state_width(games.rules))
    given = rows, seat, np.ascontiguousarray(chances > 0), is_sorted, sides
    ways = try_pairs(*games.arrays, *given, *room, variant=games.variant())
    return Branches(room[2].pays, room[2].places[:ways], room[2].after[:ways])


def branch_plainly(games: Games, rows: Ints, seat: int) -> Branches:
    """Try each of a seat's slots against those that the others have chosen."""
    games.remember([seat])
    room, setup = (
        _room(games, (len(rows), games.rules.hand, 1), games.width),
        copy_records(games.params),
    )
    setup["remembering"] = 1 << seat
    ways = try_slots(games.state, setup, games.beliefs, rows, seat, *room, variant=games.variant())
    return Branches(room[2].pays, room[2].places[:ways], room[2].after[:ways])


@Kernel
def try_pairs(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    tried: Bools,
    is_sorted: Bools,
    sides: int,
    spare: Sequence[Game],
    spare_beliefs: AllBeliefs,
    out: Branches,
) -> int:
    params, ways, copy, copied = read_params(packed), 0, spare[0], spare_beliefs[0]
    for k, i in enumerate(rows):
        for a in range(max(1, games[i].hand[seat]) * (games[i].end == PLAYING)):
            for b in range(params.hand):
                if not tried[k, b]:
                    continue
                copy_record(copy, games[i])
                for one in range(2):
                    copy_record(copied[one], beliefs[i][one])
                copy.slot[1 - seat] = real_slot(copy, params, 1 - seat, b, is_sorted[k])
                if goes_on(copy, params, copied, seat, a):
                    for side in range(sides):
                        start = side * (out.after.shape[1] // 2)
                        write_global_state(
                            copy, params, copied, seat ^ side, out.after[ways][start:]
                        )
                    out.places[ways], ways = (k * params.hand + a) * params.hand + b, ways + 1
                else:
                    out.pays[k, a, b] = end_reward(copy, params, seat)
    return ways


@Kernel
def try_slots(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    spare: Sequence[Game],
    spare_beliefs: AllBeliefs,
    out: Branches,
) -> int:
    params, ways, copy, copied = read_params(packed), 0, spare[0], spare_beliefs[0]
    for k, i in enumerate(rows):
        for a in range(max(1, games[i].hand[seat])):
            copy_record(copy, games[i])
            copy_record(copied[seat], beliefs[i][seat])
            if goes_on(copy, params, copied, seat, a):
                if params.shaped:
                    count_worth(copy, params)
                out.pays[k, a, 0] = potential(copy, params, seat) if params.shaped else 0.0
                observe(
                    copy,
                    params,
                    copied,
                    seat,
                    read_offsets(packed),
                    read_units(packed),
                    out.after[ways],
                )
                out.places[ways], ways = k * params.hand + a, ways + 1
            else:
                out.pays[k, a, 0] = end_reward(copy, params, seat)
    return ways


@inline
def goes_on(game: Game, params: Params, beliefs: Sequence[Belief], seat: int, shown: int) -> bool:
    """Lay a slot, and play to the next choice. Returns whether the seat's game is still on."""
    game.slot[seat], most = real_slot(game, params, seat, shown, params.sort_hand), 0
    while game.end == PLAYING and has(game.alive, seat):
        if most > 1:
            return True
        advance(game, params, beliefs)
        for one in range(players(game, params)):
            most = max(most, game.hand[one])
    return False
