"""`Network`, weights files, and the champion."""

import copy
import hashlib
import json
import pickle
import shutil

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import ROOT, python

import krig_env
from krig_env import Network, Rules, load_policy, simulate
from krig_env.core.errors import KrigError

SMALL = {"ranks": 4, "suits": 2, "max_rounds": 60}
RULES = Rules(variant="choose", **SMALL)
WIDTH = gym.make("KrigChoose-v1", **SMALL).observation_space.shape[0]
DICE = np.random.default_rng(0)
LAYERS = [(DICE.normal(size=size), DICE.normal(size=size[0])) for size in ((8, WIDTH), (3, 8))]
SEEN = DICE.random((300, WIDTH), np.float32)
MASKS = np.arange(3) < DICE.integers(1, 4, (300, 1))


def network(layers=LAYERS, activation="tanh", **keywords):
    return Network(layers, activation, gym.make("KrigChoose-v1", **SMALL), **keywords)


@pytest.fixture
def saved(tmp_path):
    network(deterministic=False).save(tmp_path / "mine.safetensors")
    return tmp_path / "mine.safetensors"


@pytest.mark.parametrize("activation", ["ReLU", "Tanh", "ELU", "LeakyReLU", "SiLU"])
def test_a_network_computes_what_pytorch_does(activation):
    torch.manual_seed(0)
    first, last = torch.nn.Linear(WIDTH, 16), torch.nn.Linear(16, 3, bias=False)
    logits = last(getattr(torch.nn, activation)()(first(torch.tensor(SEEN)))).detach()
    layers = [(first.weight, first.bias), (last.weight, last.bias)]
    name = activation.lower().replace("leaky", "leaky_")
    full = np.ones_like(MASKS)
    chances = network(layers, name, deterministic=False)(SEEN, full)
    np.testing.assert_allclose(chances, logits.softmax(1), atol=1e-6)
    assert network(layers, name)(SEEN, full).tolist() == logits.argmax(1).tolist()


def test_an_empty_slot_means_slot_0_unless_the_network_is_masked():
    layers = [(np.zeros((3, WIDTH)), np.log([1, 3, 4]))]
    two = SEEN[:1], np.array([[True, True, False]])
    assert [network(layers, masked=masked)(*two)[0] for masked in (False, True)] == [0, 1]
    chances = [network(layers, masked=m, deterministic=False)(*two)[0] for m in (False, True)]
    np.testing.assert_allclose(chances, [[5 / 8, 3 / 8, 0], [1 / 4, 3 / 4, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"layers": []}, "pairs"),
        ({"layers": LAYERS[0]}, "pairs"),
        ({"layers": LAYERS[1:]}, rf"shape \(8,\) .* shape \({WIDTH},\)"),
        ({"layers": LAYERS[:1]}, "8 actions.* 3 actions"),
        ({"layers": [(LAYERS[0][0].T, LAYERS[0][1]), LAYERS[1]]}, "layer 0 must have"),
        ({"layers": [LAYERS[0], LAYERS[0]]}, r"\(outputs, 8\)"),
        ({"layers": [LAYERS[0], (LAYERS[1][0], [0, np.nan, 0])]}, "bias of layer 1 holds NaN"),
        ({"layers": [("a", "b")]}, "array of numbers"),
        ({"activation": "gelu"}, "activation must be one of"),
        ({"critic": LAYERS}, "one output"),
        ({"epsilon": 2}, "epsilon"),
        ({"normalization": (np.zeros(WIDTH), np.zeros(WIDTH), 10)}, "positive"),
    ],
)
def test_a_bad_network_is_refused(keywords, cause):
    with pytest.raises(KrigError, match=cause):
        network(**keywords)


@pytest.mark.parametrize("env", ["CartPole-v1", "Nothing-v0", None, 3])
def test_the_env_must_be_ours(env):
    with pytest.raises(KrigError, match="env must be an env of krig-env"):
        Network(LAYERS, "tanh", env)


def test_every_kind_of_env_names_its_setting():
    envs = [
        gym.wrappers.RecordEpisodeStatistics(gym.make("KrigChoose-v1", **SMALL)),
        gym.make_vec("KrigChoose-v1", 2, **SMALL),
        gym.make_vec("KrigChoose-v1", 2, vectorization_mode="sync", **SMALL),
        krig_env.sb3_env(2, id="KrigChoose-v1", **SMALL),
        krig_env.seats_env(2, id="KrigChoose-v1", **SMALL),
        krig_env.parallel_env(id="KrigChoose-v1", **SMALL),
    ]
    for env in envs:
        policy = Network(LAYERS, "tanh", env)
        assert (policy.rules, policy.observation, policy.sort_hand) == (RULES, "odds", True)


def test_a_file_keeps_everything_and_is_safetensors(tmp_path):
    scaling = DICE.random(WIDTH), 1 + DICE.random(WIDTH), 0.5
    policy = network(deterministic=False, masked=True, epsilon=0.1, normalization=scaling)
    policy.save(path := tmp_path / "mine.safetensors")
    with safetensors.safe_open(path, "np") as file:
        metadata, tensors = file.metadata(), safetensors.numpy.load_file(path)
    assert (metadata["format_version"], json.loads(metadata["rules"])["ranks"]) == ("1", 4)
    np.testing.assert_array_equal(tensors["0.weight"], LAYERS[0][0].astype(np.float32))
    safetensors.numpy.save_file(tensors, again := tmp_path / "again", metadata)
    for same in (load_policy(path), load_policy(again), pickle.loads(pickle.dumps(policy))):
        np.testing.assert_array_equal(same(SEEN, MASKS), policy(SEEN, MASKS))
    assert load_policy(path, deterministic=True)(SEEN, MASKS).shape == (300,)


def overlapping(data):
    """Two tensors in the same bytes, and a hole where one of them was."""
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    header["1.bias"]["data_offsets"] = [0, 12]
    del header["__metadata__"]["crc32"]
    return len(text := json.dumps(header).encode()).to_bytes(8, "little") + text + data[end:]


def rewritten(tensors=(), **metadata):
    def damage(data):
        old = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
        new = {k: v for k, v in (old | {"crc32": None} | metadata).items() if v is not None}
        kept = (safetensors.numpy.load(data) | dict(tensors)).items()
        return safetensors.numpy.save({k: v for k, v in kept if v is not None}, new)

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "header too small"),
        (lambda data: data[:200], "header length"),
        (lambda data: data[:-4], "not fully covered"),
        (lambda data: data + b"more", "not fully covered"),
        (lambda data: data[:-4] + bytes(4), "checksum"),
        (lambda data: data.replace(b"[3,8]", b"[3,9]"), "damaged"),
        (overlapping, "offset"),
        (lambda data: pickle.dumps(LAYERS), "no weights file"),
        (lambda data: (ROOT / "tests/stored/run-1-ppo/model.zip").read_bytes(), "from_sb3"),
        (rewritten(format=None), "no policy of krig-env"),
        (rewritten(format_version="2"), "newer"),
        (rewritten(format_version="one"), "format_version"),
        (rewritten(rules='{"ranks": "4"}'), "ranks must be"),
        (rewritten(rules="[]"), "damaged"),
        (rewritten(observation="table"), "does not fit"),
        (rewritten(deterministic="yes"), "deterministic is not JSON"),
        (rewritten(sort_hand="1"), "sort_hand must be"),
        (rewritten(activation=None), "lacks 'activation'"),
        (rewritten({"1.bias": None}), "lacks '1.bias'"),
        (rewritten({"1.bias": np.array([0, np.nan, 0], np.float32)}), "NaN"),
        (rewritten({"1.bias": np.zeros(3, np.int32)}), "type I32"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_it(damage, cause, saved, refused):
    saved.write_bytes(damage(saved.read_bytes()))
    line = refused("evaluate", saved)
    assert cause in line
    assert saved.name in line


def test_an_oversized_file_is_refused(saved, refused):
    with saved.open("r+b") as file:
        file.truncate(100_000_001)
    assert "limit of 100 MB" in refused("evaluate", saved)


def test_every_command_takes_a_weights_file(saved, krig, refused):
    rules = "--variant", "choose", "--ranks", 4, "--suits", 2, "--max-rounds", 30
    assert krig("tournament", saved, "top", "--games", 20, *rules)[0] == 0
    assert krig("simulate", "--policies", saved, "top", "--games", 20, *rules)[0] == 0
    assert krig("play", "--opponent", saved, *rules, keys="1\na\n")[0] == 0
    assert "other rules: ranks=4 (here 13)" in refused("tournament", saved, "top")


def test_a_weights_file_plays_without_pytorch(saved):
    code = (
        "import sys; sys.modules.update(torch=None, stable_baselines3=None);"
        f"import krig_env; print(krig_env.evaluate({str(saved)!r}, games=50).score)"
    )
    assert float(python("-c", code).stdout) == krig_env.evaluate(saved, games=50).score


def test_threads_and_copies_play_the_same_games(saved):
    def played(policy, workers):
        return simulate(RULES, games=6000, seed=1, policies=[policy, "top"], workers=workers)

    policy = load_policy(saved)
    assert played(policy, 1) == played(policy, 3) == played(copy.deepcopy(policy), 2)


def test_champion_v0_never_changes():
    data = (ROOT / "krig_env" / "policies" / "champion-v0.safetensors").read_bytes()
    assert len(data) < 1_000_000
    assert hashlib.sha256(data).hexdigest()[:16] == "398428f30b6cc9a4"


def test_the_champion_beats_counter_and_refuses_other_rules(refused):
    """It scores about 66%, and the standard error of 1,000 games is 1.5 points: we allow four."""
    standings = krig_env.tournament(
        Rules(variant="choose"), ["champion", "counter"], games=1000, seed=0
    )
    assert standings.scores[0][1] > 0.6
    line = refused("tournament", "champion-v0", "top", "--hand", 2)
    assert "champion-v0 was trained on other rules: hand=3 (here 2)" in line


def test_a_new_name_gives_way_to_a_saved_run_at_that_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("champion", "pool"):
        (tmp_path / name).mkdir()
    assert load_policy("champion").observation == "outlook"
    assert krig_env.TrainConfig(opponent="pool").mode == "pool"
    for name in ("champion", "pool"):
        shutil.copytree(ROOT / "tests/stored/run-1-ppo", name, dirs_exist_ok=True)
    assert load_policy("champion").observation == "memory"
    assert krig_env.TrainConfig(opponent="pool").mode == "fixed"
