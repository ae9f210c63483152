"""The four training scripts, each for a few steps."""

import csv
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import dqn
import pytest
import recurrent
import selfplay
import torch
import train
from memory_models import Gru

import krig_env

SCRIPTED_POLICIES = [train, dqn, recurrent, selfplay]
QUICK = ["--steps", 20_000, "--games", 20, "--out", "run"]


def read_curve(folder):
    with open(folder / "curve.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("script", "flags", "opponent", "file"),
    [
        (train, [], "top", "policy.safetensors"),
        (train, ["--frames", 3, "--id", "KrigMemoryHard-v0"], "striker", None),
        (dqn, ["--observation", "odds"], "top", "policy.safetensors"),
        (recurrent, ["--id", "KrigMemoryLong-v0"], "top", "policy.onnx"),
    ],
)
def test_a_script_trains_within_its_budget_and_saves_a_policy_that_the_commands_take(
    script, flags, opponent, file, run_script, tmp_path, krig
):
    code, out, err = run_script(script, *QUICK, *flags, "--ranks", 5, "--tensorboard")
    assert code == 0, err
    assert f"against {opponent}" in out
    assert "100%" in err  # the progress bar
    run = tmp_path / "run"
    assert (run / script.MODEL_FILE).exists()
    assert list(run.glob("tensorboard/events.*"))
    assert [row["steps"] for row in read_curve(run)] == ["8192", "16384"]
    if file is not None:
        assert krig_env.load_policy(run / file).rules.ranks == 5
        score = krig_env.evaluate(run / file, opponent=opponent, games=20).score
        assert f"{score:.1%}" in out
        assert krig("evaluate", run / file, "--opponent", opponent, "--games", 20)[0] == 0


@pytest.mark.parametrize("script", [train, dqn, selfplay])
def test_sb3s_models_take_the_learning_rate_and_the_rules(script):
    model = script.make_model(script.parse_args(["--learning-rate=0.125", "--face-down=2"]))
    assert model.lr_schedule(1) == 0.125
    assert model.env.get_attr("rules")[0].face_down == 2


def test_self_play_saves_a_policy_that_gets_the_printed_score(run_script, tmp_path):
    code, out, err = run_script(selfplay, *QUICK, "--id", "KrigMemoryEasy-v0")
    assert code == 0, err
    report = krig_env.evaluate(str(tmp_path / "run" / "policy.safetensors"), games=20)
    assert f"{report.score:.1%}" in out
    assert read_curve(tmp_path / "run")[-1]["steps"] == "16384"


@pytest.mark.parametrize("script", [train, dqn, recurrent])
def test_a_seed_repeats_its_run_and_another_does_not(script, tmp_path, monkeypatch):
    monkeypatch.setattr(krig_env, "export_policy", Mock())  # which takes seconds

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
        ("--learning-rate", "nan", "--learning-rate"),
        ("--ranks", 0, "ranks"),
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


def test_a_game_that_is_cut_off_gets_the_value_of_its_rest_and_clears_the_memory():
    deal = [[7, 2, 2], [3, 4, 5]]
    env = krig_env.torch_env(
        1, id="KrigMemoryEasy-v0", deal=deal, max_rounds=1, autoreset_mode="SameStep"
    )
    agent = recurrent.Agent(env, Gru())
    torch.nn.init.zeros_(agent.critic.weight)
    torch.nn.init.ones_(agent.critic.bias)
    collector = recurrent.Collector(env, agent, seed=0)
    rollout = collector.collect()
    assert rollout.returns.flatten().tolist() == pytest.approx([recurrent.GAMMA] * 32)
    assert not collector.state.any()
    assert recurrent.compute_loss(agent, rollout, 1).isfinite()  # though it has no labels


def test_the_recurrent_agents_file_gets_the_score_that_it_has_in_its_own_env(monkeypatch, tmp_path):
    export = Mock(wraps=krig_env.export_policy)
    monkeypatch.setattr(krig_env, "export_policy", export)
    args = recurrent.parse_args(["--steps=16384", "--games=1000", f"--out={tmp_path}"])
    recurrent.train(args)
    agent = export.call_args.args[0].agent

    @torch.no_grad()
    def predict(observation, state, episode_start, deterministic):
        if state is None:
            state = torch.zeros(len(observation), Gru.state_size)
        state[episode_start] = 0
        log_probs, _, state = agent.step(torch.as_tensor(observation), state)
        return log_probs.argmax(-1).numpy(), state

    make_env = partial(krig_env.sb3_env, 256, id=args.id)
    own = krig_env.evaluate(
        SimpleNamespace(predict=predict), make_env=make_env, opponent="top", games=1000
    )
    assert recurrent.score(args).score == own.score


def test_the_labels_of_the_forecast_are_the_opponents_face_up_cards():
    deal = [[5, 2, 7, 7], [5, 3, 4, 6]]  # a war, with the 3 face down, and then one more round
    env = krig_env.torch_env(
        1, id="KrigMemoryEasy-v0", deal=deal, sort_hand=False, autoreset_mode="SameStep"
    )
    observations = [env.reset()[0]]
    starts = [torch.tensor([True])]
    for _ in range(4):
        observation, _, terminated, _, _ = env.step(torch.tensor([0]))
        observations.append(observation)
        starts.append(terminated)
    assert starts[-1].all()

    labels = recurrent.label_coming_cards(env, torch.stack(observations), torch.stack(starts))
    none = recurrent.NO_CARD
    four = 2  # ranks count from the 2
    five = 3
    assert labels[0, 0].tolist() == [five, none, four, none, none, none]
    assert labels[2, 0].tolist() == [four, none, none, none, none, none]
