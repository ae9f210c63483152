"""The flags that say where and how `play` and `replay` show a game."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from krig_env.core.checks import require
from krig_env.core.rules import Rules
from krig_env.view.screen import DELAY, Screen
from krig_env.view.terminal import Terminal

LONGEST_DELAY = 60  # seconds


def add_screen_flags(parser: argparse.ArgumentParser) -> None:
    """Add --window, --reveal and --delay to a command."""
    parser.add_argument(
        "--window", action="store_true", help="show the game in a window, where you can click"
    )
    parser.add_argument("--reveal", action="store_true", help="show every card")
    parser.add_argument(
        "--delay",
        type=_seconds,
        metavar="SECONDS",
        help=f"between two layers that play by themselves (default: {DELAY}; in a pipe, 0)",
    )


@contextmanager
def screen_for(flags: argparse.Namespace, rules: Rules) -> Iterator[Screen]:
    """Open the terminal or the window that the flags ask for, for the length of a `with` block."""
    if not flags.window:
        yield Terminal(rules, flags.delay)
        return
    require("PIL", "view")
    require("pygame", "view")
    from krig_env.view.window import PlayWindow

    with closing(PlayWindow(rules, flags.delay)) as window:
        yield window


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= LONGEST_DELAY:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {LONGEST_DELAY}")
