"""`TrainConfig`: everything that decides a training. The flags of `krig train` are its fields."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.core.checks import check_int, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import RULE_NAMES, Rules, check_rules
from krig_env.engine import OBSERVATIONS, SCRIPTS
from krig_env.formats import runs
from krig_env.policies.contract import Policy
from krig_env.policies.names import CHAMPIONS, MASTERS, is_name, name_of, resolve
from krig_env.view.table import fields_repr

MAX_SEED = 2**31 - 1
MAX_ROLLOUT = 2**22  # steps that are in memory at once
MODES = ("fixed", "self", "pool")
REWARDS = ("shaped", "win", "success")
CHOOSE = Rules(variant="choose")


def _setting(kind: object, default: Any, meaning: str, *, ahead: Any = None) -> Any:
    """`kind` is bool, a range's two ends or the allowed words. A tuple has a default by mode.

    `ahead` is the default with `lookahead`, where that differs.
    """
    defaults = [
        dict(zip(MODES, one if isinstance(one, tuple) else (one,) * len(MODES), strict=True))
        for one in (default, default if ahead is None else ahead)
    ]
    about = {"kind": kind, "defaults": defaults, "meaning": meaning}
    varies = isinstance(default, tuple) or ahead is not None
    return field(default=None if varies else default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """One training, with PPO or `lookahead`. `opponent` is any policy, "self" or "pool".

    Where three defaults are listed, they are for a fixed opponent, for "self" and for "pool".
    `start` is a weights file, a run or a `Network` whose layers the new agent begins with, and
    whose observation is then the default.
    """

    opponent: Policy = "top"
    rules: Rules = CHOOSE
    start: Policy | None = None
    lookahead: bool = _setting(bool, False, "learn from every slot, in place of PPO")
    steps: int = _setting(
        (1, 10**12),
        (3_000_000, 30_000_000, 30_000_000),
        "steps in all",
        ahead=(5_000_000, 12_000_000, 12_000_000),
    )
    seed: int = _setting((0, MAX_SEED), 0, "names the deals and the first weights")
    algorithm: str = _setting(runs.ALGORITHMS, "PPO", "the class of model.zip")
    observation: str = _setting(OBSERVATIONS, "odds", "what the agent is shown", ahead="outlook")
    sort_hand: bool = _setting(bool, True, "show its hand from lowest to highest")
    reward: str = _setting(REWARDS, "shaped", "success pays for a win alone, as the solver counts")
    width: int = _setting((1, 4096), 128, "units in each hidden layer")
    depth: int = _setting((1, 8), 2, "hidden layers of the actor", ahead=3)
    deterministic: bool = _setting(bool, (True, False, True), "save it to lay its likeliest slot")
    scripted: float = _setting((0.0, 1.0), (0.0, 0.0, 0.875), "share of steps against the scripts")
    eval_games: int = _setting((2, 10**9), 2000, "final games against each opponent")
    n_envs: int = _setting((16, 2**16), (256, 1024, 1024), "games side by side", ahead=2048)
    n_steps: int = _setting((2, 4096), 32, "steps of each between two updates", ahead=12)
    batch_size: int = _setting(
        (2, MAX_ROLLOUT), (512, 2048, 2048), "steps in a minibatch", ahead=4096
    )
    n_epochs: int = _setting((1, 100), (2, 1, 1), "passes over each step", ahead=1)
    learning_rate: float = _setting((1e-9, 1.0), 0.002, "at first; it falls to 0")
    gamma: float = _setting(
        (0.0, 1.0), 0.999, "the discount; a lower one hides a game's end", ahead=1.0
    )
    gae_lambda: float = _setting((0.0, 1.0), 0.8, "how far an advantage looks ahead", ahead=0.6)
    ent_coef: float = _setting(
        (0.0, 10.0), (0.01, 0.05, 0.02), "the entropy bonus at first", ahead=(0.0005, 0.002, 0.0005)
    )
    ent_decay: float = _setting((0.0, 1.0), 0.0, "the share of that bonus that is gone at the end")
    magnet: float = _setting(
        (0.0, 10.0), 0.0, "the pull toward a slow copy of the actor", ahead=(0.0, 0.015, 0.0)
    )
    magnet_lag: int = _setting((1, 10**9), 250, "updates that this copy lags behind")

    def __post_init__(self) -> None:
        if self.observation is None:
            with suppress(KrigValueError):  # a missing start is refused when training begins
                inherited = getattr(
                    resolve(self.start, check_rules(self.rules).players), "observation", None
                )
                object.__setattr__(self, "observation", inherited)
        for name, about in SETTINGS.items():
            value = getattr(self, name)
            value = self._default(name) if value is None else value
            object.__setattr__(self, name, _checked(name, value, about["kind"]))
        if check_rules(self.rules).slots == 1:
            raise KrigValueError("there is nothing to learn without variant choose and hand over 1")
        if self.scripted and self.mode == "fixed":
            raise KrigValueError("scripted is for the opponents self and pool")
        if self.n_envs * self.n_steps > MAX_ROLLOUT:
            raise KrigValueError(f"n_envs times n_steps must be at most {MAX_ROLLOUT:,}")
        if self.magnet and not self.lookahead:
            raise KrigValueError("magnet needs lookahead")
        if self.lookahead and (self.rules.players > 2 or self.reward == "success"):
            raise KrigValueError("lookahead takes two players, and the reward shaped or win")

    def _default(self, name: str) -> Any:
        return SETTINGS[name]["defaults"][self.lookahead][self.mode]

    def __repr__(self) -> str:
        """Only what differs from the defaults."""
        usual = {"rules": CHOOSE, "start": None} | {name: self._default(name) for name in SETTINGS}
        return fields_repr(self, ["opponent", *(k for k in usual if getattr(self, k) != usual[k])])

    @property
    def mode(self) -> str:
        return str(self.opponent) if is_name(self.opponent, "self", "pool") else "fixed"

    @property
    def curve_title(self) -> str:
        """Whom the games of the learning curve are played against."""
        if self.mode == "self":
            return f"Self-play, against {'the scripts' if self.scripted else 'counter'}"
        return f"Against {'the pool' if self.mode == 'pool' else Path(name_of(self.opponent)).name}"

    def env_keywords(self) -> dict[str, Any]:
        """The keywords of the env that the agent learns in, but for its opponent."""
        return asdict(self.rules) | {
            "observation": self.observation,
            "sort_hand": self.sort_hand,
            "reward": "shaped" if self.reward == "shaped" else "win",
            "gamma": self.gamma,
        }

    def settings(self) -> dict[str, Any]:
        """Every field in one flat dict, as run.json has them. A function has no name there."""
        policies = {"opponent": stored_name(self.opponent), "start": stored_name(self.start)}
        return {name: getattr(self, name) for name in SETTINGS} | asdict(self.rules) | policies

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "TrainConfig":
        """The reverse of `settings`. Other keys are ignored."""
        rules = {k: v for k, v in settings.items() if k in RULE_NAMES}
        own = {k: v for k, v in settings.items() if k in (*SETTINGS, "opponent", "start")}
        return cls(rules=replace(CHOOSE, **rules), **own)

    @classmethod
    def of_run(cls, folder: Where) -> "TrainConfig":
        """The config that a saved run was trained with."""
        run = runs.read_run(folder, history=True)
        stored = run["settings"]
        with runs.damage_in(Path(folder, runs.ABOUT), "settings."):
            script = one_of("script", stored.get("script"), ("train", "selfplay"))
            for name, value in stored.items():
                if name in SETTINGS:
                    _checked(name, value, SETTINGS[name]["kind"])
                elif name in ("opponent", "start") and not isinstance(value, str | None):
                    raise KrigTypeError(f"{name} must be text, not {short_repr(value)}")
            if run["format_version"] == 1:
                opponent = "top" if script == "train" else "pool"
                stored = {"opponent": opponent, "sort_hand": False, "n_envs": 256} | stored
            return cls.from_settings(stored)


SETTINGS = {one.name: one.metadata for one in fields(TrainConfig) if one.metadata}


def stored_name(policy: object) -> str | None:
    """A name, or a file's full path, so that run.json works from any folder."""
    if not isinstance(policy, str | PathLike):
        return None
    if is_name(policy, "self", "pool", "human", *CHAMPIONS, *MASTERS) or policy in SCRIPTS:
        return str(policy)
    return str(runs.outside(Path(policy).resolve()))


def _checked(name: str, value: Any, kind: Any) -> Any:
    if kind is bool:
        return true_or_false(name, value)
    if isinstance(kind[0], str):
        return one_of(name, value, kind)
    if isinstance(kind[0], int):
        return check_int(name, value, *kind)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and kind[0] <= value <= kind[1]:
        return float(value)
    error = KrigValueError if is_number else KrigTypeError
    raise error(f"{name} must be a number from {kind[0]:g} to {kind[1]:g}, not {short_repr(value)}")
