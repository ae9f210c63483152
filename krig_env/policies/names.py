"""From a name or a path to the policy that it stands for."""

import os
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.checks import brief, true_or_false
from krig_env.engine import SCRIPTS, Sight
from krig_env.errors import KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.files import Where
from krig_env.formats import runs
from krig_env.policies.network import Network, read_network
from krig_env.policies.rater import Setting
from krig_env.policies.sb3 import TorchPolicy

# A name with a version keeps its file for ever.
CHAMPIONS = {"champion": "champion-v0.safetensors", "champion-v0": "champion-v0.safetensors"}


def is_name(policy: object, *names: str) -> bool:
    """Whether a policy is one of these names, and no saved run has that very path."""
    return isinstance(policy, str) and policy in names and not runs.is_run(policy)


def resolve(policy: Any) -> Any:
    """Load a policy that is a path or a champion's name. Anything else comes back as it is."""
    if not isinstance(policy, str | PathLike) or policy in SCRIPTS or is_name(policy, "human"):
        return policy
    if not is_name(policy, *CHAMPIONS) and not os.path.exists(policy):
        raise KrigValueError(
            f"there is no policy {brief(str(policy))}: use one of {', '.join(SCRIPTS)}, champion, "
            "a weights file, or the folder of a saved run"
        )
    return load_policy(policy)


def name_of(policy: object) -> str:
    """What a table calls a policy."""
    if isinstance(policy, str | PathLike):
        return str(policy)
    source = getattr(policy, "source", None)
    return str(source or getattr(policy, "__name__", type(policy).__name__))


def load_policy(run: Where, deterministic: bool | None = None) -> Network | TorchPolicy:
    """The policy in a weights file or in a saved run's folder, or "champion".

    `deterministic` says whether it lays its likeliest slot or samples one; None is as it was saved.
    Only a run of format 1 needs PyTorch and runs pickled code: load those only if you trust them.
    """
    if not isinstance(run, str | PathLike):
        raise KrigTypeError(f"load_policy takes a weights file or a run's folder, not {brief(run)}")
    path = runs.outside(Path(run))
    policy: Network | TorchPolicy
    if is_name(run, *CHAMPIONS):
        policy = champion(str(run))
    elif path.is_dir():
        policy = _of_run(path)
    elif path.exists():
        policy = read_network(path)
    else:
        raise KrigFileNotFoundError(f"{run} is no saved run and no weights file: it does not exist")
    policy.source = policy.source or str(run)
    if deterministic is not None:
        policy.deterministic = true_or_false("deterministic", deterministic)
    return policy


def champion(name: str = "champion") -> Network:
    network = read_network(Path(__file__).with_name(CHAMPIONS[name]))
    network.source = name
    return network


def _of_run(folder: Path) -> Network | TorchPolicy:
    run = runs.read_run(folder)
    path = folder / (runs.MODEL if run["format_version"] == 1 else runs.WEIGHTS)
    if not path.is_file():
        raise KrigFileNotFoundError(
            f"{folder} is damaged, or was never trained: it has no {path.name}"
        )
    if path.name == runs.WEIGHTS:
        return read_network(path)
    # PyTorch plays these as it always did: NumPy would round differently, and change some games.
    model = runs.load_model(run["algorithm"], path)
    sight = Sight(run["env"].get("observation", "table"), run["env"].get("sort_hand", False))
    try:
        policy = TorchPolicy(model, Setting(runs.rules_of(run), sight))
    except KrigValueError as error:
        raise KrigValueError(f"{folder} is damaged: {error}") from None
    policy.source = str(path)
    return policy
