"""Saved training runs: the folder, its lock, and its `run.json`.

| format | what changed |
|---|---|
| 1 | `run.json` and `model.zip` |
| 2 | adds `policy.safetensors` and the key `report` |
| 3 | drops the keys `results` and `settings.script`, and keeps `pool/` as weights files |
"""

import errno
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict, TypeVar

import filelock
import msgspec

from krig_env.core.checks import one_of
from krig_env.core.errors import (
    KrigFileExistsError,
    KrigFileNotFoundError,
    KrigTypeError,
    KrigValueError,
)
from krig_env.core.files import Where, drafts_in, read_versioned
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.engine import OBSERVATIONS, ObservationSpec

FORMAT_VERSION = 3
MAX_BYTES = 20_000_000
ALGORITHMS = ("PPO", "MaskablePPO")

# What a run's folder holds.
ABOUT = "run.json"
MODEL = "model.zip"
WEIGHTS = "policy.safetensors"
PLOT = "learning_curve.png"
PROGRESS = "progress.csv"
TENSORBOARD = "tensorboard"
POOL = "pool"
LOCK = ".lock"

# How a file system says that it has no locks.
NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
CurvePoint = Annotated[list[Count], msgspec.Meta(min_length=3, max_length=3)]  # steps, wins, games
Schema = TypeVar("Schema")


class Run(TypedDict):
    """The part of `run.json` that playing needs."""

    format_version: int
    algorithm: str
    env: dict[str, Any]  # keywords for `gymnasium.make`
    settings: NotRequired[dict[str, Any]]
    steps_done: NotRequired[Count]


class WholeRun(TypedDict):
    """All of `run.json`, which resuming needs. docs/training.md explains each key."""

    format_version: int
    krig_env: str
    algorithm: str
    env: dict[str, Any]
    settings: dict[str, Any]
    legs: Count
    steps_done: Count
    seconds: Annotated[float, msgspec.Meta(ge=0, lt=1e18)]
    curve: list[CurvePoint]
    report: NotRequired[dict[str, Any] | None]


class _EnvKeywords(TypedDict, total=False):
    """The keywords in `env` that are not rules."""

    observation: str
    sort_hand: bool
    reward: str
    gamma: float
    opponent: str


class _HasEnv(TypedDict):
    env: _EnvKeywords


def is_run(folder: Where) -> bool:
    """Return whether a path is the folder of a saved run."""
    return os.path.isfile(Path(folder, ABOUT))


def outside(path: Path) -> Path:
    """Return a run's folder for its `run.json` or `model.zip`, and any other path as it is."""
    if path.name in (ABOUT, MODEL) and is_run(path.parent) and not path.is_dir():
        return path.parent
    return path


def read_run(folder: Where) -> Run:
    """Read as much of `run.json` as playing the run needs.

    Args:
        folder: The run's folder.

    Returns:
        The checked keys.

    Raises:
        FileNotFoundError: If the folder is no run.
        ValueError: If the file is damaged, or of a newer format.
    """
    return _read(folder, Run)


def read_whole_run(folder: Where) -> WholeRun:
    """Read all of `run.json`.

    Args:
        folder: The run's folder.

    Returns:
        The checked keys. `TrainConfig.of_run` checks what is in `settings`.

    Raises:
        FileNotFoundError: If the folder is no run.
        ValueError: If the file is damaged, or of a newer format.
    """
    run = _read(folder, WholeRun)
    with damage_in(Path(folder, ABOUT)):
        if any(wins > games for _, wins, games in run["curve"]):
            raise KrigValueError("curve has a point with more wins than games")
    return run


def _read(folder: Where, schema: type[Schema]) -> Schema:
    if not is_run(folder):
        raise KrigFileNotFoundError(f"{folder} is no saved run: it has no {ABOUT}")
    path = Path(folder, ABOUT)
    content = read_versioned(path, "training run", FORMAT_VERSION, MAX_BYTES)
    with damage_in(path):
        run = msgspec.convert(content, schema)
        msgspec.convert(content, _HasEnv)
        one_of("algorithm", content["algorithm"], ALGORITHMS)
    with damage_in(path, "env."):
        obs_spec_of(content["env"])
        rules_of(content["env"])
    return run


@contextmanager
def damage_in(path: Path, part: str = "") -> Iterator[None]:
    """Report a value that is refused inside the block as damage to a file.

    Args:
        path: The file that the values come from.
        part: Goes before the message, which begins with the value's name.
    """
    try:
        yield
    except (KrigTypeError, KrigValueError, msgspec.ValidationError) as error:
        raise KrigValueError(f"{path} is damaged: {part}{error}") from None


def rules_of(env: dict[str, Any]) -> Rules:
    """Return the rules among a run's env keywords."""
    return Rules(**{name: value for name, value in env.items() if name in RULE_NAMES})


def obs_spec_of(env: dict[str, Any]) -> ObservationSpec:
    """Return what the agent is shown, by a run's env keywords."""
    observation = one_of("observation", env.get("observation", "table"), OBSERVATIONS)
    return ObservationSpec(observation, env.get("sort_hand", False))


def pool_files(folder: Path) -> dict[int, Path]:
    """Return the files of the earlier versions in `pool/`, by the step that each was taken at."""
    paths = [*folder.glob(f"{POOL}/*.zip"), *folder.glob(f"{POOL}/*.safetensors")]
    return {int(path.stem): path for path in paths if path.stem.isdecimal()}


def pool_file(folder: Path, steps: int) -> Path:
    """Return where to save the version that was taken after so many steps."""
    return folder / POOL / f"{steps:013}.safetensors"


def is_unused(folder: Path) -> bool:
    """Return whether a folder is empty, but for what a training left before its first save."""
    return not set(folder.iterdir()) - {folder / LOCK, *drafts_in(folder)}


def delete_leftovers(folder: Path, steps: int) -> None:
    """Delete what a killed training left unfinished. The caller holds the lock.

    Args:
        folder: The run's folder.
        steps: The steps at its checkpoint. The pool's versions from after that go too.
    """
    undone = [path for taken_at, path in pool_files(folder).items() if taken_at > steps]
    for path in (*drafts_in(folder), *drafts_in(folder / POOL), *undone):
        path.unlink()


def delete_run(folder: Path) -> None:
    """Delete what an earlier training wrote, and nothing else. The caller holds the lock."""
    for name in (ABOUT, MODEL, WEIGHTS, PLOT, PROGRESS):
        (folder / name).unlink(missing_ok=True)
    delete_leftovers(folder, steps=-1)
    shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)


def last_folder(stem: Path) -> Path:
    """Return the folder with the highest number among `stem-1`, `stem-2` and so on."""
    return _numbered(stem, max(_highest_number(stem), 1))


def new_folder(stem: Path) -> Path:
    """Make the next of the folders `stem-1`, `stem-2` and so on. No two processes get the same."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    number = _highest_number(stem) + 1
    while True:
        folder = _numbered(stem, number)
        try:
            folder.mkdir()
        except FileExistsError:
            number += 1
        else:
            return folder


def _numbered(stem: Path, number: int) -> Path:
    return stem.with_name(f"{stem.name}-{number}")


def _highest_number(stem: Path) -> int:
    endings = [path.name.rpartition("-")[2] for path in stem.parent.glob(f"{stem.name}-*")]
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other trainings out of a folder. The system frees the lock, even after a kill.

    Some network file systems have no locks. There the block runs without one, after a warning.

    Args:
        folder: The run's folder.

    Raises:
        FileExistsError: If another training holds the lock.
    """
    with ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(folder / LOCK, timeout=0))
        except filelock.Timeout:
            raise KrigFileExistsError(f"{folder} is in use by a training that is running") from None
        except (OSError, NotImplementedError) as error:  # older filelocks say ENOSYS by the second
            if isinstance(error, OSError) and error.errno not in NO_LOCKS:
                raise
            warnings.warn(
                f"{folder} is on a file system without locks: start no second training in it",
                stacklevel=1,
            )
        yield
