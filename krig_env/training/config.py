"""`TrainConfig`: everything that decides a training. The flags of `krig train` are its fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.core.checks import plain_text, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import CHOOSE, RULE_NAMES, Rules, check_rules
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES
from krig_env.formats import runs
from krig_env.policies.contract import Policy, name_of
from krig_env.policies.names import CHAMPIONS, MASTERS, is_name, resolve
from krig_env.training.options import Between, ByMode, Option, option
from krig_env.view.table import fields_repr

MAX_SEED = 2**31 - 1
MAX_ROLLOUT = 2**22  # steps that are in memory at once
REWARDS = ("shaped", "win", "success")
SHARE = Between(0.0, 1.0)
POLICY_FIELDS = ("opponent", "start")
MODES = ("self", "pool")  # the values of `opponent` that are no policy
# Names that a saved run of the same name, in the working folder, takes over.
WEAK_NAMES = (*MODES, "human", *CHAMPIONS, *MASTERS)
# What a run of format 1 does not state. Only a run against the pool names no opponent there.
FORMAT_1_SETTINGS = {"opponent": "pool", "sort_hand": False, "n_envs": 256}


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The settings of one training.

    Many defaults depend on the kind of opponent and on `lookahead`. They are filled in when the
    config is made, and `krig train --help` lists them.

    Args:
        opponent: Any policy; or "self" for self-play; or "pool" for the scripted policies and
            earlier versions of the agent.
        rules: The game to learn. It must have a choice.
        start: A weights file, a run or a `Network` whose layers the agent begins with. They set
            its sizes, and its observation is then the default.
        lookahead: Whether to learn from the value of every slot, in place of PPO. For two seats.
        steps: How many cards the learning seats lay in all.
        seed: Names the deals and the first weights.
        algorithm: The class of the SB3 model: "PPO" or "MaskablePPO".
        observation: What the agent is shown.
        sort_hand: Whether its slots run from its lowest card to its highest.
        reward: "shaped" or "win", as in the envs; or "success", which pays 1 for a win and else 0.
        width: The units in each hidden layer.
        depth: The hidden layers of the actor.
        deterministic: Whether the agent is saved to lay its likeliest slot, or to sample one.
        scripted: With "self" or "pool", the share of the steps against the scripted policies.
        eval_games: The games against each opponent when a saved run is scored.
        n_envs: How many seats learn side by side.
        n_steps: The steps of each between two updates.
        batch_size: The steps in a minibatch.
        n_epochs: The passes over each step.
        learning_rate: The rate at first. It falls linearly to 0.
        gamma: The discount.
        gae_lambda: The lambda of the advantages, or with lookahead of the critic's targets.
        ent_coef: The entropy bonus at first.
        ent_decay: The share of that bonus that is gone at the end.
        magnet: With lookahead, the weight of the KL divergence from a slow copy of the actor.
        magnet_lag: How many updates that copy lags behind.

    Examples:
        >>> config = krig_env.TrainConfig(opponent="striker", steps=3_000_000, seed=1)
        >>> training = krig_env.train(config, "runs/striker")
    """

    opponent: Policy = "top"
    rules: Rules = CHOOSE
    start: Policy | None = None
    lookahead: bool = option(bool, False, "learn from the value of every slot, in place of PPO")
    steps: int = option(
        Between(1, 10**12),
        ByMode(700_000, 30_000_000, 30_000_000),
        "steps in all",
        lookahead=ByMode(5_000_000, 12_000_000, 12_000_000),
    )
    seed: int = option(Between(0, MAX_SEED), 0, "names the deals and the first weights")
    algorithm: str = option(runs.ALGORITHMS, "PPO", "the class of model.zip")
    observation: str = option(
        tuple(OBSERVATIONS), "odds", "what the agent is shown", lookahead="outlook"
    )
    sort_hand: bool = option(bool, True, "show its hand from lowest to highest")
    reward: str = option(REWARDS, "shaped", "success pays for a win alone, as the solver counts")
    width: int = option(Between(1, 4096), 128, "units in each hidden layer")
    depth: int = option(Between(1, 8), 2, "hidden layers of the actor", lookahead=3)
    deterministic: bool = option(
        bool, ByMode(True, False, True), "save it to lay its likeliest slot"
    )
    scripted: float = option(
        SHARE, ByMode(0.0, 0.0, 0.875), "share of steps against the scripted policies"
    )
    eval_games: int = option(Between(2, 10**9), 2000, "final games against each opponent")
    n_envs: int = option(
        Between(16, 2**16), ByMode(256, 1024, 1024), "seats that learn side by side", lookahead=2048
    )
    n_steps: int = option(Between(2, 4096), 32, "steps of each between two updates", lookahead=12)
    batch_size: int = option(
        Between(2, MAX_ROLLOUT), ByMode(512, 2048, 2048), "steps in a minibatch", lookahead=4096
    )
    n_epochs: int = option(Between(1, 100), ByMode(2, 1, 1), "passes over each step", lookahead=1)
    learning_rate: float = option(Between(1e-9, 1.0), 0.002, "at first; it falls to 0")
    gamma: float = option(
        SHARE, 0.999, "the discount; a lower one hides a game's end", lookahead=1.0
    )
    gae_lambda: float = option(SHARE, 0.8, "how far an advantage looks ahead", lookahead=0.6)
    ent_coef: float = option(
        Between(0.0, 10.0),
        ByMode(0.01, 0.05, 0.02),
        "the entropy bonus at first",
        lookahead=ByMode(0.0005, 0.002, 0.0005),
    )
    ent_decay: float = option(SHARE, 0.0, "the share of that bonus that is gone at the end")
    magnet: float = option(
        Between(0.0, 10.0),
        0.0,
        "the pull toward a slow copy of the actor",
        lookahead=ByMode(0.0, 0.015, 0.0),
    )
    magnet_lag: int = option(Between(1, 10**9), 250, "updates that this copy lags behind")

    def __post_init__(self) -> None:
        check_rules(self.rules)
        for name in POLICY_FIELDS:
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, plain_text(getattr(self, name)))
        if self.observation is None:
            object.__setattr__(self, "observation", self._observation_of_start())
        for name, about in OPTIONS.items():
            value = getattr(self, name)
            if value is None:
                value = self._default(name)
            object.__setattr__(self, name, about.check(name, value))
        self._check_together()

    def __repr__(self) -> str:
        """Show the opponent, and what differs from the defaults."""
        usual = {"rules": CHOOSE, "start": None} | {name: self._default(name) for name in OPTIONS}
        changed = [name for name, value in usual.items() if getattr(self, name) != value]
        return fields_repr(self, ["opponent", *changed])

    @cached_property
    def mode(self) -> str:
        """The kind of opponent: "fixed", "self" or "pool"."""
        return str(self.opponent) if is_name(self.opponent, *MODES) else "fixed"

    @property
    def curve_title(self) -> str:
        """Whom the games of the learning curve are played against."""
        if self.mode == "pool":
            return "Against the pool"
        if self.mode == "self":
            return f"Self-play, against {'the scripted policies' if self.scripted else 'counter'}"
        return f"Against {Path(name_of(self.opponent)).name}"

    def env_keywords(self) -> dict[str, Any]:
        """Describe the env that the agent learns in.

        Returns:
            Keywords for `gymnasium.make("Krig-v0", ...)`, all but the opponent.
        """
        return asdict(self.rules) | {
            "observation": self.observation,
            "sort_hand": self.sort_hand,
            "reward": "shaped" if self.reward == "shaped" else "win",
            "gamma": self.gamma,
        }

    def settings(self) -> dict[str, Any]:
        """List every setting, as `run.json` has them.

        Returns:
            One flat dict, with each rule as a key of its own. A policy is there by its name or
            full path, and a Python function as None.
        """
        options = {name: getattr(self, name) for name in OPTIONS}
        policies = {name: _stored_name(getattr(self, name)) for name in POLICY_FIELDS}
        return options | asdict(self.rules) | policies

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> TrainConfig:
        """Make a config from a flat dict. This is the reverse of `settings`.

        Args:
            settings: Any of the settings and rules. Other keys are ignored.

        Returns:
            A config with defaults for all that the dict lacks.
        """
        rules = {name: settings[name] for name in RULE_NAMES if name in settings}
        others = {name: settings[name] for name in (*OPTIONS, *POLICY_FIELDS) if name in settings}
        return cls(rules=replace(CHOOSE, **rules), **others)

    @classmethod
    def of_run(cls, folder: Where) -> TrainConfig:
        """Read the config that a saved run was trained with.

        Args:
            folder: The run's folder.

        Returns:
            Its config. If its opponent was a Python function, `opponent` is None.

        Raises:
            FileNotFoundError: If the folder is no run.
            ValueError: If its `run.json` is damaged, or a run has taken its opponent's name.
        """
        run = runs.read_whole_run(folder)
        settings = run["settings"]
        if run["format_version"] == 1:
            settings = FORMAT_1_SETTINGS | settings
        opponent = settings.get("opponent")
        if opponent in WEAK_NAMES and runs.is_run(opponent):
            raise KrigValueError(
                f"{folder} was trained against {opponent}, but here that is the name of a run: "
                f"rename the folder {opponent}, or work in another folder"
            )
        with runs.damage_in(Path(folder, runs.ABOUT), "settings."):
            for name, value in settings.items():
                if name in OPTIONS:  # also a null, which the constructor would take for a default
                    OPTIONS[name].check(name, value)
                elif name in POLICY_FIELDS and not isinstance(value, str | None):
                    raise KrigTypeError(f"{name} must be text, not {short_repr(value)}")
            return cls.from_settings(settings)

    def _default(self, name: str) -> Any:
        return OPTIONS[name].default(self.mode, self.lookahead)

    def _observation_of_start(self) -> str | None:
        try:
            return getattr(resolve(self.start, self.rules), "observation", None)
        except KrigValueError:  # a start that is missing is refused when the training begins
            return None

    def _check_together(self) -> None:
        if self.rules.slots == 1:
            raise KrigValueError("there is nothing to learn without variant choose and hand over 1")
        if self.scripted and self.mode == "fixed":
            raise KrigValueError("scripted is for the opponents self and pool")
        if self.n_envs * self.n_steps > MAX_ROLLOUT:
            raise KrigValueError(f"n_envs times n_steps must be at most {MAX_ROLLOUT:,}")
        if self.magnet and not self.lookahead:
            raise KrigValueError("magnet needs lookahead")
        if self.lookahead and (self.rules.players > 2 or self.reward == "success"):
            raise KrigValueError("lookahead takes two players, and the reward shaped or win")


OPTIONS: dict[str, Option] = {
    field.name: field.metadata["option"] for field in fields(TrainConfig) if field.metadata
}


def _stored_name(policy: object) -> str | None:
    """Return a name, or a file's full path, so that `run.json` works from any folder."""
    if not isinstance(policy, str | PathLike):
        return None
    if policy in SCRIPTED_POLICIES or is_name(policy, *WEAK_NAMES):
        return str(policy)
    return str(runs.outside(Path(policy).resolve()))
