"""Which deals a score is on, and which reports may be compared."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest

from krig_env import KrigError, Network, Rules, Search, evaluate, load_policy, mean_over_seeds

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)


def against(opponent, rules=SMALL):
    return evaluate("striker", rules, games=4, opponent=opponent)


def network(seed):
    env = gym.make("KrigChoose-v0", rules=SMALL)
    weight = np.random.default_rng(seed).normal(size=(3, *env.observation_space.shape))
    return Network([(weight, None)], "relu", env)


def function():
    return lambda observations, masks: masks.sum(axis=1) - 1


def test_the_default_deals_are_none_that_a_training_with_a_small_seed_meets():
    report = evaluate("striker", SMALL, games=200, opponent="top")
    assert report == evaluate("striker", SMALL, games=200, opponent="top", seed=2**61)
    typed = evaluate("striker", SMALL, games=200, opponent="top", seed=0)
    assert report.deal_scores().tolist() != typed.deal_scores().tolist()
    assert "seed default" in str(report)
    assert (report.as_json()["seed"], typed.as_json()["seed"]) == (None, 0)
    with pytest.raises(KrigError, match="same seed, not default and 0"):
        report.compare(typed)


def test_the_command_has_the_same_default(krig):
    flags = "--ranks", 4, "--suits", 2, "--max-rounds", 12, "--games", 200, "--opponent", "top"
    content = json.loads(krig("evaluate", "striker", "--json", *flags)[1])
    report = evaluate("striker", SMALL, games=200, opponent="top")
    assert (content["seed"], content["score"]) == (None, report.score)


@pytest.mark.parametrize("make", [network, lambda _: function()], ids=["networks", "functions"])
def test_two_opponents_of_one_name_are_not_the_same(make):
    first = against(make(0))
    second = against(make(1))
    assert first.opponent == second.opponent
    with pytest.raises(KrigError, match="same opponent"):
        first.compare(second)
    with pytest.raises(KrigError, match="same opponent"):
        mean_over_seeds([first, second])


def test_a_function_does_not_pass_for_the_scripted_policy_that_it_is_named_after():
    impostor = function()
    impostor.__name__ = "top"
    with pytest.raises(KrigError, match="same opponent"):
        against(impostor).compare(against("top"))


def test_equal_weights_are_the_same_opponent_under_any_name(tmp_path):
    path = tmp_path / "net.safetensors"
    network(0).save(path)
    from_file = against(path)
    assert from_file.compare(pickle.loads(pickle.dumps(against(network(0))))).difference == 0
    network(1).save(path)
    with pytest.raises(KrigError, match="same opponent"):
        from_file.compare(against(path))


def test_the_very_same_function_is_the_same_opponent():
    class Agent:
        def choose(self, observations, masks):
            return masks.sum(axis=1) - 1

    agent = Agent()
    opponent = function()
    assert against(agent.choose).compare(against(agent.choose)).difference == 0
    assert against(opponent).compare(copy.deepcopy(against(opponent))).difference == 0
    assert pickle.loads(pickle.dumps(against(opponent))) == against(opponent)


def test_a_search_is_the_same_opponent_only_with_the_same_settings():
    rules = Rules(variant="choose", max_rounds=1)
    master = against("master", rules)
    assert master.compare(against(load_policy("master"), rules)).difference == 0
    with pytest.raises(KrigError, match="same opponent"):
        master.compare(against(Search("champion", worlds=8), rules))
