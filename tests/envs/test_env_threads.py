"""`num_threads` splits a step, and changes no result."""

import copy
import threading

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import V1, for_envs, reset
from gymnasium.utils.env_checker import data_equivalence

import krig_env
from krig_env import batch_policy

GAMES = 10
SHORT = {"ranks": 4, "max_rounds": 12, "reward": "shaped"}


@batch_policy(observation="table", sort_hand=True)
def last_slot(observations, masks):
    return masks.sum(axis=1) - 1


BATCHES = {
    "vector": lambda **more: gym.make_vec(V1, GAMES, opponent="random", **more),
    "vector, same step": lambda **more: gym.make_vec(V1, GAMES, autoreset_mode="SameStep", **more),
    "vector, function": lambda **more: gym.make_vec(V1, GAMES, opponent=last_slot, **more),
    "seats": lambda **more: krig_env.seats_env(GAMES, id=V1, **more),
    "sb3": lambda **more: krig_env.sb3_env(GAMES, id=V1, **more),
    "sb3 self-play": lambda **more: krig_env.sb3_env(GAMES, id=V1, opponent="self", **more),
}


def results_of(env):
    results = [reset(env, seed=0)]
    shape = env.action_masks().shape[:-1]
    for actions in np.random.default_rng(0).integers(3, size=(60, *shape)):
        *arrays, infos = env.step(actions)
        if isinstance(infos, list):
            for info in infos:
                info.get("episode", {}).pop("t", None)  # the time of day
        results.append((*arrays, infos))
    return results


def step_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("krig-step")}


@pytest.mark.parametrize("make", BATCHES.values(), ids=BATCHES)
def test_any_number_of_threads_gives_the_same_results(make):
    expected = results_of(make(**SHORT))
    for threads in (2, 3, GAMES + 1):
        env = make(num_threads=threads, **SHORT)
        assert data_equivalence(results_of(env), expected, exact=True)
        env.close()


@for_envs("vector", "seats", "sb3")
def test_threads_are_used_are_not_copied_and_end_at_close(make):
    before = step_threads()
    env = make(num_threads=2)
    expected = results_of(env)
    assert step_threads() - before
    twin = copy.deepcopy(env)
    assert data_equivalence(results_of(twin), expected, exact=True)
    env.close()
    twin.close()
    assert not step_threads() - before


@pytest.mark.parametrize("threads", [0, -1, 1.5, 10**6])
@for_envs("vector", "seats", "sb3")
def test_a_senseless_number_of_threads_is_refused(make, threads):
    with pytest.raises((TypeError, ValueError), match="num_threads must be"):
        make(num_threads=threads)
