"""What an env's wrappers do to observations and actions, which a policy must repeat or refuse."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import vector, wrappers

from krig_env.core.errors import KrigValueError
from krig_env.networks.logit_policy import Normalization

NO_CLIP = 1e30  # a file holds no infinity
CHANGE = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    vector.VectorObservationWrapper,
    vector.VectorActionWrapper,
)
FLATTEN = wrappers.FlattenObservation, wrappers.vector.FlattenObservation
NORMALIZE = wrappers.NormalizeObservation, wrappers.vector.NormalizeObservation
HARMLESS = ("VecMonitor", "VecCheckNan", "VecVideoRecorder", "League")  # of SB3's kind
Attribute = Callable[[str], list[Any]]  # gives its value in each env of a batch


def normalization_of(env: Any, steps: int = 0) -> Normalization | None:
    """What a wrapper makes of the observations. `steps` is how long a model has trained in it."""
    found = []
    for name, kind, values in _wrappers(env):
        if kind is not None and (issubclass(kind, NORMALIZE) or hasattr(kind, "normalize_obs")):
            is_sb3s = not issubclass(kind, NORMALIZE)
            if not is_sb3s or values("norm_obs")[0]:
                clip = min(values("clip_obs")[0] if is_sb3s else NO_CLIP, NO_CLIP)
                found.append(_pooled(name, values, clip, steps and getattr(env, "num_envs", 1)))
        elif kind is None or _may_change(kind):
            raise KrigValueError(
                f"the env has the wrapper {name}, which a policy cannot repeat. If it changes "
                "observations or actions, write a function of (observations, masks) that does so "
                'too; if not, pass an env without it, such as env="KrigChoose-v1"'
            )
    if len(found) > 1:
        raise KrigValueError("the env normalizes its observations twice: a policy takes that once")
    return found[0] if found else None


def _may_change(kind: type) -> bool:
    if hasattr(kind, "step_wait"):  # SB3's wrappers do not say what they change
        return kind.__name__ not in HARMLESS
    return issubclass(kind, CHANGE) and not issubclass(kind, FLATTEN)


def _pooled(name: str, values: Attribute, clip: float, least: int) -> Normalization:
    """Each env of a batch may keep statistics of its own."""
    means, variances, counts = zip(
        *((x.mean, x.var, x.count) for x in values("obs_rms")), strict=True
    )
    if least and sum(counts) < least + 1:  # as after one reset
        raise KrigValueError(
            f"this {name} is new, and lacks the statistics that the model learned with: pass its "
            "own as env, such as env=VecNormalize.load(path, krig_env.sb3_env(...))"
        )
    mean = np.average(means, 0, counts)
    variance = np.average(np.add(variances, (means - mean) ** 2), 0, counts)
    return Normalization(mean, np.sqrt(variance + values("epsilon")[0]), np.array(clip))


def _wrappers(env: Any) -> Iterator[tuple[str, type | None, Attribute]]:
    """Each wrapper's name, class and attributes, from the outside in."""
    while hasattr(env, "venv") or isinstance(env, gymnasium.Wrapper | vector.VectorWrapper):
        yield type(env).__name__, type(env), lambda name, one=env: [getattr(one, name)]  # type: ignore[misc]
        env = env.venv if "venv" in vars(env) else env.env
    if hasattr(env, "envs"):
        inner = {(name, kind): None for each in env.envs for name, kind, _ in _wrappers(each)}
    elif hasattr(env, "processes"):  # a worker can tell us only the names
        texts = (env.env_method if hasattr(env, "env_method") else env.call)("__str__")
        names = {name for text in texts for name in re.findall(r"<(\w+)(?=[<,(])", text)}
        known = [*_subclasses(gymnasium.Wrapper)]
        inner = {
            (n, kind): None
            for n in names - {"KrigEnv"}
            for kind in [k for k in known if k.__name__ == n] or [None]
        }
    else:
        return
    for name, kind in inner:
        yield name, kind, lambda name: [*env.get_attr(name)]


def _subclasses(kind: Any) -> Iterator[Any]:
    for one in kind.__subclasses__():
        yield from (one, *_subclasses(one))
