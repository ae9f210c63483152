"""Programs written against an earlier release get what they got."""

import importlib
import shutil

import gymnasium as gym
import numpy as np
import pytest
import released_01
import released_02
import released_03
import released_04
from pinning import STORED, Digest

import krig_env
from krig_env.policies.names import CHAMPION_FILES

CASES = {
    "0.1": dict(released_01.cases()),
    "0.2": dict(released_02.cases()),
    "0.3": dict(released_03.cases()),
    "0.4": dict(released_04.cases()),
}
NAMES = {
    "0.1": "RecordGame Result Rules Solution Standings Summary __version__ load_policy "
    "parallel_env play sb3_env simulate solve tournament",
    "0.2": "EnvKeywords Equilibrium KrigError Network Policy Report Tabular TrainConfig Training "
    "View equilibrium evaluate exploitability from_sb3 seats_env simple_policy train",
    "0.3": "Advice Position Review Search env_at import_policy review",
    "0.4": "GameState KrigSeatsEnv mean_over_seeds open_entries",
}


@pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in CASES for name in CASES[release]]
)
@pytest.mark.constants
def test_a_seed_gives_the_released_results(release, name, monkeypatch):
    if (release, name) == ("0.2", "score-champion"):
        # A report has a match against the newest champion, which in 0.2 was champion-v0.
        monkeypatch.delitem(CHAMPION_FILES[krig_env.Rules(variant="choose")], "champion-v1")
    digest = Digest(CASES[release][name]())
    with np.load(STORED / f"released-{release}.npz") as stored:
        assert digest.exact == stored[name]
        np.testing.assert_allclose(digest.floats, stored[f"{name} floats"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("env_id", ["Krig-v0", "KrigChoose-v0", "KrigChoose-v1"])
def test_the_entry_points_that_datasets_store_are_there(env_id):
    spec = gym.spec(env_id)
    assert spec.entry_point == "krig_env.envs.single:KrigEnv"
    assert spec.vector_entry_point == "krig_env.envs.vector:KrigVectorEnv"
    for entry_point in (spec.entry_point, spec.vector_entry_point):
        module, name = entry_point.split(":")
        env = getattr(importlib.import_module(module), name)(**spec.kwargs)
        observation, _ = env.reset(seed=0)
        assert observation in env.observation_space


@pytest.mark.parametrize("release", NAMES)
def test_the_released_names_are_there(release):
    for name in NAMES[release].split():
        assert name in krig_env.__all__
        assert getattr(krig_env, name)


@pytest.mark.parametrize(
    ("run", "steps", "parts"),
    [
        (released_02.RUN, 2500, ["layers", "critic", "seeing_critic"]),
        (released_03.RUN, 5000, ["layers", "critic"]),
        (released_04.RUN, 3000, ["layers", "critic", "seeing_critic"]),
    ],
    ids=["lookahead", "pool", "format-3"],
)
def test_a_stored_run_resumes_with_its_critics(run, steps, parts, tmp_path, krig):
    folder = shutil.copytree(run, tmp_path / "run")
    code, _, errors = krig("train", "--resume", "--out", folder, "--steps", steps)
    assert code == 0, errors
    before = krig_env.load_policy(run)
    after = krig_env.load_policy(folder)
    for part in parts:
        old_weights, _ = getattr(before, part)[0]
        new_weights, _ = getattr(after, part)[0]
        assert 0 < abs(new_weights - old_weights).max() < 0.01  # fresh ones differ by far more
