"""A game as text, for `render_mode="ansi"` and the terminal."""

import textwrap
from collections.abc import Sequence
from typing import Literal

from krig_env.core.scene import Scene
from krig_env.view.cards import JOKER, Face, cards_held, face, faces, shown_layers
from krig_env.view.wording import counted, heading, news, seat_names

RED = "\x1b[31m"
BOLD = "\x1b[1m"
PLAIN = "\x1b[0m"
TO_ASCII = str.maketrans("┌┐└┘─│░", "++++-|#")

LINE_WIDTH = 78
LABEL_WIDTH = 20
MOST_LAYERS = 9

Numbers = Literal["slot", "key"] | None
"""How a hand is numbered: by its slots from 0, by the keys that a person types from 1, or not."""

CardLines = list[str]
"""A card as lines of text, each five characters wide."""

CARD_TOP = "┌───┐"
CARD_BOTTOM = "└───┘"
NO_CARD: CardLines = ["     ", "     ", "     "]


def describe(
    scene: Scene,
    names: Sequence[str] | None = None,
    *,
    colour: bool = False,
    numbers: Numbers = "slot",
) -> str:
    """Draw a scene as text: the table with a row for each seat, then each hand that is visible.

    Args:
        scene: What to draw.
        names: A name for each seat. The default is "Seat 0" and so on.
        colour: Whether to use a terminal's escape codes for bold and red.
        numbers: What stands under the cards of a hand.

    Returns:
        The lines, without a line break at the end.
    """
    names = seat_names(scene, names)
    layers, older = shown_layers(scene, MOST_LAYERS)
    title = heading(scene)
    if older:
        title += f" ({counted(older, 'older layer')} not shown)"

    lines = [_bold(title, colour)]
    for seat, name in enumerate(names):
        lines += _table_row(scene, seat, name, layers, colour)
    if latest := news(scene, names):
        lines.append(_bold(latest, colour))
    for seat, name in enumerate(names):
        lines += _hand_row(scene, seat, name, colour, numbers)
        lines += _revealed_piles(scene, seat, name)
    return "\n".join(lines)


def _table_row(scene: Scene, seat: int, name: str, layers: list[int], colour: bool) -> list[str]:
    """Draw a seat's name and count, beside the cards that it has laid in these layers."""
    cards = dict.fromkeys(layers, NO_CARD)
    for laid in scene.table:
        if laid.seat == seat and laid.layer in cards:
            cards[laid.layer] = _card(face(scene, laid.card), colour, shaded=not laid.face_up)

    holdings = scene.seats[seat]
    held = "out" if holdings.out else counted(cards_held(holdings), "card")
    side = f"{len(holdings.side)} in the side pile" if holdings.side else ""
    lines = _side_by_side([name, f"  {held}", f"  {side}"], list(cards.values()))
    return [line for line in lines if line]


def _hand_row(scene: Scene, seat: int, name: str, colour: bool, numbers: Numbers) -> list[str]:
    """Draw a seat's hand, unless it is hidden."""
    hand = scene.seats[seat].hand
    if not any(hand):
        return []
    labels = ["", "Hand", f"  {name}"]
    cards = [_card(face(scene, card), colour) for card in hand]
    if numbers is not None:
        labels.append(f"  {numbers}")
        for number, card_lines in enumerate(cards, start=1 if numbers == "key" else 0):
            card_lines.append(f"{number:^5}")
    return _side_by_side(labels, cards)


def _revealed_piles(scene: Scene, seat: int, name: str) -> list[str]:
    """List the cards of a seat's pile and side pile, unless they are hidden."""
    holdings = scene.seats[seat]
    lines = []
    for place, cards in (("pile", holdings.pile), ("side pile", holdings.side)):
        if any(cards):
            listed = " ".join(faces(scene, cards))
            lines += textwrap.wrap(f"{name}, {place}: {listed}", LINE_WIDTH)
    return lines


def _card(card_face: Face, colour: bool, shaded: bool = False) -> CardLines:
    """Draw a card. A shaded one lies face down, but the viewer knows it."""
    if card_face is None:
        return [CARD_TOP, "│░░░│", CARD_BOTTOM]
    text = "JKR" if card_face == JOKER else card_face.rjust(2).ljust(3)
    if colour and card_face.isalpha():
        text = f"{RED}{text}{PLAIN}"
    edge = "░" if shaded else "│"
    return [CARD_TOP, f"{edge}{text}{edge}", CARD_BOTTOM]


def _side_by_side(labels: Sequence[str], cards: Sequence[CardLines]) -> list[str]:
    """Join cards from left to right, after a label for each of their lines."""
    lines = []
    for number, label in enumerate(labels):
        margin = label[: LABEL_WIDTH - 1].ljust(LABEL_WIDTH)
        line = margin + "".join(card[number] for card in cards)
        lines.append(line.rstrip())
    return lines


def _bold(text: str, colour: bool) -> str:
    return f"{BOLD}{text}{PLAIN}" if colour else text
