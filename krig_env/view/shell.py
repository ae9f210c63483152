"""Commands that we print for the user to paste into a shell."""

import os
import re
import shlex
import shutil
import sys
from os import PathLike
from pathlib import Path


def command(*words: str | int | PathLike[str]) -> str:
    """The words on one line, each quoted if it must be. Give a file's name as a `Path`."""
    program = sys.argv[0] if sys.argv else ""
    if words[:1] == ("krig",) and Path(program).stem == "krig" and not shutil.which("krig"):
        words = program, *words[1:]  # as after `make train`, whose `krig` is not on the path
    return " ".join(map(_quoted, words))


def _quoted(word: str | int | PathLike[str]) -> str:
    text = str(word)
    if isinstance(word, PathLike) and text.startswith("-"):  # it would be taken for a flag
        text = os.path.join(os.curdir, text)
    if os.name == "nt":
        return text if re.fullmatch(r"[\w.:/\\=+-]+", text) else f'"{text}"'
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(c if _is_plain(c) else _as_bytes(c) for c in text) + "'"


def _is_plain(character: str) -> bool:
    return character.isprintable() and character not in "\\'"


def _as_bytes(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
