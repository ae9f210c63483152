"""Errors in a user's code, told in one line that names the file and the line."""

import os
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

from krig_env.core.errors import KrigError

MAX_MESSAGE = 500  # characters

_PACKAGE = os.path.join(Path(__file__).parents[2], "")
_INSTALLED = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib", "scripts")]
# "<" begins the names of code that has no file, such as "<frozen importlib._bootstrap>".
_NOT_THE_USERS = tuple(os.path.normcase(start) for start in ("<", _PACKAGE, *_INSTALLED))


def users_line(frames: Iterable[tuple[str, int | None]]) -> str:
    """Name the first frame that is in a user's file, and not in a library.

    Args:
        frames: A path and a line number for each frame, innermost first.

    Returns:
        Text to put after a message, such as " (bo.py, line 7)", or "" if no frame is a user's.
    """
    for path, line in frames:
        if not os.path.normcase(path).startswith(_NOT_THE_USERS):
            return f" ({Path(path).name}, line {line})"
    return ""


def cause(error: BaseException) -> str:
    """Describe an error in one line.

    Args:
        error: An exception that was raised, and so has its traceback.

    Returns:
        Its type, its message and where it arose in a user's code, such as
        "ZeroDivisionError: division by zero (bo.py, line 7)".
    """
    frames: list[tuple[str, int | None]]
    if isinstance(error, SyntaxError) and error.filename:
        message = error.msg
        frames = [(error.filename, error.lineno)]
    else:
        message = str(error)
        stack = traceback.walk_tb(error.__traceback__)
        frames = [(frame.f_code.co_filename, line) for frame, line in stack]

    if not message:
        message = type(error).__name__
    elif not isinstance(error, KrigError):
        message = f"{type(error).__name__}: {message}"
    one_line = " ".join(message.split())
    return one_line[:MAX_MESSAGE] + users_line(reversed(frames))
