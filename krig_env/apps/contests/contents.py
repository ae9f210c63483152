"""What a hand-in holds, and what of it could play. Only names count: no file is read."""

import os
import unicodedata
from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from krig_env.core.errors import KrigValueError
from krig_env.formats.runs import ABOUT
from krig_env.policies.networks.files import POLICY_SUFFIXES

PYTHON = ".py"
ENTRY_SUFFIXES = (PYTHON, *POLICY_SUFFIXES)
KINDS = f"a {', '.join(ENTRY_SUFFIXES)} file or a saved run"
ENTRY_NAMES = ("policy", "agent", "main")
LITTER = ("__pycache__", "__MACOSX", ".git", ".venv", "desktop.ini", "Thumbs.db")
# For a zip when it is unpacked, for a subfolder, and for all that a loose file gets.
MAX_BYTES = 200_000_000
MAX_FILES = 10_000
MAX_LISTED = 10  # names in a message


def visible_in(folder: Path) -> list[Path]:
    """List what is in a folder by name, but for hidden files and what other programs leave."""
    paths = sorted(folder.iterdir())
    return [path for path in paths if not path.name.startswith(".") and path.name not in LITTER]


def everything_in(top: Path) -> list[Path]:
    """List a file, or a folder with all its readable files and folders, each folder first.

    Links are followed. The list ends soon after it has passed `MAX_FILES`.
    """
    found: list[Path] = []
    waiting = deque([top])
    while waiting and len(found) <= MAX_FILES + 1:
        path = waiting.popleft()
        if not os.access(path, os.R_OK):
            continue
        if path.is_dir():
            found.append(path)
            waiting += sorted(one for one in path.iterdir() if one.name not in LITTER)
        elif path.is_file():
            found.append(path)
    return found


def sizes_of(paths: Iterable[Path]) -> list[int]:
    """Return the bytes in each file, and 0 for each folder."""
    return [path.stat().st_size if path.is_file() else 0 for path in paths]


def check_limits(sizes: Collection[int], what: str = "it holds") -> None:
    """Refuse files of these sizes if they are too many or too large. `what` begins the error."""
    if len(sizes) > MAX_FILES:
        raise KrigValueError(f"{what} more than the limit of {MAX_FILES:,} files")
    if sum(sizes) > MAX_BYTES:
        raise KrigValueError(f"{what} more than the limit of {MAX_BYTES / 1e6:g} MB")


def files_in(folder: Path) -> list[PurePath]:
    """List the files under a folder, relative to it."""
    return [path.relative_to(folder) for path in everything_in(folder) if path.is_file()]


def candidates_among(files: Iterable[PurePath]) -> list[PurePath]:
    """Pick out what could play.

    Args:
        files: The files of a hand-in, relative to it.

    Returns:
        The Python files, the networks and the `run.json` of each saved run, outermost first.
        Helpers, hidden files and the networks that are part of a run are left out.
    """
    files = [file for file in files if not any(part[0] in "_." for part in file.parts)]
    runs = {file.parent for file in files if file.name == ABOUT}
    candidates = []
    for file in files:
        suffix = file.suffix.lower()
        is_network = suffix in POLICY_SUFFIXES and runs.isdisjoint(file.parents)
        if suffix == PYTHON or is_network or file.name == ABOUT:
            candidates.append(file)
    return sorted(candidates, key=lambda file: (len(file.parts), file))


def entry_among(files: Iterable[PurePath], name: str) -> PurePath:
    """Find the entry of a subfolder or a zip.

    That is its only candidate. Of several, it is the Python file that has one of `ENTRY_NAMES` or
    the hand-in's name, or else the network that has. It must not lie deeper than another
    candidate, since `old/agent.py` may be a first try.

    Args:
        files: The hand-in's files, relative to it.
        name: The hand-in's name.

    Returns:
        The file, or the folder of a saved run.

    Raises:
        KrigValueError: If that is not exactly one. It tells the student what to do.
    """
    candidates = candidates_among(files)
    if not candidates:
        raise KrigValueError(f"it holds no entry: {KINDS}")
    chosen = candidates
    if len(candidates) > 1:
        names = {_folded(one) for one in (*ENTRY_NAMES, name)}
        named = [file for file in candidates if _folded(_name_of(file) or name) in names]
        python_files = [file for file in named if file.suffix.lower() == PYTHON]
        outermost = len(candidates[0].parts)
        chosen = [file for file in python_files or named if len(file.parts) == outermost]
    if len(chosen) != 1:
        listed = listing([file.as_posix() for file in candidates])
        raise KrigValueError(
            f"it is unclear which of {listed} is to play: call that one agent.py and put it at "
            "the top, or begin the names of the others with _"
        )
    return chosen[0].parent if chosen[0].name == ABOUT else chosen[0]


def listing(names: list[str]) -> str:
    """Join the first few of some names, for a message."""
    rest = len(names) - MAX_LISTED
    return ", ".join(names[:MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def _name_of(candidate: PurePath) -> str:
    return candidate.parent.name if candidate.name == ABOUT else candidate.stem


def _folded(name: str) -> str:
    """Spell a name in one way. A Mac may store å as two characters."""
    return unicodedata.normalize("NFC", name).casefold()
