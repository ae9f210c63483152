"""The five kinds of env behind one interface, for the tests that are the same for all of them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

import krig_env
from krig_env.envs.single import KrigEnv

V1 = "KrigChoose-v1"
IDS = [name for name in gym.registry if name.startswith("Krig")]
MAKERS = {
    "single": lambda id=V1, **keywords: gym.make(id, **keywords),
    "vector": lambda id=V1, **keywords: gym.make_vec(id, 3, **keywords),
    "seats": lambda id=V1, **keywords: krig_env.seats_env(3, id=id, **keywords),
    "parallel": lambda id=V1, **keywords: krig_env.parallel_env(id=id, **keywords),
    "sb3": lambda id=V1, **keywords: krig_env.sb3_env(3, id=id, **keywords),
}
ONE_AGENT = ("single", "vector", "sb3")


def run_the_checkers(make, monkeypatch):
    """Check an env as Gymnasium and SB3 do, with a window that does not wait between frames."""
    monkeypatch.setitem(KrigEnv.metadata, "render_fps", 1000)
    check_env(make().unwrapped)
    check_env_for_sb3(make())


def for_envs(*names):
    """Run a test with `make` as each of these makers, or by default as each of all."""
    names = names or tuple(MAKERS)
    return pytest.mark.parametrize("make", [MAKERS[name] for name in names], ids=names)


def reset(env, seed=None, options=None):
    """Reset any env, and return its observations."""
    if not hasattr(env, "step_wait"):
        return env.reset(seed=seed, options=options)[0]
    if seed is not None:
        env.seed(seed)
    env.set_options(options)
    return env.reset()


def step(env, slot=1):
    """Lay one slot for every agent of any env, and return all that its `step` does."""
    if hasattr(env, "agents"):
        return env.step(dict.fromkeys(env.agents, slot))
    return env.step(np.full(env.action_masks().shape[:-1], slot))


def flattened(answers):
    """Return a list of what an env answers, which may be one thing, a dict or nested tuples."""
    if isinstance(answers, dict):
        return list(answers.values())
    if isinstance(answers, tuple):
        return [one for part in answers for one in flattened(part)]
    return [answers]


def episode(env, choose=lambda env: 0, **reset_keywords):
    """Return every result of a single env's `reset` and `step`, to the end of an episode."""
    results = [env.reset(**reset_keywords)]
    is_over = False
    while not is_over:
        results.append(env.step(choose(env)))
        is_over = results[-1][2] or results[-1][3]
    return results
