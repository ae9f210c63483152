"""The page of a review. `review.html` draws it from the data that is put into it here."""

import html
import json
from pathlib import Path
from typing import Any

from krig_env.core.scene import Scene
from krig_env.view.cards import face, heading, listed, news, seat_names

Frame = dict[str, Any]


def frame(scene: Scene, seen: Scene) -> Frame:
    """A layer with all its cards, and which of those on the table are hidden in `seen`."""
    pairs = zip(scene.table, seen.table, strict=True)
    return {
        "heading": heading(scene),
        "news": news(scene, seat_names(scene, None)),
        "wars": scene.wars,
        "down": scene.next_is_down,
        "table": [[a.layer, a.seat, face(scene, a.card), a.face_up, not b.card] for a, b in pairs],
        "seats": [
            {"hand": listed(scene, one.hand), "pile": " ".join(listed(scene, one.pile + one.side))}
            for one in scene.seats
        ],
    }


def without_nan(content: Any) -> Any:
    """JSON has no NaN, so it becomes null."""
    return json.loads(json.dumps(content), parse_constant=lambda _: None)


def review_page(content: dict[str, Any]) -> str:
    data = json.dumps(without_nan(content), separators=(",", ":")).replace("<", r"\u003c")
    return Path(__file__).with_name("review.html").read_text("utf-8").replace("REVIEW_DATA", data)


def in_place(page: str) -> str:
    """For a notebook, whose styles and keys the page must not share."""
    frame = 'title="Review" sandbox="allow-scripts" style="width:100%;height:760px;border:0"'
    return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'
