"""The four training scripts, each for a few steps."""

import csv
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import dqn
import numpy as np
import pytest
import recurrent
import selfplay
import torch
import train

import krig_env

SCRIPTED_POLICIES = [train, dqn, recurrent, selfplay]
QUICK = ["--steps", 20_000, "--games", 20, "--out", "run"]


def read_curve(folder):
    with open(folder / "curve.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("script", "flags", "opponent"),
    [
        (train, [], "top"),
        (train, ["--frames", 3, "--id", "KrigMemoryHard-v0"], "striker"),
        (dqn, ["--observation", "odds"], "top"),
        (recurrent, ["--id", "KrigMemoryMedium-v0"], "top"),
        (recurrent, ["--forecast-weight", 0, "--observation", "full"], "top"),
    ],
)
def test_a_script_trains_within_its_budget_saves_and_scores(
    script, flags, opponent, run_script, tmp_path
):
    code, out, err = run_script(script, *QUICK, *flags)
    assert code == 0, err
    assert f"against {opponent}" in out
    assert "100%" in err  # the progress bar
    assert (tmp_path / "run" / script.MODEL_FILE).exists()
    assert [row["steps"] for row in read_curve(tmp_path / "run")] == ["8192", "16384"]


def test_self_play_saves_a_policy_that_gets_the_printed_score(run_script, tmp_path):
    code, out, err = run_script(selfplay, *QUICK, "--id", "KrigMemoryEasy-v0")
    assert code == 0, err
    report = krig_env.evaluate(str(tmp_path / "run" / "policy.safetensors"), games=20)
    assert f"{report.score:.1%}" in out
    assert read_curve(tmp_path / "run")[-1]["steps"] == "16384"


@pytest.mark.parametrize("script", [train, dqn, recurrent])
def test_a_seed_repeats_its_run_and_another_does_not(script, tmp_path):
    def win_rates(seed, name):
        script.train(script.parse_args([f"--seed={seed}", "--steps=16384", f"--out={name}"]))
        return [row["win_rate"] for row in read_curve(name)]

    first = win_rates(0, tmp_path / "first")
    assert win_rates(0, tmp_path / "again") == first
    assert win_rates(1, tmp_path / "other") != first


@pytest.mark.parametrize("script", SCRIPTED_POLICIES)
@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--id", "CartPole-v1", "KrigMemoryEasy-v0"),
        ("--observation", "card", "observation"),
        ("--steps", 100, "--steps"),
        ("--steps", "many", "--steps"),
        ("--seed", -1, "--seed"),
        ("--games", 0, "--games"),
    ],
)
def test_a_bad_flag_gets_one_line_and_leaves_no_folder(
    script, flag, value, cause, run_script, tmp_path
):
    code, out, err = run_script(script, flag, value)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("script", SCRIPTED_POLICIES)
def test_a_finished_run_is_not_overwritten(script, run_script, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "model.zip").write_bytes(b"mine")
    code, _, err = run_script(script, *QUICK)
    assert code == 2
    assert "--out" in err
    assert (tmp_path / "run" / "model.zip").read_bytes() == b"mine"


def test_the_recurrent_agent_remembers_within_a_game_and_not_beyond_it():
    torch.manual_seed(0)
    env = krig_env.sb3_env(2, id="KrigMemoryEasy-v0")
    agent = recurrent.Agent(env)
    observations = torch.rand(3, 2, env.observation_space.shape[0])
    observations[1:, 1] = observations[1:, 0]  # the two envs differ in the first step alone
    starts = torch.tensor([[1.0, 1.0], [0.0, 0.0], [1.0, 1.0]])
    _, _, states = agent(observations, starts, torch.zeros(2, recurrent.WIDTH))
    assert not torch.allclose(states[1, 0], states[1, 1], atol=1e-5)
    assert torch.allclose(states[2, 0], states[2, 1], atol=1e-5)


def test_the_recurrent_agents_file_gets_the_score_that_it_has_in_its_own_env(monkeypatch, tmp_path):
    export = Mock(wraps=krig_env.export_policy)
    monkeypatch.setattr(krig_env, "export_policy", export)
    args = recurrent.parse_args(["--steps=16384", "--games=1000", f"--out={tmp_path}"])
    recurrent.train(args)
    agent = export.call_args.args[0].agent

    def predict(observation, state, episode_start, deterministic):
        if state is None:
            state = torch.zeros(len(observation), recurrent.WIDTH)
        log_probs, _, state = agent.step(observation, episode_start, state)
        return log_probs.argmax(-1).numpy(), state

    make_env = partial(recurrent.make_env, args)
    own = krig_env.evaluate(
        SimpleNamespace(predict=predict), make_env=make_env, opponent="top", games=1000
    )
    assert recurrent.score(args).score == own.score


def test_the_labels_of_the_forecast_are_the_opponents_face_up_cards():
    deal = [[5, 2, 7, 7], [5, 3, 4, 6]]  # a war, with the 3 face down, and then one more round
    env = krig_env.sb3_env(1, id="KrigMemoryEasy-v0", deal=deal, sort_hand=False)
    observations = [env.reset()]
    starts = [np.array([True])]
    for _ in range(4):
        observation, _, done, _ = env.step(np.array([0]))
        observations.append(observation)
        starts.append(done)
    assert starts[-1].all()

    labels = recurrent.label_coming_cards(
        env, torch.tensor(np.array(observations)), torch.tensor(np.array(starts)).float()
    )
    none = recurrent.NO_CARD
    four = 2  # ranks count from the 2
    five = 3
    assert labels[0, 0].tolist() == [five, none, four, none, none, none]
    assert labels[2, 0].tolist() == [four, none, none, none, none, none]
