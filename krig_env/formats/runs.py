"""Saved training runs: a folder with `run.json` and `model.zip`, and the policy that it plays."""

import io
import zipfile
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from krig_env.checks import one_of, require
from krig_env.engine import OBSERVATIONS, width
from krig_env.engine import Floats as Array
from krig_env.errors import KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.files import Where, read_versioned
from krig_env.rules import RULE_NAMES, Rules

FORMAT_VERSION = 1
MAX_BYTES = 20_000_000
ALGORITHMS = ("PPO", "MaskablePPO")


def read_run(folder: Where) -> dict[str, Any]:
    """The checked content of a run's `run.json`."""
    path = Path(folder, "run.json")
    if not path.is_file():
        raise KrigFileNotFoundError(f"{folder} is no saved run: it has no run.json")
    run = read_versioned(path, "training run", FORMAT_VERSION, MAX_BYTES)
    try:
        one_of("algorithm", run.get("algorithm"), ALGORITHMS)
        if not isinstance(run.get("env"), dict):
            raise KrigTypeError("env must be an object with the environment's keywords")
        one_of("observation", run["env"].get("observation", "table"), OBSERVATIONS)
        rules_of(run)
    except (TypeError, ValueError) as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None
    return run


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


def load_model(algorithm: str, archive: bytes, source: Where) -> Any:
    """An SB3 model from the bytes of its zip file. This runs the pickled code in it."""
    kind = algorithm_class(algorithm)
    try:
        if (broken := zipfile.ZipFile(io.BytesIO(archive)).testzip()) is not None:
            raise KrigValueError(f"{broken} fails its checksum")
        # With its stored seed, a model would reseed the global generators of whoever loads it.
        return kind.load(io.BytesIO(archive), device="cpu", seed=None)
    except Exception as error:  # unpickling can raise anything
        raise KrigValueError(f"{source} is damaged, or is no {algorithm} model: {error}") from error


@lru_cache(maxsize=32)
def _network(algorithm: str, archive: bytes, source: str) -> Any:
    return load_model(algorithm, archive, source).policy


@dataclass(frozen=True)
class SavedPolicy:
    """A trained model as a function of (observations, masks). It lays its likeliest slot."""

    source: str
    algorithm: str
    rules: Rules
    observation: str  # environments give a policy the kind of observation that it names here
    archive: bytes = field(repr=False)

    def __post_init__(self) -> None:
        network = _network(self.algorithm, self.archive, self.source)
        expected = (width(self.rules, self.observation),), self.rules.slots
        if (network.observation_space.shape, getattr(network.action_space, "n", 0)) != expected:
            raise KrigValueError(
                f"{self.source} is damaged: it does not fit the env in its run.json"
            )

    def __call__(self, observations: Array, masks: Array) -> Array:
        masks = np.asarray(masks, bool)
        more = {"action_masks": masks} if self.algorithm == "MaskablePPO" else {}
        network = _network(self.algorithm, self.archive, self.source)
        slots = network.predict(observations, deterministic=True, **more)[0]
        return np.where(slots < masks.sum(axis=-1), slots, 0)  # an empty slot means slot 0

    def check_rules(self, rules: Rules) -> None:
        own, other = asdict(self.rules), asdict(rules)
        differ = [name for name in own if own[name] != other[name] and name != "max_rounds"]
        if differ:
            listed = ", ".join(f"{name}={own[name]} (here {other[name]})" for name in differ)
            raise KrigValueError(f"{self.source} was trained on other rules: {listed}")
