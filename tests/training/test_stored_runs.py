"""Runs of every format open, a damaged one is named, and none can run code."""

import base64
import copy
import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import STORED
from sb3_contrib import MaskablePPO
from small_runs import run_json
from stable_baselines3 import PPO

from krig_env import KrigError, Network, TrainConfig, load_policy
from krig_env.formats import runs
from krig_env.policies.networks.forward import Forward

pytestmark = pytest.mark.usefixtures("no_plot")

STORED_RUNS = ["run-1-ppo", "run-1-selfplay", "run-2-lookahead", "run-2-pool", "run-3-pool"]


@pytest.fixture
def stored(tmp_path):
    """Returns a function that copies a stored run, for a test to change."""
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


def resume_words(folder):
    """Returns the command that takes a run one rollout further."""
    steps = run_json(folder)["steps_done"] + 1
    return "train", "--resume", "--out", folder, "--steps", steps, "--eval-games", 2


def replace_entry(path, name, change):
    """Passes one entry of a zip file through a function."""
    with zipfile.ZipFile(path) as archive:
        entries = {entry: archive.read(entry) for entry in archive.namelist()}
    entries[name] = change(entries[name])
    with zipfile.ZipFile(path, "w") as archive:
        for entry, data in entries.items():
            archive.writestr(entry, data)


class LeavesMarker:
    """Unpickling this makes an empty file."""

    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def add_pickle_to_data(path, marker):
    def change(data):
        pickled = base64.b64encode(pickle.dumps(LeavesMarker(marker))).decode()
        return json.dumps(json.loads(data) | {"extra": {":serialized:": pickled}})

    replace_entry(path, "data", change)


@pytest.mark.parametrize("name", STORED_RUNS)
def test_a_stored_run_resumes_as_the_newest_format(name, stored, krig):
    folder = stored(name)
    old = run_json(folder)
    config = TrainConfig.of_run(folder)
    assert krig(*resume_words(folder))[0] == 0
    new = run_json(folder)
    assert (new["format_version"], new["legs"]) == (3, 1)
    assert new["steps_done"] == old["steps_done"] + config.n_envs * config.n_steps
    assert new["curve"][: len(old["curve"])] == old["curve"]
    assert old["env"].items() <= new["env"].items()
    before = load_policy(STORED / name)
    after = load_policy(folder)
    for part in ("layers", "critic", "seeing_critic"):  # new weights would differ by far more
        for (weight, _), (moved, _) in zip(
            getattr(before, part), getattr(after, part), strict=True
        ):
            np.testing.assert_allclose(moved, weight, atol=0.02)


@pytest.mark.parametrize(("name", "kind"), [("run-1-ppo", PPO), ("run-1-selfplay", MaskablePPO)])
def test_a_format_1_run_has_the_probabilities_and_values_of_its_model(name, kind):
    model = kind.load(STORED / name / "model.zip")
    network = load_policy(STORED / name, deterministic=False)
    assert isinstance(network, Network)
    rng = np.random.default_rng(0)
    observations = rng.random((300, *model.observation_space.shape), np.float32)
    with torch.no_grad():
        probabilities = model.policy.get_distribution(torch.tensor(observations)).distribution.probs
        values = model.policy.predict_values(torch.tensor(observations))
    np.testing.assert_allclose(network(observations, np.ones((300, 3))), probabilities, atol=1e-6)
    np.testing.assert_allclose(Forward(network.critic, "relu")(observations), values, atol=1e-5)
    assert network.masked == (kind is MaskablePPO)


def test_the_env_of_the_oldest_run_json_can_be_rebuilt():
    env = gym.make("Krig-v0", **runs.read_run(STORED / "run-1")["env"])
    assert env.observation_space.shape == (84,)  # what its model took
    assert TrainConfig.of_run(STORED / "run-1").opponent == "top"


@pytest.mark.parametrize("name", STORED_RUNS)
def test_neither_playing_nor_resuming_unpickles_a_model(name, stored, tmp_path, krig):
    folder = stored(name)
    marker = tmp_path / "marker"
    for path in folder.rglob("*.zip"):  # also those in pool/
        add_pickle_to_data(path, marker)
    with_pickle = shutil.copy(folder / "model.zip", tmp_path / "model.zip")

    assert krig("evaluate", folder, "--games", 2)[0] == 0
    assert krig(*resume_words(folder))[0] == 0
    assert not marker.exists()
    kind = MaskablePPO if run_json(folder)["algorithm"] == "MaskablePPO" else PPO
    kind.load(with_pickle)
    assert marker.exists()  # so the pickle was a live one


@pytest.mark.parametrize("file", ["model.zip", "pool/0000000008192.zip"])
@pytest.mark.parametrize("entry", ["policy.pth", "policy.optimizer.pth"])
def test_a_pickle_among_the_tensors_is_refused(file, entry, stored, tmp_path, refused):
    folder = stored("run-1-selfplay")
    marker = tmp_path / "marker"
    tensors = io.BytesIO()
    torch.save({"weight": LeavesMarker(marker)}, tensors)
    replace_entry(folder / file, entry, lambda _: tensors.getvalue())

    assert f"{Path(file).name} is damaged" in refused(*resume_words(folder))
    if file == "model.zip":
        with pytest.raises(KrigError, match="not plain tensors"):
            load_policy(folder)
    assert not marker.exists()
    torch.load(io.BytesIO(tensors.getvalue()), weights_only=False)
    assert marker.exists()  # so the pickle was a live one


@pytest.mark.parametrize("name", ["run-1-ppo", "run-3-pool"])
def test_a_wrong_type_in_any_field_of_run_json_is_named(name, tmp_path):
    good = run_json(STORED / name)
    good.pop("results", None)  # these two of the older formats are not read
    good["settings"].pop("script", None)
    places = [[key] for key in good]
    places += [[part, key] for part in ("env", "settings") for key in good[part]]
    for place in places:
        run = copy.deepcopy(good)
        holder = run[place[0]] if len(place) == 2 else run
        holder[place[-1]] = [[1, 2, "3"]]
        (tmp_path / "run.json").write_text(json.dumps(run), encoding="utf-8")
        with pytest.raises(KrigError, match=rf"run\.json is damaged.*{'.'.join(place)}"):
            TrainConfig.of_run(tmp_path)


def test_a_curve_with_more_wins_than_games_is_refused(stored, refused):
    folder = stored("run-3-pool")
    run = run_json(folder) | {"curve": [[100, 9, 8]]}
    (folder / "run.json").write_text(json.dumps(run), encoding="utf-8")
    assert "run.json is damaged: curve" in refused("train", "--resume", "--out", folder)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.zip", lambda data: data[: len(data) // 2], "damaged"),
        ("model.zip", lambda data: data[:30_000] + b"1234" + data[30_004:], "damaged"),
        ("run.json", lambda data: data[:100], "damaged"),
        (
            "run.json",
            lambda data: data.replace(b'"memory"', b'"table"'),
            "has changed, from 84 numbers to 18",
        ),
        ("run.json", lambda data: data.replace(b'"PPO"', b'"DQN"'), "algorithm"),
        ("run.json", lambda data: data.replace(b'version": 1', b'version": 4'), "newer"),
    ],
)
def test_a_damaged_run_gets_a_clear_error(name, damage, cause, stored, refused):
    folder = stored("run-1-ppo")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    assert cause in refused("evaluate", folder)
