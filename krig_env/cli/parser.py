"""An argument parser that reports a mistake in one line, and reads numbers as people type them."""

import argparse
import re
import sys
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from krig_env.cli.guard import BAD_INPUT
from krig_env.core.checks import check_int as check_int
from krig_env.core.checks import printable

MAX_DIGITS = 40


class Parser(argparse.ArgumentParser):
    """An `ArgumentParser` that reports a mistake in one line, without the usage."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse as usual, but take no flags from the command line of a notebook's kernel."""
        if args is None and _has_kernels_flags():
            args = []
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        """Print `message` on standard error, and exit with the code for bad input."""
        self.exit(BAD_INPUT, f"{self.prog}: error: {printable(message)}\n")


def _has_kernels_flags() -> bool:
    """Return whether `sys.argv` is Jupyter's own, as it is in a cell but not under `%run`."""
    kernel = sys.modules.get("ipykernel.kernelapp")
    if kernel is None or not kernel.IPKernelApp.initialized():
        return False
    return sys.argv[1:] == kernel.IPKernelApp.instance().argv


def number(text: str) -> int:
    """Read a whole number. Give this function as a flag's `type`.

    Args:
        text: Such as 1000000, 1_000_000, 1,000,000 or 1e6.

    Returns:
        The number.
    """
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    with suppress(InvalidOperation):
        value = Decimal(text)
        fits = value.is_finite() and value.adjusted() < MAX_DIGITS
        if fits and value == value.to_integral_value():
            return int(value)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a whole number of at most {MAX_DIGITS} digits"
    )
