"""A stored LSTM with a normalization, in every place that takes a weights file."""

import json
import pickle

import gymnasium as gym
import pytest
from helpers import STORED, python
from small_networks import RULES, SMALL

import krig_env
from krig_env import KrigError, evaluate, load_policy

FILE = STORED / "policy-1.onnx"
MATCH = {"opponent": "top", "games": 400, "seed": 0}
SCORE = 0.53  # what its PyTorch module scored in its own env, behind `NormalizeObservation`


def test_it_has_its_score_on_any_number_of_threads_and_when_pickled():
    assert evaluate(FILE, workers=1, **MATCH).score == SCORE
    sampling = load_policy(FILE, deterministic=False)
    unpickled = pickle.loads(pickle.dumps(sampling))
    games = {"games": 4000, "seed": 1}
    one_thread = krig_env.simulate(RULES, policies=[sampling, "top"], workers=1, **games)
    assert krig_env.simulate(RULES, policies=[unpickled, "top"], workers=2, **games) == one_thread


def test_it_plays_without_pytorch_and_without_the_runtimes_telemetry():
    program = f"""
import os, sys
sys.modules.update(torch=None, stable_baselines3=None, onnxscript=None)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)

class Watcher:
    def find_spec(self, name, *_):
        if name == "onnxruntime.capi":
            assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"

sys.meta_path.insert(0, Watcher())
import krig_env
print(krig_env.evaluate({str(FILE)!r}, **{MATCH}).score)
"""
    assert float(python("-c", program).stdout) == SCORE


def test_as_an_opponent_its_memory_is_copied_with_the_env():
    env = gym.make("KrigChoose-v1", opponent=FILE, **SMALL)
    env.reset(seed=0)
    env.step(0)

    def the_rest(one):
        steps = [one.step(0)]
        while not any(steps[-1][2:4]):
            steps.append(one.step(0))
        return [step[0].tolist() for step in steps]

    assert the_rest(pickle.loads(pickle.dumps(env))) == the_rest(env)


def test_the_commands_take_it_with_its_rules(krig, refused, tmp_path):
    code, out, _ = krig(
        "evaluate", FILE, "--opponent", "top", "--games", 400, "--seed", 0, "--json"
    )
    assert (code, json.loads(out)["score"]) == (0, SCORE)

    record = tmp_path / "game.json"
    assert krig("play", "--opponent", FILE, "--seed", 1, "--record", record, keys="1\na\n")[0] == 0
    code, out, _ = krig("review", record, "--seat", 1)
    assert code == 0
    assert "Seat 1" in out
    assert "cannot advise" in refused("review", record, "--adviser", FILE)


def test_a_contest_gives_it_the_games_of_a_plain_tournament():
    entrants = [FILE, "top"]
    plain = krig_env.tournament(RULES, entrants, games=400, seed=0)
    contest = krig_env.tournament(RULES, entrants, games=400, seed=0, forfeit=True)
    assert contest == plain


def test_what_needs_layers_refuses_it():
    with pytest.raises(KrigError, match=r"Search .*Network"):
        krig_env.Search(FILE)
    with pytest.raises(KrigError, match=r"start .*policy-1\.onnx"):
        krig_env.train(krig_env.TrainConfig(rules=RULES, steps=1, n_envs=16, start=FILE))
