"""`review`: a recorded game, with what an adviser makes of each of one seat's choices."""

from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from krig_env.advice.adviser import Adviser
from krig_env.core.checks import check_int
from krig_env.core.files import Where, check_writable, replacing
from krig_env.core.rules import Rules, check_deal
from krig_env.formats.records import load_record, replay
from krig_env.policies.contract import Policy
from krig_env.view import page
from krig_env.view.cards import counted
from krig_env.view.table import Rows, Tabulated

MAX_LAYERS = 100_000
SHOWN = 5  # choices that a table lists


@dataclass(frozen=True)
class Move:
    """One choice. Its slots are the record's, and `env_at(record, layer)` is its position."""

    round: int
    layer: int  # how many were laid before it
    hand: tuple[int, ...]
    slot: int  # that was laid
    chances: tuple[float, ...]  # the adviser's; 0 for an empty slot
    values: tuple[float, ...]  # the expected score after each slot; NaN for an empty one
    loss: float  # the adviser's expected value, less that of the slot laid

    @property
    def better(self) -> int:
        return int(np.nanargmax(self.values))


@dataclass(frozen=True)
class Review(Tabulated):
    """It judges each choice by what the seat could know, and not by how it turned out."""

    record: str
    seat: int
    adviser: str | None  # None where there was nothing to choose
    score: float | None  # the seat's share of the game's point; None if it has no end
    total_loss: float
    moves: list[Move]
    frames: InitVar[Sequence[page.Frame]] = ()

    def __post_init__(self, frames: Sequence[page.Frame]) -> None:
        object.__setattr__(self, "frames", frames)

    def costliest(self, count: int = SHOWN) -> list[Move]:
        return sorted((one for one in self.moves if one.loss > 0), key=lambda one: -one.loss)[
            :count
        ]

    def save(self, path: Where) -> None:
        """Write one page that needs no server and no network."""
        with replacing(check_writable(path, (".html", ".htm"))) as draft:
            draft.write_text(self._page(), encoding="utf-8")

    def _page(self) -> str:
        moves = [vars(one) | {"better": one.better} for one in self.moves]
        costly = [one.layer for one in self.costliest()]
        about = {"title": self._title(), "seat": self.seat, "score": self.score, "costly": costly}
        return page.review_page(about | {"moves": moves, "frames": vars(self)["frames"]})

    def _repr_html_(self) -> str:
        return page.in_place(self._page())

    def _title(self) -> str:
        ends: dict[float | None, str] = {None: "has not finished", 0: "lost", 1: "won"}
        told = (
            f"{Path(self.record).name}: seat {self.seat} {ends.get(self.score, 'shared the point')}"
        )
        if not self.moves:
            return f"{told}, with nothing to choose"
        choices, loss = counted(len(self.moves), "choice"), f"{100 * self.total_loss:z.1f}"
        return f"{told}. By {self.adviser}, its {choices} lost {loss} points of score in all"

    def _rows(self) -> Rows:
        rows: list[Any] = [["", "layer", "hand", "laid", "better", "loss"]]
        for one in self.costliest():
            hand = vars(self)["frames"][one.layer]["seats"][self.seat]["hand"]
            slots = (f"{hand[slot]} (slot {slot})" for slot in (one.slot, one.better))
            rows.append(
                [
                    f"round {one.round}",
                    str(one.layer),
                    " ".join(hand),
                    *slots,
                    f"{100 * one.loss:.1f}",
                ]
            )
        return rows if rows[1:] else []


def review(
    record: Where,
    seat: int = 0,
    adviser: Policy | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """Review a seat's choices in a record. The adviser is as in `advise`.

    `progress` gets the layers that are done, and how many there are.
    """
    saved = load_record(record, MAX_LAYERS)
    rules, layers, moves, frames = Rules(**saved["rules"]), saved["layers"], [], []
    seat = check_int("seat", seat, 0, rules.players - 1)
    ask = Adviser(adviser, rules) if rules.slots > 1 or adviser is not None else None
    if ask and saved["deal"] is not None:
        check_deal(rules, saved["deal"], from_deck=True)
    for layer, games in enumerate(replay(saved, remember=bool(ask))):
        scene = games.scene(seat=seat)
        frames.append(page.frame(games.scene(reveal=True), scene))
        own, opens = scene.seats[seat], scene.taker is not None or not scene.table
        if ask and layer < layers and own.lays and len(own.hand) > 1:
            advice, slot = ask(games, seat)[0], int(saved["slots"][seat][layer])
            slot *= slot < len(own.hand)
            loss = float(np.nansum(advice.chances * advice.values) - advice.values[slot])
            hand, chances, values = (
                tuple(x.tolist()) for x in (advice.hand, advice.chances, advice.values)
            )
            moves.append(
                Move(
                    scene.rounds + opens, layer, hand[: len(own.hand)], slot, chances, values, loss
                )
            )
        if progress is not None:
            progress(layer, layers)
    share = (not own.out) / sum(not one.out for one in scene.seats)
    total = sum(move.loss for move in moves)
    return Review(
        str(record),
        seat,
        ask.name if ask else None,
        share if scene.end or own.out else None,
        total,
        moves,
        frames,
    )
