"""What cards, seats and moments are called, in text and in pictures alike."""

from collections.abc import Sequence

from krig_env.scene import Scene

SUITS = "♠♥♣♦"
COURT = {11: "J", 12: "Q", 13: "K", 14: "A"}
Face = tuple[str, str] | None  # rank and suit; None is a card's back


class Faces:
    """Dresses the cards of one scene. The game has no suits, so these are decoration."""

    def __init__(self, scene: Scene) -> None:
        self.court_cards = scene.court_cards
        self.used: set[tuple[int, int]] = set()

    def rank(self, card: int) -> str:
        return COURT.get(card, str(card)) if self.court_cards else str(card)

    def __call__(self, card: int | None, seat: int) -> Face:
        if card is None:
            return None
        suits = [(card + seat + i) % 4 for i in range(4)]
        suit = next((suit for suit in suits if (card, suit) not in self.used), suits[0])
        self.used.add((card, suit))
        return self.rank(card), SUITS[suit]


def is_red(suit: str) -> bool:
    return suit in "♥♦"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def seat_names(scene: Scene, names: Sequence[str] | None) -> Sequence[str]:
    return names or [f"Seat {seat}" for seat in range(len(scene.seats))]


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
