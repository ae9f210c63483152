"""Commands that we print for the user to paste into a shell."""

import os
import re
import shlex
import shutil
import sys
from os import PathLike
from pathlib import Path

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
    if Path(running).stem == "krig" and not shutil.which("krig"):
        return running  # as after `make train`, whose `krig` is in a venv that is not active
    return "krig"


def _quote(word: Word) -> str:
    text = str(word)
    if isinstance(word, PathLike) and text.startswith("-"):
        text = os.path.join(os.curdir, text)
    if os.name == "nt":
        is_plain = re.fullmatch(r"[\w.:/\\=+-]+", text)
        return text if is_plain else f'"{text}"'
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(_escape(character) for character in text) + "'"


def _escape(character: str) -> str:
    """Return a character as it is written inside a shell's $'...'."""
    if character.isprintable() and character not in "\\'":
        return character
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
