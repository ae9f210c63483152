"""Reading and writing the files that users keep."""

import json
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import charset_normalizer

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.interrupts import saving

Where = str | PathLike[str]
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds between tries to replace a file


def read_limited(path: Where, limit: int) -> bytes:
    """A file's bytes, if they are at most `limit`. It reads no further, even from a pipe."""
    with Path(path).open("rb") as file:
        data = file.read(limit + 1)
    check_size(path, len(data), limit)
    return data


def read_text(path: Where, limit: int) -> str:
    """A file's text, in whichever of the usual encodings it was saved."""
    data = read_limited(path, limit)
    return str(
        charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best() or ""
    )


def check_size(path: Where, size: int, limit: int) -> None:
    if size > limit:
        raise KrigValueError(f"{path} is larger than the limit of {limit / 1e6:.0f} MB")


def read_versioned(path: Where, what: str, newest: int, limit: int) -> dict[str, Any]:
    """A JSON object whose `format_version` this release can read."""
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
    """Refuse a bad output path now, and not after the work is done."""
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
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise KrigValueError(f"cannot write {path}: there is no writable folder {path.parent}")
    return path


@contextmanager
def replacing(path: Where) -> Iterator[Path]:
    """Yield a path to write to, which then replaces `path` whole: a kill leaves the old or new."""
    path = check_writable(path).resolve()
    # Short, as the name itself may be at the system's limit. Writers tell a format by its suffix.
    draft = path.with_name(f".{secrets.token_hex(4)}.draft{path.suffix[:16]}")
    with saving():
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            for pause in PAUSES:  # Windows refuses while another process has the file open
                with suppress(PermissionError):
                    draft.replace(path)
                    return
                time.sleep(pause)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_json(path: Where, content: dict[str, Any]) -> None:
    """Write a JSON object with one line for each key."""
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
