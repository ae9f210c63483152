"""Programs written against an earlier release get what they got."""

import importlib

import gymnasium as gym
import numpy as np
import pytest
import released

import krig_env

CASES = dict(released.cases())


@pytest.mark.parametrize("name", CASES)
def test_a_seed_gives_the_released_results(name):
    exact, floats = released.digest(CASES[name]())
    with np.load(released.STORED / "released-0.1.npz") as stored:
        assert exact == stored[name]
        np.testing.assert_allclose(floats, stored[f"{name} floats"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0"])
def test_the_entry_points_that_datasets_store_are_there(name):
    spec = gym.spec(name)
    paths = "krig_env.envs.single:KrigEnv", "krig_env.envs.vector:KrigVectorEnv"
    assert (spec.entry_point, spec.vector_entry_point) == paths
    for module, _, kind in (path.partition(":") for path in paths):
        assert getattr(importlib.import_module(module), kind)(**spec.kwargs).reset(seed=0)


def test_the_released_names_are_there():
    names = "RecordGame Result Rules Solution Standings Summary __version__ load_policy "
    names += "parallel_env play sb3_env simulate solve tournament"
    assert [n for n in names.split() if n not in krig_env.__all__ or not getattr(krig_env, n)] == []
