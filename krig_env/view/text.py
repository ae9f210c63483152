"""A game as text, for `render_mode="ansi"` and the terminal."""

import textwrap
from collections.abc import Sequence

from krig_env.core.scene import Scene
from krig_env.view.cards import (
    JOKER,
    Face,
    counted,
    face,
    heading,
    listed,
    news,
    seat_names,
    shown_layers,
)

RED, BOLD, PLAIN = "\x1b[31m", "\x1b[1m", "\x1b[0m"
TO_ASCII = str.maketrans("┌┐└┘─│░", "++++-|#")
MOST_LAYERS, LABEL = 9, 20
GAP = [" " * 5] * 3


def _card(rank: Face, colour: bool, down: bool = False) -> list[str]:
    """Three lines. A card that the viewer knows but that lies face down has shaded edges."""
    if rank is None:
        return ["┌───┐", "│░░░│", "└───┘"]
    text = "JKR" if rank == JOKER else f"{rank:>2}".ljust(3)
    text = f"{RED}{text}{PLAIN}" if colour and rank.isalpha() else text
    return ["┌───┐", f"░{text}░" if down else f"│{text}│", "└───┘"]


def _row(labels: Sequence[str], cards: Sequence[Sequence[str]]) -> list[str]:
    return [
        (label[: LABEL - 1].ljust(LABEL) + "".join(card[i] for card in cards)).rstrip()
        for i, label in enumerate(labels)
    ]


def describe(
    scene: Scene, names: Sequence[str] | None = None, *, colour: bool = False, keys: bool = False
) -> str:
    """The table with a row for each seat, then each hand that is visible.

    Under a hand stand its slots, from 0, or with `keys` what a person types, from 1.
    """
    names = seat_names(scene, names)
    layers, older = shown_layers(scene, MOST_LAYERS)
    title = heading(scene) + (f" ({counted(older, 'older layer')} not shown)" if older else "")
    lines, hands = [f"{BOLD}{title}{PLAIN}" if colour else title], []
    for number, seat in enumerate(scene.seats):
        laid = {one.layer: one for one in scene.table if one.seat == number}
        cards = [
            _card(face(scene, laid[i].card), colour, not laid[i].face_up) if i in laid else GAP
            for i in layers
        ]
        held = "out" if seat.out else counted(len(seat.hand + seat.pile + seat.side), "card")
        side = f"{len(seat.side)} in the side pile" if seat.side else ""
        lines += filter(None, _row([names[number], f"  {held}", f"  {side}"], cards))
    if told := news(scene, names):
        lines.append(f"{BOLD}{told}{PLAIN}" if colour else told)
    for number, seat in enumerate(scene.seats):
        if any(seat.hand):
            hand = [
                [*_card(face(scene, card), colour), f"{slot + keys:^5}"]
                for slot, card in enumerate(seat.hand)
            ]
            hands += _row(["", "Hand", f"  {names[number]}", "  key" if keys else "  slot"], hand)
        for place, cards_there in (("pile", seat.pile), ("side pile", seat.side)):
            if any(cards_there):
                ranks = " ".join(listed(scene, cards_there))
                hands += textwrap.wrap(f"{names[number]}, {place}: {ranks}", 78)
    return "\n".join(lines + hands)
