"""How a command ends: bad input gets one line and an exit code, and a bug gets its traceback."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

from krig_env.cli import ctrl_c
from krig_env.cli.output import Outlet
from krig_env.core.checks import printable
from krig_env.core.errors import KrigError

BAD_INPUT = 2
USER_ERRORS = (KrigError, OSError, MemoryError)  # the last two are the system's word, not our bugs


def guarded(name: str, main: Callable[[], int | None]) -> int:
    """Run a command, and turn bad input or Ctrl-C into one line on standard error.

    The command goes on if nobody reads its output any more. Any exception but those in
    `USER_ERRORS` is a bug, and is raised as it is.

    Args:
        name: The command's name, which begins the line.
        main: Does the work, and returns an exit code or None for 0.

    Returns:
        The exit code: that of `main`, 2 for bad input, or 130 for Ctrl-C.

    Examples:
        >>> sys.exit(guarded("mine.py", main))
    """
    _reopen_closed_streams()
    output = Outlet(sys.stdout, harmless=BrokenPipeError)
    errors = Outlet(sys.stderr, harmless=OSError)
    with redirect_stdout(output), redirect_stderr(errors):
        try:
            try:
                return main() or 0
            finally:
                output.flush()
        except (KeyboardInterrupt, Exception) as error:
            # An import or the compiler may turn Ctrl-C into an error of its own.
            if isinstance(error, KeyboardInterrupt) or ctrl_c.pressed.is_set():
                print(f"\n{name}: interrupted", file=sys.stderr)
                return ctrl_c.INTERRUPTED
            if not isinstance(error, USER_ERRORS):
                raise
            print(f"{name}: error: {printable(_cause(error))}", file=sys.stderr)
            return BAD_INPUT


def _reopen_closed_streams() -> None:
    """Point each standard stream that was closed before we started at the null device."""
    for stream, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, stream) is None:
            setattr(sys, stream, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
