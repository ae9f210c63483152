"""Show the mistakes that a seat made in a recorded game."""

import argparse
import math
import textwrap
from dataclasses import asdict

from krig_env.apps.interactive.review import PAGE_SUFFIXES, Review, review
from krig_env.cli.flags import add_adviser_flag, add_json_flag
from krig_env.cli.output import print_json, print_table
from krig_env.cli.parser import number
from krig_env.core.checks import printable
from krig_env.core.files import check_writable
from krig_env.view.text import LINE_WIDTH


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig review`."""
    parser.add_argument("record", metavar="RECORD", help="a game that --record saved")
    parser.add_argument(
        "--seat", type=number, default=0, metavar="N", help="whose choices (default: 0)"
    )
    add_adviser_flag(parser)
    parser.add_argument(
        "--html", metavar="FILE", help="write a page there, with a chart and every layer"
    )
    add_json_flag(parser)


def main(flags: argparse.Namespace) -> None:
    """Review the game, print the review, and write its page if that is asked for."""
    if flags.html is not None:
        check_writable(flags.html, PAGE_SUFFIXES)
    found = review(flags.record, flags.seat, flags.adviser)
    if flags.json:
        print_json(_as_json(found))
    else:
        _print_review(found)
    if flags.html is not None:
        found.save(flags.html)
        print(f"\nWrote {printable(flags.html)}")


def _print_review(found: Review) -> None:
    summary, rows = found.as_table()
    print(textwrap.fill(summary, LINE_WIDTH, break_long_words=False, break_on_hyphens=False))
    if rows:
        print()
        print_table(rows)


def _as_json(found: Review) -> dict[str, object]:
    """Return a review's fields. JSON has no NaN, so the value of an empty slot becomes null."""
    content = asdict(found)
    for move in content["moves"]:
        move["values"] = [None if math.isnan(value) else value for value in move["values"]]
    return content
