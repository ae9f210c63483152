"""What cards are called, and which of them fit, in text and in pictures alike."""

from collections.abc import Sequence

from krig_env.core.scene import Scene, Seat

COURT_FACES = {11: "J", 12: "Q", 13: "K", 14: "A"}
COURT_NAMES = {"J": "jack", "Q": "queen", "K": "king", "A": "ace"}
JOKER = "joker"

Face = str | None
"""What is printed on a card, such as "10" or "K". None is a card's back."""


def face(scene: Scene, card: int | None) -> Face:
    """Return what is printed on a card. Suits do not count in this game, so none is shown."""
    if card is None:
        return None
    if card == scene.joker:
        return JOKER
    if scene.court_cards and card in COURT_FACES:
        return COURT_FACES[card]
    return str(card)


def faces(scene: Scene, cards: Sequence[int | None]) -> list[str]:
    """Return the faces of several cards, with a question mark for each hidden one."""
    return [face(scene, card) or "?" for card in cards]


def card_name(card_face: str) -> str:
    """Return what a sentence calls a card: "ace" for "A", and "5" for "5"."""
    return COURT_NAMES.get(card_face, card_face)


def cards_held(seat: Seat) -> int:
    """Return the number of cards in a seat's hand, pile and side pile."""
    return len(seat.hand) + len(seat.pile) + len(seat.side)


def shown_layers(scene: Scene, most: int) -> tuple[list[int], int]:
    """Return the newest layers that have a card, and how many older ones do not fit."""
    layers = sorted({laid.layer for laid in scene.table})
    return layers[-most:], max(0, len(layers) - most)
