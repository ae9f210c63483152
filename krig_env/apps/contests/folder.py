"""Finding the entries in a folder of hand-ins: files, subfolders and zips."""

import errno
import lzma
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from krig_env.apps.contests.neighbours import (
    PYTHON,
    WEIGHTS,
    ZIP,
    imports_in,
    is_named,
    is_package,
    names_in,
    visible_in,
)
from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigFileNotFoundError, KrigValueError
from krig_env.core.files import Where, naming
from krig_env.evaluation.entrants import Entries
from krig_env.formats.runs import is_run
from krig_env.policies.names import TrustedPath

MAX_ZIP_BYTES = 200_000_000  # unpacked
MAX_ZIP_FILES = 10_000
MAX_DEPTH = 3  # of folders that only wrap another, as in bo.zip/bo/homework/agent.py
KINDS = "a .py file, a .safetensors file or a saved run"
# `zipfile` raises RuntimeError for a password, and its subclass for an unknown compression.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def open_entries(folder: Where) -> Iterator[Entries]:
    """Find the entries in a folder, without running any.

    A Python file, a weights file or a saved run is an entry. So is a subfolder or a zip with one
    of those in it. A name that begins with an underscore marks a helper. A tournament between the
    entries runs their code with your rights.

    Args:
        folder: The folder of hand-ins. Nothing in it is changed.

    Yields:
        The entries. Zips are unpacked into a temporary folder, which lasts until the block ends.

    Raises:
        KrigFileNotFoundError: If there is no such folder.
        KrigValueError: If it holds no entry.

    Example:
        >>> with krig_env.open_entries("entries") as entries:
        ...     standings = krig_env.tournament(rules, [entries, "counter"], games=200)
    """
    if not Path(folder).is_dir():
        raise KrigFileNotFoundError(f"there is no folder {folder}")
    found: dict[Path, Path] = {}
    skipped: dict[str, str] = {}
    with tempfile.TemporaryDirectory(prefix="krig-", ignore_cleanup_errors=True) as unpacked:
        for number, path in enumerate(_hand_ins(Path(folder).resolve())):
            try:
                found[path] = _entry_of(path, Path(unpacked, str(number)))
            except KrigValueError as error:
                skipped[path.name] = str(error)
            except OSError as error:
                if error.errno in _NO_ROOM:  # that is no fault of the hand-in
                    raise
                skipped[path.name] = f"it cannot be read: {error.strerror or error}"
        if not found:
            reasons = "".join(f"; {name}: {skipped[name]}" for name in list(skipped)[:3])
            raise KrigValueError(
                f"{folder} is no saved run, and has no Python file, weights file or run{reasons}"
            )
        names = _names_of(list(found))
        policies = {names[path]: TrustedPath(str(found[path]), names[path]) for path in found}
        yield Entries(policies, skipped)


def _hand_ins(folder: Path) -> list[Path]:
    """List what is in a folder, but for helpers: names with _, and packages that are imported."""
    paths = [path for path in visible_in(folder) if not path.name.startswith("_")]
    if not any(map(is_package, paths)):
        return paths
    imported = imports_in(folder.glob("*" + PYTHON))
    return [path for path in paths if not (is_package(path) and path.name in imported)]


def _names_of(paths: list[Path]) -> dict[Path, str]:
    """Name each hand-in by its stem, or in full where two share a stem."""
    stems = {path: path.name if path.is_dir() else path.stem for path in paths}
    counts = Counter(stems.values())
    return {path: stem if counts[stem] == 1 else path.name for path, stem in stems.items()}


def _is_entry(path: Path) -> bool:
    return is_run(path) or (path.is_file() and path.suffix.lower() in (PYTHON, WEIGHTS))


def _entry_of(hand_in: Path, room: Path) -> Path:
    """Return the entry that a hand-in is or holds, or raise why not. A zip goes into `room`."""
    if _is_entry(hand_in):
        return hand_in
    if hand_in.is_dir():
        return _only_entry(_entries_within(hand_in, MAX_DEPTH), hand_in)
    if hand_in.is_file() and hand_in.suffix.lower() == ZIP:
        _unpack(hand_in, room)
        return _only_entry(_entries_within(room, MAX_DEPTH), room)
    if hand_in.suffix.lower() == ".ipynb":
        raise KrigValueError("a notebook cannot enter: save its policy in a .py file")
    if PYTHON in (suffix.lower() for suffix in hand_in.suffixes[:-1]):
        raise KrigValueError("its name must end in .py")
    raise KrigValueError(f"it is not {KINDS}")


def _only_entry(entries: list[Path], folder: Path) -> Path:
    if not entries:
        raise KrigValueError(f"it holds no entry: {KINDS}")
    if len(entries) > 1:
        listed = ", ".join(entry.relative_to(folder).as_posix() for entry in entries[:10])
        raise KrigValueError(
            f"it holds several entries, {listed}: begin the names of all but one with _"
        )
    return entries[0]


def _entries_within(folder: Path, depth: int) -> list[Path]:
    """List the entries in one person's folder, or in its subfolders if it has none itself."""
    if is_run(folder):
        return [folder]
    paths = _hand_ins(folder)
    entries = [path for path in paths if _is_entry(path)]
    if entries:
        return [entry for entry in entries if not _serves_another(entry, entries)] or entries
    if depth == 0:
        return []
    subfolders = [path for path in paths if path.is_dir()]
    return [entry for path in subfolders for entry in _entries_within(path, depth - 1)]


def _serves_another(path: Path, entries: list[Path]) -> bool:
    """Tell whether a file is only there for another one to import or load."""
    others = [entry for entry in entries if entry != path and entry.is_file()]
    if not is_named(path, names_in(others)):
        return False
    # A test or a training script may import the very policy that was handed in.
    return not (path.suffix == PYTHON and b"simple_policy" in path.read_bytes())


def _unpack(path: Path, room: Path) -> None:
    """Unpack a zip into `room`, if it is within the limits and all its paths stay inside."""
    room.mkdir()
    try:
        with zipfile.ZipFile(path) as archive:
            _check_members(archive.infolist())
            for member in archive.infolist():
                member.filename = member.filename.replace("\\", "/")  # as PowerShell writes them
                with naming(room / member.filename):
                    archive.extract(member, room)
    except KrigValueError:
        raise
    except _ZIP_ERRORS as error:
        raise KrigValueError("it cannot be unpacked: it is damaged, or has a password") from error


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    """Refuse a zip by its directory. `zipfile` never unpacks more than the size stated there."""
    if len(members) > MAX_ZIP_FILES:
        raise KrigValueError(f"it holds more than the limit of {MAX_ZIP_FILES:,} files")
    if sum(member.file_size for member in members) > MAX_ZIP_BYTES:
        raise KrigValueError(f"it unpacks to more than the limit of {MAX_ZIP_BYTES / 1e6:.0f} MB")
    for member in members:
        path = PureWindowsPath(member.filename)  # which splits at both kinds of slash
        if path.anchor or ".." in path.parts:
            raise KrigValueError(f"it has a path outside itself: {short_repr(member.filename)}")
