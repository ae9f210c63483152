"""Who played in a game that was left half-way, so that the same players can take it up."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.formats import runs
from krig_env.formats.records import Players, Record, Source
from krig_env.policies.names import CHAMPIONS, MASTERS, is_name
from krig_env.policies.python_files.loading import PYTHON_FILE

HUMAN = "human"
DIGEST_LENGTH = 16  # hexadecimal digits


def describe_players(policies: Sequence[Where]) -> Players:
    """Return what a record keeps of its players.

    Args:
        policies: The name or path of each seat's policy.

    Returns:
        The names as they were given, and for each file or run its full path and a digest.
    """
    names = [str(policy) for policy in policies]
    return Players(players=names, sources=[_source_of(name) for name in names])


def find_players(record: Record, path: str, notice: Callable[[str], None]) -> list[str]:
    """Find the policies that a record names, from whichever folder this runs in.

    Args:
        record: A record that has `players`.
        path: Where the record is.
        notice: Gets a line about an agent that may not be the one that began the game.

    Returns:
        A name or a path for each seat.

    Raises:
        KrigValueError: An agent is gone or has changed, or is a Python file. A record may come
            from anybody, so it cannot make code run.
    """
    names = record["players"]
    sources = record.get("sources", [None] * len(names))
    return [_find(name, source, path, notice) for name, source in zip(names, sources, strict=True)]


def _is_built_in(name: str) -> bool:
    return name in SCRIPTED_POLICIES or is_name(name, HUMAN, *CHAMPIONS, *MASTERS)


def _source_of(name: str) -> Source | None:
    if _is_built_in(name):
        return None
    path = Path(name).resolve()
    return [str(path), _digest(path)]


def _digest(path: Path) -> str:
    """Return a digest of a file, or of the weights that a run plays from; "" if there are none."""
    folder = runs.outside(path)
    files = [folder / runs.WEIGHTS, folder / runs.MODEL] if runs.is_run(folder) else [path]
    for weights in files:
        if weights.is_file():
            with weights.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
    return ""


def _find(name: str, source: Source | None, record_path: str, notice: Callable[[str], None]) -> str:
    """Look for one agent: as it was named, beside the record, and where it was at the time."""
    if name in SCRIPTED_POLICIES or (source is None and _is_built_in(name)):
        return name

    places = [name, os.path.join(os.path.dirname(record_path), name)]
    digest = None
    if source is not None:
        first_place, digest = source
        places.append(first_place)
    if any(PYTHON_FILE.fullmatch(place) and not os.path.isdir(place) for place in places):
        reason = "and loading that may run its code: if you trust it, give it"
        raise _refusal(record_path, name, reason)

    place_by_digest: dict[str, str] = {}
    for place in places:
        if os.path.isfile(place) or (os.path.isdir(place) and runs.is_run(place)):
            place_by_digest.setdefault(_digest(Path(place)), place)
    if digest in place_by_digest:
        return place_by_digest[digest]
    if digest is not None or len(place_by_digest) != 1:
        reason = "and that agent is gone, changed or one of several: give one"
        raise _refusal(record_path, name, reason)
    notice(f"{record_path} has no digest of {name}, so it may not be the agent that began")
    return next(iter(place_by_digest.values()))


def _refusal(record_path: str, name: str, reason: str) -> KrigValueError:
    return KrigValueError(
        f"the record {record_path} names {short_repr(name)}, {reason} with --opponent or --watch"
    )
