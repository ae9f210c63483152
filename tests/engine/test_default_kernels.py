"""The kernels that a user's env compiles play as the general ones, which all other tests use.

A user's hold only the features that the env needs, and in a large batch its rules as constants.
"""

from contextlib import contextmanager
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from krig_env import Rules
from krig_env.engine import kernels
from krig_env.engine.compiler import Kernel, cache
from krig_env.engine.games import LARGE_BATCH
from krig_env.engine.step import step_games
from krig_env.envs.ids import IDS

pytestmark = pytest.mark.constants
ENV_KERNELS = (kernels.start_games, kernels.observe_games, step_games)
STEPS = 1500


@contextmanager
def general_kernels():
    machine_code = Kernel.machine_code
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "machine_code", lambda *given, variant=None: machine_code(*given))
        yield


@contextmanager
def as_in_a_new_process():
    """Hide the general kernels, in memory and on disk, since one would serve for a narrow one."""
    folders = [folder / "narrow" for folder in cache.folders()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "folders", lambda: folders)
        patch.setattr("krig_env.engine.compiler.kernel.MOST_NARROW_VARIANTS", 1)
        for kernel in ENV_KERNELS:
            patch.setattr(kernel, "results", {})
            patch.setattr(kernel, "_machine_code", {})
        yield


def played(env):
    """Return all that an env gives for some random actions, over more than one game."""
    env.action_space.seed(0)
    results = [env.reset(seed=0)]
    has_ended = False
    for _ in range(STEPS):
        results.append(env.step(env.action_space.sample()))
        _, _, terminated, truncated, _ = results[-1]
        if np.any(terminated | truncated):
            has_ended = True
            if isinstance(env, gym.Env):
                results.append(env.reset())
    assert has_ended
    return results


def assert_plays_as_the_general_kernels(make, has_constants):
    with general_kernels():
        expected = played(make())
    with as_in_a_new_process():
        results = played(make())
        variants = [variant for kernel in ENV_KERNELS for _, variant in kernel.results]
    assert [variant.features is not None for variant in variants] == [True] * len(ENV_KERNELS)
    assert bool(variants[-1].constants) == has_constants
    for step, (result, general) in enumerate(zip(results, expected, strict=True)):
        assert data_equivalence(result, general, exact=True), step


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("name", IDS)
def test_the_kernels_of_one_env(name):
    assert_plays_as_the_general_kernels(partial(gym.make, name), has_constants=False)


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("name", IDS)
def test_the_kernels_of_a_large_batch(name):
    """Only the usual pickup gets constants, and the short memory tasks have another."""
    has_constants = gym.make(name).rules.pickup == Rules().pickup
    assert_plays_as_the_general_kernels(partial(gym.make_vec, name, LARGE_BATCH), has_constants)


def test_the_kernels_of_a_batch_with_shaping_and_an_opponent_that_remembers():
    keywords = {"reward": "shaped", "opponent": "counter", "face_down": 2}
    make = partial(gym.make_vec, "KrigChoose-v1", LARGE_BATCH, **keywords)
    assert_plays_as_the_general_kernels(make, has_constants=True)
