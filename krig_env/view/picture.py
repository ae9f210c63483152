"""A game as a picture of a card table. Its size depends on the number of seats alone."""

import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from PIL import Image, ImageDraw

from krig_env.core.scene import Scene
from krig_env.view.cards import cards_held, face, faces, shown_layers
from krig_env.view.sprites import BLACK, BLUE, CARD_HEIGHT, CARD_WIDTH, GOLD, font, sprite
from krig_env.view.wording import counted, heading, news, seat_names

# Sizes in pixels. They are multiples of 16, as video codecs like.
PICTURE_WIDTH = 800
HEADER_HEIGHT = 80
ROW_HEIGHT = 128
FOOTER_HEIGHT = 16
CAPTION_HEIGHT = 32
NOTE_HEIGHT = 22  # of each line under the caption

# Where the columns begin, and where the last one ends.
NAME_X = 30
PILE_X = 132
SIDE_PILE_X = 206
HAND_X = 216
TABLE_X = 452
RIGHT_X = 772

MOST_LAYERS = 13
MOST_LISTED_CARDS = 40  # of a revealed pile

WOOD = "#5a3620"
FELT = "#125232"
LANE = "#18683f"
CHALK = "#f4f1e4"
FAINT = "#9cc7ac"


def paint(
    scene: Scene, names: Sequence[str] | None = None, keys_for: int | None = None
) -> Image.Image:
    """Draw a scene. Each seat has a row with its pile, its hand and what it has laid.

    Args:
        scene: What to draw. Seat 0 is at the bottom.
        names: A name for each seat. The default is "Seat 0" and so on.
        keys_for: The seat whose hand is numbered from 1, with the keys that lay its cards.

    Returns:
        A new RGB picture.
    """
    names = seat_names(scene, names)
    painter = _Painter(scene)
    painter.header(names)
    for seat, name in enumerate(names):
        painter.lane(seat, name)
        painter.piles(seat)
        painter.laid_cards(seat)
        painter.hand(seat)
        if seat == keys_for:
            painter.keys(seat)
    return painter.image


def with_caption(
    picture: Image.Image, left: str, right: str = "", notes: Sequence[str] = ()
) -> Image.Image:
    """Add a line of text under a picture, and notes under that.

    Args:
        picture: What `paint` drew.
        left: The start of the line.
        right: The end of the line, in smaller print.
        notes: Paragraphs. Room for one line is always left, so that a short note moves nothing.

    Returns:
        A new, taller picture.
    """
    lines = [line for note in notes for line in textwrap.wrap(note, 100)]
    height = picture.height + CAPTION_HEIGHT + NOTE_HEIGHT * max(1, len(lines))
    image = Image.new("RGB", (PICTURE_WIDTH, height), WOOD)
    image.paste(picture)

    draw = ImageDraw.Draw(image)
    draw.text((NAME_X, picture.height + 11), left, CHALK, font(16), anchor="lm")
    draw.text((RIGHT_X, picture.height + 11), right, GOLD, font(13), anchor="rm")
    for number, line in enumerate(lines):
        y = picture.height + 35 + NOTE_HEIGHT * number
        draw.text((NAME_X, y), line, GOLD, font(16), anchor="lm")
    return image


def text_on_table(seats: int, paragraphs: Sequence[str]) -> Image.Image:
    """Draw an empty table for so many seats, with paragraphs of text on it."""
    image = _empty_table(seats).copy()
    text = "\n\n".join(textwrap.fill(paragraph, 92) for paragraph in paragraphs)
    ImageDraw.Draw(image).text((NAME_X + 10, 36), text, CHALK, font(16), spacing=6)
    return image


def slot_at(scene: Scene, seat: int, x: float, y: float) -> int | None:
    """Return the slot of the seat's card, or of the key under it, at a point of the picture."""
    if not 0 <= y - _row_top(scene, seat) < ROW_HEIGHT:
        return None
    lefts = _hand_lefts(scene, seat)
    slots = [slot for slot, left in enumerate(lefts) if 0 <= x - left < CARD_WIDTH]
    return max(slots, default=None)  # where cards overlap, the later one is on top


class _Painter:
    """Draws the parts of one scene on an empty table."""

    def __init__(self, scene: Scene) -> None:
        self.image = _empty_table(len(scene.seats)).copy()
        self._scene = scene
        self._draw = ImageDraw.Draw(self.image)
        self._layers, self._older_layers = shown_layers(scene, MOST_LAYERS)

    def header(self, names: Sequence[str]) -> None:
        """Write the round, the news, and a label over each column."""
        scene = self._scene
        self._write(NAME_X, 36, heading(scene), 19, CHALK)
        self._write(RIGHT_X, 36, news(scene, names), 19, GOLD, anchor="rm")

        labels = {PILE_X: "pile", TABLE_X: "table"}
        if _has_side_piles(scene):
            labels[SIDE_PILE_X] = "side pile"
        if any(seat.hand for seat in scene.seats):
            labels[_hand_x(scene)] = "hand"
        if self._older_layers:
            labels[TABLE_X] = f"table, over {counted(self._older_layers, 'older layer')}"
        for x, label in labels.items():
            self._write(x, 69, label, 13, FAINT)

    def lane(self, seat: int, name: str) -> None:
        """Draw a seat's row with its name and count, framed in gold if it took the table."""
        holdings = self._scene.seats[seat]
        took = seat == self._scene.taker
        top = _row_top(self._scene, seat)
        box = (20, top, PICTURE_WIDTH - 21, top + ROW_HEIGHT - 7)
        self._draw.rounded_rectangle(box, 10, LANE, outline=GOLD if took else None, width=2)

        name, font_size = _fit_name(name)
        held = "out" if holdings.out else counted(cards_held(holdings), "card")
        self._write(NAME_X, top + 43, name, font_size, FAINT if holdings.out else CHALK)
        self._write(NAME_X, top + 65, held, 14, FAINT)
        if took:
            self._write(NAME_X, top + 85, f"took {len(self._scene.table)}", 14, GOLD)

    def piles(self, seat: int) -> None:
        """Draw a seat's pile and side pile, and list their cards if they are revealed."""
        holdings = self._scene.seats[seat]
        y = self._cards_top(seat)
        self._stack(len(holdings.pile), PILE_X, y)
        if _has_side_piles(self._scene):
            self._stack(len(holdings.side), SIDE_PILE_X, y)

        if self._piles_are_revealed(seat):
            cards = faces(self._scene, holdings.pile + holdings.side)
            listed = "  ".join(cards[:MOST_LISTED_CARDS])
            if len(cards) > MOST_LISTED_CARDS:
                listed += " ..."
            self._write(PILE_X, y + CARD_HEIGHT + 11, listed, 11, CHALK)

    def laid_cards(self, seat: int) -> None:
        """Draw what a seat has laid in this round. The card that took the table is framed."""
        y = self._cards_top(seat)
        pitch = _pitch(len(self._layers), RIGHT_X - TABLE_X)
        for laid in self._scene.table:
            if laid.seat != seat or laid.layer not in self._layers:
                continue
            x = TABLE_X + self._layers.index(laid.layer) * pitch
            self._place(sprite(face(self._scene, laid.card), shaded=not laid.face_up), x, y)
            if seat == self._scene.taker and laid.layer == self._layers[-1] and laid.face_up:
                frame = (x - 2, y - 2, x + CARD_WIDTH + 1, y + CARD_HEIGHT + 1)
                self._draw.rounded_rectangle(frame, 8, outline=GOLD, width=3)

    def hand(self, seat: int) -> None:
        """Draw a seat's hand."""
        cards = self._scene.seats[seat].hand
        for card, x in zip(cards, _hand_lefts(self._scene, seat), strict=True):
            self._place(sprite(face(self._scene, card)), x, self._cards_top(seat))

    def keys(self, seat: int) -> None:
        """Number a hand's cards from 1, each under the part of it that shows."""
        y = self._cards_top(seat) + CARD_HEIGHT
        y += -6 if self._piles_are_revealed(seat) else 6
        edges = [*_hand_lefts(self._scene, seat), PICTURE_WIDTH]
        for key, (left, next_left) in enumerate(pairwise(edges), start=1):
            x = left + min(CARD_WIDTH, next_left - left) / 2
            self._draw.circle((x, y), 10, GOLD)
            self._write(x, y, str(key), 15, BLACK, anchor="mm")

    def _stack(self, cards: int, x: int, y: int) -> None:
        """Draw a face-down pile, thicker for more cards, with its count on top."""
        outline = (x, y, x + CARD_WIDTH - 1, y + CARD_HEIGHT - 1)
        self._draw.rounded_rectangle(outline, 6, outline=FAINT)
        if cards == 0:
            return
        thickness = min(4, (cards + 7) // 8)
        for level in range(thickness):
            self._place(sprite(None), x - level, y - level)
        middle_x = x + CARD_WIDTH / 2 - thickness + 1
        middle_y = y + CARD_HEIGHT / 2 - thickness + 1
        self._draw.circle((middle_x, middle_y), 17, CHALK, outline=BLUE, width=2)
        self._write(middle_x, middle_y, str(cards), 17, BLACK, anchor="mm")

    def _piles_are_revealed(self, seat: int) -> bool:
        holdings = self._scene.seats[seat]
        return any(holdings.pile + holdings.side)

    def _cards_top(self, seat: int) -> int:
        return _row_top(self._scene, seat) + 9

    def _place(self, card: Image.Image, x: float, y: int) -> None:
        self.image.paste(card, (round(x), y), mask=card)

    def _write(
        self, x: float, y: float, text: str, size: int, fill: str, anchor: str = "lm"
    ) -> None:
        self._draw.text((x, y), text, fill, font(size), anchor)


@cache
def _empty_table(seats: int) -> Image.Image:
    """Draw the felt in its wooden frame. The mask has twice the size, for smooth corners."""
    width = PICTURE_WIDTH
    height = HEADER_HEIGHT + ROW_HEIGHT * seats + FOOTER_HEIGHT
    mask = Image.new("L", (2 * width, 2 * height))
    ImageDraw.Draw(mask).rounded_rectangle((18, 18, mask.width - 19, mask.height - 19), 44, 255)
    felt = Image.new("RGB", (width, height), FELT)
    wood = Image.new("RGB", (width, height), WOOD)
    return Image.composite(felt, wood, mask.reduce(2))


def _row_top(scene: Scene, seat: int) -> int:
    return HEADER_HEIGHT + ROW_HEIGHT * (len(scene.seats) - 1 - seat)


def _has_side_piles(scene: Scene) -> bool:
    return any(seat.side for seat in scene.seats)


def _hand_x(scene: Scene) -> int:
    return HAND_X + CARD_WIDTH if _has_side_piles(scene) else HAND_X


def _hand_lefts(scene: Scene, seat: int) -> list[float]:
    """Return the left edge of each card in a seat's hand."""
    left = _hand_x(scene)
    cards = len(scene.seats[seat].hand)
    pitch = _pitch(cards, TABLE_X - left - 22)
    return [left + slot * pitch for slot in range(cards)]


def _pitch(cards: int, width: int) -> float:
    """Return the distance between cards in a row. They overlap if the row is too narrow."""
    return min(CARD_WIDTH + 5, (width - CARD_WIDTH) / max(1, cards - 1))


def _fit_name(name: str) -> tuple[str, int]:
    """Return a name and its font size: smaller if it is long, and then without its beginning."""
    name = name[-40:]
    size = 17
    while font(size).getlength(name) > PILE_X - NAME_X - 8:
        if size > 13:
            size -= 1
        else:
            name = ".." + name[3:]
    return name, size
