"""Going on with a run that has finished, was interrupted, or was killed."""

import csv
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import STORED
from small_runs import TINY, TINY_FLAGS, contents, run_json
from stable_baselines3 import PPO

from krig_env import TrainConfig, load_policy, train
from krig_env.core.files import replacing
from krig_env.formats import runs
from krig_env.training.league import League

pytestmark = pytest.mark.usefixtures("no_plot")


def logged_rows(folder):
    return list(csv.DictReader((folder / "progress.csv").read_text("utf-8").splitlines()))


def test_a_resumed_model_is_what_sb3_would_load(copied_run):
    loaded = PPO.load(copied_run / "model.zip")
    config = replace(TrainConfig.of_run(copied_run), eval_games=2)
    resumed = train(config, copied_run, resume=True).model  # it has no steps left to take
    assert resumed.num_timesteps == loaded.num_timesteps
    assert resumed._n_updates == loaded._n_updates > 0
    torch.testing.assert_close(resumed.get_parameters(), loaded.get_parameters(), rtol=0, atol=0)
    for name in ("batch_size", "n_steps", "n_epochs", "gamma", "gae_lambda", "ent_coef"):
        assert getattr(resumed, name) == getattr(loaded, name)


def test_ctrl_c_keeps_the_model_and_the_printed_command_goes_on(tmp_path, monkeypatch, krig):
    folder = tmp_path / "my run"
    real_step = League.step_wait
    calls = iter(range(80))

    def interrupted_step(league):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real_step(league)

    with monkeypatch.context() as patch:
        patch.setattr(League, "step_wait", interrupted_step)
        code, out, _ = krig("train", "--steps", 8000, "--out", folder, *TINY_FLAGS)
    stopped = run_json(folder)
    assert (code, stopped["report"]) == (130, None)
    assert stopped["steps_done"] == PPO.load(folder / "model.zip").num_timesteps == 80 * 32
    words = shlex.split(out.splitlines()[-1].replace("\\", "/"))
    assert krig(*words[1:])[0] == 0
    assert run_json(folder)["steps_done"] in range(8000, 8000 + 1024)  # within a rollout


def test_a_running_training_keeps_others_out_and_resumes_after_a_kill(tmp_path, krig, refused):
    program = (
        "import sys, krig_env.cli, krig_env.training.run_writer as writer;"
        "writer.CHECKPOINT_SECONDS = 0; krig_env.cli.main(sys.argv[1:])"
    )
    words = "train", "--opponent", "pool", "--out", tmp_path, "--steps", "1e9", *TINY_FLAGS
    command = [sys.executable, "-c", program, *map(str, words)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (runs.is_run(tmp_path) and run_json(tmp_path)["steps_done"]):
                assert process.poll() is None
                time.sleep(0.05)
            for flag in ("--resume", "--overwrite"):
                assert "that is running" in refused("train", "--out", tmp_path, flag)
        finally:
            process.kill()
    steps = PPO.load(tmp_path / "model.zip").num_timesteps + 3000
    assert krig("train", "--resume", "--out", tmp_path, "--steps", steps)[0] == 0
    assert run_json(tmp_path)["steps_done"] >= steps
    assert run_json(tmp_path)["report"]["matches"]["counter"]["games"] == 20
    assert len(list(tmp_path.glob("pool/0*.safetensors"))) > 1


@pytest.mark.parametrize("lookahead", [False, True])
def test_what_came_after_the_last_checkpoint_of_a_killed_run_is_dropped(lookahead, tmp_path):
    config = replace(
        TINY, opponent="pool", scripted=0.5, lookahead=lookahead, n_envs=16, steps=2048
    )
    checkpoint = tmp_path / "checkpoint"
    killed = tmp_path / "killed"
    train(config, checkpoint, tensorboard=True)
    shutil.copytree(checkpoint, killed)
    train(replace(config, steps=8192), killed, resume=True)
    for name in ("run.json", "model.zip", "policy.safetensors"):
        shutil.copy(checkpoint / name, killed)

    resumed = train(replace(config, steps=3072), killed, resume=True)
    assert max(runs.pool_files(killed)) <= resumed.steps
    assert runs.pool_files(killed).keys() == resumed.versions.keys()
    rows = logged_rows(killed)
    assert [int(row["time/total_timesteps"]) for row in rows] == list(range(512, 3073, 512))
    for name in ("loss", "entropy_loss", "approx_kl", "value_loss"):
        values = [float(row[f"train/{name}"]) for row in rows]
        assert np.isfinite(values).all()
        assert values[:4] == [float(row[f"train/{name}"]) for row in logged_rows(checkpoint)]
    assert len(list(killed.glob("tensorboard/events*"))) == 3


def leave_a_draft(path):
    """Leave what a kill does in the middle of writing a file, and return its path."""
    with replacing(path) as draft:
        draft.write_bytes(b"half")
    return path.rename(draft)


@pytest.mark.parametrize("way", ["resume", "overwrite"])
def test_the_drafts_of_a_killed_training_are_cleared_away(way, tmp_path):
    config = replace(TINY, opponent="pool")
    drafts = [leave_a_draft(tmp_path / "model.zip")]  # of a training that never got to save
    train(config, tmp_path)
    drafts += [leave_a_draft(tmp_path / name) for name in ("new.zip", "pool/9.safetensors")]
    mine = tmp_path / ".thesis.draft.txt"
    mine.touch()
    train(config, tmp_path, **{way: True})
    assert [draft for draft in drafts if draft.exists()] == []
    assert mine.exists()


def test_a_resume_goes_on_in_a_log_that_a_spreadsheet_has_saved(tmp_path):
    config = replace(TINY, steps=2048)
    train(config, tmp_path)
    before = logged_rows(tmp_path)
    log = tmp_path / "progress.csv"
    log.write_text(log.read_text("utf-8").replace(",", ";").replace(".", ","), "utf-8-sig")
    train(replace(config, steps=3072), tmp_path, resume=True)
    *kept, new = logged_rows(tmp_path)
    assert kept == before
    assert new["time/total_timesteps"] == "3072"


def test_a_run_that_is_called_pool_does_not_become_the_opponent(tmp_path, monkeypatch, refused):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(STORED / "run-3-pool", tmp_path / "pool")
    (folder / runs.LOCK).touch()
    before = contents(folder)
    assert "rename the folder pool" in refused("train", "--resume", "--out", "pool")
    assert contents(folder) == before


def test_a_run_against_a_function_resumes_from_python(tmp_path, refused):
    config = replace(TINY, opponent=lambda _, masks: masks.sum(axis=1) - 1)
    train(config, tmp_path)
    assert "from Python" in refused("train", "--resume", "--out", tmp_path)
    assert train(replace(config, steps=2000), tmp_path, resume=True).steps == 2048


def test_a_python_file_that_only_run_json_names_is_not_run(tmp_path, krig, refused):
    marker = tmp_path / "marker"
    opponent = tmp_path / "bo.py"
    lines = [
        f"open({str(marker)!r}, 'w').close()",
        "def policy(observations, masks): return masks.sum(axis=1) - 1",
    ]
    opponent.write_text("\n".join(lines), encoding="utf-8")
    words = "train", "--out", tmp_path / "run"
    assert krig(*words, "--opponent", opponent, "--steps", 1, *TINY_FLAGS)[0] == 0
    marker.unlink()
    assert "runs only if you ask" in refused(*words, "--resume")
    assert not marker.exists()
    assert krig(*words, "--resume", "--opponent", opponent)[0] == 0
    assert marker.exists()


def test_a_run_resumes_with_its_own_config_after_its_start_is_gone(copied_run, tmp_path):
    config = replace(TINY, start=copied_run)  # which is 128 wide, whatever the config says
    train(config, tmp_path / "second")
    shutil.rmtree(copied_run)
    resumed = train(replace(config, steps=2000), tmp_path / "second", resume=True)
    assert (resumed.steps, resumed.config.width) == (2048, 128)


def test_a_run_with_lookahead_is_an_sb3_model_and_resumes_with_its_seeing_critic(tmp_path, krig):
    words = "--lookahead", "--opponent", "pool", "--steps", 2000, "--out", tmp_path
    assert krig("train", *words, *TINY_FLAGS)[0] == 0
    model = PPO.load(tmp_path / "model.zip")
    before = load_policy(tmp_path)
    shape = 50, *model.observation_space.shape
    observations = np.random.default_rng(0).random(shape, np.float32)
    slots, _ = model.predict(observations, deterministic=True)
    assert slots.tolist() == before(observations, np.ones((50, 3))).tolist()

    after = train(replace(TrainConfig.of_run(tmp_path), steps=3000), tmp_path, resume=True).policy
    change = np.abs(after.seeing_critic[0][0] - before.seeing_critic[0][0]).max()
    assert 0 < change < 0.01  # a new critic would differ by far more
