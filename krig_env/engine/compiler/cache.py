"""Machine code on disk, so that only the first start compiles.

Numba's own cache misses a change in another file, and runs whatever bytes it finds. Here a name has
a hash of all the engine's sources, and a file has a checksum. A damaged file is compiled anew.
"""

import hashlib
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from krig_env.core.errors import KrigError
from krig_env.core.files import replacing

_ENGINE = Path(__file__).parent.parent


def _digest(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()[:12]


def fingerprint(engine: Path) -> str:
    sources = [
        engine.parent / "core/rules.py",
        engine.parent / "core/pickups.py",
        *engine.rglob("*.py"),
    ]
    return _digest([path.read_text(encoding="utf-8") for path in sorted(sources)])


FINGERPRINT = fingerprint(_ENGINE)


def name(kernel: str, variant: object) -> str:
    return f"{kernel}_{_digest((variant, sys.version))}_{FINGERPRINT}"


def folders() -> list[Path]:
    """Where to look, and to write in the first that allows it."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "krig_env")]
    own = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    own = own or os.path.expanduser("~/.cache")
    return [_ENGINE / "__pycache__", *[Path(own, "krig_env")] * os.path.isabs(own)]


def load(name: str) -> Any:
    """What was saved under this name, or None."""
    for folder in folders():
        with suppress(OSError):
            data = (folder / f"{name}.kernel").read_bytes()
            if data[:32] == hashlib.sha256(data[32:]).digest():
                return pickle.loads(data[32:])
    return None


def save(name: str, pickled: bytes) -> None:
    """Where nothing can be written, each process compiles for itself."""
    for folder in folders():
        with suppress(OSError, KrigError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{name}.kernel") as draft:
                draft.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            return
