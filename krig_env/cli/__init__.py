"""The `krig` command. Each module here is one subcommand: it parses, calls and prints."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from numba.core import event

from krig_env import interrupts
from krig_env.cli import evaluate, play, replay, simulate, solve, tournament, train, verify
from krig_env.cli.flags import INTERRUPTED, Parser, guarded
from krig_env.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    parser = Parser(prog="krig", description="The card game War: play it, study it, prove it.")
    parser.add_argument("--version", action="version", version=f"krig-env {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for module in (play, replay, simulate, solve, train, evaluate, tournament, verify):
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=about, description=about)
        command.set_defaults(main=module.main)
        module.add_flags(command)
    flags = parser.parse_args(arguments)
    return guarded(f"krig {flags.command}", lambda: flags.main(flags))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    told = False

    def on_start(self, _: Any) -> None:
        if not self.told:
            self.told = True
            print("Compiling the engine. Later runs start at once.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


def run() -> None:
    """The installed command."""
    code = guarded("krig", _start)
    if code == INTERRUPTED or interrupts.heard.is_set():
        os._exit(code)  # without waiting for a thread that is compiling
    sys.exit(code)


def _start() -> int:
    interrupts.watch()
    if sys.stderr.isatty():
        event.register("numba:compile", _CompileNotice())
    for stream in (sys.stdin, sys.stdout):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    return main()
