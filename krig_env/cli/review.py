"""Show which choices in a recorded game cost most."""

import argparse
from dataclasses import asdict
from functools import partial

from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, stages
from krig_env.core.checks import printable
from krig_env.core.files import check_writable
from krig_env.interactive.review import review
from krig_env.view.page import without_nan


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("record", metavar="RECORD", help="a game that --record saved")
    add("--seat", type=shared.number, default=0, metavar="N", help="whose choices (default: 0)")
    shared.add_adviser_flag(parser)
    add("--html", metavar="FILE", help="write a page there, with a chart and every layer")
    shared.add_json_flag(parser)


def main(flags: argparse.Namespace) -> None:
    if flags.html is not None:
        check_writable(flags.html, (".html", ".htm"))
    with stages() as progress:
        found = review(flags.record, flags.seat, flags.adviser, progress=partial(progress, "layer"))
    if flags.json:
        print_json(without_nan(asdict(found)))
    else:
        print(str(found).rstrip())
    if flags.html is not None:
        found.save(flags.html)
        print(f"\nWrote {printable(flags.html)}")
