"""The kernels that deal, step and observe a batch of games, each in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from krig_env.engine.compiler.arrays import U64, Floats, Ints, Records
from krig_env.engine.compiler.jit import Kernel, inline, row
from krig_env.engine.flow import advance, begin_notes, start
from krig_env.engine.game.chance import roll
from krig_env.engine.game.hands import position, real_slot
from krig_env.engine.game.rewards import ending, move_worth, pay, potential
from krig_env.engine.game.state import (
    CAP,
    PLAYING,
    AllNotes,
    EveryNote,
    Game,
    Setup,
    has,
    read,
    read_places,
    read_units,
)
from krig_env.engine.observe import observe, write_mask
from krig_env.engine.players.scripts import (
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
    setup: Records,
    notes: AllNotes,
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
    rules, rows, ended, bad = read(setup), len(slots), 0, False
    for slot in slots:
        bad |= U64(slot) >= U64(rules.hand)
    if bad:
        return -1
    width, places, units = len(observations) // max(1, rows), read_places(setup), read_units(setup)
    lowest = rules.first_watched
    for i in range(len(games)):
        game, seat_notes, first = games[i], row(notes, i), i * rules.watched - lowest
        before = active(game, rules)
        if before or (not rules.watched and game.end == PLAYING):
            for seat in range(lowest, lowest + rules.watched):
                game.slot[seat] = real_slot(game, rules, seat, slots[first + seat], rules.sort_hand)
                rewards[first + seat] = potential(game, rules, seat) if rules.shaped else 0.0
            choose(game, rules, seat_notes)
            advance(game, rules, seat_notes)
            if rules.shaped:
                move_worth(game, rules)
        elif rules.watched and not rules.stays_ended:
            game.number += U64(1)
            start(game, rules, seat_notes)
        after = active(game, rules)
        for seat in range(lowest, lowest + rules.watched):
            at, end, reward = first + seat, ending(game, seat), 0.0
            if rules.shaped and has(before, seat):
                reward = rules.deck.gamma * potential(game, rules, seat) - rewards[at]
            flags[TERMINATED * rows + at] = flags[TRUNCATED * rows + at] = False
            if has(before & ~after, seat):
                flags[TERMINATED * rows + at] = end not in (PLAYING, CAP)
                flags[TRUNCATED * rows + at] = end == CAP or out_of_time(game, rules)
                reward += pay(game, rules, seat)
                ended += 1
            flags[ACTIVE * rows + at], flags[ENDING * rows + at] = has(after, seat), end
            rewards[at] = reward
            observe(game, rules, seat_notes, seat, places, units, observations[at * width :])
            write_mask(game, rules, seat, masks[at * rules.hand :])
        totals[i], totals[len(games) + i] = game.rounds, game.wars
    return ended


@inline
def out_of_time(game: Game, rules: Setup) -> bool:
    return 0 < rules.max_layers <= game.layers


@inline
def active(game: Game, rules: Setup) -> int:
    """The watched seats whose episodes are running."""
    if game.end != PLAYING or out_of_time(game, rules):
        return 0
    return game.alive & (1 << rules.watched) - 1 << rules.first_watched


@Kernel
def settle_slots(games: Sequence[Game], setup: Records, notes: AllNotes, slots: Ints) -> None:
    """Set every seat's slot as `step_games` is about to."""
    rules = read(setup)
    for i in range(len(games)):
        for seat in range(rules.watched):
            shown = slots[i * rules.watched + seat]
            games[i].slot[seat] = real_slot(games[i], rules, seat, shown, rules.sort_hand)
        if games[i].end == PLAYING:
            choose(games[i], rules, row(notes, i))


@Kernel
def start_games(games: Sequence[Game], setup: Records, notes: AllNotes, rows: Ints) -> None:
    rules = read(setup)
    for i in rows:
        start(games[i], rules, row(notes, i))


@Kernel
def start_notes(games: Sequence[Game], setup: Records, notes: EveryNote, seats: int) -> None:
    for i in range(len(games)):
        begin_notes(games[i], read(setup), notes[i], seats)


@Kernel
def observe_games(
    games: Sequence[Game],
    setup: Records,
    notes: AllNotes,
    rows: Ints,
    seat: int,
    observations: Floats,
    masks: Ints,
) -> None:
    rules, places, units = read(setup), read_places(setup), read_units(setup)
    for k, i in enumerate(rows):
        observe(games[i], rules, row(notes, i), seat, places, units, observations[k])
        write_mask(games[i], rules, seat, masks[k])


@Kernel
def script_slots(
    games: Sequence[Game], setup: Records, notes: AllNotes, seat: int, script: int, slots: Ints
) -> None:
    for i in range(len(games)):
        slots[i] = scripted_slot(games[i], read(setup), row(notes, i), seat, script)


def script_chances(arrays: Sequence[Any], rows: Ints, seat: int, name: str) -> Floats:
    """How likely a script is to lay each slot, as they are held. A die shows all its faces."""
    script, counts = SCRIPTS[name], np.zeros((len(rows), arrays[1]["hand"].item()))
    faces = FACES if rolls(script.function) else 1
    count_faces(*arrays, rows, seat, script.number, faces, counts)
    return counts / faces


@Kernel
def count_faces(
    games: Sequence[Game],
    setup: Records,
    notes: AllNotes,
    rows: Ints,
    seat: int,
    script: int,
    faces: int,
    counts: Floats,
) -> None:
    rules = read(setup)
    for k, i in enumerate(rows):
        for face in range(faces):
            counts[k, slot_with_die(games[i], rules, row(notes, i), seat, script, face)] += 1


@Kernel
def take_slots(
    games: Sequence[Game],
    setup: Records,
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
    rules = read(setup)
    for k in range(len(chances)):
        left = (roll(games[rows[k]], seat) >> U64(11)) * 2.0**-53
        for slot in range(rules.hand):
            slots[k] = slot if left >= 0 and chances[k, slot] > 0 else slots[k]
            left -= chances[k, slot]
    for k, i in enumerate(rows):
        game = games[i]
        slot = real_slot(game, rules, seat, slots[k], sort_hand)
        if lays:
            game.slot[seat] = slot
        else:
            slot *= slot < game.hand[seat]
            shown = position(game, rules, seat, slot) if rules.sort_hand else slot
            slots[k] = shown * has(game.laying, seat)
