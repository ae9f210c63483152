"""Refusing an env from `make_env` that would not show an agent what it saw in training."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from krig_env.core.errors import KrigError, KrigValueError
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.sb3 import check_same_observation, learned_rescaled
from krig_env.policies.networks.wrappers import Normalizer, normalizers_of

LOAD_STATISTICS = (
    "use VecNormalize.load(path, env) and set training = False, or give NormalizeObservation the "
    "saved obs_rms and update_running_mean = False"
)


def check_normalizers(before: Sequence[Normalizer], after: Sequence[Normalizer]) -> None:
    """Refuse a normalizing wrapper that is new or still learning.

    Args:
        before: The env's normalizers before a reset.
        after: The same after it.
    """
    if any(normalizer.is_new for normalizer in before):
        raise KrigValueError(
            "a wrapper from make_env normalizes observations, but is new, and lacks the statistics "
            f"that the agent learned with: {LOAD_STATISTICS}"
        )
    if [one.samples for one in before] != [one.samples for one in after]:
        raise KrigValueError(
            "a wrapper from make_env normalizes observations and is still learning, so the agent "
            "would change while it is scored: set training = False on VecNormalize, or "
            "update_running_mean = False on NormalizeObservation"
        )


def check_model_fits(agent: object, env: Any, setting: Setting, observation: object) -> None:
    """Refuse an env that differs from what a model tells of the one that it learned in.

    Args:
        agent: Any agent. One that tells nothing, such as a function, passes.
        env: The env from `make_env`.
        setting: That of our env inside it.
        observation: What its reset has shown.
    """
    check_same_observation(agent, setting)
    if normalizers_of(env):
        return
    if _has_normalizer(agent) or (_is_plain(env, observation) and _shows_rescaling(agent, env)):
        raise KrigValueError(
            "the model learned behind VecNormalize, NormalizeObservation or another wrapper that "
            f"rescales, but the env from make_env has none: {LOAD_STATISTICS}"
        )


def _has_normalizer(agent: object) -> bool:
    """Return whether a model still has the env that it learned in, and that normalizes."""
    with suppress(KrigError):  # its workers may have ended
        return bool(normalizers_of(getattr(agent, "env", None)))
    return False


def _is_plain(env: Any, observation: object) -> bool:
    """Return whether an env's observations lie within 1, as ours do unless they are rescaled."""
    space = env.observation_space
    if not isinstance(space, Box):
        return False
    arrays = space.low, space.high, np.asarray(observation)
    return all(np.abs(array).max() <= 1 for array in arrays)


def _shows_rescaling(agent: object, env: object) -> bool:
    is_model = isinstance(getattr(agent, "observation_space", None), Box)
    return is_model and learned_rescaled(agent, env)
