"""The `krig` command. Each module here is one subcommand: it parses, calls and prints."""

import argparse
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from krig_env.cli import evaluate, play, replay, review, simulate, solve, tournament, train, verify
from krig_env.cli.flags import (
    Parser,
    add_rule_flags,
    guarded,
    number,
    plots_for,
    policy_of,
    rules_of,
)
from krig_env.cli.output import only_json, print_table
from krig_env.core import interrupts
from krig_env.core.checks import check_int
from krig_env.core.intervals import score_text, share_text
from krig_env.engine import while_compiling
from krig_env.interactive.warming import Warming
from krig_env.version import __version__

# What a script needs to parse, fail and print as the command does; see docs/architecture.md.
__all__ = [
    "Parser",
    "add_rule_flags",
    "check_int",
    "guarded",
    "main",
    "number",
    "plots_for",
    "policy_of",
    "print_table",
    "rules_of",
    "score_text",
    "share_text",
    "train",
]
COMPILING = "Compiling the engine. Later runs start at once."


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    parser = Parser(prog="krig", description="The card game War: play it, study it, prove it.")
    parser.add_argument("--version", action="version", version=f"krig-env {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for module in (play, replay, review, simulate, solve, train, evaluate, tournament, verify):
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=about, description=about)
        command.set_defaults(main=module.main)
        module.add_flags(command)
    flags = parser.parse_args(arguments)
    return guarded(f"krig {flags.command}", lambda: _run(flags))


def _run(flags: argparse.Namespace) -> int | None:
    with only_json() if any(map(vars(flags).get, ("json", "compact_lengths"))) else nullcontext():
        return flags.main(flags)


def run() -> None:
    """The installed command."""
    code = guarded("krig", _start)
    warming = any(isinstance(thread, Warming) for thread in threading.enumerate())
    if code == interrupts.INTERRUPTED or interrupts.heard.is_set() or warming:
        os._exit(code)  # without waiting for a thread that is compiling
    sys.exit(code)


@cache
def _say_compiling() -> AbstractContextManager:
    print(COMPILING, file=sys.stderr)
    return nullcontext()


def _start() -> int:
    interrupts.watch()
    if sys.stderr.isatty():
        while_compiling.append(_say_compiling)
    for stream in (sys.stdin, sys.stdout):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    return main()
