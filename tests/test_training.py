"""The experiments, and the runs that they save."""

import copy
import json
import pickle
import shutil
import signal
import subprocess
import sys
import time

import curves
import gymnasium as gym
import numpy as np
import pytest
import rollout
import selfplay
import tabular
import train
import training
from conftest import ROOT
from stable_baselines3 import PPO

import krig_env
from krig_env import Rules, load_policy, simulate
from krig_env.cli.flags import guarded
from krig_env.formats.runs import read_run

SMALL = "--ranks", "4", "--suits", "2", "--max-rounds", "60"
RULES = Rules(ranks=4, suits=2, variant="choose")


def run_script(script, *words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", [script.__name__, *map(str, words)])
        return guarded(script.__name__, script.main)


def content(folder):
    return json.loads((folder / "run.json").read_text())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "mine"
    assert run_script(train, "--steps", 150_000, "--out", folder, *SMALL) == 0
    return folder


def test_a_run_learns_and_its_files_rebuild_it(saved):
    run = content(saved)
    results, top = run["results"], run["results"]["scripted"]["top"]
    assert (run["format_version"], run["algorithm"], results["games"]) == (1, "PPO", 2000)
    assert results["interval"][0] > top["interval"][1]
    assert (saved / "learning_curve.png").stat().st_size > 10_000
    env, model, wins = gym.make("Krig-v0", **run["env"]), PPO.load(saved / "model.zip"), 0
    for game in range(200):
        seen, info = env.reset(seed=None if game else training.evaluation_seed(0))
        while "end" not in info:
            seen, *_, info = env.step(model.predict(seen, deterministic=True)[0])
        wins += info["is_success"]
    seed = training.evaluation_seed(0)
    assert wins == simulate(env.rules, games=200, seed=seed, policies=[saved, "top"]).wins[0]


def test_seeds_resumed_legs_and_evaluation_share_no_deals():
    starts = [
        training.training_seed(s, leg)
        for s in (0, 1, training.MAX_SEED)
        for leg in (0, 1, 2**16 - 1)
    ]
    deals = []
    for start in starts:
        env = krig_env.sb3_env(training.ENVS, seed=start, observation="full")
        deals += [seen.tobytes() for _ in range(3) for seen in env.reset()]
    for seed in (0, 1):
        env = gym.make("Krig-v0", observation="full")
        env.reset(seed=training.evaluation_seed(seed))
        deals += [env.reset()[0].tobytes() for _ in range(500)]
    assert len(set(deals)) == len(deals)
    assert max(starts) + training.ENVS < training.evaluation_seed(0)


def test_training_really_uses_its_seed_range(tmp_path, monkeypatch):
    envs, make = [], krig_env.sb3_env
    monkeypatch.setattr(krig_env, "sb3_env", lambda *a, **k: envs.append(make(*a, **k)) or envs[-1])
    monkeypatch.setattr(training.Run, "score", lambda *_: {"wins": 0, "games": 1})
    monkeypatch.chdir(tmp_path)
    run_script(train, "--steps", 1, "--seed", 5, "--algorithm", "MaskablePPO", *SMALL)
    run_script(train, "--steps", 9000, "--resume")
    run_script(train, "--steps", 1, *SMALL)
    firsts = [env._games.state["seed"].min() for env in envs]
    assert firsts == [training.training_seed(*start) for start in ((5, 0), (5, 1), (0, 0))]
    assert [content(run)["steps_done"] for run in sorted(tmp_path.glob("runs/*"))] == [16384, 8192]
    assert load_policy("runs/train-1").algorithm == "MaskablePPO"


@pytest.mark.parametrize(
    ("words", "cause"),
    [([], "--resume or --overwrite"), (["--resume", "--hand", 2], "hand=3"),
     (["--overwrite", "--steps", 0], "--steps"),
     (["--overwrite", "--opponent", "nobody"], "nobody")],
)  # fmt: skip
def test_no_mistake_harms_a_run(words, cause, saved, capsys):
    before = {path: path.read_bytes() for path in saved.iterdir()}
    assert run_script(train, "--out", saved, *words) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in saved.iterdir()} == before


def test_ctrl_c_keeps_the_model_and_resume_goes_on(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            training.Progress, "_on_rollout_end", lambda _: signal.raise_signal(signal.SIGINT)
        )
        assert run_script(train, "--steps", 30_000, "--out", tmp_path, *SMALL) == 130
    stopped = content(tmp_path)
    assert stopped["results"] is None
    assert 0 < stopped["steps_done"] == PPO.load(tmp_path / "model.zip").num_timesteps < 30_000
    assert run_script(train, "--resume", "--out", tmp_path) == 0
    assert content(tmp_path)["steps_done"] in range(30_000, 30_000 + 8192)  # within a rollout


def test_selfplay_resumes_after_a_kill(tmp_path):
    code = "import training, selfplay; training.CHECKPOINT_SECONDS = 0; selfplay.main()"
    words = [sys.executable, "-c", code, "--out", tmp_path, "--steps", "60000", *SMALL]
    with subprocess.Popen(words, cwd=ROOT / "experiments", stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len([*tmp_path.glob("pool/0*.zip")]) < 3:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert PPO.load(tmp_path / "model.zip").num_timesteps > 0
    assert run_script(selfplay, "--resume", "--out", tmp_path) == 0
    assert content(tmp_path)["steps_done"] >= 60_000
    assert content(tmp_path)["results"]["counter"]["games"] == 2000


def test_a_saved_run_is_an_opponent_with_its_own_observation(saved):
    state, policy = np.random.get_state()[1].tolist(), load_policy(saved)
    assert np.random.get_state()[1].tolist() == state
    results = []
    for opponent in (policy, copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)), str(saved)):
        envs = gym.make_vec("KrigChoose-v0", 32, ranks=4, suits=2, opponent=opponent)
        envs.reset(seed=0)
        results.append([envs.step([0] * 32)[1].tolist() for _ in range(30)])
    assert results[1:] == results[:1] * 3
    assert np.sum(results[0]) < 0


def test_the_commands_take_a_saved_run(saved, krig, refused):
    result = json.loads(krig("tournament", "top", saved, *SMALL, "--seed", 0, "--json")[1])
    assert result["intervals"][1][0][0] > 0.5
    assert "1: mine" in krig("play", "--opponent", saved, *SMALL, keys="1\na\n")[1]
    assert "other rules: ranks=4 (here 13)" in refused("tournament", "top", saved)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.zip", lambda data: data[: len(data) // 2], "damaged"),
        ("model.zip", lambda data: data[:60_000] + b"1234" + data[60_004:], "damaged"),
        ("run.json", lambda data: data[:100], "damaged"),
        ("run.json", lambda data: data.replace(b'"memory"', b'"table"'), "does not fit"),
        ("run.json", lambda data: data.replace(b'"PPO"', b'"DQN"'), "algorithm"),
        ("run.json", lambda data: data.replace(b'version": 1', b'version": 2'), "newer"),
    ],
)
def test_a_damaged_run_gets_a_clear_error(name, damage, cause, saved, tmp_path, refused):
    folder = shutil.copytree(saved, tmp_path / "run")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    assert cause in refused("tournament", "top", folder, *SMALL)


def test_q_learning_nears_the_optimum(tmp_path, capsys):
    """Within 3 points: four standard errors of its 10,000 test games, and one point to learn."""
    assert run_script(tabular, "--games", 20_000, "--plot", tmp_path / "q.png") == 0
    learned, *_, best = (
        float(word[:-1].rstrip("%")) for word in capsys.readouterr().out.split() if "%" in word
    )
    assert learned == pytest.approx(best, abs=3)
    assert (tmp_path / "q.png").exists()


def test_search_finds_the_only_card_that_wins():
    env = gym.make("KrigChoose-v0", ranks=4, suits=1, max_rounds=1, deal=[[2, 5, 3], [4]]).unwrapped
    env.reset(seed=0)
    assert rollout.search(env, 3, 4, np.random.default_rng(0)) == 1
    assert run_script(rollout, "--games", 2, "--samples", 1) == 0


def test_a_run_cannot_replace_its_opponent_or_resume_without_a_model(saved, tmp_path, capsys):
    folder = shutil.copytree(saved, tmp_path / "run")
    words = "--opponent", folder / "model.zip", "--out", folder, "--overwrite", *SMALL
    assert run_script(train, *words) == 2
    (folder / "model.zip").unlink()
    assert run_script(train, "--resume", "--out", folder) == 2
    assert "lost its model.zip" in capsys.readouterr().err


def test_the_run_json_of_a_released_version_still_opens(tmp_path):
    stored = ROOT / "tests" / "stored" / "run-1"
    env = gym.make("Krig-v0", **read_run(stored)["env"])
    assert env.observation_space.shape == (84,)  # what its model takes
    assert run_script(curves, stored, "--plot", tmp_path / "curves.png") == 0
    assert (tmp_path / "curves.png").exists()
