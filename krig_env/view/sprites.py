"""Card faces and backs, drawn from shapes so that no font or image file is needed."""

import math
from functools import cache
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from krig_env.view.cards import Face, is_red

WIDTH, HEIGHT = 66, 92
SCALE = 4  # drawn this much larger and then shrunk, for smooth edges
PAPER, EDGE, RED, BLACK = "#fdfbf5", "#55584f", "#c4202b", "#1c1c22"
BLUE, PALE_BLUE, GOLD, SKIN = "#23467f", "#7f9ccc", "#e2b13c", "#f3d2ae"

# Pips in the upper half, as (columns, rows) from the middle; the lower half is that turned round.
_CORNERS = [(-1, -3), (1, -3)]
_FOURS = [*_CORNERS, (-1, -1), (1, -1)]
PIPS: dict[str, list[tuple[float, float]]] = {
    "2": [(0, -3)],
    "3": [(0, -3)],
    "4": [*_CORNERS],
    "5": [*_CORNERS],
    "6": [*_CORNERS],
    "7": [*_CORNERS],
    "8": [*_CORNERS, (0, -1.5)],
    "9": [*_FOURS],
    "10": [*_FOURS, (0, -2)],
}
_SIDES = [(-1, 0.0), (1, 0.0)]
SINGLE_PIPS = {"6": _SIDES, "7": [*_SIDES, (0, -1.5)], "8": _SIDES}
SINGLE_PIPS |= {rank: [(0, 0.0)] for rank in ("1", "3", "5", "9")}
HATS = {
    "K": [(-8, 0), (-10, -10), (-4, -5), (0, -12), (4, -5), (10, -10), (8, 0)],
    "Q": [(-7, 0), (-7, -6), (-3, -3), (0, -8), (3, -3), (7, -6), (7, 0)],
    "J": [(-9, 1), (-7, -6), (5, -7), (12, -11), (9, 1)],
}


@cache
def font(size: int) -> Any:
    return ImageFont.load_default(size)


class _Pen:
    """Draws on a large canvas, in the finished card's pixels from its middle."""

    def __init__(self) -> None:
        self.image = Image.new("RGBA", (WIDTH * SCALE, HEIGHT * SCALE))
        self.draw = ImageDraw.Draw(self.image)

    def at(self, x: float, y: float) -> tuple[float, float]:
        return (x + WIDTH / 2) * SCALE, (y + HEIGHT / 2) * SCALE

    def shape(self, points: Any, fill: str, x: float = 0, y: float = 0, size: float = 1) -> None:
        self.draw.polygon([self.at(x + size * a, y + size * b) for a, b in points], fill)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        self.draw.circle(self.at(x, y), radius * SCALE, fill)

    def box(self, x: float, y: float, corner: int, fill: str | None, edge: str | None) -> None:
        corners = self.at(-x, -y), self.at(x - 1 / SCALE, y - 1 / SCALE)
        self.draw.rounded_rectangle(corners, corner * SCALE, fill, edge, SCALE * 3 // 4)

    def text(self, x: float, y: float, text: str, size: int, fill: str) -> None:
        style = {"font": font(size * SCALE), "anchor": "mm", "stroke_width": 1}
        self.draw.text(self.at(x, y), text, fill, **style)

    def pip(self, suit: str, x: float, y: float, size: float, fill: str | None = None) -> None:
        fill = fill or (RED if is_red(suit) else BLACK)
        if suit == "♦":
            self.shape([(0, -1.1), (0.8, 0), (0, 1.1), (-0.8, 0)], fill, x, y, size)
        elif suit == "♣":
            for a, b in ((0, -0.55), (-0.52, 0.2), (0.52, 0.2)):
                self.disc(x + a * size, y + b * size, 0.47 * size, fill)
        else:
            turns = [i * math.tau / 60 for i in range(60)]
            heart = [(math.sin(t) ** 3, _heart_height(t)) for t in turns]
            spade = [(0.95 * a, -0.85 * b - 0.15) for a, b in heart]
            self.shape(heart if suit == "♥" else spade, fill, x, y, size)
        if not is_red(suit):
            self.shape(
                [(0, -0.2), (0.12, 0.6), (0.4, 1.05), (-0.4, 1.05), (-0.12, 0.6)], fill, x, y, size
            )

    def mirror(self) -> None:
        self.image.alpha_composite(self.image.rotate(180))


def _heart_height(t: float) -> float:
    return (
        -(13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)) / 15
        - 0.15
    )


@cache
def sprite(face: Face, shaded: bool = False) -> Image.Image:
    """A card. `shaded` is for one that lies face down, but that the viewer knows."""
    pen = _Pen()
    pen.box(WIDTH / 2, HEIGHT / 2, 6, "#b4c3dd" if shaded and face else PAPER, EDGE)
    pen.image.alpha_composite(_back() if face is None else _front(*face))
    return pen.image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def _back() -> Image.Image:
    pen = _Pen()
    pen.box(WIDTH / 2 - 4, HEIGHT / 2 - 4, 3, BLUE, None)
    for row in range(-5, 6):
        for column in range(-4 + row % 2, 5, 2):
            pen.pip("♦", 5.8 * column, 7 * row, 3.6, PALE_BLUE)
    return pen.image


def _front(rank: str, suit: str) -> Image.Image:
    pen, ink = _Pen(), RED if is_red(suit) else BLACK
    pen.text(-24 + (len(rank) > 2), -35, rank, (16, 13, 10)[len(rank) - 1], ink)
    pen.pip(suit, -24.5, -21, 4.2)
    for column, row in PIPS.get(rank, ()):
        pen.pip(suit, 10.5 * column, 9.5 * row, 5.6)
    if rank in HATS:
        _figure(pen, rank, suit)
    pen.mirror()
    for column, row in SINGLE_PIPS.get(rank, ()):
        pen.pip(suit, 10.5 * column, 9.5 * row, 5.6)
    if rank == "A":
        pen.pip(suit, 0, 0, 15)
    elif rank not in (*PIPS, *HATS, "1"):
        pen.text(0, 0, rank, 24, ink)
    return pen.image


def _figure(pen: _Pen, rank: str, suit: str) -> None:
    """The upper half of a court card."""
    robe = RED if is_red(suit) else BLUE
    pen.box(17, 36, 2, None, GOLD)
    pen.disc(0, -16 if rank == "Q" else -19, 9 if rank == "Q" else 7.2, "#7a4a22")
    pen.shape([(-16, 0), (-15, -7), (-6, -12), (6, -12), (15, -7), (16, 0)], robe)
    pen.shape([(-6, -12), (6, -12), (0, 0)], GOLD)
    pen.disc(0, -17, 6, SKIN)
    if rank == "K":
        pen.shape([(-6, -16), (0, -14), (6, -16), (4, -10), (0, -7), (-4, -10)], "#dddddd")
    for side in (-1, 1):
        pen.disc(2.4 * side, -18, 0.8, BLACK)
    pen.shape(HATS[rank], robe if rank == "J" else GOLD, 0, -22)
