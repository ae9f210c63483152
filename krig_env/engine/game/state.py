"""The records that compiled code works on, and the small functions that read them.

The classes here are never made: each describes a NumPy record, field by field. A seat's cards lie
in one ring, top first: its hand, its pile, then its side pile. A set of seats is a bit mask. Card 0
means no card, or an unknown one.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

import numpy as np

from krig_env.core.pickups import PICKUPS
from krig_env.core.rules import (
    HIGHEST_CARD,
    MAX_CARDS,
    MAX_PLAYERS,
    REFILLS,
    SHORTS,
    VARIANTS,
    WARS,
)
from krig_env.engine.compiler.arrays import I64, Floats, Ints, Records
from krig_env.engine.compiler.jit import inline, reader, trailing_zeros
from krig_env.engine.observations.fields import Places, Units

# A rule's word is stored as its place among the words of that rule.
SHUFFLED, SIDE_PILE = map([*PICKUPS].index, ("shuffled", "side_pile"))
SHORT_LAST_CARD, SHORT_DRAWS = map(SHORTS.index, ("last_card", "draw"))
WAR_TIED, CHOOSE, REFILL_EACH = WARS.index("tied"), VARIANTS.index("choose"), REFILLS.index("each")

ENDS = (None, "won", "lost", "draw", "cap", "cycle")  # a game is never "lost", but a seat is
PLAYING, WON, LOST, DRAW, CAP, CYCLE = range(6)
NOBODY = -1
CARD_VALUES = HIGHEST_CARD + 1


class Game:
    """One game, between two layers."""

    rng_state: Annotated[Ints, "u8", 2]  # the generator for the deal and the pickups
    rounds: Annotated[int, "i8"]
    layers: Annotated[int, "i8"]
    alive: Annotated[int, "i4"]  # seats that are not out
    fight: Annotated[int, "i4"]  # seats that play on in this round
    laying: Annotated[int, "i4"]  # seats that lay in the next layer
    shuffling: Annotated[int, "i8"]  # seats with loose cards
    layer: Annotated[int, "i4"]  # layers on the table
    table_size: Annotated[int, "i4"]
    downs: Annotated[int, "i4"]  # down layers to come before the next up layer
    depth: Annotated[int, "i4"]  # wars in this round
    end: Annotated[int, "i4"]  # see ENDS
    taker: Annotated[int, "i4"]  # who took the last table
    taken: Annotated[int, "i4"]  # its size; it stays readable in `table` until the next layer
    top: Annotated[Ints, "i4", "seats"]  # where in the ring the first card is
    count: Annotated[Ints, "i4", "seats"]  # cards held, with hand and side pile
    hand: Annotated[Ints, "i4", "seats"]  # cards in the hand; 0 in the classic game
    side: Annotated[Ints, "i4", "seats"]  # cards in the side pile
    loose: Annotated[Ints, "i4", "seats"]  # bottom cards that wait to be shuffled
    up: Annotated[Ints, "i1", "seats"]  # the last up layer
    slot: Annotated[Ints, "i1", "seats"]  # each seat's choice
    script: Annotated[Ints, "i4", "seats"]  # who chooses: a script's number, or below 0 Python
    wars: Annotated[int, "i8"]
    ran_out: Annotated[int, "i8"]  # `layers` when a seat last had no card for a war
    policy_key: Annotated[int, "u8"]  # the key of the policies' chance
    seed: Annotated[int, "u8"]
    number: Annotated[int, "u8"]  # which game of that seed
    per_worth: Annotated[float, "f8"]  # 1 over the worth of all cards in play, for shaping
    worth: Annotated[Floats, "f8", "seats"]  # of the cards held or laid, for shaping
    cards: Annotated[Ints, "i1", "seats", "ring"]
    table: Annotated[Ints, "i4", "ring"]  # in the order laid; see `entry`


class Belief:
    """What one seat remembers; see beliefs/notes.py."""

    worth: Annotated[Floats, "f8", "seats"]  # of the cards that a seat is known to hold
    unseen_worth: Annotated[float, "f8"]  # the mean over the unseen cards
    unseen_card: Annotated[float, "f8"]
    known: Annotated[Ints, "i2", "seats"]  # how many cards a seat is known to hold
    violation_rate: Annotated[Floats, "f4", "seats", 3]  # of each habit
    broken: Annotated[int, "i4"]  # habits that were ever gone against: bit 3 * seat + habit
    looked: Annotated[int, "i4"]  # cards of its own hand that it has looked at
    order_unknown: Annotated[
        int, "i4"
    ]  # seats whose hand may hold cards of other lots than it seems
    cells: Annotated[Ints, "u1", "seats", "ring"]  # a note for each place of `Game.cards`
    unseen: Annotated[Ints, "count", CARD_VALUES]  # copies of each card whose place is unknown
    unseen_below: Annotated[Floats, "f4", 80]  # the share of them below each card of a deck
    stale: Annotated[bool, "?"]  # whether `unseen` has changed since these were worked out
    table: Annotated[Ints, "i1", "ring"]


class Deck:
    """The cards of a batch, and how they are dealt."""

    lowest: Annotated[int, "i8"]
    highest: Annotated[int, "i8"]
    gamma: Annotated[float, "f8"]  # the discount that shaping is for
    per_worth: Annotated[float, "f8"]  # 1 over the worth of all `copies`
    worth: Annotated[Floats, "f8", CARD_VALUES]
    copies: Annotated[Ints, "i2", CARD_VALUES]  # of each card, as far as the players know
    pile_sizes: Annotated[Ints, "i2", MAX_PLAYERS]
    deal: Annotated[Ints, "i2", MAX_CARDS]  # the piles end to end; -i is card i of `rest`
    rest: Annotated[Ints, "i1", MAX_CARDS]  # the cards that are left to chance, lowest first
    rest_size: Annotated[int, "i8"]
    shuffle: Annotated[bool, "?"]  # whether each pile is shuffled after that


class Params(NamedTuple):
    """What all games of a batch share. Words and flags are whole numbers."""

    players: int
    pickup: int
    short: int
    war: int
    variant: int
    hand: int  # 1 in the classic game
    refill: int
    can_cycle: int
    peeks: int  # whether the pickup's order depends on the cards
    by_card: int  # and on nothing else
    face_down: int
    max_rounds: int
    ranks: int  # with the jokers'
    deck_size: int
    num_agents: int  # how many seats a step takes slots for and reports on
    first_agent: int
    observation: int  # what those are shown
    sort_hand: int
    shaped: int
    max_layers: int  # ends their episodes; 0 is no limit
    remembering: int  # the seats that keep notes; seat `players` is a spectator
    stays_ended: int  # or else a game whose episodes are over is dealt anew
    deck: Deck


SeatBeliefs: TypeAlias = Sequence[Belief] | None  # of one game; None if nobody remembers
AllBeliefs: TypeAlias = Sequence[Sequence[Belief]]
OptionalBeliefs: TypeAlias = AllBeliefs | None
read_params: Callable[[Records], Params] = reader(Params)
read_places, read_units = reader(Places, "at_"), reader(Units, "per_")  # of the observation


def _fields(record: type, **sizes: int | str) -> list[tuple[Any, ...]]:
    described = {name: get_args(kind) for name, kind in record.__annotations__.items()}
    return [
        (name, sizes.get(code, code), tuple(sizes.get(size, size) for size in shape))
        for name, (_, code, *shape) in described.items()
    ]


PLACES, UNITS = [f"at_{k}" for k in Places._fields], [f"per_{k}" for k in Units._fields]
_NUMBERS = [(k, "f8" if k in UNITS else "i8") for k in (*Params._fields[:-1], *PLACES, *UNITS)]
PARAMS = np.dtype(_NUMBERS + _fields(Deck), align=True)


@cache
def _layout(seats: int, ring: int) -> tuple[np.dtype, np.dtype]:
    count = "i1" if ring < 128 else "i2"
    game, notes = (_fields(kind, seats=seats, ring=ring, count=count) for kind in (Game, Belief))
    return np.dtype(game, align=True), np.dtype(notes, align=True)


def layout(players: int, cards: int) -> tuple[np.dtype, np.dtype]:
    """The types of a game and of a seat's notes. Each of the three sizes compiles once."""
    if cards > 64:
        return _layout(MAX_PLAYERS, 512)
    return _layout(2 if players == 2 else MAX_PLAYERS, 64)


@inline
def players(game: Game, params: Params) -> int:
    """`rules.players`, but a constant in the smallest layout, so that its loops unroll."""
    return 2 if len(game.top) == 2 else params.players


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
def clockwise(game: Game, params: Params, seat: int, steps: int) -> int:
    """The seat that is `steps` (0 to players) on from `seat`."""
    seats = players(game, params)
    return seat + steps - seats if seat + steps >= seats else seat + steps
