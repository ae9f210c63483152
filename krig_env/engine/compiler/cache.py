"""Machine code on disk, so that only the first start compiles.

Numba's own cache misses a change in another file, and runs whatever bytes it finds. Here a file's
name has a hash of its sources, and its content a checksum. A damaged file is compiled anew.
"""

import hashlib
import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from krig_env.core.errors import KrigError
from krig_env.core.files import replacing

ENGINE = Path(__file__).parent.parent
CHECKSUM_BYTES = 32


def digest(value: object) -> str:
    """Return a short hash of a value's text."""
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]


def digest_files(paths: Iterable[Path]) -> str:
    """Return a short hash of some source files. Their line ends do not count."""
    return digest(sorted(path.read_text(encoding="utf-8") for path in paths))


def fingerprint(engine: Path) -> str:
    """Return a hash of the engine's folder, and of the rules and pickups that it compiles in."""
    core = engine.parent / "core"
    return digest_files([core / "rules.py", core / "pickups.py", *engine.rglob("*.py")])


FINGERPRINT = fingerprint(ENGINE)


def folders() -> list[Path]:
    """Return where to look. Files are written in the first folder that allows it."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if chosen:
        return [Path(chosen, "krig_env")]
    user_folders = _user_folders()
    is_installed = ENGINE.parents[1].name in ("site-packages", "dist-packages")
    if is_installed:
        # pip would leave our files when it uninstalls, and Python would go on to import their
        # folder as an empty package, in place of an editable install.
        return user_folders
    return [ENGINE / "__pycache__", *user_folders]


def _user_folders() -> list[Path]:
    """Return the user's folder for caches, or nothing for a user who has no home."""
    try:
        folder = user_cache_path("krig_env", appauthor=False)
    except RuntimeError:
        return []
    return [folder] if folder.is_absolute() else []  # an older platformdirs leaves "~" in it


def load(name: str) -> tuple[object, ...] | None:
    """Return what was saved under a name, or None if it is missing or damaged."""
    for folder in folders():
        with suppress(OSError):
            data = (folder / f"{name}.kernel").read_bytes()
            pickled = data[CHECKSUM_BYTES:]
            if data[:CHECKSUM_BYTES] == hashlib.sha256(pickled).digest():
                return pickle.loads(pickled)
    return None


def save(name: str, pickled: bytes) -> None:
    """Save machine code. Where nothing can be written, each process compiles for itself."""
    for folder in folders():
        with suppress(OSError, KrigError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{name}.kernel") as draft:
                draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            return
