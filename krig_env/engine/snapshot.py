"""From a game's record to plain values."""

import numpy as np

from krig_env.core.rules import Rules
from krig_env.core.scene import Laid, Scene, Seat
from krig_env.engine.game.state import ENDS, NOBODY, PLAYING, unpack


def piles_of(game: np.void, rules: Rules) -> list[list[int]]:
    rings = zip(game["cards"][: rules.players], game["top"], game["count"], strict=False)
    return [[*ring[top:].tolist(), *ring[:top].tolist()][:held] for ring, top, held in rings]


def scene_of(game: np.void, rules: Rules, highest: int, viewer: int, reveal: bool) -> Scene:
    """`highest` is the highest card that the game may have."""
    seats = []
    for seat, cards in enumerate(piles_of(game, rules)):
        hand, side = game["hand"][seat], len(cards) - game["side"][seat]
        seen = len(cards) if reveal else hand * (seat == viewer)
        shown = (*cards[:seen], *[None] * (len(cards) - seen))
        out, lays = not game["alive"] >> seat & 1, bool(game["laying"] >> seat & 1)
        seats.append(Seat(shown[:hand], shown[hand:side], shown[side:], out, lays))
    taken = game["layer"] == 0 and game["taker"] != NOBODY
    table = []
    for laid in game["table"][: game["taken" if taken else "table_size"]].tolist():
        layer, seat, card = unpack(laid)
        up = layer % (rules.face_down + 1) == 0
        visible = up or reveal or (rules.variant == "choose" and seat == viewer)
        table.append(Laid(layer, seat, card if visible else None, up))
    joker = rules.joker if highest <= rules.ranks + 2 else None
    return Scene(
        seats=tuple(seats),
        table=tuple(table),
        taker=int(game["taker"]) if taken else None,
        rounds=int(game["rounds"]),
        wars=int(game["wars"]),
        next_is_down=bool(game["downs"] > 0 and game["end"] == PLAYING),
        end=ENDS[game["end"]],
        court_cards=highest - (highest == joker) <= 14,
        joker=joker,
    )
