"""Commands that we print for the user to paste into a shell."""

import os
import re
import shlex
import shutil
import sys
from os import PathLike
from pathlib import Path

from krig_env.core.checks import printable

Word = str | int | PathLike[str]


def command(*words: Word) -> str:
    """Join the words of a command, each quoted if this system's shell needs that.

    Args:
        *words: The program and its arguments. Give a file's name as a `Path`, so that one which
            begins with a dash is not taken for a flag.

    Returns:
        One printable line.
    """
    if words and words[0] == "krig":
        words = (_krig_program(), *words[1:])
    return " ".join(_quote(word) for word in words)


def _krig_program() -> str:
    """Return "krig", or the running program's path if that is not on the search path."""
    running = sys.argv[0] if sys.argv else ""
    if Path(running).stem != "krig" or shutil.which("krig"):
        return "krig"
    # As after `make train`, whose `krig` is in a venv that is not active. Windows gives the whole
    # path, which often has a space, and PowerShell does not run a path in quotes.
    is_inside = Path(running).is_relative_to(Path.cwd())
    is_on_this_drive = Path(running).anchor == Path.cwd().anchor
    needs_quotes = _quote(running) != running
    if is_inside or (is_on_this_drive and needs_quotes):
        return os.path.join(os.curdir, os.path.relpath(running))
    return running


def _quote(word: Word) -> str:
    text = str(word)
    if isinstance(word, PathLike) and text.startswith("-"):
        text = os.path.join(os.curdir, text)
    if os.name == "nt":
        return quote_for_windows(text)
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(_escape(character) for character in text) + "'"


def quote_for_windows(text: str) -> str:
    """Quote a word for both PowerShell and cmd, or for PowerShell where no way suits both."""
    text = printable(text)
    if re.fullmatch(r"[\w.:/\\=+-]+", text):
        return text
    if not re.search('[$`"“”„]', text):  # what PowerShell acts on between double quotes
        return f'"{text}"'
    doubled = re.sub("['‘’‚‛]", r"\g<0>\g<0>", text)  # it takes each of these for a single quote
    return f"'{doubled}'"


def _escape(character: str) -> str:
    """Return a character as it is written inside a shell's $'...'."""
    if character.isprintable() and character not in "\\'":
        return character
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
