"""Card faces and backs, drawn from shapes so that no font or image file is needed.

Coordinates are in the finished card's pixels, from its middle, with y pointing down.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

from PIL import Image, ImageDraw, ImageFont

from krig_env.view.cards import JOKER, Face

Point = tuple[float, float]

CARD_WIDTH = 66
CARD_HEIGHT = 92
SCALE = 4  # a card is drawn this much larger and then shrunk, for smooth edges

PAPER = "#fdfbf5"
SHADED_PAPER = "#b4c3dd"
EDGE = "#55584f"
RED = "#c4202b"
BLACK = "#1c1c22"
BLUE = "#23467f"
PALE_BLUE = "#7f9ccc"
GOLD = "#e2b13c"
SKIN = "#f3d2ae"
HAIR = "#7a4a22"
BEARD = "#dddddd"
INKS = {"J": "#1d6b45", "Q": RED, "K": BLACK, "A": RED, JOKER: "#6a2c91"}  # numbers are blue

CORNER_FONT_SIZES = {1: 18, 2: 15, 3: 11}  # by the number of characters

# Pips, as (column, row). These are in the upper half, and again in the lower one, turned round.
CORNER_PIPS: list[Point] = [(-1, -3), (1, -3)]
MIRRORED_PIPS: dict[str, list[Point]] = {
    "2": [(0, -3)],
    "3": [(0, -3)],
    "4": CORNER_PIPS,
    "5": CORNER_PIPS,
    "6": CORNER_PIPS,
    "7": CORNER_PIPS,
    "8": [*CORNER_PIPS, (0, -1.5)],
    "9": [*CORNER_PIPS, (-1, -1), (1, -1)],
    "10": [*CORNER_PIPS, (-1, -1), (1, -1), (0, -2)],
}
# These are drawn once.
SINGLE_PIPS: dict[str, list[Point]] = {
    "1": [(0, 0)],
    "3": [(0, 0)],
    "5": [(0, 0)],
    "6": [(-1, 0), (1, 0)],
    "7": [(-1, 0), (1, 0), (0, -1.5)],
    "8": [(-1, 0), (1, 0)],
    "9": [(0, 0)],
}
HATS: dict[str, list[Point]] = {
    "K": [(-8, 0), (-10, -10), (-4, -5), (0, -12), (4, -5), (10, -10), (8, 0)],
    "Q": [(-7, 0), (-7, -6), (-3, -3), (0, -8), (3, -3), (7, -6), (7, 0)],
    "J": [(-9, 1), (-7, -6), (5, -7), (12, -11), (9, 1)],
    JOKER: [(-7, 1), (-14, -5), (-5, -5), (0, -13), (5, -5), (14, -5), (7, 1)],
}


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return the font that comes with Pillow, in a size."""
    return ImageFont.load_default(size)


@cache
def sprite(face: Face, shaded: bool = False) -> Image.Image:
    """Draw a card.

    Args:
        face: What is printed on it, or None for its back.
        shaded: Whether it lies face down, though the viewer knows it.

    Returns:
        A picture with transparent corners. Callers share it, so do not draw on it.
    """
    pen = _Pen()
    paper = SHADED_PAPER if shaded and face else PAPER
    pen.box(CARD_WIDTH / 2, CARD_HEIGHT / 2, radius=6, fill=paper, edge=EDGE)
    pen.image.alpha_composite(_back() if face is None else _front(face))
    return pen.image.resize((CARD_WIDTH, CARD_HEIGHT), Image.Resampling.LANCZOS)


class _Pen:
    """Draws shapes on an enlarged, transparent card."""

    def __init__(self) -> None:
        self.image = Image.new("RGBA", (CARD_WIDTH * SCALE, CARD_HEIGHT * SCALE))
        self._draw = ImageDraw.Draw(self.image)

    def polygon(
        self, corners: Sequence[Point], fill: str, origin: Point = (0, 0), size: float = 1
    ) -> None:
        left, top = origin
        self._draw.polygon([_pixel(left + size * x, top + size * y) for x, y in corners], fill)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        self._draw.circle(_pixel(x, y), radius * SCALE, fill)

    def box(
        self,
        half_width: float,
        half_height: float,
        radius: int,
        fill: str | None = None,
        edge: str | None = None,
    ) -> None:
        top_left = _pixel(-half_width, -half_height)
        bottom_right = _pixel(half_width - 1 / SCALE, half_height - 1 / SCALE)
        self._draw.rounded_rectangle(
            (top_left, bottom_right), radius * SCALE, fill, edge, width=SCALE * 3 // 4
        )

    def text(self, x: float, y: float, text: str, size: int, fill: str) -> None:
        self._draw.text(_pixel(x, y), text, fill, font(size * SCALE), anchor="mm", stroke_width=1)

    def star(self, x: float, y: float, size: float, fill: str, points: int = 5) -> None:
        corners = []
        for corner in range(2 * points):
            angle = corner * math.pi / points
            radius = 0.5 if corner % 2 else 1
            corners.append((radius * math.sin(angle), -radius * math.cos(angle)))
        self.polygon(corners, fill, origin=(x, y), size=size)

    def pips(self, places: Sequence[Point], fill: str) -> None:
        for column, row in places:
            self.star(9.5 * column, 8.6 * row, 5.8, fill)

    def rose(self, size: float, fill: str) -> None:
        """Draw the eight-petalled rose of Norwegian knitting."""
        petal = [(0.04, 0.1), (0.04, 0.58), (0.44, 1), (0.44, 0.5)]
        for flip_x, flip_y in product((-1, 1), repeat=2):
            self.polygon([(flip_x * x, flip_y * y) for x, y in petal], fill, size=size)
            self.polygon([(flip_x * y, flip_y * x) for x, y in petal], fill, size=size)

    def mirror(self) -> None:
        """Draw everything so far a second time, turned round."""
        self.image.alpha_composite(self.image.rotate(180))


def _pixel(x: float, y: float) -> Point:
    """Return where a point of the card lies on the enlarged canvas."""
    return (x + CARD_WIDTH / 2) * SCALE, (y + CARD_HEIGHT / 2) * SCALE


def _back() -> Image.Image:
    pen = _Pen()
    pen.box(CARD_WIDTH / 2 - 4, CARD_HEIGHT / 2 - 4, radius=3, fill=BLUE)
    for row in range(-5, 6):
        for column in range(-4 + row % 2, 5, 2):
            pen.star(5.8 * column, 7 * row, 4.2, PALE_BLUE, points=4)
    return pen.image


def _front(face: str) -> Image.Image:
    pen = _Pen()
    ink = INKS.get(face, BLUE)

    _draw_corner(pen, face, ink)
    pen.pips(MIRRORED_PIPS.get(face, []), ink)
    if face in HATS:
        _draw_figure(pen, face, robe=ink)
    pen.mirror()

    pen.pips(SINGLE_PIPS.get(face, []), ink)
    has_picture = face in MIRRORED_PIPS or face in SINGLE_PIPS or face in HATS
    if face == "A":
        pen.rose(21, ink)
    elif not has_picture:
        pen.text(0, 0, face, 24, ink)
    return pen.image


def _draw_corner(pen: _Pen, face: str, ink: str) -> None:
    """Write the card's name in its top left corner."""
    if face == JOKER:
        for line, letter in enumerate("JOKER"):
            pen.text(-25, -37 + 9 * line, letter, 10, ink)
    else:
        pen.text(-23 + len(face) // 2, -35, face, CORNER_FONT_SIZES[len(face)], ink)


def _draw_figure(pen: _Pen, face: str, robe: str) -> None:
    """Draw the upper half of a court card or a joker."""
    pen.box(16, 36, radius=2, edge=GOLD)
    if face == "Q":
        pen.disc(0, -16, 9, HAIR)
    else:
        pen.disc(0, -19, 7.2, HAIR)
    pen.polygon([(-15, 0), (-14, -7), (-6, -12), (6, -12), (14, -7), (15, 0)], robe)
    pen.polygon([(-6, -12), (6, -12), (0, 0)], GOLD)  # the collar
    pen.disc(0, -17, 6, SKIN)
    if face == "K":
        pen.polygon([(-6, -16), (0, -14), (6, -16), (4, -10), (0, -7), (-4, -10)], BEARD)
    for eye in (-2.4, 2.4):
        pen.disc(eye, -18, 0.8, BLACK)
    pen.polygon(HATS[face], GOLD if face in ("K", "Q") else robe, origin=(0, -22))
    if face == JOKER:
        for x, y in HATS[JOKER][1::2]:  # a bell on each tip of the hat
            pen.disc(0.93 * x, y - 21, 2, GOLD)
