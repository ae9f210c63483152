"""`GameState`: one game in real cards, for a user to look at."""

from dataclasses import dataclass
from typing import NamedTuple


class TableCard(NamedTuple):
    """A card on the table.

    Attributes:
        seat: Who laid it.
        card: Its value, from 2 to 14 (the ace) in the default deck.
        face_up: Whether everybody has seen it.
    """

    seat: int
    card: int
    face_up: bool


@dataclass(frozen=True)
class GameState:
    """A game between two layers, with the hidden cards too. Never show it to a policy.

    Attributes:
        hands: For each seat, the cards that it chooses from, in the order of its slots.
        piles: For each seat, the cards under its hand, top first.
        side_piles: For each seat, the won cards that wait there with `pickup="side_pile"`.
        table: The cards of this round, in the order laid. It is empty between two rounds.
        face_down: Whether the next layer goes face down.
        rounds: How many rounds have begun.
        wars: How many ties for highest there have been.
    """

    hands: tuple[tuple[int, ...], ...]
    piles: tuple[tuple[int, ...], ...]
    side_piles: tuple[tuple[int, ...], ...]
    table: tuple[TableCard, ...]
    face_down: bool
    rounds: int
    wars: int
