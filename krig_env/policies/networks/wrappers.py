"""What a policy must know of the env that it learned in, and of the wrappers round that env.

A policy plays without those wrappers. So each must be known to change nothing that the policy sees
or does, or be a normalization that the policy repeats. Every other is refused by name.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorWrapper

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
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


class _Level(NamedTuple):
    """One of the wrappers, batches and envs that lie inside each other."""

    name: str
    kind: type | None  # None for a class that exists only in a worker process
    read: Callable[[str], list[Any]]  # gives an attribute's value in each env of a batch


def describe_env(env: object, trained: bool = False) -> tuple[Setting, Normalization | None]:
    """Find what a policy that learned in an env needs to play without it.

    Args:
        env: One of our envs, however it is wrapped or batched; an id; or a `Setting`.
        trained: Whether a model has learned in it, so that a normalization must have statistics.

    Returns:
        The env's rules and observation, and the normalization that its wrappers apply, if any.

    Raises:
        TypeError: If it is no env of ours.
        ValueError: If it has a wrapper that a policy cannot repeat.
    """
    made, setting = _setting_of(env)
    levels = list(_levels(made))
    for level in levels:
        if level.kind is None or not _is_understood(level.kind):
            raise KrigValueError(
                f"the env has the wrapper {level.name}, which a policy cannot repeat. To score an "
                "agent behind it, use krig_env.evaluate(agent, make_env=...). If it changes no "
                'observation and no action, pass an env without it, such as env="KrigChoose-v1"'
            )
    least_count = getattr(made, "num_envs", 1) + 1 if trained else 0  # more than one reset gives
    found = [_normalization(level, least_count) for level in levels if _normalizes(level)]
    if len(found) > 1:
        raise KrigValueError("the env normalizes its observations twice: a policy takes that once")
    return setting, found[0] if found else None


def normalization_of(vec_normalize: Any, trained: bool) -> Normalization | None:
    """Return what one `VecNormalize` makes of observations, whatever lies inside it."""
    level = _level_of(vec_normalize)
    least_count = vec_normalize.num_envs + 1 if trained else 0
    return _normalization(level, least_count) if _normalizes(level) else None


def _setting_of(env: Any) -> tuple[object, Setting]:
    """Return the env, which is made if it was an id, and its setting."""
    try:
        made = gymnasium.make(env) if isinstance(env, str) else env
        inner: Any = getattr(made, "unwrapped", made)
        if hasattr(inner, "obs_spec"):
            return made, Setting(inner.rules, inner.obs_spec)
        # Asking a worker of SB3's for an attribute that it lacks would end the worker.
        if isinstance(inner, SyncVectorEnv | AsyncVectorEnv) or inner.has_attr("obs_spec"):
            return made, Setting(inner.get_attr("rules")[0], inner.get_attr("obs_spec")[0])
    except (AttributeError, gymnasium.error.Error):
        pass
    error = KrigValueError if isinstance(env, str) else KrigTypeError
    raise error(
        f'env must be an env of krig-env, or an id such as "KrigChoose-v1", not {short_repr(env)}'
    )


def _levels(env: Any) -> Iterator[_Level]:
    """Yield the wrappers from the outside in, then the env or batch, then what a batch holds."""
    yield _level_of(env)
    if isinstance(env, gymnasium.Wrapper | VectorWrapper):
        yield from _levels(env.env)
    elif hasattr(env, "venv"):
        yield from _levels(env.venv)
    elif hasattr(env, "envs"):
        kinds = {level.kind: level.name for one in env.envs for level in _levels(one)}
        yield from (_Level(name, kind, env.get_attr) for kind, name in kinds.items())
    elif hasattr(env, "processes"):
        yield from _levels_in_workers(env)


def _level_of(env: object) -> _Level:
    return _Level(type(env).__name__, type(env), lambda name: [getattr(env, name)])


def _levels_in_workers(batch: Any) -> Iterator[_Level]:
    """A worker can tell only names, as in `<Monitor<KrigEnv<id>>>`: look up their classes."""
    call = batch.env_method if hasattr(batch, "env_method") else batch.call
    names = [name for text in call("__str__") for name in re.findall(r"<(\w+)(?=[<,( ])", text)]
    classes = set(_subclasses(gymnasium.Env))
    for name in dict.fromkeys(names):
        kinds: list[type | None] = [kind for kind in classes if kind.__name__ == name]
        for kind in kinds or [None]:
            yield _Level(name, kind, batch.get_attr)


def _subclasses(kind: type) -> Iterator[type]:
    subclasses: list[type] = kind.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)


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


def _normalizes(level: _Level) -> bool:
    if level.kind is None or not any(_is_among(base, REPEATED) for base in level.kind.__mro__):
        return False
    return not _is_vec_normalize(level) or level.read("norm_obs")[0]


def _is_vec_normalize(level: _Level) -> bool:
    return hasattr(level.kind, "normalize_obs")


def _normalization(level: _Level, least_count: int) -> Normalization:
    """Pool the statistics, of which each env of a batch may keep its own."""
    statistics = level.read("obs_rms")
    counts = [one.count for one in statistics]
    if sum(counts) < least_count:
        raise KrigValueError(
            f"this {level.name} is new, and lacks the statistics that the model learned with: pass "
            "its own as env, such as env=VecNormalize.load(path, krig_env.sb3_env(...))"
        )
    mean = np.average([one.mean for one in statistics], axis=0, weights=counts)
    spreads = [one.var + (one.mean - mean) ** 2 for one in statistics]
    variance = np.average(spreads, axis=0, weights=counts)
    clip = min(level.read("clip_obs")[0], NO_CLIP) if _is_vec_normalize(level) else NO_CLIP
    return Normalization(mean, np.sqrt(variance + level.read("epsilon")[0]), np.array(clip))
