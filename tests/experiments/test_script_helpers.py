"""What the training scripts share: flags, folders, seeds, checkpoints and life in a notebook."""

import csv
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import dqn
import nbformat
import ppo
import pytest
import recurrent
import selfplay
import torch
import train
from helpers import ROOT
from nbclient import NotebookClient
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import krig_env
from krig_env.cli import ScriptRun, quick_torch, script_runs

RESUMABLE = {recurrent: ["--steps=24576", "--memory=none"], ppo: ["--steps=3072", "--envs=64"]}


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_export(monkeypatch):
    """Writing an ONNX file takes seconds."""
    monkeypatch.setattr(krig_env, "export_policy", Mock())


def logged_steps(folder):
    with open(Path(folder, "curve.csv"), encoding="utf-8") as file:
        return [int(row["steps"]) for row in csv.DictReader(file)]


def test_runs_at_once_each_get_a_folder_of_their_own():
    def folder_of_a_run(seed):
        args = train.parse_args([f"--seed={seed}"])
        with ScriptRun(args, 1):
            return args.out.as_posix()

    with ThreadPoolExecutor(4) as pool:
        folders = sorted(pool.map(folder_of_a_run, range(4)))
    assert folders == ["runs/ppo", "runs/ppo-2", "runs/ppo-3", "runs/ppo-4"]


def test_a_run_that_is_going_on_cannot_be_resumed_or_joined():
    with ScriptRun(recurrent.parse_args(["--out=run"]), 1):
        for flag in ("--resume=run", "--out=run"):
            with pytest.raises(FileExistsError), ScriptRun(recurrent.parse_args([flag]), 1):
                pass


@pytest.mark.parametrize("script", [train, dqn, selfplay])
def test_sb3s_envs_get_the_runs_own_deals(script):
    env = script.make_model(script.parse_args(["--seed=2"])).env
    expected = krig_env.sb3_env(
        env.num_envs,
        id=script.parse_args([]).id,
        opponent=env.get_attr("opponent")[0],
        seed=3 * 2**32,
    )
    assert env.reset().tolist() == expected.reset().tolist()


@pytest.mark.parametrize("flushes", [False, True])
def test_pytorchs_settings_are_as_before_even_after_an_error(flushes):
    def settings():
        smallest = sys.float_info.min
        return smallest / 2, torch.get_num_threads(), torch.get_float32_matmul_precision()

    def fail():
        with quick_torch(0):
            torch.set_float32_matmul_precision("high")
            raise ZeroDivisionError

    torch.set_flush_denormal(flushes)
    torch.set_num_threads(2)
    before = settings()
    with pytest.raises(ZeroDivisionError):
        fail()
    assert settings() == before


@pytest.mark.parametrize("script", RESUMABLE)
def test_a_stopped_run_goes_on_from_its_checkpoint_with_new_deals(script, monkeypatch, no_export):
    """At a learning rate of 0 the weights stay, so they show whether they were loaded."""

    def checkpoint():
        return torch.load("run/checkpoint.pt", weights_only=True)["state"]

    def save_and_stop(run, state):
        save(run, state)
        raise KeyboardInterrupt

    save = ScriptRun.save_checkpoint
    words = [*RESUMABLE[script], "--out=run", "--learning-rate=0", "--ranks=5", "--tensorboard"]
    with monkeypatch.context() as patch:
        patch.setattr(script_runs, "CHECKPOINT_SECONDS", 0)
        patch.setattr(ScriptRun, "save_checkpoint", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            script.train(script.parse_args(words))
    content = torch.load("run/checkpoint.pt", weights_only=True)
    first = content["state"]
    assert first["seed"] == 2**32
    for weights in first["agent"].values():
        weights += 0.01  # unlike those that the seed gives
    torch.save(content, "run/checkpoint.pt")

    args = script.parse_args(["--resume=run"])
    script.train(args)
    last = checkpoint()
    torch.testing.assert_close(last["agent"], first["agent"], rtol=0, atol=0)
    assert last["optimizer"]["state"][0]["step"] == 3 * first["optimizer"]["state"][0]["step"]
    assert last["seed"] >= first["seed"] + getattr(args, "envs", recurrent.NUM_ENVS)
    assert krig_env.export_policy.called or (args.out / script.MODEL_FILE).exists()
    steps = logged_steps("run")
    assert len(steps) == 3
    assert steps == sorted(set(steps))
    events = EventAccumulator("run/tensorboard").Reload().Scalars("win_rate")
    assert [event.step for event in events] == steps

    script.train(script.parse_args(["--resume=run"]))  # it is finished, and only saves again
    assert logged_steps("run") == steps


@pytest.mark.parametrize(
    ("words", "file", "content", "cause"),
    [
        (["--seed=1"], None, None, "leave out --seed"),
        (["--ranks=13"], None, None, "leave out --ranks"),
        (["--memory=lstm"], None, None, "leave out --memory"),
        (["--out=other"], None, None, "not allowed with"),
        (["--resume=nowhere"], None, None, "needs a run's folder"),
        ([], "checkpoint.pt", "half", "checkpoint.pt is damaged"),
        ([], "settings.json", "{", "settings.json is damaged"),
        ([], "settings.json", '{"format_version": 2}', "upgrade"),
        ([], "settings.json", '{"format_version": 1, "script": "dqn"}', "another script"),
        ([], "settings.json", '{"format_version": 1, "script": "recurrent"}', "damaged"),
    ],
)
def test_what_cannot_be_resumed_is_refused(words, file, content, cause, run_script):
    with ScriptRun(recurrent.parse_args(["--out=run"]), 1):
        pass
    if file:
        Path("run", file).write_text(content, encoding="utf-8")
    code, _, err = run_script(recurrent, "--resume=run", *words)
    assert code == 2
    assert cause in err.splitlines()[-1]


def test_a_script_runs_in_a_notebooks_cell_and_leaves_the_floats_alone(tmp_path):
    source = (ROOT / "experiments" / "dqn.py").read_text(encoding="utf-8")
    cells = [
        source.replace("steps = args.steps -", "steps = LOG_STEPS + 0 *"),
        "import sys; smallest = sys.float_info.min; assert smallest / 2 > 0",
        "sys.argv = ['dqn.py', '--seed=7']; assert parse_args().seed == 7",  # as under %run
    ]
    assert cells[0] != source
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "against top" in str(notebook.cells[0].outputs)
    assert (tmp_path / "runs" / "dqn" / dqn.POLICY_FILE).exists()
