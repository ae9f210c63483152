"""Joins the page's markup, style, scripts and content into one file."""

import hashlib
import html
from importlib import resources
from string import Template

import msgspec

from krig_env.view.review_page.content import Content

SCRIPTS = ("elements.js", "chart.js", "board.js", "main.js")  # each uses those before it
NOTEBOOK_FRAME_STYLE = "width: 100%; height: 760px; border: 0"


def whole_page(content: Content) -> str:
    """Return a review as one HTML document that needs no server and no network."""
    # Without a "<", no text in the content can close the element that holds it.
    content_json = msgspec.json.encode(content).decode().replace("<", r"\u003c")
    return Template(_source("page.html")).substitute(
        style=_source("page.css"),
        content=content_json,
        digest=hashlib.sha256(content_json.encode()).hexdigest(),
        script="\n".join(_source(name) for name in SCRIPTS),
    )


def framed_page(content: Content) -> str:
    """Return the page inside a frame, for a notebook, whose styles and keys it must not share."""
    return (
        f'<iframe title="Review" sandbox="allow-scripts" style="{NOTEBOOK_FRAME_STYLE}" '
        f'srcdoc="{html.escape(whole_page(content))}"></iframe>'
    )


def _source(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
