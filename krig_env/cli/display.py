"""The flags that say where and how `play` and `replay` show a game."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from krig_env.core.checks import require
from krig_env.core.rules import Rules
from krig_env.view.screen import Screen
from krig_env.view.terminal import Terminal


def add_screen_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--window", action="store_true", help="show the game in a window, where you can click")
    add("--reveal", action="store_true", help="show every card")
    text = "between two layers that play by themselves (default: 0.6; in a pipe, 0)"
    add("--delay", type=_seconds, metavar="SECONDS", help=text)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 60:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 60")


@contextmanager
def screen_for(flags: argparse.Namespace, rules: Rules) -> Iterator[Screen]:
    if not flags.window:
        yield Terminal(rules, flags.delay)
        return
    require("PIL", "view")
    require("pygame", "view")
    from krig_env.view.window import PlayWindow

    with closing(PlayWindow(rules, flags.delay)) as window:
        yield window
