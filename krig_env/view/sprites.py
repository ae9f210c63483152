"""Card faces and backs, drawn from shapes so that no font or image file is needed."""

import math
from functools import cache
from itertools import product
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from krig_env.view.cards import JOKER, Face

WIDTH, HEIGHT = 66, 92
SCALE = 4  # drawn this much larger and then shrunk, for smooth edges
PAPER, EDGE, RED, BLACK = "#fdfbf5", "#55584f", "#c4202b", "#1c1c22"
BLUE, PALE_BLUE, GOLD, SKIN = "#23467f", "#7f9ccc", "#e2b13c", "#f3d2ae"
INKS = {"J": "#1d6b45", "Q": RED, "K": BLACK, "A": RED, JOKER: "#6a2c91"}  # numbers are blue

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
    JOKER: [(-7, 1), (-14, -5), (-5, -5), (0, -13), (5, -5), (14, -5), (7, 1)],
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

    def star(self, x: float, y: float, size: float, fill: str, points: int = 5) -> None:
        turns = [(i * math.pi / points, 0.5 if i % 2 else 1) for i in range(2 * points)]
        self.shape([(r * math.sin(t), -r * math.cos(t)) for t, r in turns], fill, x, y, size)

    def rose(self, size: float, fill: str) -> None:
        """The eight-petalled rose of Norwegian knitting."""
        petal = [(0.04, 0.1), (0.04, 0.58), (0.44, 1), (0.44, 0.5)]
        for a, b in product((-1, 1), repeat=2):
            self.shape([(a * x, b * y) for x, y in petal], fill, size=size)
            self.shape([(a * y, b * x) for x, y in petal], fill, size=size)

    def mirror(self) -> None:
        self.image.alpha_composite(self.image.rotate(180))


@cache
def sprite(face: Face, shaded: bool = False) -> Image.Image:
    """A card. `shaded` is for one that lies face down, but that the viewer knows."""
    pen = _Pen()
    pen.box(WIDTH / 2, HEIGHT / 2, 6, "#b4c3dd" if shaded and face else PAPER, EDGE)
    pen.image.alpha_composite(_back() if face is None else _front(face))
    return pen.image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def _back() -> Image.Image:
    pen = _Pen()
    pen.box(WIDTH / 2 - 4, HEIGHT / 2 - 4, 3, BLUE, None)
    for row in range(-5, 6):
        for column in range(-4 + row % 2, 5, 2):
            pen.star(5.8 * column, 7 * row, 4.2, PALE_BLUE, points=4)
    return pen.image


def _front(rank: str) -> Image.Image:
    pen, ink = _Pen(), INKS.get(rank, BLUE)
    if rank == JOKER:
        for i, letter in enumerate("JOKER"):
            pen.text(-25, -37 + 9 * i, letter, 10, ink)
    else:
        pen.text(-23 + len(rank) // 2, -35, rank, (18, 15, 11)[len(rank) - 1], ink)
    for column, row in PIPS.get(rank, ()):
        pen.star(9.5 * column, 8.6 * row, 5.8, ink)
    if rank in HATS:
        _figure(pen, rank, ink)
    pen.mirror()
    for column, row in SINGLE_PIPS.get(rank, ()):
        pen.star(9.5 * column, 8.6 * row, 5.8, ink)
    if rank == "A":
        pen.rose(21, ink)
    elif rank not in (*PIPS, *HATS, "1"):
        pen.text(0, 0, rank, 24, ink)
    return pen.image


def _figure(pen: _Pen, rank: str, robe: str) -> None:
    """The upper half of a court card."""
    pen.box(16, 36, 2, None, GOLD)
    pen.disc(0, -16 if rank == "Q" else -19, 9 if rank == "Q" else 7.2, "#7a4a22")
    pen.shape([(-15, 0), (-14, -7), (-6, -12), (6, -12), (14, -7), (15, 0)], robe)
    pen.shape([(-6, -12), (6, -12), (0, 0)], GOLD)
    pen.disc(0, -17, 6, SKIN)
    if rank == "K":
        pen.shape([(-6, -16), (0, -14), (6, -16), (4, -10), (0, -7), (-4, -10)], "#dddddd")
    for side in (-1, 1):
        pen.disc(2.4 * side, -18, 0.8, BLACK)
    pen.shape(HATS[rank], GOLD if rank in "KQ" else robe, 0, -22)
    if rank == JOKER:
        for x, y in HATS[JOKER][1::2]:
            pen.disc(0.93 * x, y - 21, 2, GOLD)
