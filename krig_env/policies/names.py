"""From a name or a path to the policy that it stands for."""

import os
from collections.abc import Callable
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.core.checks import check_int, short_repr, true_or_false
from krig_env.core.errors import KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import MAX_PLAYERS, Rules
from krig_env.engine import SCRIPTS
from krig_env.formats import runs
from krig_env.networks.logit_policy import LogitPolicy
from krig_env.networks.network import Network, read_network
from krig_env.networks.saved_runs import read_run_network
from krig_env.policies.entries import PYTHON_FILE, import_policy

# A name with a version keeps its meaning for ever. The champion has a file for each of these seats.
CHAMPIONS, MASTERS = ("champion", "champion-v0"), ("master", "master-v0")
FILES = {2: "champion-v0", 3: "champion-v0-three", 4: "champion-v0-four"}
searcher: dict[str, Callable[[Network], Any]] = {}  # `search.py` says what a master is


class Entry(str):
    """A path that was typed on the command line, or found in a folder that was. It may run code."""

    label = ""

    @cached_property
    def policy(self) -> Any:
        if PYTHON_FILE.fullmatch(self):
            return import_policy(str(self))
        if runs.is_run(self) and runs.read_run(self)["format_version"] == 1:
            raise KrigValueError(
                f"{self} is a run of format 1, which is pickled code: hand in its weights, from "
                'krig_env.load_policy(run).save("mine.safetensors")'
            )
        return resolve(str(self))


def is_name(policy: object, *names: str) -> bool:
    """Whether a policy is one of these names, and no saved run has that very path."""
    return isinstance(policy, str) and policy in names and not runs.is_run(policy)


def resolve(policy: Any, players: int = 2) -> Any:
    """Load a policy that is a path or one of our agents. Anything else comes back as it is."""
    if isinstance(policy, Entry):
        return policy.policy
    if not isinstance(policy, str | PathLike) or policy in SCRIPTS or is_name(policy, "human"):
        return policy
    if is_name(policy, *CHAMPIONS, *MASTERS):
        return _shared(str(policy), players)
    _refuse_python(policy)
    if not os.path.exists(policy):
        raise KrigValueError(
            f"there is no policy {short_repr(str(policy))}: use one of {', '.join(SCRIPTS)}, champion, "
            "master, a weights file, or the folder of a saved run"
        )
    path = runs.outside(Path(policy).resolve())
    stats = map(Path.stat, sorted(path.iterdir()) if runs.is_run(path) else [path])
    return _shared(
        str(policy), players, path, *((s.st_ino, s.st_ctime_ns, s.st_size) for s in stats)
    )


@lru_cache(maxsize=16)
def _shared(name: Where, players: int, *_stamp: object) -> Any:
    """One policy for a name while its files stay as they are, so that a batch asks it once."""
    return load_policy(name, players=players)


def name_of(policy: object) -> str:
    """What a table calls a policy."""
    if isinstance(policy, str | PathLike):
        return getattr(policy, "label", "") or str(policy)
    source = getattr(policy, "source", None)
    return str(source or getattr(policy, "__name__", type(policy).__name__))


def load_policy(run: Where, deterministic: bool | None = None, *, players: int = 2) -> Any:
    """The policy in a weights file or in a saved run's folder, or "champion" or "master".

    `players` picks the champion for 2, 3 or 4 seats.
    `deterministic` says whether it lays its likeliest slot or samples one; None is as it was saved.
    Only a run of format 1 needs PyTorch and runs pickled code: load those only if you trust them.
    """
    if not isinstance(run, str | PathLike):
        raise KrigTypeError(
            f"load_policy takes a weights file or a run's folder, not {short_repr(run)}"
        )
    _refuse_python(run)
    path = runs.outside(Path(run))
    policy: Network
    if is_name(run, *MASTERS) and deterministic:
        raise KrigValueError(f"{run} cannot be deterministic: it samples a solution")
    if is_name(run, *CHAMPIONS, *MASTERS):
        policy = _shipped(str(run), check_int("players", players, 2, MAX_PLAYERS))
    elif path.is_dir():
        policy = read_run_network(path)
    elif path.exists():
        policy = read_network(path)
    else:
        raise KrigFileNotFoundError(f"{run} is no saved run and no weights file: it does not exist")
    policy.source = policy.source or str(run)
    if deterministic is not None and isinstance(policy, LogitPolicy):
        policy.deterministic = true_or_false("deterministic", deterministic)
    return policy


def _refuse_python(path: Where) -> None:
    if PYTHON_FILE.fullmatch(str(path)) and not runs.is_run(path):
        raise KrigValueError(
            f"{path} is a Python file, and runs only if you ask for that: type it on the command "
            "line, or pass krig_env.import_policy(path)"
        )


def _shipped(name: str, players: int) -> Any:
    if players not in FILES or (name in MASTERS and players > 2):
        raise KrigValueError(f"champion plays 2, 3 or 4 players, and master 2; not {players}")
    network = read_network(Path(__file__).with_name(f"{FILES[players]}.safetensors"))
    network.source = name
    return searcher["master-v0"](network) if name in MASTERS else network


def champion_for(rules: Rules) -> Network | None:
    """The champion, if we ship one for these rules."""
    if rules.players not in FILES or rules != Rules(
        rules.players, variant="choose", max_rounds=rules.max_rounds
    ):
        return None
    return _shipped("champion", rules.players)
