"""The parser and the flags that the commands and the experiments share."""

import argparse
import importlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import asdict, fields
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from krig_env.cli.output import Outlet
from krig_env.cli.output import note as note
from krig_env.core import interrupts
from krig_env.core.checks import printable, require
from krig_env.core.errors import KrigError
from krig_env.core.files import check_writable
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.formats.deals import TypedDeal, read_deal
from krig_env.policies.entries import PYTHON_FILE
from krig_env.policies.names import Entry

BAD_INPUT, INTERRUPTED = 2, interrupts.INTERRUPTED
POLICY = "a script, champion, master, a Python file, a weights file or a run's folder"
USER_ERRORS = (KrigError, OSError, MemoryError)  # the last two are the system's word, not our bugs


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {printable(message)}\n")


def number(text: str) -> int:
    """A whole number as people type it: 1000000, 1_000_000, 1,000,000 or 1e6."""
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    with suppress(InvalidOperation):
        value = Decimal(text)
        if value.is_finite() and value.adjusted() < 40 and value == value.to_integral_value():
            return int(value)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at most 40 digits")


def add_rule_flags(parser: argparse.ArgumentParser, variant: str = "classic") -> None:
    group = parser.add_argument_group("rules")
    for rule in fields(Rules):
        default = variant if rule.name == "variant" else rule.default
        words = rule.metadata.get("words")
        allowed = ", ".join(words) if words else "{:,} to {:,}".format(*rule.metadata["limits"])
        group.add_argument(
            "--" + rule.name.replace("_", "-"),
            type=str if words else number,
            default=default,
            metavar="WORD" if words else "N",
            help=f"{rule.metadata['meaning']}: {allowed} (default: {default})",
        )


def rules_of(flags: argparse.Namespace) -> Rules:
    return Rules(**{name: getattr(flags, name) for name in RULE_NAMES})


def as_flags(rules: Rules, variant: str = "classic") -> list[str]:
    """The words that give these rules to a command whose default is `variant`."""
    usual = asdict(Rules(variant=variant))
    changed = {name: value for name, value in asdict(rules).items() if value != usual[name]}
    flags = [(f"--{name.replace('_', '-')}", str(value)) for name, value in changed.items()]
    return [word for flag in flags for word in flag]


def guarded(name: str, main: Callable[[], int | None]) -> int:
    """Run a command and return its exit code. Bad input gets one line, and a bug its traceback."""
    for stream, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, stream) is None:  # closed before we started
            setattr(sys, stream, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    output, errors = Outlet(sys.stdout, BrokenPipeError), Outlet(sys.stderr, OSError)
    with redirect_stdout(output), redirect_stderr(errors):
        try:
            try:
                return main() or 0
            finally:
                output.flush()
        except (KeyboardInterrupt, Exception) as error:
            # An import or the compiler may turn Ctrl-C into an error of its own.
            if isinstance(error, KeyboardInterrupt) or interrupts.heard.is_set():
                print(f"\n{name}: interrupted", file=sys.stderr)
                return INTERRUPTED
            if not isinstance(error, USER_ERRORS):
                raise
            message = str(error) or type(error).__name__
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            print(f"{name}: error: {printable(message)}", file=sys.stderr)
            return BAD_INPUT


def add_deal_flags(parser: argparse.ArgumentParser, *, shuffle: bool = True) -> None:
    text = (
        'a file with one line for each seat, top card first, or piles like "A K 10 / 2 3 4"; '
        "? is any card, and ... fills a pile"
    )
    parser.add_argument("--deal", help=text)
    if shuffle:
        parser.add_argument("--shuffle", action="store_true", help="shuffle each pile of --deal")


def deal_of(flags: argparse.Namespace) -> TypedDeal | None:
    if flags.deal is None:
        if getattr(flags, "shuffle", False):
            note("--shuffle changes nothing without --deal")
        return None
    rules = rules_of(flags)
    return read_deal(flags.deal, rules.players, note, rules.ranks)


def note_idle_policies(flags: argparse.Namespace) -> None:
    if flags.policies and flags.variant == "classic":
        note("policies change nothing in the classic game; add --variant choose")


def add_batch_flags(
    parser: argparse.ArgumentParser, games: int, meaning: str, seed: int | None = None
) -> None:
    add = parser.add_argument
    add("--games", type=number, default=games, metavar="N", help=f"{meaning} (default: {games:,})")
    usual = "a new one, which is printed" if seed is None else seed
    add("--seed", type=number, default=seed, metavar="N", help=f"(default: {usual})")
    add("--workers", type=number, metavar="N", help="threads (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--plot", metavar="FILE", help="draw the result, as .png, .svg or .pdf")
    add_json_flag(parser)


def add_adviser_flag(parser: argparse.ArgumentParser) -> None:
    text = "the trained agent that gives advice (default: the strongest that comes with the rules)"
    parser.add_argument("--adviser", type=policy_of, metavar="POLICY", help=text)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def given_rules(flags: argparse.Namespace) -> dict[str, Any]:
    """The rule flags that were typed, where the parser's defaults are None."""
    return {name: value for name in RULE_NAMES if (value := getattr(flags, name)) is not None}


def plots_for(flags: argparse.Namespace) -> Any:
    """The plotting module if --plot is given. Called before the work, it fails before it too."""
    if flags.plot is None:
        return None
    check_writable(flags.plot, (".png", ".svg", ".pdf"))
    require("matplotlib", "view")
    return importlib.import_module("krig_env.view.plots")


def policy_of(word: str) -> str:
    """A policy as it was typed. Only so may a Python file be named."""
    return Entry(word) if PYTHON_FILE.fullmatch(word) and not os.path.isdir(word) else word


def names_of(words: list[str] | None) -> list[str]:
    """Policies given with spaces or commas between them."""
    return [policy_of(name) for word in words or () for name in _split_names(word) if name]


def policies_of(words: list[str] | None) -> Any:
    """As `policies` takes them: a single one is for every seat."""
    names = names_of(words)
    return names[0] if len(names) == 1 else names or None


def _split_names(word: str) -> list[str]:
    return [word] if os.path.exists(word) else [name.strip() for name in word.split(",")]
