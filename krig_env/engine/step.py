"""The kernels that deal, step and observe a batch of games, each in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from krig_env.engine.compiler.arrays import U64, Floats, Ints, Records
from krig_env.engine.compiler.jit import Kernel, inline, row
from krig_env.engine.flow import advance, begin_beliefs, start
from krig_env.engine.game.hands import position, real_slot
from krig_env.engine.game.rewards import end_reward, ending, move_worth, potential
from krig_env.engine.game.rng import roll
from krig_env.engine.game.state import (
    CAP,
    PLAYING,
    AllBeliefs,
    Game,
    OptionalBeliefs,
    Params,
    has,
    read_params,
    read_places,
    read_units,
)
from krig_env.engine.observations.observe import observe, write_mask
from krig_env.engine.scripted.policies import (
    FACES,
    SCRIPTS,
    choose,
    rolls,
    scripted_slot,
    slot_with_die,
)

TERMINATED, TRUNCATED, ACTIVE, ENDING = range(4)  # the parts of `flags`


@Kernel
def step_games(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    slots: Ints,
    observations: Floats,
    masks: Ints,
    rewards: Floats,
    flags: Ints,
    totals: Ints,
) -> int:
    """Lay a layer in each game, and report on its watched seats.

    A game whose watched seats have all ended their episodes is dealt anew instead. With no watched
    seat, a game that is over stays so. The arrays are flat, with a row for each watched seat;
    `totals` has each game's rounds, then its wars. Returns how many episodes ended, or -1 and moves
    nothing if a slot is out of range.
    """
    params, rows, ended, bad = read_params(packed), len(slots), 0, False
    for slot in slots:
        bad |= U64(slot) >= U64(params.hand)
    if bad:
        return -1
    width, places, units = (
        len(observations) // max(1, rows),
        read_places(packed),
        read_units(packed),
    )
    lowest = params.first_agent
    for i in range(len(games)):
        game, seat_beliefs, first = games[i], row(beliefs, i), i * params.num_agents - lowest
        before = active(game, params)
        if before or (not params.num_agents and game.end == PLAYING):
            for seat in range(lowest, lowest + params.num_agents):
                game.slot[seat] = real_slot(
                    game, params, seat, slots[first + seat], params.sort_hand
                )
                rewards[first + seat] = potential(game, params, seat) if params.shaped else 0.0
            choose(game, params, seat_beliefs)
            advance(game, params, seat_beliefs)
            if params.shaped:
                move_worth(game, params)
        elif params.num_agents and not params.stays_ended:
            game.number += U64(1)
            start(game, params, seat_beliefs)
        after = active(game, params)
        for seat in range(lowest, lowest + params.num_agents):
            at, end, reward = first + seat, ending(game, seat), 0.0
            if params.shaped and has(before, seat):
                reward = params.deck.gamma * potential(game, params, seat) - rewards[at]
            flags[TERMINATED * rows + at] = flags[TRUNCATED * rows + at] = False
            if has(before & ~after, seat):
                flags[TERMINATED * rows + at] = end not in (PLAYING, CAP)
                flags[TRUNCATED * rows + at] = end == CAP or out_of_time(game, params)
                reward += end_reward(game, params, seat)
                ended += 1
            flags[ACTIVE * rows + at], flags[ENDING * rows + at] = has(after, seat), end
            rewards[at] = reward
            observe(game, params, seat_beliefs, seat, places, units, observations[at * width :])
            write_mask(game, params, seat, masks[at * params.hand :])
        totals[i], totals[len(games) + i] = game.rounds, game.wars
    return ended


@inline
def out_of_time(game: Game, params: Params) -> bool:
    return 0 < params.max_layers <= game.layers


@inline
def active(game: Game, params: Params) -> int:
    """The watched seats whose episodes are running."""
    if game.end != PLAYING or out_of_time(game, params):
        return 0
    return game.alive & (1 << params.num_agents) - 1 << params.first_agent


@Kernel
def settle_slots(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, slots: Ints
) -> None:
    """Set every seat's slot as `step_games` is about to."""
    params = read_params(packed)
    for i in range(len(games)):
        for seat in range(params.num_agents):
            shown = slots[i * params.num_agents + seat]
            games[i].slot[seat] = real_slot(games[i], params, seat, shown, params.sort_hand)
        if games[i].end == PLAYING:
            choose(games[i], params, row(beliefs, i))


@Kernel
def start_games(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, rows: Ints
) -> None:
    params = read_params(packed)
    for i in rows:
        start(games[i], params, row(beliefs, i))


@Kernel
def start_notes(games: Sequence[Game], packed: Records, beliefs: AllBeliefs, seats: int) -> None:
    for i in range(len(games)):
        begin_beliefs(games[i], read_params(packed), beliefs[i], seats)


@Kernel
def observe_games(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    rows: Ints,
    seat: int,
    observations: Floats,
    masks: Ints,
) -> None:
    params, places, units = read_params(packed), read_places(packed), read_units(packed)
    for k, i in enumerate(rows):
        observe(games[i], params, row(beliefs, i), seat, places, units, observations[k])
        write_mask(games[i], params, seat, masks[k])


@Kernel
def script_slots(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    seat: int,
    script: int,
    slots: Ints,
) -> None:
    for i in range(len(games)):
        slots[i] = scripted_slot(games[i], read_params(packed), row(beliefs, i), seat, script)


def script_chances(arrays: Sequence[Any], rows: Ints, seat: int, name: str) -> Floats:
    """How likely a script is to lay each slot, as they are held. A die shows all its faces."""
    script, counts = SCRIPTS[name], np.zeros((len(rows), arrays[1]["hand"].item()))
    faces = FACES if rolls(script.function) else 1
    count_faces(*arrays, rows, seat, script.number, faces, counts)
    return counts / faces


@Kernel
def count_faces(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    rows: Ints,
    seat: int,
    script: int,
    faces: int,
    counts: Floats,
) -> None:
    params = read_params(packed)
    for k, i in enumerate(rows):
        for face in range(faces):
            counts[k, slot_with_die(games[i], params, row(beliefs, i), seat, script, face)] += 1


@Kernel
def take_slots(
    games: Sequence[Game],
    packed: Records,
    _notes: None,
    rows: Ints,
    seat: int,
    sort_hand: int,
    lays: bool,
    slots: Ints,
    chances: Floats,
) -> None:
    """A player's answer becomes its seat's slot if it `lays`, or else what the batch shows of that.

    Where `chances` has rows, the slots are drawn from those with the seat's dice.
    """
    params = read_params(packed)
    for k in range(len(chances)):
        left = (roll(games[rows[k]], seat) >> U64(11)) * 2.0**-53
        for slot in range(params.hand):
            slots[k] = slot if left >= 0 and chances[k, slot] > 0 else slots[k]
            left -= chances[k, slot]
    for k, i in enumerate(rows):
        game = games[i]
        slot = real_slot(game, params, seat, slots[k], sort_hand)
        if lays:
            game.slot[seat] = slot
        else:
            slot *= slot < game.hand[seat]
            shown = position(game, params, seat, slot) if params.sort_hand else slot
            slots[k] = shown * has(game.laying, seat)
