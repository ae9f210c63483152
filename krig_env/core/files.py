"""Reading and writing the files that users keep.

Every write of the package goes through `replacing`, or through `naming` if it adds to a file. So a
kill never leaves half a file, and a write that fails says which file it was.
"""

import codecs
import errno
import json
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.interrupts import saving

Where = str | PathLike[str]

# For a text without a byte-order mark, the first that fits counts. The last fits any bytes, so
# that no result depends on a detector of encodings that happens to be installed.
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
DRAFTS = f".{'[0-9a-f]' * 8}.draft*"  # the pattern of `_draft_name`, with any suffix
PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds between tries at a file that is in use


def read_limited(path: Where, limit: int) -> bytes:
    """Read a file that must not be too large. It reads no further, even from a pipe.

    Args:
        path: The file.
        limit: The most bytes that it may have.

    Returns:
        Its bytes.
    """
    if os.path.isdir(path):  # Windows would say "Permission denied"
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    with Path(path).open("rb") as file:
        data = file.read(limit + 1)
    check_size(path, len(data), limit)
    return data


def read_text(path: Where, limit: int) -> str:
    """Read a text file in whichever of the usual encodings it was saved.

    Args:
        path: The file.
        limit: The most bytes that it may have.

    Returns:
        Its text, with the line ends that it has.

    Raises:
        KrigValueError: If it is too large, or holds a NUL, as no text does.
    """
    from bs4 import UnicodeDammit  # slow to import, and few programs read a text file

    data = read_limited(path, limit)
    if data in (b"", codecs.BOM_UTF8):  # the library would log that it could not decode these
        return ""
    text = UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup
    if text is None or "\0" in text:
        raise KrigValueError(
            f"{path} is no text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark: "
            "save it as plain text in UTF-8"
        )
    return text


def check_size(path: Where, size: int, limit: int) -> None:
    """Refuse the file `path` if its `size` in bytes is over `limit`."""
    if size > limit:
        raise KrigValueError(f"{path} is larger than the limit of {limit / 1e6:.0f} MB")


def read_versioned(path: Where, what: str, newest: int, limit: int) -> dict[str, Any]:
    """Read a JSON object whose `format_version` this release knows.

    Args:
        path: The file.
        what: What an error calls this kind of file, such as "game record".
        newest: The highest version that can be read.
        limit: The most bytes that the file may have.

    Returns:
        The object. Nothing in it but the version has been checked.
    """
    data = read_limited(path, limit)
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise KrigValueError(
            f"{path} is damaged, or is no {what}: it is not JSON ({error})"
        ) from None
    version = content.get("format_version") if isinstance(content, dict) else None
    check_version(path, what, version, newest)
    return content


def check_version(path: Where, what: str, version: object, newest: int) -> None:
    """Refuse a file whose format version is missing, or newer than this release.

    Args:
        path: The file.
        what: What the error calls this kind of file.
        version: The version that the file states.
        newest: The highest version that can be read.
    """
    if type(version) is not int or version < 1:
        raise KrigValueError(
            f"{path} is damaged, or is no {what}: format_version is {short_repr(version)}"
        )
    if version > newest:
        raise KrigValueError(
            f"{path} has format version {version}, which is newer than this krig-env reads "
            f"(up to {newest}): upgrade krig-env"
        )


def check_writable(path: Where, suffixes: tuple[str, ...] = ()) -> Path:
    """Refuse a bad output path now, and not after the work is done.

    Args:
        path: The file that will be written. It need not exist.
        suffixes: The endings that its name may have, in lower case. Empty allows any.

    Returns:
        The path as a `Path`.
    """
    path = Path(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise KrigValueError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise KrigValueError(f"cannot write {path}: it is a folder or a device, not a file")
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:  # a name that is too long, for one
        raise KrigValueError(f"cannot write {path}: {error.strerror}") from None
    if not _is_writable_folder(path.parent):
        raise KrigValueError(f"cannot write {path}: there is no writable folder {path.parent}")
    return path


def _is_writable_folder(folder: Path) -> bool:
    """Find out by making a file, since on Windows `os.access` calls every folder writable."""
    probe = folder / _draft_name()
    try:
        probe.touch()
        probe.unlink()
    except OSError:
        return False
    return True


def _draft_name() -> str:
    """Return a new hidden name. It is short, as the real one may be at the system's limit."""
    return f".{secrets.token_hex(4)}.draft"


@contextmanager
def naming(path: Where) -> Iterator[None]:
    """Make an `OSError` in this block name a file. By itself, a failed write names none.

    Args:
        path: The file or folder that the block writes.

    Examples:
        >>> with naming("log.csv"), open("log.csv", "a") as log:
        ...     log.write(line)
    """
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


@contextmanager
def replacing(path: Where) -> Iterator[Path]:
    """Write a file whole or not at all: a kill or an error leaves the old one as it was.

    Args:
        path: The file to write.

    Yields:
        A draft beside it to write to, which takes its place when the block ends.

    Raises:
        OSError: If the write fails. Its `filename` is `path`, and not the draft.
    """
    with _draft_for(path) as (draft, target), naming(path):
        yield draft
        _flush(draft)
        _move(draft, target)


def replace_together(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Write files that belong together. If one cannot be written, all stay as they were.

    Args:
        writers: For each file, a function that writes its content to the draft that it is given.
            When all are written, the drafts take the files' places in this order.

    Raises:
        OSError: If a write fails. Its `filename` is that of the file.
    """
    with ExitStack() as stack:
        moves = {path: stack.enter_context(_draft_for(path)) for path in writers}
        for path, (draft, _) in moves.items():
            with naming(path):
                writers[path](draft)
                _flush(draft)
        for path, (draft, target) in moves.items():
            with naming(path):
                _move(draft, target)


def drafts_in(folder: Path) -> list[Path]:
    """Return the drafts in a folder. Unless a process is writing there, a kill has left them."""
    return list(folder.glob(DRAFTS))


@contextmanager
def _draft_for(path: Where) -> Iterator[tuple[Path, Path]]:
    """Yield a path for a draft, which is gone after the block, and the file that it is for."""
    target = check_writable(path).resolve()
    draft = target.with_name(_draft_name() + target.suffix[:16])  # writers go by the suffix
    with saving():
        try:
            yield draft, target
        finally:
            with naming(path):
                draft.unlink(missing_ok=True)


def _flush(draft: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


def _move(draft: Path, target: Path) -> None:
    """Move a file over another. Windows refuses that while a process has the other open."""
    for pause in PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def write_json(path: Where, content: dict[str, Any]) -> None:
    """Write the JSON object `content` to `path`, with one line for each key."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
