"""The parser and the flags that the commands and the experiments share."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, fields
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from krig_env.rules import RULE_NAMES, Rules

BAD_INPUT, INTERRUPTED = 2, 130
USER_ERRORS = (ValueError, TypeError, OSError, ModuleNotFoundError, RuntimeError, MemoryError)


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {' '.join(message.split())}\n")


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
    """The flags that give these rules to a command whose default is `variant`."""
    usual = asdict(Rules(variant=variant))
    changed = {name: value for name, value in asdict(rules).items() if value != usual[name]}
    return [f"--{name.replace('_', '-')} {value}" for name, value in changed.items()]


def guarded(name: str, main: Callable[[], Any]) -> int:
    """Run a command and return its exit code. Bad input gets one line, and never a traceback."""
    try:
        return main() or 0
    except KeyboardInterrupt:
        print(f"\n{name}: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except USER_ERRORS as error:
        message = " ".join(str(error).split()) or type(error).__name__
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"{name}: error: {message}", file=sys.stderr)
        return BAD_INPUT
