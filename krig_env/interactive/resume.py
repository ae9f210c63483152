"""Who played in a game that was left half-way, so that the same players can take it up."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.engine import SCRIPTS
from krig_env.formats import runs
from krig_env.policies.names import CHAMPIONS, MASTERS, is_name

NAMES = ("human", *CHAMPIONS, *MASTERS)


def who(policies: Sequence[Any]) -> dict[str, Any]:
    """A record's `players` as they were named, and for each file its full path and a digest."""
    names = [*map(str, policies)]
    paths = (
        None if name in SCRIPTS or is_name(name, *NAMES) else Path(name).resolve() for name in names
    )
    return {"players": names, "sources": [path and [str(path), _digest(path)] for path in paths]}


def _digest(path: Path) -> str:
    """Empty for what is no weights file or run that plays from one."""
    weights = runs.outside(path) / runs.WEIGHTS if runs.is_run(runs.outside(path)) else path
    if not weights.is_file():
        return ""
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def players_of(record: dict[str, Any], path: str, notice: Callable[[str], None]) -> list[str]:
    """The names or paths that stand for the record's players here."""

    def refuse(name: str, why: str) -> KrigValueError:
        return KrigValueError(
            f"the record {path} names {short_repr(name)}, {why} with --opponent or --watch"
        )

    def found(name: str, source: Any) -> str:
        if name in SCRIPTS or (is_name(name, *NAMES) and not source):
            return name
        known = isinstance(source, list) and [*map(type, source)] == [str, str]
        places = [name, os.path.join(os.path.dirname(path), name), *(source[:1] if known else [])]
        if ".py" in Path(name).suffix.lower() or not all(
            map(_is_safe, filter(os.path.exists, places))
        ):
            raise refuse(name, "and loading that may run its code: if you trust it, give it")
        there = {_digest(Path(one)): one for one in reversed(places) if os.path.exists(one)}
        if known and source[1] in there:
            return there[source[1]]
        if known or len(there) != 1:
            raise refuse(name, "and that agent is gone, changed or one of several: give one")
        notice(
            f"{path} has no digest of {name}, so it may be another agent than the one that began"
        )
        return there.popitem()[1]

    sources = record.get("sources")
    sources = sources if isinstance(sources, list) else []
    return [found(*pair) for pair in zip(record["players"], sources + [None] * 8, strict=False)]


def _is_safe(name: str) -> bool:
    """A record may come from anybody, so it cannot make us load a run that is pickled code."""
    if runs.is_run(name):
        return runs.read_run(name)["format_version"] > 1
    return name.endswith(".safetensors") and os.path.isfile(name)
