"""The subcommands of `krig`, and how a command line reaches one.

Each is the module of its name in this package, with two functions: `add_flags(parser)`, and
`main(flags)`, which returns an exit code or None for 0. The module's docstring opens its help.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from krig_env.cli import ctrl_c
from krig_env.cli.guard import guarded
from krig_env.cli.output import only_json
from krig_env.cli.parser import Parser
from krig_env.version import __version__

# Listed here so that only the module of the command that is run has to be imported.
COMMANDS = {
    "play": "play a game yourself, or watch one",
    "replay": "step through a recorded game, or write it as a GIF",
    "review": "show which choices in a recorded game cost most",
    "simulate": "play many games and sum them up",
    "solve": "work out a small game exactly",
    "train": "train an agent, save it and score it",
    "evaluate": "score a policy, or compare two",
    "tournament": "rank several policies, or the entries in a folder",
    "verify": "check the engine against published results and the exact solver",
}
JSON_FLAGS = ("json", "compact_lengths")  # with one of these, the output is JSON and nothing else


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line in this process. It leaves the handling of signals as it is.

    Args:
        arguments: The words after `krig`. None takes the program's own.

    Returns:
        The exit code.

    Raises:
        SystemExit: After `--help` or `--version`, or if the flags cannot be parsed.
    """
    if arguments is None:
        arguments = sys.argv[1:]
    flags = _parser_for(arguments).parse_args(arguments)
    return guarded(f"krig {flags.command}", lambda: _run_command(flags))


def _parser_for(arguments: Sequence[str]) -> Parser:
    """Build a parser that lists every command, and has the flags of the one that is named."""
    parser = Parser(prog="krig", description="The card game War: play it, study it, prove it.")
    parser.add_argument("--version", action="version", version=f"krig-env {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", required=True)
    named = next((word for word in arguments if not word.startswith("-")), None)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if name == named:
            module = importlib.import_module(f"krig_env.cli.{name}")
            subparser.description = module.__doc__
            subparser.set_defaults(main=module.main)
            module.add_flags(subparser)
    return parser


def _run_command(flags: argparse.Namespace) -> int | None:
    if any(getattr(flags, name, False) for name in JSON_FLAGS):
        with only_json():
            return flags.main(flags)
    return flags.main(flags)


def run_program() -> NoReturn:
    """Run the program's command line as the owner of this process, and exit with its code."""
    code = guarded("krig", _set_up_and_run)
    if code == ctrl_c.INTERRUPTED or ctrl_c.pressed.is_set():
        os._exit(code)  # without waiting for a thread that is compiling or playing
    sys.exit(code)


def _set_up_and_run() -> int:
    ctrl_c.interrupt_then_exit()
    for stream in (sys.stdin, sys.stdout):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # a character that the terminal lacks is no error
    return main()
