"""An agent stays as it was trained, and nothing that a user asks for is ignored."""

import csv
import errno
import io
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy

import krig_env
from krig_env import KrigError, Network, Rules, TrainConfig, load_policy, train
from krig_env.cli.output import Outlet
from krig_env.core.files import write_json

RULES = Rules(variant="choose", ranks=5, hand=2, max_rounds=20)
SMALL = TrainConfig(rules=RULES, steps=2048, n_envs=16, width=8, eval_games=2)
FLAGS = "--ranks", 5, "--hand", 2, "--max-rounds", 20


def network(seed):
    env = gym.make("KrigChoose-v1", **vars(RULES))
    weight = np.random.default_rng(seed).normal(size=(2, *env.observation_space.shape))
    return Network([(weight, None)], "relu", env)


def test_a_function_is_the_same_opponent_in_training_as_in_scoring():
    agents = (
        train(replace(SMALL, opponent=one)).policy
        for one in ("top", lambda seen, _: np.zeros(len(seen), int))
    )
    np.testing.assert_equal(*(agent.layers for agent in agents))


def test_a_networks_own_parts_make_it_again():
    champion = load_policy("champion")
    weight = champion.layers[0][0]
    assert (safetensors.numpy.load(safetensors.numpy.save({"w": weight}))["w"] == weight).all()
    plain = network(0)
    again = Network(
        plain.layers, "relu", plain.setting, critic=plain.critic, epsilon=np.float32(0.5)
    )
    assert (again.critic, json.dumps(again.epsilon)) == ([], "0.5")


@pytest.mark.parametrize(
    ("kind", "cause"),
    [("bfloat16", "bfloat16"), ("float16", "drop crc32"), ("float32", "drop crc32")],
)
def test_a_file_that_was_cast_or_cut_says_what_to_do(kind, cause, tmp_path):
    import safetensors.torch
    import torch

    load_policy("champion").save(path := tmp_path / "w.safetensors")
    with safetensors.safe_open(path, "pt") as file:
        names, metadata = file.keys(), file.metadata()
        tensors = {
            k: file.get_tensor(k).to(getattr(torch, kind)).clone()
            for k in names
            if "critic" not in k
        }
    safetensors.torch.save_file(tensors, path, metadata)
    with pytest.raises(KrigError, match=cause):
        load_policy(path)


def test_a_solved_policy_names_sort_hand():
    rules, deal = replace(RULES, ranks=3, suits=2, hand=3), [[4, 2, 3], [2, 3, 4]]
    env = gym.make("Krig-v0", **vars(rules), deal=deal, observation="full", sort_hand=True)
    with pytest.raises(KrigError, match="sort_hand"):
        krig_env.solve(rules, deal=deal, policies=["best", "top"]).policy(env.reset(seed=0)[0])


def test_a_resumed_game_has_its_own_opponent_from_any_folder(krig, refused, tmp_path, monkeypatch):
    for seed, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        network(seed).save(tmp_path / name / "bo.safetensors")
    monkeypatch.chdir(tmp_path / "a")
    words = "play", "--opponent", "bo.safetensors", "--seed", 1, *FLAGS, "--record"
    krig(*words, "whole.json", keys="1\na\n")
    krig(*words, "half.json", keys="1\nq\n")
    monkeypatch.chdir(tmp_path / "b")
    err = krig(
        "play", "--resume", "../a/half.json", "--record", "rest.json", "--ranks", 13, keys="a\n"
    )[2]
    assert Path("rest.json").read_text() == Path("../a/whole.json").read_text()
    assert "--ranks has no effect" in err

    old = json.loads(Path("../a/half.json").read_text())
    Path("../a/old.json").write_text(json.dumps({k: v for k, v in old.items() if k != "sources"}))
    assert "old.json names" in refused("play", "--resume", "../a/old.json")
    shutil.copy("bo.safetensors", "../a")
    assert "half.json names" in refused("play", "--resume", "../a/half.json")


def test_a_start_sets_the_sizes_and_says_so(krig, tmp_path):
    words = "--start", "champion", "--width", 64, "--steps", 1, "--n-envs", 16, "--eval-games", 2
    assert "--width has no effect" in krig("train", *words, "--max-rounds", 5, "--out", tmp_path)[2]
    settings = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (settings["width"], settings["depth"]) == (160, 3)


@pytest.mark.parametrize("lookahead", [False, True])
def test_a_killed_run_goes_on_in_its_log_without_what_came_after_its_checkpoint(
    lookahead, tmp_path
):
    config, (kept, killed) = (
        replace(SMALL, opponent="pool", scripted=0.5, lookahead=lookahead),
        (tmp_path / "a", tmp_path / "b"),
    )
    train(config, kept, tensorboard=True)
    shutil.copytree(kept, killed)
    train(replace(config, steps=8192), killed, resume=True)
    for name in ("run.json", "model.zip", "policy.safetensors"):
        shutil.copy(kept / name, killed)
    first = (kept / "progress.csv").read_text().splitlines()
    resumed = train(replace(config, steps=3072), killed, resume=True)
    assert max(int(path.stem) for path in killed.glob("pool/*.zip")) <= resumed.steps
    rows = [*csv.DictReader((killed / "progress.csv").read_text().splitlines())]
    assert [int(row["time/total_timesteps"]) for row in rows] == [*range(512, 3073, 512)]
    for name in ("loss", "entropy_loss", "approx_kl", "value_loss"):
        values = [float(row[f"train/{name}"]) for row in rows]
        assert np.isfinite(values).all()
        assert values[:4] == [float(row[f"train/{name}"]) for row in csv.DictReader(first)]
    assert len([*killed.glob("tensorboard/events*")]) == 3


def test_a_batch_asks_each_distinct_policy_once(monkeypatch):
    envs, calls = gym.make_vec("KrigChoose-v1", 50).unwrapped, []
    monkeypatch.setattr(
        Network,
        "__call__",
        lambda _, seen, masks: calls.append(len(seen)) or np.zeros(len(seen), int),
    )
    envs.reset(seed=0)
    for i in range(50):
        envs.set_opponent("champion", indices=[i])
    for _ in range(3):
        envs.step(np.zeros(50, int))
    assert calls[:2] == [50, 50]
    assert sum(calls[2:]) < 10  # a seat with one card is not asked


def test_a_file_that_another_process_holds_is_replaced_when_it_lets_go(tmp_path, monkeypatch):
    refusals = [PermissionError(13, "in use")] * 2

    def busy(*paths, right=Path.replace):
        if refusals:
            raise refusals.pop()
        return right(*paths)

    monkeypatch.setattr(Path, "replace", busy)
    write_json(tmp_path / "a.json", {"a": 1})
    assert (os.listdir(tmp_path), refusals) == (["a.json"], [])


def test_a_closed_pipe_on_windows_is_harmless(tmp_path):
    class Closed(io.FileIO):
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    with Closed(tmp_path / "out", "w") as stream:
        (outlet := Outlet(stream, BrokenPipeError)).write("x")
    assert outlet.lost


@pytest.mark.parametrize("opened", [False, True])
def test_closing_an_env_closes_only_a_display_of_its_own(opened):
    import pygame

    pygame.display.quit()
    if opened:
        pygame.display.set_mode((50, 50))
    env = gym.make("Krig-v0", render_mode="human")
    env.reset(seed=0)
    env.close()
    assert (pygame.display.get_surface() is not None) is opened
    pygame.display.quit()
