"""A game as a picture of a card table. Its size depends on the number of seats alone."""

from collections.abc import Iterable, Sequence
from functools import cache

from PIL import Image, ImageDraw

from krig_env.files import Where, replacing
from krig_env.scene import Scene
from krig_env.view.cards import Faces, counted, heading, news, seat_names, shown_layers
from krig_env.view.sprites import GOLD, HEIGHT, WIDTH, font, sprite

CANVAS, HEADER, ROW, FOOTER = 800, 80, 128, 16  # multiples of 16, as video codecs like
NAME_X, PILE_X, SIDE_X, HAND_X, TABLE_X, RIGHT = 30, 132, 206, 216, 452, 772
MOST_LAYERS = 13
WOOD, FELT, LANE, CHALK, FAINT = "#5a3620", "#125232", "#18683f", "#f4f1e4", "#9cc7ac"


@cache
def _table(seats: int) -> Image.Image:
    size = CANVAS, HEADER + ROW * seats + FOOTER
    felt = Image.new("RGB", size, FELT)
    inside = Image.new("L", (size[0] * 2, size[1] * 2))
    ImageDraw.Draw(inside).rounded_rectangle(
        (18, 18, inside.width - 19, inside.height - 19), 44, 255
    )
    return Image.composite(felt, Image.new("RGB", size, WOOD), inside.reduce(2))


def paint(scene: Scene, names: Sequence[str] | None = None) -> Image.Image:
    """A row for each seat, with seat 0 at the bottom: its pile, its hand, and what it has laid."""
    names, faces, seats = seat_names(scene, names), Faces(scene), len(scene.seats)
    image = _table(seats).copy()
    draw = ImageDraw.Draw(image)
    layers, older = shown_layers(scene, MOST_LAYERS)
    sides = any(seat.side for seat in scene.seats)
    hand_x = HAND_X + (WIDTH if sides else 0)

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
            write(*middle, str(size), 17, "#1c1c22", "mm")

    write(NAME_X, 36, heading(scene), 19, CHALK)
    write(RIGHT, 36, news(scene, names), 19, GOLD, "rm")
    write(PILE_X, 69, "pile" + " " * 17 * sides + "side pile" * sides, 13, FAINT)
    write(hand_x, 69, "hand" * any(seat.hand for seat in scene.seats), 13, FAINT)
    write(
        TABLE_X, 69, f"table, over {counted(older, 'older layer')}" if older else "table", 13, FAINT
    )
    for number, seat in enumerate(scene.seats):
        top, took = HEADER + ROW * (seats - 1 - number), number == scene.taker
        lane = 20, top, CANVAS - 21, top + ROW - 7
        draw.rounded_rectangle(lane, 10, LANE, GOLD if took else None, 2)
        y, held = top + 9, len(seat.hand + seat.pile + seat.side)
        write(NAME_X, y + 34, _fitted(names[number]), 17, FAINT if seat.out else CHALK)
        write(NAME_X, y + 56, "out" if seat.out else counted(held, "card"), 14, FAINT)
        stack(len(seat.pile), PILE_X, y)
        if sides:
            stack(len(seat.side), SIDE_X, y)
        for laid in scene.table:
            if laid.seat == number and laid.layer in layers:
                x = TABLE_X + layers.index(laid.layer) * _pitch(len(layers), RIGHT - TABLE_X)
                place(sprite(faces(laid.card, number), not laid.face_up), x, y)
        for slot, card in enumerate(seat.hand):
            x = hand_x + slot * _pitch(len(seat.hand), TABLE_X - hand_x - 22)
            place(sprite(faces(card, number)), x, y)
        if any(below := seat.pile + seat.side):
            ranks = "  ".join(faces.rank(card or 0) for card in below[:42])
            write(PILE_X, y + HEIGHT + 10, ranks + " ..." * (len(below) > 42), 11, CHALK)
    return image


def _pitch(cards: int, room: int) -> float:
    """The distance between cards in a row; they overlap where there is too little room."""
    return min(WIDTH + 5, (room - WIDTH) / max(1, cards - 1))


def _fitted(name: str) -> str:
    while font(17).getlength(name) > PILE_X - NAME_X - 8:
        name = ".." + name[3:]
    return name


def save_gif(scenes: Iterable[Scene], path: Where, seconds: float) -> None:
    """Write an animation that shows each scene for `seconds`, and rests on the last."""
    frames = [paint(scene).quantize(128, Image.Quantize.FASTOCTREE) for scene in scenes]
    durations = [1000 * seconds] * (len(frames) - 1) + [3000 * seconds]
    with replacing(path) as draft:
        more = {"append_images": frames[1:], "duration": durations if frames[1:] else 1000}
        frames[0].save(draft, "GIF", save_all=True, loop=0, **more)
