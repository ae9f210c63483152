"""Programs written against an earlier release get what they got."""

import importlib
import shutil

import gymnasium as gym
import numpy as np
import pytest
import released_01
import released_02

import krig_env

CASES = {"0.1": dict(released_01.cases()), "0.2": dict(released_02.cases())}


@pytest.mark.parametrize(("release", "name"), [(r, name) for r in CASES for name in CASES[r]])
def test_a_seed_gives_the_released_results(release, name):
    exact, floats = released_01.digest(CASES[release][name]())
    with np.load(released_01.STORED / f"released-{release}.npz") as stored:
        assert exact == stored[name]
        np.testing.assert_allclose(floats, stored[f"{name} floats"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0", "KrigChoose-v1"])
def test_the_entry_points_that_datasets_store_are_there(name):
    spec = gym.spec(name)
    paths = "krig_env.envs.single:KrigEnv", "krig_env.envs.vector:KrigVectorEnv"
    assert (spec.entry_point, spec.vector_entry_point) == paths
    for module, _, kind in (path.partition(":") for path in paths):
        assert getattr(importlib.import_module(module), kind)(**spec.kwargs).reset(seed=0)


def test_the_released_names_are_there():
    names = "RecordGame Result Rules Solution Standings Summary __version__ load_policy "
    names += "parallel_env play sb3_env simulate solve tournament "
    names += "EnvKeywords Equilibrium KrigError Network Policy Report Tabular TrainConfig Training "
    names += "View equilibrium evaluate exploitability from_sb3 seats_env simple_policy train"
    assert [n for n in names.split() if n not in krig_env.__all__ or not getattr(krig_env, n)] == []


def test_a_stored_run_with_lookahead_resumes_with_its_critics(tmp_path, krig):
    folder = shutil.copytree(released_02.RUN, tmp_path / "run")
    assert krig("train", "--resume", "--out", folder, "--steps", 2500)[0] == 0
    before, after = map(krig_env.load_policy, (released_02.RUN, folder))
    for part in ("layers", "critic", "seeing_critic"):  # new ones would differ by far more
        assert 0 < abs(getattr(after, part)[0][0] - getattr(before, part)[0][0]).max() < 0.01
