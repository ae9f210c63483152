"""The compiled side of `Numbering`: nodes as keys, and a hash table of them.

A key is a row of small numbers. In order, it holds:

- the `HEAD` fields of the game;
- for each seat, its `PER_SEAT` fields and then its cards;
- the cards on the table, each with its seat and layer if their order matters.

The key of a game that has ended is all 0, but for the winner's bit in the first place.
"""

from collections.abc import Sequence
from typing import NamedTuple

from krig_env.engine.compiler import I64, U64, Ints, Kernel, Records, compiled, inline
from krig_env.engine.game.rng import mix
from krig_env.engine.game.state import (
    PLAYING,
    WON,
    Game,
    card_at,
    entry,
    has,
    players,
    put,
    read_params,
    unpack,
)

HEAD = 7
ALIVE, FIGHT, LAYING, DOWNS, LAYER, DEPTH, TABLE_SIZE = range(HEAD)
PER_SEAT = 5
COUNT, HAND, SIDE, LOOSE, LAST_UP = range(PER_SEAT)
PER_ORDERED_CARD = 3
FNV_PRIME = U64(1099511628211)


class KeyFormat(NamedTuple):
    """What a key tells apart. Cards whose order it does not tell are sorted.

    Attributes:
        last_up: The cards of the last up layer.
        ordered_sides: The order of the side piles.
        ordered_table: The order of the table, and who laid each card.
        sorted_hands: The seats whose hands are sorted, as a bit mask.
    """

    last_up: bool
    ordered_sides: bool
    ordered_table: bool
    sorted_hands: int


@Kernel
def pack_keys(games: Sequence[Game], packed: Records, key_format: KeyFormat, keys: Ints) -> None:
    """Write each game's key into its row of `keys`, which come as zeros."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        key = keys[i]
        if game.end == WON:
            key[ALIVE] = game.alive
        if game.end != PLAYING:
            continue
        key[ALIVE] = game.alive
        key[FIGHT] = game.fight
        key[LAYING] = game.laying
        key[DOWNS] = game.downs
        key[LAYER] = game.layer
        key[DEPTH] = game.depth
        key[TABLE_SIZE] = game.table_size
        at = I64(HEAD)
        for seat in range(players(game, params)):
            at = _pack_seat(game, seat, key_format, key, at)
        _pack_table(game, key_format, key, at)


@inline
def _pack_seat(game: Game, seat: int, key_format: KeyFormat, key: Ints, at: int) -> int:
    """Write a seat's part of a key from the place `at`, and return the place after it."""
    count = I64(game.count[seat])
    loose = I64(game.loose[seat]) if has(game.shuffling, seat) else 0
    key[at + COUNT] = count
    key[at + HAND] = game.hand[seat]
    key[at + SIDE] = game.side[seat]
    key[at + LOOSE] = loose
    if key_format.last_up:
        key[at + LAST_UP] = game.up[seat]
    start = at + PER_SEAT
    stop = start + count
    for place in range(count):
        key[start + place] = card_at(game, seat, place)
    if has(key_format.sorted_hands, seat):
        _sort(key, start, start + min(game.hand[seat], count - loose))
    unordered = loose if key_format.ordered_sides else max(loose, game.side[seat])
    _sort(key, stop - unordered, stop)
    return stop


@inline
def _pack_table(game: Game, key_format: KeyFormat, key: Ints, at: int) -> None:
    for place in range(game.table_size):
        layer, seat, card = unpack(game.table[place])
        if key_format.ordered_table:
            start = at + PER_ORDERED_CARD * place
            key[start] = card
            key[start + 1] = seat
            key[start + 2] = layer
        else:
            key[at + place] = card
    if not key_format.ordered_table:
        _sort(key, at, at + game.table_size)


@compiled
def _sort(key: Ints, start: int, stop: int) -> None:
    """Sort a few places of a key by insertion."""
    for i in range(start + 1, stop):
        place = i
        while place > start and key[place - 1] > key[place]:
            key[place - 1], key[place] = key[place], key[place - 1]
            place -= 1


@Kernel
def unpack_keys(games: Sequence[Game], packed: Records, key_format: KeyFormat, keys: Ints) -> None:
    """Fill `games`, which come as zeros, with a position that has each of `keys`."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        key = keys[i]
        game.alive = key[ALIVE]
        game.fight = key[FIGHT]
        game.laying = key[LAYING]
        game.downs = key[DOWNS]
        game.layer = key[LAYER]
        game.depth = key[DEPTH]
        game.table_size = key[TABLE_SIZE]
        game.rounds = -2  # so that no next move reaches the cap
        at = I64(HEAD)
        for seat in range(players(game, params)):
            at = _unpack_seat(game, seat, key, at)
        for place in range(game.table_size):
            if key_format.ordered_table:
                start = at + PER_ORDERED_CARD * place
                game.table[place] = entry(I64(key[start + 2]), I64(key[start + 1]), key[start])
            else:
                game.table[place] = entry(game.layer - 1, 0, key[at + place])


@inline
def _unpack_seat(game: Game, seat: int, key: Ints, at: int) -> int:
    """Read a seat's part of a key from the place `at`, and return the place after it."""
    game.count[seat] = key[at + COUNT]
    game.hand[seat] = key[at + HAND]
    game.side[seat] = key[at + SIDE]
    game.loose[seat] = key[at + LOOSE]
    game.up[seat] = key[at + LAST_UP]
    if game.loose[seat]:
        game.shuffling |= 1 << seat
    start = at + PER_SEAT
    for place in range(game.count[seat]):
        put(game, seat, place, key[start + place])
    return start + game.count[seat]


@Kernel
def look_up(known: Ints, index: Ints, size: int, keys: Ints, add: bool, numbers: Ints) -> int:
    """Find keys in a hash table with linear probing.

    Args:
        known: The table's keys, by number, with room for more.
        index: For each place, a key's number plus 1, or 0. Its length is a power of two.
        size: How many keys are known.
        keys: The keys to find.
        add: Whether a new key gets the next number.
        numbers: Is filled with each key's number, or -1 for one that is not known.

    Returns:
        How many keys are known now.
    """
    mask = len(index) - 1
    for k in range(len(keys)):
        place = _hash(keys[k]) & mask
        while index[place] and _differ(keys[k], known[index[place] - 1]):
            place = (place + 1) & mask
        if add and not index[place]:
            for i in range(keys.shape[1]):
                known[size, i] = keys[k, i]
            size += 1
            index[place] = size
        numbers[k] = index[place] - 1
    return size


@inline
def _hash(key: Ints) -> int:
    code = U64(0)
    for i in range(len(key)):
        code = code * FNV_PRIME + U64(key[i])
    return I64(mix(code) >> U64(1))


@compiled
def _differ(one: Ints, other: Ints) -> bool:
    found = False
    for i in range(len(one)):
        found |= one[i] != other[i]
    return found
