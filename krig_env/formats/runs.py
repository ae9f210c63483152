"""Saved training runs: a folder with `run.json`, `model.zip` and, from format 2, a weights file."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from krig_env.core.checks import one_of, require, short_repr, true_or_false
from krig_env.core.errors import (
    KrigFileExistsError,
    KrigFileNotFoundError,
    KrigTypeError,
    KrigValueError,
)
from krig_env.core.files import Where, read_versioned
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.engine import OBSERVATIONS

FORMAT_VERSION = 2
MAX_BYTES = 20_000_000
ALGORITHMS = ("PPO", "MaskablePPO")
ABOUT, MODEL, WEIGHTS, PLOT = "run.json", "model.zip", "policy.safetensors", "learning_curve.png"
PROGRESS, TENSORBOARD, LOCK = "progress.csv", "tensorboard", ".lock"


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**62


def _is_point(value: object) -> bool:
    is_triple = isinstance(value, list) and len(value) == 3 and all(map(_is_count, value))
    return is_triple and value[1] <= value[2]  # type: ignore[index]


Kinds = dict[str, tuple[str, Callable[[Any], bool]]]
HISTORY: Kinds = {
    "krig_env": ("text", lambda x: isinstance(x, str)),
    "settings": ("an object", lambda x: isinstance(x, dict)),
    "legs": ("a count", _is_count),
    "steps_done": ("a count", _is_count),
    "seconds": ("a number", lambda x: type(x) in (int, float) and 0 <= x < 1e18),
    "curve": (
        "a list of [steps, wins, games]",
        lambda x: type(x) is list and all(map(_is_point, x)),
    ),
    "results": ("an object or null", lambda x: isinstance(x, dict | None)),
    "report": ("an object or null", lambda x: isinstance(x, dict | None)),
}
ENV: Kinds = {
    "reward": ("text", lambda x: isinstance(x, str)),
    "gamma": ("a number", lambda x: type(x) in (int, float)),
    "opponent": ("text", lambda x: isinstance(x, str)),
}


def is_run(folder: Where) -> bool:
    return os.path.isfile(Path(folder, ABOUT))


def outside(path: Path) -> Path:
    """A run's folder for its run.json or model.zip, and any other path as it is."""
    inside = path.name in (ABOUT, MODEL) and is_run(path.parent) and not path.is_dir()
    return path.parent if inside else path


def read_run(folder: Where, *, history: bool = False) -> dict[str, Any]:
    """The content of `run.json`, checked as far as playing needs, or with `history` all of it."""
    path = Path(folder, ABOUT)
    if not is_run(folder):
        raise KrigFileNotFoundError(f"{folder} is no saved run: it has no {ABOUT}")
    run = read_versioned(path, "training run", FORMAT_VERSION, MAX_BYTES)
    with damage_in(path):
        one_of("algorithm", run.get("algorithm"), ALGORITHMS)
        if not isinstance(run.get("env"), dict):
            raise KrigTypeError("env must be an object with the environment's keywords")
        for name, (wanted, fits) in HISTORY.items() if history else ():
            if not fits(run.get(name)):
                raise KrigTypeError(f"{name} must be {wanted}, not {short_repr(run.get(name))}")
    with damage_in(path, "env."):
        env = run["env"]
        one_of("observation", env.get("observation", "table"), OBSERVATIONS)
        true_or_false("sort_hand", env.get("sort_hand", False))
        rules_of(run)
        for name, (wanted, fits) in ENV.items() if history else ():
            if name in env and not fits(env[name]):
                raise KrigTypeError(f"{name} must be {wanted}, not {short_repr(env[name])}")
    return run


@contextmanager
def damage_in(path: Path, part: str = "") -> Iterator[None]:
    """Report a refused value as damage to a file. Our checks begin with the value's name."""
    try:
        yield
    except (KrigTypeError, KrigValueError) as error:
        raise KrigValueError(f"{path} is damaged: {part}{error}") from None


def rules_of(run: dict[str, Any]) -> Rules:
    return Rules(**{name: value for name, value in run["env"].items() if name in RULE_NAMES})


def algorithm_class(name: str) -> Any:
    require("stable_baselines3", "train")
    if name == "PPO":
        from stable_baselines3 import PPO

        return PPO
    require("sb3_contrib", "train")
    from sb3_contrib import MaskablePPO

    return MaskablePPO


def load_model(algorithm: str, path: Path, env: object = None, **changes: Any) -> Any:
    """An SB3 model from its zip file. This runs the pickled code in it."""
    kind, archive = algorithm_class(algorithm), path.read_bytes()
    import torch

    try:
        if (broken := zipfile.ZipFile(io.BytesIO(archive)).testzip()) is not None:
            raise KrigValueError(f"{broken} fails its checksum")
        # Building a network draws from PyTorch's generator, and a stored seed would reset all.
        with torch.random.fork_rng(devices=[]):
            return kind.load(io.BytesIO(archive), env, device="cpu", seed=None, **changes)
    except Exception as error:  # unpickling can raise anything
        raise KrigValueError(f"{path} is damaged, or is no {algorithm} model: {error}") from error


def last_folder(stem: Path) -> Path:
    """Of the folders stem-1, stem-2 and so on, the one with the highest number."""
    return stem.with_name(f"{stem.name}-{max(_highest(stem), 1)}")


def new_folder(stem: Path) -> Path:
    """Make the next of those folders. Two processes never get the same."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    number = _highest(stem)
    while True:
        number += 1
        with suppress(FileExistsError):
            (folder := stem.with_name(f"{stem.name}-{number}")).mkdir()
            return folder


def _highest(stem: Path) -> int:
    taken = (path.name.rpartition("-")[2] for path in stem.parent.glob(f"{stem.name}-*"))
    return max((int(name) for name in taken if name.isdecimal()), default=0)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other trainings out of a folder. The system frees the lock, even after a kill."""
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise KrigFileExistsError(f"{folder} is in use by a training that is running") from None
    with lock:
        yield
