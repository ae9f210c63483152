"""The records that compiled code works on, and the small functions that read them.

`Game`, `Belief` and `Deck` are never instantiated: each describes a NumPy record, field by field,
with a type code and a shape. Three conventions hold throughout:

- A seat's cards lie in one ring buffer, top first: its hand, its pile, then its side pile.
- A set of seats is a bit mask, with bit `s` for seat `s`.
- Card 0 means no card, or an unknown one.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, NamedTuple, TypeAlias, get_args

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
from krig_env.engine.compiler import I64, Floats, Ints, Records, inline, reader, trailing_zeros

# A rule's word is stored as its place among the words of that rule.
SHUFFLED = list(PICKUPS).index("shuffled")
SIDE_PILE = list(PICKUPS).index("side_pile")
SHORT_LAST_CARD = SHORTS.index("last_card")
SHORT_DRAWS = SHORTS.index("draw")
WAR_TIED = WARS.index("tied")
CHOOSE = VARIANTS.index("choose")
REFILL_EACH = REFILLS.index("each")

ENDS = (None, "won", "lost", "draw", "cap", "cycle")  # a game is never "lost", but a seat is
PLAYING, WON, LOST, DRAW, CAP, CYCLE = range(len(ENDS))
NOBODY = -1
FROM_PYTHON = -1  # in `Game.policy`: the seat's slot is set from Python
CARD_VALUES = HIGHEST_CARD + 1
HABITS = 3  # always opening a round with the top card, the highest or the lowest


class Game:
    """One game, between two layers."""

    rng_state: Annotated[Ints, "u8", 2]  # the generator for the deal and the pickups
    rounds: Annotated[int, "i8"]
    layers: Annotated[int, "i8"]  # laid since the deal
    alive: Annotated[int, "i4"]  # seats that are not out
    fight: Annotated[int, "i4"]  # seats that play on in this round
    laying: Annotated[int, "i4"]  # seats that lay in the next layer
    is_logged: Annotated[int, "i4"]  # whether its seed and its logged slots lead here
    shuffling: Annotated[int, "i8"]  # seats with loose cards
    layer: Annotated[int, "i4"]  # layers on the table
    table_size: Annotated[int, "i4"]  # cards on the table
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
    policy: Annotated[Ints, "i2", "seats"]  # a scripted policy's number, or FROM_PYTHON
    archived: Annotated[int, "i4"]  # words of its log that have left the ring; see slot_log.py
    recent_slots: Annotated[int, "u8"]  # the word of its log that is being filled
    wars: Annotated[int, "i8"]
    ran_out: Annotated[int, "i8"]  # `layers` when a seat last had no card for a war
    policy_key: Annotated[int, "u8"]  # the source of the policies' random numbers
    seed: Annotated[int, "u8"]
    number: Annotated[int, "u8"]  # which game of that seed
    per_worth: Annotated[float, "f8"]  # 1 over the worth of all cards in play, for shaping
    worth: Annotated[Floats, "f8", "seats"]  # of the cards held or laid, for shaping
    cards: Annotated[Ints, "i1", "seats", "ring"]
    table: Annotated[Ints, "i4", "ring"]  # in the order laid; see `entry`


class Belief:
    """What one observer remembers of a game; see beliefs/tracking.py."""

    worth: Annotated[Floats, "f8", "seats"]  # of the cards that a seat is known to hold
    unseen_worth: Annotated[float, "f8"]  # the mean worth of the unseen cards
    unseen_card: Annotated[float, "f8"]  # their mean value
    known: Annotated[Ints, "i2", "seats"]  # how many cards a seat is known to hold
    violation_rate: Annotated[Floats, "f4", "seats", HABITS]  # how often it goes against each habit
    broken: Annotated[int, "i4"]  # habits that were ever gone against: bit 3 * seat + habit
    looked: Annotated[int, "i4"]  # cards of its own hand that the observer has looked at
    order_unknown: Annotated[int, "i4"]  # seats whose hand may mix the cards of several lots
    cells: Annotated[Ints, "u1", "seats", "ring"]  # what is known of each place of `Game.cards`
    unseen: Annotated[Ints, "count", CARD_VALUES]  # copies of each card whose place is unknown
    unseen_below: Annotated[Floats, "f4", 80]  # the share of them below each card of a deck
    stale: Annotated[bool, "?"]  # whether `unseen` has changed since its means were worked out
    table: Annotated[Ints, "i1", "ring"]  # the cards of `Game.table` that it has seen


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
    pickup_reads_cards: int  # whether the pickup's order depends on the cards
    pickup_sorts_cards: int  # whether it depends on nothing else
    face_down: int
    max_rounds: int
    ranks: int  # with the jokers'
    deck_size: int
    num_agents: int  # how many seats a step takes actions for and reports on
    first_agent: int  # the lowest of those seats
    observation: int  # what they are shown
    sort_hand: int
    shaped: int  # whether their reward is shaped
    max_layers: int  # ends their episodes; 0 is no limit
    remembering: int  # the observers that keep a belief; seat `players` is a spectator
    stays_ended: int  # or else a game whose episodes are over is dealt anew
    bits_per_slot: int  # in the log of slots; 0 where there is nothing to log
    word_shift: int  # a word of that log holds 2 to this power of layers
    deck: Deck


SeatBeliefs: TypeAlias = Sequence[Belief] | None  # of one game; None if nobody remembers
AllBeliefs: TypeAlias = Sequence[Sequence[Belief]]  # by game and observer
OptionalBeliefs: TypeAlias = AllBeliefs | None

read_params: Callable[[Records], Params] = reader(Params)
"""For kernels: turn the record that `params.py` packs into `Params`."""


class Layout(NamedTuple):
    """The NumPy types of a game and of a belief."""

    game: np.dtype
    belief: np.dtype


def record_fields(record: type, **sizes: int | str) -> list[tuple[str, object, tuple[object, ...]]]:
    """Return a class above as the fields of a NumPy type. `sizes` gives its named sizes."""
    fields = []
    for name, annotation in record.__annotations__.items():
        _, code, *shape = get_args(annotation)
        fields.append((name, sizes.get(code, code), tuple(sizes.get(size, size) for size in shape)))
    return fields


@cache
def _layout(seats: int, ring: int) -> Layout:
    count = "i1" if ring < 128 else "i2"
    return Layout(
        game=np.dtype(record_fields(Game, seats=seats, ring=ring), align=True),
        belief=np.dtype(record_fields(Belief, seats=seats, ring=ring, count=count), align=True),
    )


def layout(players: int, cards: int) -> Layout:
    """Return the smallest of three layouts that fits a game. Each compiles once, for all rules."""
    if cards > 64:
        return _layout(MAX_PLAYERS, 512)
    return _layout(2 if players == 2 else MAX_PLAYERS, 64)


def capacity(game: np.dtype) -> tuple[int, int]:
    """Return the most seats and the most cards that a game of some layout can have."""
    seats, ring = game["cards"].shape
    return seats, min(ring, MAX_CARDS)


@inline
def players(game: Game, params: Params) -> int:
    """Return `params.players`, but as a constant in the smallest layout, so that loops unroll."""
    return 2 if len(game.top) == 2 else params.players


@inline
def wrap(game: Game, index: int) -> int:
    """Return an index as a place in a ring, whose size is a power of two."""
    return index & (len(game.table) - 1)


@inline
def card_at(game: Game, seat: int, place: int) -> int:
    """Return the card that lies `place` below the top of what a seat holds."""
    return I64(game.cards[seat, wrap(game, game.top[seat] + place)])


@inline
def put(game: Game, seat: int, place: int, card: int) -> None:
    """Set the card that lies `place` below the top of what a seat holds."""
    game.cards[seat, wrap(game, game.top[seat] + place)] = card


@inline
def entry(layer: int, seat: int, card: int) -> int:
    """Return a card on the table, with who laid it and when, as one number."""
    return layer << 10 | seat << 7 | card


@inline
def unpack(laid: int) -> tuple[int, int, int]:
    """Return the layer, seat and card of an `entry`."""
    return laid >> 10, (laid >> 7) & 7, laid & 127


@inline
def has(seats: int, seat: int) -> bool:
    """Return whether a set of seats holds a seat."""
    return (seats >> seat) & 1 != 0


@inline
def alone(seats: int) -> bool:
    """Return whether a set of seats, which is not empty, holds only one."""
    return seats & (seats - 1) == 0


@inline
def first(seats: int) -> int:
    """Return the lowest seat of a set that is not empty."""
    return trailing_zeros(I64(seats))


@inline
def clockwise(game: Game, params: Params, seat: int, steps: int) -> int:
    """Return the seat that is `steps` (0 to players) on from `seat`."""
    seats = players(game, params)
    return seat + steps - seats if seat + steps >= seats else seat + steps
