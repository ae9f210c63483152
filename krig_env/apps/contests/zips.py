"""Unpacking a zip that somebody has handed in."""

import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath, PureWindowsPath

from krig_env.apps.contests.contents import check_limits
from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.files import naming

MAX_DEPTH = 50  # of folders. Python makes and removes them by recursion
_UTF_8_FLAG = 0x800
# `zipfile` raises RuntimeError for a password.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def is_zip(path: Path) -> bool:
    """Tell whether a path is a file with the name of a zip."""
    return path.suffix.lower() == ".zip" and path.is_file()


def files_in_zip(path: Path) -> list[PurePath]:
    """List the files in a zip. It raises `KrigValueError` if that is damaged."""
    with _opened(path) as archive:
        return [PurePath(member.filename) for member in archive.infolist() if not member.is_dir()]


def unpack(path: Path, room: Path) -> None:
    """Unpack a zip.

    Args:
        path: The zip.
        room: A folder to make for its files.

    Raises:
        KrigValueError: If it is damaged or past a limit, or if a path leads out of it.
    """
    room.mkdir()
    with _opened(path) as archive:
        members = archive.infolist()
        check_limits([member.file_size for member in members], "it unpacks to")
        for member in members:
            _check_member(member)
        for member in members:
            with naming(room / member.filename):
                archive.extract(member, room)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                member.filename = _name_of(member)
            yield archive
    except KrigValueError:
        raise
    except _ZIP_ERRORS as error:
        raise KrigValueError("it cannot be unpacked: it is damaged, or has a password") from error


def _name_of(member: zipfile.ZipInfo) -> str:
    """Return a member's name as its owner types it."""
    name = member.filename
    if not member.flag_bits & _UTF_8_FLAG:  # `zip` writes UTF-8 too, which is then read as cp437
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    name = name.replace("\\", "/")  # as PowerShell writes them
    return unicodedata.normalize("NFC", name) or "."  # a Mac writes å as two characters


def _check_member(member: zipfile.ZipInfo) -> None:
    name = short_repr(member.filename)
    # Only for these two does `zipfile` unpack no more than the size that the zip states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise KrigValueError(f"{name} is not packed by deflate, the usual method: zip it again")
    path = PureWindowsPath(member.filename)
    if path.anchor or ".." in path.parts:
        raise KrigValueError(f"it has a path outside itself: {name}")
    if len(path.parts) > MAX_DEPTH:
        raise KrigValueError(f"{name} lies deeper than the limit of {MAX_DEPTH} folders")
