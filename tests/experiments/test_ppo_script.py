"""`experiments/ppo.py`, for a few steps."""

import csv

import ppo
import pytest
import torch
from host_gpu import host_gpu
from tensor_checks import NoReadingBack

import krig_env

QUICK = ["--envs", 64, "--steps", 5000, "--games", 20, "--out", "run"]


def read_curve(folder):
    with open(folder / "curve.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_it_trains_within_its_budget_and_saves_weights_that_get_the_printed_score(
    run_script, tmp_path, krig
):
    code, out, err = run_script(ppo, *QUICK, "--id", "KrigMemoryHard-v0")
    assert code == 0, err
    assert "100%" in err  # the progress bar
    assert 5000 - 64 * ppo.ROLLOUT_STEPS < int(read_curve(tmp_path / "run")[-1]["steps"]) <= 5000
    weights = tmp_path / "run" / ppo.MODEL_FILE
    score = krig_env.evaluate(weights, opponent="striker", games=20).score
    assert "against striker" in out
    assert f"{score:.1%}" in out
    assert krig("evaluate", weights, "--opponent", "striker", "--games", 20)[0] == 0


def test_a_seed_repeats_its_run_and_another_does_not(tmp_path):
    def weights(seed, name):
        words = [f"--seed={seed}", "--envs=64", "--steps=3000", f"--out={tmp_path / name}"]
        ppo.train(ppo.parse_args(words))
        return krig_env.load_policy(tmp_path / name / ppo.MODEL_FILE).layers[0][0].tolist()

    first = weights(0, "first")
    assert weights(0, "again") == first
    assert weights(1, "other") != first


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--id", "CartPole-v1", "KrigChoose-v1"),
        ("--observation", "card", "observation"),
        ("--device", "gpu", "'cuda'"),
        ("--envs", 0, "--envs"),
        ("--steps", 100, "--steps"),
    ],
)
def test_a_bad_flag_gets_one_line_and_leaves_no_folder(flag, value, cause, run_script, tmp_path):
    code, out, err = run_script(ppo, flag, value)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert list(tmp_path.iterdir()) == []


def test_after_a_checkpoint_the_learning_rate_goes_on_falling_under_the_given_rules():
    args = ppo.parse_args(["--envs=2", "--steps=128", "--learning-rate=0.5", "--ranks=9"])
    first = ppo.make_learner(args)
    first.iterate()
    second = ppo.make_learner(args)
    second.restore(first.checkpoint())
    second.iterate()
    assert second.optimizer.param_groups[0]["lr"] == 0.5 * (1 - 32 / 128)
    assert second.env.rules.ranks == 9


def test_advantages_stop_at_a_games_end_and_a_cut_off_game_keeps_its_value():
    learner = ppo.make_learner(ppo.parse_args(["--envs=2"]))
    learner.values[:] = 0.5
    learner.is_playing[1] = False  # both games end in step 0, and step 1 deals
    learner.terminated[0, 0] = True
    learner.rewards[0, 0] = 1
    learner.rewards[2] = 100  # the next game's
    learner.estimate_advantages()
    assert learner.advantages[0].tolist() == pytest.approx([0.5, ppo.GAMMA * 0.5 - 0.5], abs=1e-6)
    assert learner.advantages[1].tolist() == [0, 0]


def test_an_iteration_reads_nothing_back_and_keeps_its_tensors_as_a_graph_needs():
    def places():
        tensors = [one for one in vars(learner).values() if isinstance(one, torch.Tensor)]
        return [tensor.data_ptr() for tensor in (*tensors, *learner.parameters)]

    with host_gpu():
        learner = ppo.make_learner(ppo.parse_args(["--envs=4", "--device=cuda"]))
        learner.iterate()
        before = places()
        with NoReadingBack():
            learner.iterate()
    assert places() == before
    assert learner.optimizer.param_groups[0]["lr"] is learner.learning_rate
    assert learner.counts[0] == 2 * 4 * ppo.ROLLOUT_STEPS
