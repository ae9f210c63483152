"""What a training saves, and what happens when it cannot."""

import errno
import os
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from helpers import STORED, posix
from matplotlib.figure import Figure
from small_runs import RULE_FLAGS, RULES, TINY, TINY_FLAGS, contents, run_json
from stable_baselines3 import PPO
from stable_baselines3.common.logger import TensorBoardOutputFormat

import krig_env
from krig_env import KrigError, evaluate, load_policy, simulate, train


def test_a_run_learns_and_stores_the_report_that_evaluate_gives(trained_run):
    run = run_json(trained_run)
    report = run["report"]
    against_opponent = report["matches"]["opponent"]
    assert (run["format_version"], run["algorithm"], report["games"]) == (3, "PPO", 2000)
    assert against_opponent == report["matches"]["top"]
    assert against_opponent["interval"][0] > 0.5  # which `top` scores against itself
    assert report["score"] == evaluate(trained_run, games=2000, seed=0).score
    assert (trained_run / "learning_curve.png").stat().st_size > 10_000


def test_sb3_loads_the_model_and_plays_the_same_games_in_the_stored_env(trained_run):
    env = gym.make("Krig-v0", **run_json(trained_run)["env"])
    model = PPO.load(trained_run / "model.zip")
    wins = 0
    for game in range(100):
        observation, info = env.reset(seed=0 if game == 0 else None)
        while "end" not in info:
            observation, *_, info = env.step(model.predict(observation, deterministic=True)[0])
        wins += info["is_success"]
    assert wins == simulate(RULES, games=100, seed=0, policies=[trained_run, "top"]).wins[0]


def test_a_run_has_the_keys_of_the_stored_sample(trained_run):
    new = run_json(trained_run)
    stored = run_json(STORED / "run-3-pool")
    assert new.keys() == stored.keys()
    for part in ("env", "settings", "report"):
        assert new[part].keys() >= stored[part].keys()
    assert "results" not in new
    assert "script" not in new["settings"]


def test_the_match_against_an_opponent_outside_the_benchmark_is_played_too(trained_run, tmp_path):
    training = train(replace(TINY, opponent=trained_run, eval_games=200, seed=4), tmp_path)
    match = training.report.matches["opponent"]
    standings = krig_env.tournament(RULES, [tmp_path, trained_run], games=200, seed=4)
    assert (match.games, match.score) == (200, standings.scores[0][1])
    assert run_json(tmp_path)["report"]["matches"]["opponent"]["wins"] == match.wins
    assert training.report.score == evaluate(tmp_path, games=200, seed=4).score


def test_the_final_match_is_against_the_opponent_as_it_was_loaded(trained_run, tmp_path):
    path = tmp_path / "opponent.safetensors"
    load_policy(trained_run).save(path)
    config = replace(TINY, opponent=path)
    training = train(config, tmp_path / "run", progress=lambda _: path.unlink(missing_ok=True))
    expected = evaluate(training.policy, games=20, seed=0, opponent=trained_run)
    assert training.report.matches["opponent"].score == expected.score


@pytest.mark.parametrize("name", ["self", "pool", "champion"])
def test_a_run_cannot_take_the_name_of_its_opponent(name, tmp_path, monkeypatch, refused):
    monkeypatch.chdir(tmp_path)
    assert f"such as runs/{name}" in refused("train", "--opponent", name, "--out", name)
    assert os.listdir() == []


def test_a_runs_folder_plays_from_its_weights_file_alone(copied_run, refused):
    (copied_run / "model.zip").write_bytes(b"")
    assert isinstance(load_policy(copied_run), krig_env.Network)
    assert "model.zip is damaged" in refused("train", "--resume", "--out", copied_run)
    (copied_run / "model.zip").unlink()
    assert "lost its model.zip" in refused("train", "--resume", "--out", copied_run)
    (copied_run / "policy.safetensors").unlink()
    assert "has no policy.safetensors" in refused("evaluate", copied_run)


def test_a_training_can_start_from_a_run(trained_run):
    start = load_policy(trained_run)
    begun = train(replace(TINY, start=trained_run, learning_rate=1e-9)).policy
    np.testing.assert_allclose(begun.layers[1][0], start.layers[1][0], atol=1e-6)
    np.testing.assert_allclose(begun.critic[1][0], start.critic[1][0], atol=1e-6)
    with pytest.raises(KrigError, match="start needs observation=odds"):
        train(replace(TINY, start=start, observation="table"))


def test_an_onnx_file_is_no_start(tmp_path, refused):
    start = STORED / "policy-1.onnx"
    line = refused("train", "--start", start, "--out", tmp_path)
    assert f"the ONNX file {start} does not give: pass a weights file" in line


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "--resume or --overwrite"),
        (["--resume", "--overwrite"], "not both"),
        (["--resume", "--hand", 2], "hand=3"),
        (["--resume", "--width", 64], "width=128"),
        (["--resume", "--opponent", "self"], "opponent=top"),
        (["--overwrite", "--steps", 0], "steps must be"),
        (["--overwrite", "--ent-coef", "nan"], "ent_coef must be"),
        (["--overwrite", "--scripted", 0.5], "self and pool"),
        (["--overwrite", "--variant", "classic"], "nothing to learn"),
        (["--overwrite", "--opponent", "nobody"], "nobody"),
        (["--overwrite", "--start", "top"], "start must be"),
        (["--overwrite", "--lookahead", "--players", 3], "two players"),
        (["--overwrite", "--lookahead", "--reward", "success"], "shaped or win"),
        (["--overwrite", "--magnet", 0.1], "magnet needs lookahead"),
        (["--overwrite", "--lookahead", "--magnet-lag", 0], "magnet_lag must be"),
        (["--overwrite", "--opponent", "RUN/model.zip", *RULE_FLAGS], "is the opponent"),
        (["--overwrite", "--start", "RUN/policy.safetensors", *RULE_FLAGS], "is the start"),
    ],
)
def test_no_mistake_harms_a_run(words, cause, trained_run, refused):
    before = contents(trained_run)
    words = [str(word).replace("RUN", str(trained_run)) for word in words]
    assert cause in refused("train", "--out", trained_run, *words)
    assert contents(trained_run) == before


def test_overwriting_deletes_the_old_run_and_nothing_else(copied_run):
    (copied_run / "pool").mkdir()
    old_version = copied_run / "pool" / "0000000099999.safetensors"
    load_policy(copied_run).save(old_version)
    (copied_run / "notes.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(KrigError, match="is the opponent"):
        train(replace(TINY, opponent=old_version), copied_run, overwrite=True)
    train(TINY, copied_run, overwrite=True)
    assert run_json(copied_run)["steps_done"] == 1024
    assert not old_version.exists()
    assert (copied_run / "notes.txt").exists()


@posix
@pytest.mark.filterwarnings("ignore:.*(without locks|flock)")
@pytest.mark.parametrize("code", ["ENOLCK", "EOPNOTSUPP", "ENOSYS"])
def test_it_trains_and_resumes_on_a_file_system_without_locks(code, tmp_path, monkeypatch):
    number = getattr(errno, code)
    calls = []

    def no_locks(*arguments):
        calls.append(arguments)
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    train(TINY, tmp_path)
    assert train(replace(TINY, steps=2000), tmp_path, resume=True).steps == 2048
    assert calls


def too_large(*_, **__):
    raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


def failing_for(ending, folder, write):
    """Returns a stand-in for a method of `Path`, which fails for the files of one kind."""

    def maybe_write(path, *arguments, **keywords):
        if path.suffix == ending and path.parent.name == folder:
            too_large()
        return write(path, *arguments, **keywords)

    return maybe_write


@pytest.mark.parametrize(
    ("name", "owner", "method", "failing"),
    [
        ("model.zip", Path, "write_bytes", failing_for(".zip", "run", Path.write_bytes)),
        ("run.json", Path, "write_text", failing_for(".json", "run", Path.write_text)),
        (
            "policy.safetensors",
            Path,
            "write_bytes",
            failing_for(".safetensors", "run", Path.write_bytes),
        ),
        (
            "pool/0000000000000.safetensors",
            Path,
            "write_bytes",
            failing_for(".safetensors", "pool", Path.write_bytes),
        ),
        ("learning_curve.png", Figure, "savefig", too_large),
        ("progress.csv", Path, "write_bytes", failing_for(".csv", "run", Path.write_bytes)),
        ("tensorboard", TensorBoardOutputFormat, "write", too_large),
    ],
)
def test_a_write_that_fails_names_its_file(
    name, owner, method, failing, tmp_path, monkeypatch, krig
):
    folder = tmp_path / "run"
    monkeypatch.setattr(owner, method, failing)
    words = "--opponent", "pool", "--steps", 1, "--tensorboard", *TINY_FLAGS
    code, _, errors = krig("train", "--out", folder, *words)
    assert code == 2
    assert f"{folder / name}: {os.strerror(errno.EFBIG)}" in errors.splitlines()[-1]


@pytest.mark.parametrize(
    ("method", "ending"),
    [("write_bytes", ".safetensors"), ("write_bytes", ".zip"), ("write_text", ".json")],
)
def test_a_checkpoint_that_fails_leaves_the_last_one_whole(method, ending, tmp_path, monkeypatch):
    folder = tmp_path / "run"
    before = {}

    def fill_the_disk(training):
        if training.steps:
            before.update(contents(folder))
            monkeypatch.setattr(Path, method, failing_for(ending, "run", getattr(Path, method)))

    with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        train(TINY, folder, progress=fill_the_disk)
    assert contents(folder) == before
