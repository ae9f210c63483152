"""Showing scenes in a terminal or a pipe, and reading keys."""

import argparse
import os
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from krig_env.checks import brief
from krig_env.rules import Rules
from krig_env.scene import Scene
from krig_env.study.play import play
from krig_env.view.text import TO_ASCII, describe

QUIT, AUTO = "q", "a"
DELAY = 0.6


def show(scene: Scene, names: Sequence[str] | None = None) -> None:
    colour = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    text = describe(scene, names, colour=colour, keys=True)
    if not (sys.stdout.encoding or "").lower().startswith("utf"):
        text = text.translate(TO_ASCII)
    print(f"\n{text}", flush=True)


def cycle(rules: Rules, start: dict[str, Any]) -> tuple[int | None, str]:
    """The round of a game's first repeat and what to say then, given the keywords of `play`."""
    if not rules.can_cycle or (result := play(rules, **start)).end != "cycle":
        return None, ""
    return result.rounds, f"Endless: these piles come back every {result.cycle_length:,} rounds."


def ask(prompt: str, keys: Collection[str]) -> str | None:
    """Ask until the answer is one of `keys`, "a" or "q". None is the end of input."""
    while True:
        print(f"{prompt}, a = play out the rest, q = quit > ", end="", flush=True)
        line = sys.stdin.readline(1000) if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            print()
        if not line:
            return None
        key = line.strip().lower()
        key = {"quit": QUIT, "exit": QUIT, "auto": AUTO}.get(key, key)
        if key in (*keys, AUTO, QUIT):
            return key
        print(f"{brief(key)} is no choice here.")


def add_view_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reveal", action="store_true", help="show every card")
    text = "between two layers that play by themselves (default: 0.6; in a pipe, 0)"
    parser.add_argument("--delay", type=_seconds, metavar="SECONDS", help=text)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 60:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 60")


def pause(delay: float | None) -> None:
    time.sleep(DELAY * sys.stdout.isatty() if delay is None else delay)
