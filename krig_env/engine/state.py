"""The records that compiled code works on, and the small functions that read them.

A seat's cards lie in one ring, top first: its hand, its pile, then its side pile. A set of seats
is a bit mask. Card 0 means no card, or an unknown one.
"""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from krig_env.engine.jit import inline
from krig_env.rules import HIGHEST_CARD, MAX_CARDS, MAX_PLAYERS

Array: TypeAlias = Any
Game: TypeAlias = Any
Notes: TypeAlias = Any
Setup: TypeAlias = Any
# Casts. Numba compiles a function again for each type of number that it is called with.
I64: Any = np.int64
U64: Any = np.uint64

# A rule's word is stored as its place in the tuple of `rules.py`.
SHUFFLED, WINNER_FIRST, LOSER_FIRST, NEWEST_FIRST, BY_SEAT, HIGH_FIRST, SIDE_PILE = range(7)
SHORT_LOSES, SHORT_LAST_CARD, SHORT_DRAWS = range(3)
WAR_ALL, WAR_TIED = range(2)
CLASSIC, CHOOSE = range(2)
REFILL_EMPTY, REFILL_EACH = range(2)

ENDS = (None, "won", "draw", "cycle", "cap", "lost")  # a game is never "lost", but a seat is
PLAYING, WON, DRAW, CYCLE, CAP, LOST = range(6)
FROM_DECK, AS_GIVEN, SHUFFLE_GIVEN = range(3)
NOBODY = -1
CARD_VALUES = HIGHEST_CARD + 1

# What all games of a batch share: the rules, the deal, and what an environment asks for.
SETUP = np.dtype(
    [
        ("players", "i8"),
        ("ranks", "i8"),
        ("suits", "i8"),
        ("face_down", "i8"),
        ("pickup", "i8"),
        ("short", "i8"),
        ("war", "i8"),
        ("variant", "i8"),
        ("hand", "i8"),  # 1 in the classic game
        ("refill", "i8"),
        ("max_rounds", "i8"),
        ("can_cycle", "?"),
        ("shaped", "?"),
        ("gamma", "f8"),
        ("observation", "i8"),
        ("max_layers", "i8"),  # 0 is no limit
        ("dealing", "i8"),
        ("deal", "i1", MAX_CARDS),  # the deck, or the given piles end to end
        ("pile_sizes", "i2", MAX_PLAYERS),
        ("copies", "i2", CARD_VALUES),  # of each card, as far as the players know
        ("worth", "f8", CARD_VALUES),
    ],
    align=True,
)


@cache
def _layout(seats: int, ring: int) -> tuple[np.dtype, np.dtype]:
    game = [
        ("chance", "u8", 2),  # the generator for the deal and the pickups
        ("rounds", "i8"),
        ("layers", "i8"),
        ("alive", "i4"),  # seats that are not out
        ("fight", "i4"),
        ("laying", "i4"),  # seats that lay in the next layer
        ("shuffling", "i8"),  # seats with loose cards
        ("layer", "i4"),  # layers on the table
        ("table_size", "i4"),
        ("downs", "i4"),  # down layers to come before the next up layer
        ("depth", "i4"),  # wars in this round
        ("end", "i4"),
        ("taker", "i4"),  # who took the last table
        ("taken", "i4"),  # its size; it stays readable in `table` until the next layer
        ("top", "i4", seats),  # where in the ring the first card is
        ("count", "i4", seats),  # cards held, with hand and side pile
        ("hand", "i4", seats),
        ("side", "i4", seats),
        ("loose", "i4", seats),  # bottom cards that wait to be shuffled
        ("up", "i1", seats),  # the last up layer
        ("slot", "i1", seats),  # each seat's choice
        ("policy", "i4", seats),
        ("wars", "i8"),
        ("ran_out", "i8"),  # `layers` when a seat last had no card for a war
        ("dice", "u8"),  # the key of the scripted policies' chance
        ("seed", "u8"),
        ("number", "u8"),  # which game of that seed
        ("cards", "i1", (seats, ring)),
        ("table", "i4", ring),  # in the order laid; see `entry`
    ]
    notes = [  # one seat's memory; see notes.py
        ("card", "i1", (seats, ring)),
        ("joined", "i1", (seats, ring + 1)),
        ("table", "i1", ring),
        ("doubt", "f4", (seats, 3)),
    ]
    return np.dtype(game, align=True), np.dtype(notes, align=True)


def layout(players: int, cards: int) -> tuple[np.dtype, np.dtype]:
    """The types of a game and of a seat's notes. Each of the three sizes compiles once."""
    if cards > 64:
        return _layout(MAX_PLAYERS, 512)
    return _layout(2 if players == 2 else MAX_PLAYERS, 64)


@inline
def players(game: Game, rules: Setup) -> int:
    """`rules.players`, but a constant in the smallest layout, so that its loops unroll."""
    return 2 if len(game.top) == 2 else rules.players


@inline
def wrap(game: Game, index: int) -> int:
    return index & (len(game.table) - 1)


@inline
def card_at(game: Game, seat: int, place: int) -> int:
    """The card `place` below the top of what a seat holds."""
    return I64(game.cards[seat, wrap(game, game.top[seat] + place)])


@inline
def put(game: Game, seat: int, place: int, card: int) -> None:
    game.cards[seat, wrap(game, game.top[seat] + place)] = card


@inline
def entry(layer: int, seat: int, card: int) -> int:
    """A card on the table, with who laid it and when, as one number."""
    return layer << 10 | seat << 7 | card


@inline
def unpack(laid: int) -> tuple[int, int, int]:
    """The layer, seat and card of an `entry`."""
    return laid >> 10, laid >> 7 & 7, laid & 127


@inline
def has(seats: int, seat: int) -> bool:
    return seats >> seat & 1 != 0


@inline
def alone(seats: int) -> bool:
    """Whether a set that is not empty holds one seat."""
    return seats & (seats - 1) == 0


@inline
def first(seats: int) -> int:
    return trailing_zeros(I64(seats))


@inline
def clockwise(game: Game, rules: Setup, seat: int, steps: int) -> int:
    """The seat that is `steps` (0 to players) on from `seat`."""
    seats = players(game, rules)
    return seat + steps - seats if seat + steps >= seats else seat + steps
