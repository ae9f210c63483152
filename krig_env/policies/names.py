"""From a name or a path to the policy that it stands for.

`Search` is here too, since it takes names and "master" names one.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.core.checks import check_int, plain_text, short_repr, true_or_false
from krig_env.core.errors import KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import CHOOSE, MAX_PLAYERS, Rules, check_rules, check_same_game
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.formats import runs
from krig_env.policies.contract import Policy, checked_player, name_of, rules_attribute
from krig_env.policies.networks.files import read_policy_file
from krig_env.policies.networks.logit_policy import LogitPolicy
from krig_env.policies.networks.network import Network, read_network
from krig_env.policies.networks.saved_runs import read_run_network
from krig_env.policies.player import Player
from krig_env.policies.python_files.loading import PYTHON_FILE, import_policy
from krig_env.policies.search.layer_search import LayerSearch, check_can_search

# A name with a version keeps its meaning for ever. One without is the newest for a set of rules.
CHAMPIONS = ("champion", "champion-v0", "champion-v1")
MASTERS = ("master", "master-v0", "master-v1")
MASTER_WORLDS = 64

SHORT_RULES = Rules(variant="choose", ranks=6)
CHAMPION_FILES = {  # for each set of rules, the oldest first
    CHOOSE: {"champion-v0": "champion-v0.safetensors", "champion-v1": "champion-v1.safetensors"},
    replace(CHOOSE, players=3): {"champion-v0": "champion-v0-three.safetensors"},
    replace(CHOOSE, players=4): {"champion-v0": "champion-v0-four.safetensors"},
    SHORT_RULES: {
        "champion-v0": "champion-v0-short.safetensors",
        "champion-v1": "champion-v1-short.safetensors",
    },
}


@dataclass(frozen=True)
class TrustedPath(PathLike[str]):
    """A path whose code may be run: it was typed on the command line, or is in a folder that was.

    No other path runs a Python file, so one that a record or a saved run names never does.

    Attributes:
        path: A Python file, as "bo.py" or "bo.py:name", a weights file, or a saved run.
        label: What tables call it, if not by its path.
    """

    path: str
    label: str = ""

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path

    @cached_property
    def policy(self) -> Any:
        """The policy at the path. A Python file is run once, when this is first asked for."""
        if PYTHON_FILE.fullmatch(self.path):
            return import_policy(self.path)
        return resolve(self.path)


class Search(LayerSearch):
    """A policy for two seats that tries every pair of slots in sampled worlds, and asks a critic.

    With `against` it is a best response to that policy, one choice deep. Without, it solves each
    layer as a small game of its own and samples the solution. docs/search.md has the method.

    Args:
        network: A network with a `seeing_critic`, or its name or path. The two-seat champions have
            one, and so has any agent that was trained with lookahead. "champion" is the one for
            the full deck; for another, pass `load_policy("champion", rules=rules)`.
        against: The policy to respond to, which may be any without `state_size`.
        worlds: How many worlds it draws for each choice.
        both_sides: Whether the critic values each position for both seats, and the mean counts.
            That takes twice as long and cancels some error. It needs a critic from self-play.

    Examples:
        >>> reply = krig_env.Search("champion", against="counter", worlds=8)
    """

    only_to_choose = True  # it need not be asked where a seat has no choice

    def __init__(
        self,
        network: Policy,
        *,
        against: Policy | None = None,
        worlds: int = 32,
        both_sides: bool = False,
    ) -> None:
        loaded = resolve(network)
        if not isinstance(loaded, Network):
            raise KrigTypeError(
                f"Search needs the layers and the critic of a Network, which {name_of(network)} "
                'lacks: pass "champion", or a weights file from a training with lookahead'
            )
        check_can_search(loaded)
        opponent = None
        self.source = f"Search({name_of(network)})"
        if against is not None:
            opponent = _player_against(against, loaded.rules)
            self.source = f"Search({name_of(network)}, against={name_of(against)})"
        self.against = against
        super().__init__(
            loaded,
            opponent,
            worlds=check_int("worlds", worlds, 1, 10**6),
            both_sides=true_or_false("both_sides", both_sides),
        )

    def __repr__(self) -> str:
        return f"<{self.source} with {self.worlds} worlds>"


def _player_against(policy: Policy, rules: Rules) -> Player:
    if isinstance(policy, Player):
        return policy
    return checked_player(resolve(policy, rules), name_of(policy), rules, "against")


def load_policy(
    run: Where,
    deterministic: bool | None = None,
    *,
    players: int | None = None,
    rules: Rules | None = None,
) -> Any:
    """Load a trained policy. That runs no code from its files.

    Args:
        run: A weights file, an ONNX policy, a saved run's folder, "champion" or "master".
        deterministic: Whether it lays its likeliest slot or samples one; by default as saved.
        players: Picks the champion for the full deck with 2, 3 or 4 seats.
        rules: Picks the champion or the master for these rules; by default "choose" with two seats.

    Returns:
        The policy: a `Network`, or that of an ONNX file, or for "master" a `Search`.

    Raises:
        KrigError: If the file is missing or damaged, or if the policy does not play `rules`.

    Examples:
        >>> short_game = krig_env.Rules(variant="choose", ranks=6)
        >>> master = krig_env.load_policy("master", rules=short_game)
    """
    if not isinstance(run, str | PathLike):
        raise KrigTypeError(
            f"load_policy takes a weights file or a run's folder, not {short_repr(run)}"
        )
    if isinstance(run, str):
        run = plain_text(run)
    if is_name(run, *SCRIPTED_POLICIES):
        raise KrigValueError(
            f"{run} is a scripted policy, which has nothing to load: give its name, {run!r}, "
            "wherever a policy is asked for"
        )
    _refuse_python(run)
    if deterministic is not None:
        deterministic = true_or_false("deterministic", deterministic)
    wanted = _wanted_rules(players, rules)
    if is_name(run, *MASTERS):
        if deterministic:
            raise KrigValueError(f"{run} cannot be deterministic: it samples a solution")
        return _master(str(run), wanted)

    network = _champion(str(run), wanted) if is_name(run, *CHAMPIONS) else _read(run)
    if rules is not None:
        network.check_rules(rules)
    if deterministic is not None:
        network.deterministic = deterministic
    return network


def resolve(policy: Any, rules: Rules = CHOOSE) -> Any:
    """Load a policy that is a path, a champion or a master.

    Args:
        policy: Any policy. A function or a scripted policy's name comes back as it is.
        rules: They pick the champion and the master.

    Returns:
        The policy. Callers share it while its files stay as they are, so that a batch asks it once.

    Raises:
        KrigError: If there is no such policy, or it cannot be loaded.
    """
    if isinstance(policy, TrustedPath):
        return policy.policy
    if (
        not isinstance(policy, str | PathLike)
        or policy in SCRIPTED_POLICIES
        or is_name(policy, "human")
    ):
        return policy
    if isinstance(policy, str):
        policy = plain_text(policy)
    if is_name(policy, *CHAMPIONS, *MASTERS):
        return _shared(str(policy), _without_cap(rules))
    _refuse_python(policy)
    if not os.path.exists(policy):
        raise KrigValueError(
            f"there is no policy {short_repr(str(policy))}: use one of "
            f"{', '.join(SCRIPTED_POLICIES)}, champion, master, a weights or ONNX file, or the "
            "folder of a saved run"
        )
    return _shared(str(policy), None, _stamp(runs.outside(Path(policy).resolve())))


def is_name(policy: object, *names: str) -> bool:
    """Return whether a policy is one of these names, and no saved run has that very path."""
    return isinstance(policy, str) and policy in names and not runs.is_run(policy)


def own_rules(policy: Policy) -> Rules | None:
    """Find the rules that a policy was made for.

    Args:
        policy: Any policy.

    Returns:
        Its rules. A scripted policy has none, and nor have the names "champion" and "master",
        which stand for another agent in each set of rules.
    """
    if is_name(policy, *CHAMPIONS, *MASTERS):
        return None
    return rules_attribute(resolve(policy))


def rules_for(policies: Iterable[Policy]) -> Rules | None:
    """Return the rules of the first of some policies that has any of its own, or else None."""
    for policy in policies:
        rules = own_rules(policy)
        if rules is not None:
            return rules
    return None


def champion_names(rules: Rules) -> list[str]:
    """Return the names of the champions that we ship for these rules, the oldest first."""
    return list(CHAMPION_FILES.get(_without_cap(rules), ()))


def champion_for(rules: Rules) -> Network | None:
    """Return a new copy of the newest champion for these rules, or None if we ship none."""
    return _champion("champion", rules) if champion_names(rules) else None


def _without_cap(rules: Rules) -> Rules:
    """A trained policy plays under any `max_rounds`."""
    return replace(rules, max_rounds=CHOOSE.max_rounds)


def _wanted_rules(players: int | None, rules: Rules | None) -> Rules:
    if players is None:
        return CHOOSE if rules is None else check_rules(rules)
    players = check_int("players", players, 2, MAX_PLAYERS)
    if rules is None:
        return replace(CHOOSE, players=players)
    if check_rules(rules).players != players:
        raise KrigValueError(f"players is {players}, but the rules are for {rules.players}")
    return rules


def _champion(name: str, rules: Rules) -> Network:
    """Read the network that a champion's or a master's name stands for."""
    _check_is_shipped(name, rules)
    files = CHAMPION_FILES[_without_cap(rules)]
    wanted = name.replace("master", "champion")
    if wanted == "champion":
        wanted = champion_names(rules)[-1]
    if wanted not in files:
        raise KrigValueError(
            f"{name} plays only two seats: for {rules.players} seats, give the name champion"
        )
    network = read_network(Path(__file__).with_name(files[wanted]))
    network.source = name
    return network


def _check_is_shipped(name: str, rules: Rules) -> None:
    """Refuse rules without a champion, and say how they differ from the nearest with one."""
    if rules.players > 4 or (name in MASTERS and rules.players > 2):
        raise KrigValueError(f"champion plays 2, 3 or 4 players, and master 2; not {rules.players}")
    nearest = replace(CHOOSE, players=rules.players)
    if (rules.players, rules.ranks) == (SHORT_RULES.players, SHORT_RULES.ranks):
        nearest = SHORT_RULES
    what = f"we ship agents for the full deck and for ranks=6, but {name} was trained on"
    check_same_game(nearest, rules, what)


def _master(name: str, rules: Rules) -> Search:
    master = Search(_champion(name, rules), worlds=MASTER_WORLDS)
    master.source = name
    return master


def _read(run: Where) -> LogitPolicy:
    path = runs.outside(Path(run))
    if not path.exists():
        raise KrigFileNotFoundError(f"{run} is no saved run and no weights file: it does not exist")
    network = read_run_network(path) if path.is_dir() else read_policy_file(path)
    network.source = str(run)
    return network


def _refuse_python(path: Where) -> None:
    if PYTHON_FILE.fullmatch(str(path)) and not runs.is_run(path):
        raise KrigValueError(
            f"{path} is a Python file, and runs only if you ask for that: type it on the command "
            "line, or pass krig_env.import_policy(path)"
        )


def _stamp(path: Path) -> tuple[object, ...]:
    """Return a value that changes whenever a weights file or a run's files do."""
    # A name that begins with a dot is the draft of a running training, and may be gone already.
    files = sorted(path.glob("[!.]*")) if runs.is_run(path) else [path]
    stats = [file.stat() for file in files]
    return path, tuple((stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in stats)


@lru_cache(maxsize=16)
def _shared(name: str, rules: Rules | None, _stamp_of_files: object = None) -> Any:
    return load_policy(name, rules=rules)
