"""A moment of a game as plain values: what the engine hands to the views.

Everywhere, a card that the viewer may not see is None.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Laid:
    """A card on the table.

    Attributes:
        layer: Which layer of the round it belongs to, from 0.
        seat: The seat that laid it.
        card: Its value.
        face_up: Whether it was laid face up.
    """

    layer: int
    seat: int
    card: int | None
    face_up: bool


@dataclass(frozen=True)
class Seat:
    """What one seat holds.

    Attributes:
        hand: Its hand, in the order of the slots.
        pile: Its pile, top first.
        side: Its side pile, top first.
        out: Whether it is out of the game.
        lays: Whether it lays a card in the next layer.
    """

    hand: tuple[int | None, ...]
    pile: tuple[int | None, ...]
    side: tuple[int | None, ...]
    out: bool
    lays: bool


@dataclass(frozen=True)
class Scene:
    """A game between two layers.

    Attributes:
        seats: Each seat's cards.
        table: The cards of this round. After a round, those that `taker` has just picked up.
        taker: The seat that has just won a round, if any.
        rounds: The rounds so far.
        wars: The wars so far.
        next_is_down: Whether the next layer is laid face down.
        end: "won", "draw" or "cap", or None while the game goes on.
        court_cards: Whether 11 to 14 are jack to ace. In a taller deck they are numbers.
        joker: A joker's value, if the deck has any.
    """

    seats: tuple[Seat, ...]
    table: tuple[Laid, ...]
    taker: int | None
    rounds: int
    wars: int
    next_is_down: bool
    end: str | None
    court_cards: bool
    joker: int | None = None
