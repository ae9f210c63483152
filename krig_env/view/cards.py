"""What cards, seats and moments are called, in text and in pictures alike."""

from collections.abc import Sequence

from krig_env.core.checks import printable
from krig_env.core.scene import Scene

COURT = {11: "J", 12: "Q", 13: "K", 14: "A"}
JOKER = "joker"
Face = str | None  # None is a card's back


def face(scene: Scene, card: int | None) -> Face:
    """What is printed on a card. Suits do not count in this game, so none is shown."""
    if card is None:
        return None
    if card == scene.joker:
        return JOKER
    return COURT.get(card, str(card)) if scene.court_cards else str(card)


def listed(scene: Scene, cards: Sequence[int | None]) -> list[str]:
    return [face(scene, card) or "?" for card in cards]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def seat_names(scene: Scene, names: Sequence[str] | None) -> Sequence[str]:
    return [*map(printable, names or (f"Seat {seat}" for seat in range(len(scene.seats))))]


def heading(scene: Scene) -> str:
    return f"Round {scene.rounds:,}, {counted(scene.wars, 'war')}" if scene.rounds else "The deal"


def news(scene: Scene, names: Sequence[str]) -> str:
    """What has just happened."""
    if scene.end == "draw":
        return "A draw: the war cannot be finished"
    if scene.taker is None:
        if not scene.table:
            return ""
        return f"War! The next card goes face {'down' if scene.next_is_down else 'up'}"
    if scene.end == "won":
        return f"{names[scene.taker]} won the game"
    taken = f"{names[scene.taker]} took {counted(len(scene.table), 'card')}"
    return f"{taken}; that was the last round" if scene.end == "cap" else taken


def shown_layers(scene: Scene, most: int) -> tuple[list[int], int]:
    """The newest layers that have a card, and how many older ones do not fit."""
    layers = sorted({laid.layer for laid in scene.table})
    return layers[-most:], max(0, len(layers) - most)
