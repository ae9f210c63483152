"""A moment of a game as plain values: what the engine hands to the views."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Laid:
    """A card on the table."""

    layer: int
    seat: int
    card: int | None  # None if the viewer may not see it
    face_up: bool


@dataclass(frozen=True)
class Seat:
    hand: tuple[int | None, ...]
    pile: tuple[int | None, ...]  # top first
    side: tuple[int | None, ...]
    out: bool
    lays: bool  # in the next layer


@dataclass(frozen=True)
class Scene:
    """A game between two layers. After a round, `table` is what `taker` has just picked up."""

    seats: tuple[Seat, ...]
    table: tuple[Laid, ...]
    taker: int | None
    rounds: int
    wars: int
    next_is_down: bool
    end: str | None  # "won", "draw", "cap", or None while the game goes on
    court_cards: bool  # whether 11 to 14 are jack to ace; in a taller deck they are numbers
    joker: int | None = None  # a joker's value, if the deck has any
