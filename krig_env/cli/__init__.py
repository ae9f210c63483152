"""The `krig` command, and the helpers that let a script parse, fail and print as it does.

`commands.py` lists the subcommands. Each is a module here that parses, calls and prints. Importing
this package loads none of them, so that `run` can take charge of Ctrl-C before the slow imports.
"""

import importlib
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from krig_env.cli.commands import main
    from krig_env.cli.flags import add_rule_flags, plots_for, policy_of, rules_of
    from krig_env.cli.guard import guarded
    from krig_env.cli.output import print_table
    from krig_env.cli.parser import Parser, number
    from krig_env.core.checks import check_int
    from krig_env.core.intervals import score_text, share_text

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
]

# The module that each helper is imported from, when it is first used.
_HOMES = {
    "Parser": "cli.parser",
    "add_rule_flags": "cli.flags",
    "check_int": "core.checks",
    "guarded": "cli.guard",
    "main": "cli.commands",
    "number": "cli.parser",
    "plots_for": "cli.flags",
    "policy_of": "cli.flags",
    "print_table": "cli.output",
    "rules_of": "cli.flags",
    "score_text": "core.intervals",
    "share_text": "core.intervals",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"krig_env.{_HOMES[name]}"), name)


def run() -> NoReturn:
    """Run `krig` as a program: take charge of Ctrl-C, run the command line, and exit."""
    from krig_env.cli import ctrl_c

    ctrl_c.exit_at_once()  # nothing has begun that could be reported or saved
    from krig_env.cli.commands import run_program

    run_program()
