"""Branches: where each of a seat's slots leads, for a critic to value.

With two seats, `branch` tries a slot against each of the other's, for a critic that sees all cards.
`branch_plainly` serves any number of seats: the others lay what they have chosen, and the critic
gets the seat's own observation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from krig_env.core.checks import check_memory
from krig_env.engine import Games, stepping_variant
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
from krig_env.engine.observations.fields import read_offsets, read_units
from krig_env.engine.observations.global_state import global_state_width, write_global_state
from krig_env.engine.observations.observe import observe
from krig_env.engine.params import copy_records


class Branches(NamedTuple):
    """Copies of some games, each played to the next choice or to the end with its game's shuffles.

    Attributes:
        payoffs: (games, own slots, the other's or 1): the final reward where a branch ends the
            seat's game. Where it goes on, the part of its value that is not the critic's.
        places: For each branch that goes on, where it is in the flattened `payoffs`.
        after: For each of those, the critic's input: a global state or an observation.
    """

    payoffs: Floats
    places: Ints
    after: Floats

    def table(self, values: Floats) -> Floats:
        """Return `payoffs`, with a critic's value added for each branch that goes on."""
        table = self.payoffs.copy()
        table.reshape(-1)[self.places] += values.ravel()
        return table


class _Scratch(NamedTuple):
    """One game with its seats' beliefs, on which each branch is played."""

    games: Sequence[Game]
    beliefs: Sequence[Belief]


def branch(
    games: Games, rows: Ints, seat: int, tried: Floats | Bools, is_sorted: Bools, sides: int = 1
) -> Branches:
    """Try each of a seat's slots against the other seat's, in games with two seats.

    Args:
        games: The batch, which does not change.
        rows: Which of its games.
        seat: The seat. Its slots are as the batch shows them.
        tried: (rows, slots): above 0 for the other seat's slots that are to be tried.
        is_sorted: For each row, whether those are slots of its sorted hand.
        sides: With 2, the global state from the seat's side is followed by that from the other's.

    Returns:
        The branches. The payoff of one that goes on is 0.
    """
    games.remember()
    slots = games.rules.hand
    out = _empty_branches((len(rows), slots, slots), sides * global_state_width(games.rules))
    is_tried = np.ascontiguousarray(tried > 0)
    scratch = _scratch(games)
    count = try_pairs(
        *games.arrays,
        rows,
        seat,
        is_tried,
        is_sorted,
        sides,
        scratch,
        out,
        variant=stepping_variant(games),
    )
    return Branches(out.payoffs, out.places[:count], out.after[:count])


def branch_plainly(games: Games, rows: Ints, seat: int) -> Branches:
    """Try each of a seat's slots against those that the other seats have chosen.

    Args:
        games: The batch, which does not change.
        rows: Which of its games.
        seat: The seat. Its slots and its observations are as the batch shows them.

    Returns:
        The branches. If the batch's reward is shaped, one that goes on has its potential as payoff.
    """
    games.remember([seat])
    out = _empty_branches((len(rows), games.rules.hand, 1), games.width)
    params = copy_records(games.params)
    params["remembering"] = 1 << seat
    count = try_slots(
        games.state,
        params,
        games.beliefs,
        rows,
        seat,
        _scratch(games),
        out,
        variant=stepping_variant(games),
    )
    return Branches(out.payoffs, out.places[:count], out.after[:count])


def _empty_branches(shape: tuple[int, int, int], width: int) -> Branches:
    size = math.prod(shape)
    check_memory(f"looking ahead in {shape[0]:,} games", 4 * size * width)
    return Branches(
        payoffs=np.zeros(shape, np.float32),
        places=np.empty(size, np.int64),
        after=np.empty((size, width), np.float32),
    )


def _scratch(games: Games) -> _Scratch:
    state = np.empty(1, games.state.dtype)
    beliefs = np.empty(games.rules.players, games.layout.belief)
    return _Scratch(cast(Sequence[Game], state), cast(Sequence[Belief], beliefs))


@Kernel
def try_pairs(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    is_tried: Bools,
    is_sorted: Bools,
    sides: int,
    scratch: _Scratch,
    out: Branches,
) -> int:
    """Do `branch`, and return how many branches go on."""
    params = read_params(packed)
    copy = scratch.games[0]
    count = 0
    for k in range(len(rows)):
        game = games[rows[k]]
        if game.end != PLAYING:
            continue
        for own in range(max(1, game.hand[seat])):
            for other in range(params.hand):
                if not is_tried[k, other]:
                    continue
                copy_record(copy, game)
                for observer in range(2):
                    copy_record(scratch.beliefs[observer], beliefs[rows[k]][observer])
                copy.slot[1 - seat] = real_slot(copy, params, 1 - seat, other, is_sorted[k])
                if not goes_on(copy, params, scratch.beliefs, seat, own):
                    out.payoffs[k, own, other] = end_reward(copy, params, seat)
                    continue
                for side in range(sides):
                    start = side * (out.after.shape[1] // 2)
                    state = out.after[count][start:]
                    write_global_state(copy, params, scratch.beliefs, seat ^ side, state)
                out.places[count] = (k * params.hand + own) * params.hand + other
                count += 1
    return count


@Kernel
def try_slots(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    scratch: _Scratch,
    out: Branches,
) -> int:
    """Do `branch_plainly`, and return how many branches go on."""
    params = read_params(packed)
    offsets = read_offsets(packed)
    units = read_units(packed)
    copy = scratch.games[0]
    count = 0
    for k in range(len(rows)):
        game = games[rows[k]]
        for own in range(max(1, game.hand[seat])):
            copy_record(copy, game)
            copy_record(scratch.beliefs[seat], beliefs[rows[k]][seat])
            if not goes_on(copy, params, scratch.beliefs, seat, own):
                out.payoffs[k, own, 0] = end_reward(copy, params, seat)
                continue
            if params.shaped:
                count_worth(copy, params)
                out.payoffs[k, own, 0] = potential(copy, params, seat)
            observe(copy, params, scratch.beliefs, seat, offsets, units, out.after[count])
            out.places[count] = k * params.hand + own
            count += 1
    return count


@inline
def goes_on(game: Game, params: Params, beliefs: Sequence[Belief], seat: int, shown: int) -> bool:
    """Lay a slot, and play to the next choice. Return whether the seat's game is still on."""
    game.slot[seat] = real_slot(game, params, seat, shown, params.sort_hand)
    largest_hand = 0
    while game.end == PLAYING and has(game.alive, seat):
        if largest_hand > 1:
            return True
        advance(game, params, beliefs)
        for other in range(players(game, params)):
            largest_hand = max(largest_hand, game.hand[other])
    return False
