"""A game as a picture of a card table. Its size depends on the number of seats alone."""

import textwrap
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from PIL import GifImagePlugin, Image, ImageChops, ImageDraw

from krig_env.core.files import Where, replacing
from krig_env.core.scene import Scene
from krig_env.view.cards import counted, face, heading, listed, news, seat_names, shown_layers
from krig_env.view.sprites import GOLD, HEIGHT, WIDTH, font, sprite

CANVAS, HEADER, ROW, FOOTER = 800, 80, 128, 16  # multiples of 16, as video codecs like
NAME_X, PILE_X, SIDE_X, HAND_X, TABLE_X, RIGHT = 30, 132, 206, 216, 452, 772
MOST_LAYERS = 13
WOOD, FELT, LANE, CHALK, FAINT = "#5a3620", "#125232", "#18683f", "#f4f1e4", "#9cc7ac"
INK = "#1c1c22"


@cache
def _table(seats: int) -> Image.Image:
    size = CANVAS, HEADER + ROW * seats + FOOTER
    felt = Image.new("RGB", size, FELT)
    inside = Image.new("L", (size[0] * 2, size[1] * 2))
    ImageDraw.Draw(inside).rounded_rectangle(
        (18, 18, inside.width - 19, inside.height - 19), 44, 255
    )
    return Image.composite(felt, Image.new("RGB", size, WOOD), inside.reduce(2))


def paint(
    scene: Scene, names: Sequence[str] | None = None, keys_for: int | None = None
) -> Image.Image:
    """A row for each seat, with seat 0 at the bottom: its pile, its hand, and what it has laid.

    The hand of the seat `keys_for` is numbered from 1, with the keys that lay its cards.
    """
    names, seats = seat_names(scene, names), len(scene.seats)
    image = _table(seats).copy()
    draw = ImageDraw.Draw(image)
    layers, older = shown_layers(scene, MOST_LAYERS)
    sides = any(seat.side for seat in scene.seats)

    def write(x: float, y: float, text: str, size: int, fill: str, anchor: str = "lm") -> None:
        draw.text((x, y), text, fill, font(size), anchor)

    def place(card: Image.Image, x: float, y: int) -> None:
        image.paste(card, (round(x), y), card)

    def stack(size: int, x: int, y: int) -> None:
        draw.rounded_rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), 6, outline=FAINT)
        depth = min(4, (size + 7) // 8)
        for level in range(depth):
            place(sprite(None), x - level, y - level)
        if size:
            middle = x + WIDTH / 2 - depth + 1, y + HEIGHT / 2 - depth + 1
            draw.circle(middle, 17, CHALK, "#23467f", 2)
            write(*middle, str(size), 17, INK, "mm")

    write(NAME_X, 36, heading(scene), 19, CHALK)
    write(RIGHT, 36, news(scene, names), 19, GOLD, "rm")
    write(PILE_X, 69, "pile" + " " * 17 * sides + "side pile" * sides, 13, FAINT)
    write(_hand_x(scene), 69, "hand" * any(seat.hand for seat in scene.seats), 13, FAINT)
    write(
        TABLE_X, 69, f"table, over {counted(older, 'older layer')}" if older else "table", 13, FAINT
    )
    for number, seat in enumerate(scene.seats):
        top, took = _top(scene, number), number == scene.taker
        lane = 20, top, CANVAS - 21, top + ROW - 7
        draw.rounded_rectangle(lane, 10, LANE, GOLD if took else None, 2)
        y, held = top + 9, len(seat.hand + seat.pile + seat.side)
        write(NAME_X, y + 34, *_fitted(names[number]), FAINT if seat.out else CHALK)
        write(NAME_X, y + 56, "out" if seat.out else counted(held, "card"), 14, FAINT)
        write(NAME_X, y + 76, f"took {len(scene.table)}" * took, 14, GOLD)
        stack(len(seat.pile), PILE_X, y)
        if sides:
            stack(len(seat.side), SIDE_X, y)
        for laid in scene.table:
            if laid.seat == number and laid.layer in layers:
                x = TABLE_X + layers.index(laid.layer) * _pitch(len(layers), RIGHT - TABLE_X)
                place(sprite(face(scene, laid.card), not laid.face_up), x, y)
                if took and laid.layer == layers[-1] and laid.face_up:
                    edge = x - 2, y - 2, x + WIDTH + 1, y + HEIGHT + 1
                    draw.rounded_rectangle(edge, 8, None, GOLD, 3)
        places, below = _hand_places(scene, number), listed(scene, seat.pile + seat.side)
        for card, x in zip(seat.hand, places, strict=True):
            place(sprite(face(scene, card)), x, y)
        if revealed := any(seat.pile + seat.side):
            ranks = "  ".join(below[:40]) + " ..." * (len(below) > 40)
            write(PILE_X, y + HEIGHT + 11, ranks, 11, CHALK)
        for key, (x, right) in enumerate(pairwise([*places, CANVAS]) if number == keys_for else ()):
            middle = x + min(WIDTH, right - x) / 2, y + HEIGHT + (-6 if revealed else 6)
            draw.circle(middle, 10, GOLD)
            write(*middle, str(key + 1), 15, INK, "mm")
    return image


def captioned(
    picture: Image.Image, left: str, right: str, over: Sequence[str] = (), told: Sequence[str] = ()
) -> Image.Image:
    """The picture with a line below it, what is `told` below that, and any paragraphs `over` it."""
    lines = [line for paragraph in told for line in textwrap.wrap(paragraph, 100)]
    image = Image.new("RGB", (CANVAS, picture.height + 32 + 22 * len(lines)), WOOD)
    image.paste(picture)
    draw = ImageDraw.Draw(image)
    draw.text((NAME_X, picture.height + 11), left, CHALK, font(16), "lm")
    draw.text((RIGHT, picture.height + 11), right, GOLD, font(13), "rm")
    for i, line in enumerate(lines):
        draw.text((NAME_X, picture.height + 35 + 22 * i), line, GOLD, font(16), "lm")
    if over:
        draw.rounded_rectangle((9, 9, CANVAS - 10, picture.height - 10), 22, FELT)
        text = "\n\n".join(textwrap.fill(paragraph, 92) for paragraph in over)
        draw.text((NAME_X + 10, 36), text, CHALK, font(16), spacing=6)
    return image


def slot_at(scene: Scene, seat: int, x: float, y: float) -> int | None:
    """The slot of the seat's card at that point of the picture, or of the key below it."""
    slots = [i for i, left in enumerate(_hand_places(scene, seat)) if 0 <= x - left < WIDTH]
    return slots[-1] if slots and 0 <= y - _top(scene, seat) < ROW else None


def _top(scene: Scene, seat: int) -> int:
    return HEADER + ROW * (len(scene.seats) - 1 - seat)


def _hand_x(scene: Scene) -> int:
    return HAND_X + WIDTH * any(seat.side for seat in scene.seats)


def _hand_places(scene: Scene, seat: int) -> list[float]:
    left, cards = _hand_x(scene), len(scene.seats[seat].hand)
    return [left + slot * _pitch(cards, TABLE_X - left - 22) for slot in range(cards)]


def _pitch(cards: int, room: int) -> float:
    """The distance between cards in a row; they overlap where there is too little room."""
    return min(WIDTH + 5, (room - WIDTH) / max(1, cards - 1))


def _fitted(name: str) -> tuple[str, int]:
    """A name and its font size: smaller if it is long, and then without its beginning."""
    name, size = name[-40:], 17
    while font(size).getlength(name) > PILE_X - NAME_X - 8:
        name, size = (name, size - 1) if size > 13 else (".." + name[3:], size)
    return name, size


def save_gif(scenes: Sequence[Scene], path: Where, seconds: float) -> None:
    """Write an animation that shows each scene for `seconds`, and rests on the last.

    It goes frame by frame, since Pillow's own `save` keeps every frame in memory.
    """
    before = None
    with replacing(path) as draft, draft.open("wb") as file:
        for number, scene in enumerate(scenes, 1):
            picture = paint(scene)
            if before is None:
                changed = 0, 0, *picture.size
                file.writelines(GifImagePlugin.getheader(_paletted(picture), info={"loop": 0})[0])
            else:
                changed = ImageChops.difference(before, picture).getbbox() or (0, 0, 1, 1)
            duration = 1000 * seconds * (3 if number == len(scenes) else 1)
            part, before = _paletted(picture.crop(changed)), picture
            data = GifImagePlugin.getdata(
                part, changed[:2], duration=duration, include_color_table=True
            )
            file.writelines(data)
        file.write(b";")


def _paletted(picture: Image.Image) -> Image.Image:
    return picture.quantize(128, Image.Quantize.FASTOCTREE)
