"""Training, and the runs that it saves."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import choices
import curves
import features
import gymnasium as gym
import numpy as np
import pytest
import rollout
import selfplay
import strength
import tabular
import train as train_script
from helpers import ROOT
from stable_baselines3 import PPO

import krig_env
from krig_env import Rules, TrainConfig, load_policy, simulate, train
from krig_env.cli.flags import guarded
from krig_env.core.errors import KrigError
from krig_env.formats import runs
from krig_env.trainers.config import MAX_SEED
from krig_env.trainers.league import League
from krig_env.trainers.learner import Training, training_seed

SMALL = "--ranks", "4", "--suits", "2", "--max-rounds", "60"
QUICK = *SMALL, "--n-envs", "32", "--eval-games", "20", "--width", "8"
RULES = Rules(ranks=4, suits=2, variant="choose", max_rounds=60)
TINY = TrainConfig(rules=RULES, steps=1, n_envs=32, eval_games=20, width=8)
STORED = ROOT / "tests" / "stored"


def run_script(script, *words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.argv", [script.__name__, *map(str, words)])
        return guarded(script.__name__, script.main)


def content(folder):
    return json.loads((folder / "run.json").read_text())


def files(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "mine"
    assert run_script(train_script, "--steps", 150_000, "--out", folder, *SMALL) == 0
    return folder


@pytest.fixture
def copied(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "run")


def test_a_run_learns_and_its_files_rebuild_it(saved):
    run = content(saved)
    results, top = run["results"], run["results"]["scripted"]["top"]
    assert (run["format_version"], run["algorithm"], results["games"]) == (2, "PPO", 2000)
    assert results["interval"][0] > top["interval"][1]
    assert results["score"] == run["report"]["scores"]["top"]
    assert run["report"]["score"] == krig_env.evaluate(saved, games=2000).score
    assert (saved / "learning_curve.png").stat().st_size > 10_000
    env, model, wins = gym.make("Krig-v0", **run["env"]), PPO.load(saved / "model.zip"), 0
    for game in range(100):
        seen, info = env.reset(seed=None if game else 0)
        while "end" not in info:
            seen, *_, info = env.step(model.predict(seen, deterministic=True)[0])
        wins += info["is_success"]
    assert wins == simulate(RULES, games=100, seed=0, policies=[saved, "top"]).wins[0]


def test_a_run_keeps_the_released_keys(saved):
    old, new = content(STORED / "run-1-ppo"), content(saved)
    assert old.keys() <= new.keys()
    for part in ("env", "settings", "results"):
        assert old[part].keys() <= new[part].keys()


def test_a_runs_folder_plays_from_its_weights_file_alone(copied, refused):
    (copied / "model.zip").write_bytes(b"")
    assert isinstance(load_policy(copied), krig_env.Network)
    assert "model.zip is damaged" in refused("train", "--resume", "--out", copied)
    (copied / "model.zip").unlink()
    assert "lost its model.zip" in refused("train", "--resume", "--out", copied)
    (copied / "policy.safetensors").unlink()
    assert "has no policy.safetensors" in refused("evaluate", copied)


def test_a_seed_names_the_training_and_no_deal_of_it_is_scored():
    first, again, other = (train(replace(TINY, seed=seed)) for seed in (5, 5, 6))
    assert np.array_equal(first.policy.layers[0][0], again.policy.layers[0][0])
    assert not np.allclose(first.policy.layers[0][0], other.policy.layers[0][0], atol=0.01)
    config = TrainConfig(opponent="self", observation="full", n_envs=32)
    starts = [(seed, leg) for seed in (0, 1, MAX_SEED) for leg in (0, 1, 2**16 - 1)]
    deals = [Training(replace(config, seed=seed), leg).league.reset() for seed, leg in starts]
    assert len(np.unique(np.concatenate(deals), axis=0)) == 32 * len(starts)
    assert min(training_seed(*start) for start in starts) > MAX_SEED


@pytest.mark.parametrize("players", [2, 3])
def test_self_play_learns_from_every_seat_that_is_in_a_game(players):
    rules = replace(RULES, players=players, suits=3, max_rounds=10_000)
    league = League(TrainConfig(opponent="self", rules=rules, n_envs=64, reward="win"), seed=0)
    league.reset()
    steps = [(*league.step(np.zeros(64, int)), league.choices) for _ in range(400)]
    rewards, dones = (np.array([step[i] for step in steps])[:, league.hosted :] for i in (1, 2))
    choosing = np.array([step[4] for step in steps])
    assert not choosing[:, : league.hosted].any()
    choosing = choosing[:, league.hosted :]
    assert choosing.shape[1] >= 60
    assert (choosing > 1).any(axis=0).all()
    assert (choosing == 0).any() == (players > 2)  # a seat that is out waits for the next deal
    assert not dones[choosing == 0].any()
    assert not rewards[choosing == 0].any()
    assert (rewards == 1).any(axis=0).all()


@pytest.mark.parametrize("algorithm", ["PPO", "MaskablePPO"])
def test_self_play_gets_better_than_chance(algorithm):
    config = TrainConfig(opponent="self", rules=RULES, steps=150_000, n_envs=128, width=32)
    config = replace(config, batch_size=256)
    seen = []
    training = train(replace(config, algorithm=algorithm), progress=lambda t: seen.append(t.steps))
    assert seen == [*range(0, training.steps + 1, 128 * 32)]
    assert not training.policy.deterministic
    standings = krig_env.tournament(RULES, [training.policy, "random"], seed=0)
    assert standings.score_intervals[0][1][0] > 0.52


def test_a_training_can_start_from_a_network(saved):
    start = load_policy(saved)
    begun = train(replace(TINY, start=saved, learning_rate=1e-9)).policy
    np.testing.assert_allclose(begun.layers[1][0], start.layers[1][0], atol=1e-6)
    np.testing.assert_allclose(begun.critic[1][0], start.critic[1][0], atol=1e-6)
    with pytest.raises(KrigError, match="start needs observation=odds"):
        train(replace(TINY, start=start, observation="table"))


def test_the_command_ends_with_the_score_and_a_command_that_can_be_pasted(tmp_path, krig):
    folder = tmp_path / "my run"
    code, out, _ = krig("train", "--steps", 1, "--out", folder, "--reward", "success", *QUICK)
    assert code == 0
    assert f"{content(folder)['report']['score']:.1%}" in out
    assert krig(*shlex.split(out.splitlines()[-1])[1:], keys="1\na\n")[0] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--resume or --overwrite"),
        (["--resume", "--overwrite"], "not both"),
        (["--resume", "--hand", 2], "hand=3"),
        (["--resume", "--opponent", "self"], "opponent=top"),
        (["--overwrite", "--steps", 0], "steps must be"),
        (["--overwrite", "--ent-coef", "nan"], "ent_coef must be"),
        (["--overwrite", "--scripted", 0.5], "self and pool"),
        (["--overwrite", "--variant", "classic"], "nothing to learn"),
        (["--overwrite", "--opponent", "nobody"], "nobody"),
        (["--overwrite", "--start", "top"], "start must be"),
        (["--overwrite", "--opponent", "RUN/model.zip", *SMALL], "is the opponent"),
        (["--overwrite", "--start", "RUN/policy.safetensors", *SMALL], "is the start"),
    ],
)
def test_no_mistake_harms_a_run(words, cause, saved, refused):
    before, words = files(saved), [str(word).replace("RUN", str(saved)) for word in words]
    assert cause in refused("train", "--out", saved, *words)
    assert files(saved) == before


def test_each_training_gets_a_folder_of_its_own(tmp_path, monkeypatch, krig, refused):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:  # as if all had looked at runs/ at the same moment
        patch.setattr(runs, "_highest", lambda _: 0)
        assert krig("train", "--steps", 1, *QUICK)[0] == 0
        refused("train", "--opponent", "nobody")
        assert krig("train", "--steps", 1, *QUICK)[0] == 0
    assert krig("train", "--resume", "--steps", 2000)[0] == 0
    assert [content(run)["steps_done"] for run in sorted(tmp_path.glob("runs/*"))] == [1024, 2048]


def test_ctrl_c_keeps_the_model_and_the_printed_command_goes_on(tmp_path, monkeypatch, krig):
    folder, step = tmp_path / "my run", League.step_wait

    def interrupted(league):
        if league.games > 300:
            raise KeyboardInterrupt
        return step(league)

    with monkeypatch.context() as patch:
        patch.setattr(League, "step_wait", interrupted)
        patch.setattr(Training, "_note_curve", lambda _: None)
        code, out, _ = krig("train", "--steps", 8000, "--out", folder, *QUICK)
    stopped = content(folder)
    assert (code, stopped["results"]) == (130, None)
    assert 0 < stopped["steps_done"] == PPO.load(folder / "model.zip").num_timesteps < 8000
    assert krig(*shlex.split(out.splitlines()[-1])[1:])[0] == 0
    assert content(folder)["steps_done"] in range(8000, 8000 + 1024)  # within a rollout


def test_a_running_training_keeps_others_out_and_resumes_after_a_kill(tmp_path, refused):
    code = (
        "import selfplay, krig_env.training.launch as t; t.CHECKPOINT_SECONDS = 0; selfplay.main()"
    )
    words = [sys.executable, "-c", code, "--out", tmp_path, "--steps", "1e9", *QUICK]
    with subprocess.Popen(words, cwd=ROOT / "experiments", stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not (
                runs.is_run(tmp_path) and content(tmp_path)["steps_done"]
            ):
                time.sleep(0.05)
            for flag in ("--resume", "--overwrite"):
                assert "that is running" in refused("train", "--out", tmp_path, flag)
        finally:
            process.kill()
    steps = PPO.load(tmp_path / "model.zip").num_timesteps + 3000
    assert run_script(selfplay, "--resume", "--out", tmp_path, "--steps", steps) == 0
    assert content(tmp_path)["steps_done"] >= steps
    assert content(tmp_path)["results"]["counter"]["games"] == 20
    assert len([*tmp_path.glob("pool/0*.zip")]) > 1


def test_a_run_against_a_function_resumes_from_python(tmp_path, refused):
    config = replace(TINY, opponent=lambda _, masks: masks.sum(axis=1) - 1)
    train(config, tmp_path)
    assert "from Python" in refused("train", "--resume", "--out", tmp_path)
    assert train(replace(config, steps=2000), tmp_path, resume=True).steps == 2048


@pytest.mark.parametrize(
    ("name", "script"), [("run-1-ppo", train_script), ("run-1-selfplay", selfplay)]
)
def test_a_format_1_run_resumes_as_format_2(name, script, tmp_path):
    folder, old = shutil.copytree(STORED / name, tmp_path / name), content(STORED / name)
    words = "--steps", old["steps_done"] + 1, "--eval-games", 2
    assert run_script(script, "--resume", "--out", folder, *words) == 0
    new = content(folder)
    assert (new["format_version"], new["legs"], new["steps_done"]) == (
        2,
        1,
        old["steps_done"] + 8192,
    )
    assert old["env"].items() <= new["env"].items()
    before, after = load_policy(STORED / name).as_network(), load_policy(folder)
    np.testing.assert_allclose(after.layers[0][0], before.layers[0][0], atol=0.02)


def test_the_run_json_of_a_released_version_still_opens(tmp_path, saved):
    env = gym.make("Krig-v0", **runs.read_run(STORED / "run-1")["env"])
    assert env.observation_space.shape == (84,)  # what its model takes
    folders = saved, *STORED.glob("run-1*")
    assert run_script(curves, *folders, "--plot", tmp_path / "curves.png") == 0
    assert (tmp_path / "curves.png").exists()


@pytest.mark.parametrize("old", [False, True])
def test_a_wrong_type_in_any_field_of_run_json_is_named(old, saved, tmp_path, capsys, refused):
    good = content(STORED / "run-1-ppo" if old else saved)
    places = [(None, name) for name in good]
    places += [(part, name) for part in ("env", "settings") for name in good[part]]
    for part, name in places:
        run = json.loads(json.dumps(good))
        (run[part] if part else run)[name] = [[1, 2, "3"]]
        (tmp_path / "run.json").write_text(json.dumps(run))
        line = refused("train", "--resume", "--out", tmp_path)
        assert "run.json is damaged" in line
        assert (f"{part}.{name}" if part else name) in line
    assert run_script(curves, tmp_path) == 2
    assert "run.json is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.zip", lambda data: data[: len(data) // 2], "damaged"),
        ("model.zip", lambda data: data[:30_000] + b"1234" + data[30_004:], "damaged"),
        ("run.json", lambda data: data[:100], "damaged"),
        ("run.json", lambda data: data.replace(b'"memory"', b'"table"'), "does not fit"),
        ("run.json", lambda data: data.replace(b'"PPO"', b'"DQN"'), "algorithm"),
        ("run.json", lambda data: data.replace(b'version": 1', b'version": 3'), "newer"),
    ],
)
def test_a_damaged_run_gets_a_clear_error(name, damage, cause, tmp_path, refused):
    folder = shutil.copytree(STORED / "run-1-ppo", tmp_path / "run")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    assert cause in refused("tournament", "top", folder)


def test_a_field_that_is_left_out_has_no_effect(monkeypatch):
    agents, play = [], krig_env.tournament
    monkeypatch.setattr(
        krig_env, "tournament", lambda r, p, **k: agents.append(p[0]) or play(r, p, **k)
    )
    words = "edges", "--opponents", "top", "--steps", 9000, "--games", 2, "--seeds", 1
    assert run_script(features, *words) == 0
    edges = gym.make("KrigChoose-v1").unwrapped.observation_fields["edges"]
    blind = np.flatnonzero(~agents[0].layers[0][0].any(axis=0))
    assert blind.tolist() == [*range(edges.start, edges.stop)]


def test_q_learning_nears_the_optimum(tmp_path, capsys):
    """Within 3 points: four standard errors of its 10,000 test games, and one point to learn."""
    assert run_script(tabular, "--games", 20_000, "--plot", tmp_path / "q.png") == 0
    learned, *_, best = (
        float(word[:-1].rstrip("%")) for word in capsys.readouterr().out.split() if "%" in word
    )
    assert learned == pytest.approx(best, abs=3)
    assert (tmp_path / "q.png").exists()


def test_search_finds_the_only_card_that_wins():
    rules = Rules(variant="choose", ranks=4, suits=1, max_rounds=1)
    assert krig_env.play(rules, deal=[[2, 5, 3], [4]], policies=[rollout.policy, "top"]).winner == 0
    assert run_script(rollout, "--games", 2, "--samples", 1) == 0


def test_the_champions_choices_are_counted_and_its_strength_is_plotted(tmp_path, capsys):
    assert run_script(choices, "--steps", 40) == 0
    down = next(line for line in capsys.readouterr().out.splitlines() if "needs its" in line)
    lowest, middle, highest = (int(word[:-1]) for word in down.split() if "%" in word)
    assert lowest + middle + highest == pytest.approx(100, abs=1)
    assert highest < 33  # it does not lay face down the card that would win the war
    report = {"policy": "top", "scores": {"top": 0.5}, "score": 0.4, "exploiter": 0.9}
    for change, code in (({}, 0), ({"exploiter": None}, 2)):
        (tmp_path / "top.json").write_text(json.dumps(report | change))
        assert run_script(strength, tmp_path / "top.json", "--plot", tmp_path / "a.png") == code
