"""What a policy must know of the env that it learned in, and of the wrappers round that env.

A policy plays without those wrappers. So each must be known to change nothing that the policy sees
or does, or be a normalization that the policy repeats. Every other is refused by name.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import VectorWrapper

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.policies.networks.batch_members import map_members
from krig_env.policies.networks.logit_policy import Normalization, Setting

NO_CLIP = 1e30  # a weights file holds no infinity

# Classes are named by package, since Stable-Baselines3 may not be installed.
REPEATED = {"gymnasium": {"NormalizeObservation"}, "stable_baselines3": {"VecNormalize"}}
HARMLESS = {
    "gymnasium": {
        # Bases that pass everything on, and batches.
        *("Wrapper", "VectorWrapper", "SyncVectorEnv", "AsyncVectorEnv"),
        # These count, check, draw or end episodes.
        *("TimeLimit", "Autoreset", "OrderEnforcing", "PassiveEnvChecker", "DictInfoToList"),
        *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
        # These change only the reward.
        *("RewardWrapper", "VectorRewardWrapper", "NormalizeReward"),
        # These leave our flat observations with the same numbers.
        *("FlattenObservation", "ArrayConversion", "NumpyToTorch"),
    },
    "stable_baselines3": {
        *("DummyVecEnv", "SubprocVecEnv", "VecEnvWrapper"),
        *("Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder"),
    },
    "krig_env": {"RecordGame"},
}
# A class that defines none of these cannot change what an agent sees or does.
STEP_METHODS = {
    *("reset", "step", "step_async", "step_wait", "action_masks"),
    *("observation", "observations", "action", "actions", "normalize_obs", "_normalize_obs"),
}


class Normalizer(NamedTuple):
    """A copy of what one wrapper normalizes observations with.

    Attributes:
        name: The name of the wrapper's class.
        mean: The running mean of each number in an observation.
        var: Their running variances.
        samples: How many observations it has learned from. Both libraries begin at 0.0001.
        rows: How many observations one reset gives it.
        epsilon: What it adds to a variance.
        clip: How far from 0 it lets a result lie.
    """

    name: str
    mean: np.ndarray
    var: np.ndarray
    samples: float
    rows: int
    epsilon: float
    clip: float

    @property
    def is_new(self) -> bool:
        """Whether its statistics are those that it was built with, or come from a single reset.

        Statistics that were put there by hand are not new, with or without their count.
        """
        is_untouched = not self.mean.any() and bool((self.var == 1).all())
        counted_one_reset = 1 < self.samples < self.rows + 1 and not self.samples.is_integer()
        return is_untouched or counted_one_reset


class _Level(NamedTuple):
    """One of the wrappers, batches and envs that lie inside each other, as plain values."""

    name: str
    is_understood: bool
    normalizers: list[Normalizer]  # several only for observations that are dicts
    setting: Setting | None  # None unless it is one of our envs


_Chain = list[_Level]  # from the outermost wrapper to one innermost env


def setting_of(env: object) -> Setting:
    """Find the rules and the observation of one of our envs, whatever its wrappers make of them.

    Args:
        env: One of our envs, however it is wrapped or batched; an id; or a `Setting`.

    Returns:
        The rules of the innermost env, and what that shows its agent.

    Raises:
        TypeError: If it is no env of ours.
        ValueError: If the envs of a batch differ in these, or its workers have ended.
    """
    return _only_setting(_chains(_made(env)), env)


def normalizers_of(env: object) -> list[Normalizer]:
    """List the statistics of every wrapper that normalizes observations, also in worker processes.

    Args:
        env: Any env, however it is wrapped or batched.

    Returns:
        Copies of them, from the outside in. A wrapper counts if it keeps `obs_rms`, as those of
        Gymnasium and Stable-Baselines3 do, unless its `norm_obs` is off.
    """
    levels = {id(level): level for chain in _chains(env) for level in chain}
    return [normalizer for level in levels.values() for normalizer in level.normalizers]


def describe_env(env: object, trained: bool = True) -> tuple[Setting, Normalization | None]:
    """Find what a policy that learned in an env needs to play without it.

    Args:
        env: One of our envs, however it is wrapped or batched; an id; or a `Setting`.
        trained: Whether a normalization must have statistics. False is for a model that is known
            to have learned nothing yet.

    Returns:
        The env's rules and observation, and the normalization that its wrappers apply, if any.

    Raises:
        TypeError: If it is no env of ours.
        ValueError: If it has a wrapper that a policy cannot repeat.
    """
    chains = _chains(_made(env))
    setting = _only_setting(chains, env)
    for chain in chains:
        _refuse_unknown_wrappers(chain)
    by_chain = [[one for level in chain for one in level.normalizers] for chain in chains]
    if any(len(normalizers) > 1 for normalizers in by_chain):
        raise KrigValueError("the env normalizes its observations twice: a policy takes that once")
    if any(by_chain) and not all(by_chain):
        raise KrigValueError("only some envs of the batch normalize: pass one of its envs as env")
    return setting, _pooled([one for normalizers in by_chain for one in normalizers], trained)


def normalization_of(vec_normalize: object, trained: bool) -> Normalization | None:
    """Return what one `VecNormalize` makes of observations, whatever lies inside it."""
    return _pooled(_normalizers_in(vec_normalize), trained)


def _made(env: object) -> object:
    """Return the env, which is made if it was an id."""
    try:
        return gymnasium.make(env) if isinstance(env, str) else env
    except gymnasium.error.Error:
        raise _not_ours(env) from None


def _not_ours(env: object) -> KrigValueError | KrigTypeError:
    error = KrigValueError if isinstance(env, str) else KrigTypeError
    return error(
        f'env must be an env of krig-env, or an id such as "KrigChoose-v1", not {short_repr(env)}'
    )


def _chains(env: Any) -> list[_Chain]:
    """Return the way from the outside to the innermost env: one for each env of a batch."""
    if not hasattr(env, "__dict__"):
        inner: list[_Chain] = []
    elif isinstance(env, gymnasium.Wrapper | VectorWrapper):
        inner = _chains(env.env)
    elif "venv" in vars(env):
        inner = _chains(env.venv)
    else:
        inner = [chain for chains in map_members(_chains, env) for chain in chains]
    level = _Level(
        name=type(env).__name__,
        is_understood=_is_understood(type(env)),
        normalizers=_normalizers_in(env),
        setting=None if inner else _own_setting(getattr(env, "unwrapped", env)),
    )
    return [[level, *chain] for chain in inner] or [[level]]


def _own_setting(env: Any) -> Setting | None:
    return Setting(env.rules, env.obs_spec) if hasattr(env, "obs_spec") else None


def _only_setting(chains: list[_Chain], env: object) -> Setting:
    """Return the setting that all innermost envs have, `max_rounds` aside."""
    settings = [chain[-1].setting for chain in chains if chain[-1].setting is not None]
    if len(settings) < len(chains):
        raise _not_ours(env)
    first = settings[0]
    for rules, obs_spec in settings:
        if Setting(replace(rules, max_rounds=first.rules.max_rounds), obs_spec) != first:
            raise KrigValueError(
                "the envs of the batch must all have the same rules and observation: to say which "
                "are meant, pass one of its envs as env"
            )
    return first


def _refuse_unknown_wrappers(chain: _Chain) -> None:
    for level in chain:
        if not level.is_understood:
            raise KrigValueError(
                f"the env has the wrapper {level.name}, which a policy cannot repeat. To score an "
                "agent behind it, use krig_env.evaluate(agent, make_env=...). If it changes no "
                'observation and no action, pass an env without it, such as env="KrigChoose-v1"'
            )


def _is_understood(kind: type) -> bool:
    """Return whether each method by which a class steps comes from a class that we know."""
    known = [base for base in kind.__mro__ if _is_known(base)]
    unknown = [base for base in kind.__mro__ if not any(base in one.__mro__ for one in known)]
    return bool(known) and not any(STEP_METHODS & vars(base).keys() for base in unknown)


def _is_known(kind: type) -> bool:
    is_our_env = _package(kind) == "krig_env" and not issubclass(kind, gymnasium.Wrapper)
    return is_our_env or _is_among(kind, HARMLESS) or _is_among(kind, REPEATED)


def _is_among(kind: type, table: dict[str, set[str]]) -> bool:
    return kind.__name__ in table.get(_package(kind), ())


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _normalizers_in(wrapper: object) -> list[Normalizer]:
    """Read one wrapper's own statistics, and none that it would look up in the env inside it."""
    own = getattr(wrapper, "__dict__", {})
    if "obs_rms" not in own or not own.get("norm_obs", True):
        return []
    by_key = own["obs_rms"] if isinstance(own["obs_rms"], dict) else {"": own["obs_rms"]}
    return [
        Normalizer(
            name=type(wrapper).__name__,
            mean=np.asarray(statistics.mean).astype(float),
            var=np.asarray(statistics.var).astype(float),
            samples=float(statistics.count),
            rows=getattr(wrapper, "num_envs", 1),
            epsilon=own.get("epsilon", 0.0),
            clip=min(own.get("clip_obs", NO_CLIP), NO_CLIP),
        )
        for statistics in by_key.values()
        if all(hasattr(statistics, part) for part in ("mean", "var", "count"))
    ]


def _pooled(normalizers: Sequence[Normalizer], trained: bool) -> Normalization | None:
    """Pool the statistics, of which each env of a batch may keep its own."""
    if not normalizers:
        return None
    first = normalizers[0]
    if trained and any(one.is_new for one in normalizers):
        raise KrigValueError(
            f"this {first.name} is new, and lacks the statistics that the model learned with: pass "
            "its own as env, such as env=VecNormalize.load(path, krig_env.sb3_env(...)), or "
            "restore the mean and var of its obs_rms. If it learned without, pass an env without"
        )
    weights = [max(one.samples, 1) for one in normalizers]
    mean = np.average([one.mean for one in normalizers], axis=0, weights=weights)
    spreads = [one.var + one.epsilon + (one.mean - mean) ** 2 for one in normalizers]
    variance = np.average(spreads, axis=0, weights=weights)
    return Normalization(mean, np.sqrt(variance), np.array(first.clip))
