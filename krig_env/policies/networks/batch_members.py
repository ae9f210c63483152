"""Looking at the envs inside a batch of Gymnasium's or Stable-Baselines3's, in whichever process.

A batch's own `get_attr` gives the outermost attribute of a name, which may be another wrapper's
than the one meant: `NormalizeReward` and `NormalizeObservation` both have an `epsilon`. And to send
a whole env back would end its worker if any part of it cannot be pickled.
"""

import gc
from collections.abc import Callable
from typing import Any, TypeVar

import gymnasium

from krig_env.core.errors import KrigValueError

Result = TypeVar("Result")
ATTRIBUTE = "_krig_visitor"


def map_members(function: Callable[[gymnasium.Env], Result], batch: Any) -> list[Result]:
    """Call a function on each env of a batch, in the process where that env lives.

    Args:
        function: Takes an env with all of its wrappers. It and its result must be picklable.
        batch: A `SyncVectorEnv`, `AsyncVectorEnv`, `DummyVecEnv` or `SubprocVecEnv`.

    Returns:
        The result for each env, or an empty list if `batch` is none of those.

    Raises:
        ValueError: If the batch's workers have ended.
    """
    if "envs" in vars(batch):
        return [function(env) for env in batch.envs]
    if "processes" not in vars(batch):
        return []
    if batch.closed:
        raise KrigValueError(
            f"this {type(batch).__name__} is closed, so it cannot say what its envs were: pass it "
            'before you close it, or pass another, such as env="KrigChoose-v1"'
        )
    call = batch.env_method if hasattr(batch, "env_method") else batch.call
    call("__setattr__", ATTRIBUTE, _Visitor(function))
    return list(call(ATTRIBUTE))


class _Visitor:
    """Is set as an attribute of a worker's env, and then called as if it were one of its methods.

    Python passes no `self` to such an attribute, so it looks for the env that holds it.
    """

    def __init__(self, function: Callable[[gymnasium.Env], object]) -> None:
        self.function = function

    def __call__(self) -> object:
        envs = (one for one in gc.get_objects() if gymnasium.Env in type(one).__mro__)
        holder = next(env for env in envs if vars(env).get(ATTRIBUTE) is self)
        delattr(holder, ATTRIBUTE)
        return self.function(holder)
