"""The PettingZoo env."""

import copy
import random

import generate
import gymnasium as gym
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test
from pettingzoo.utils import parallel_to_aec

from krig_env import parallel_env


@pytest.mark.filterwarnings("ignore:.*(all zeros|Action mask|NumPy array)")
@pytest.mark.parametrize("variant", ["classic", "choose"])
@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"players": 3, "observation": "memory", "ranks": 4},
        {"players": 8, "war": "tied", "max_rounds": 30},
    ],
)
def test_pettingzoos_own_tests_pass(keywords, variant):
    def make():
        return parallel_env(variant=variant, **keywords)

    parallel_api_test(make(), num_cycles=300)
    parallel_seed_test(make, num_cycles=100)
    api_test(parallel_to_aec(make()), num_cycles=300)
    seed_test(lambda: parallel_to_aec(make()), num_cycles=100)


@settings(max_examples=250)
@given(generate.rules(), generate.seeds)
def test_rewards_reach_the_right_seats_and_sum_to_zero(rules, seed):
    env = parallel_env(rules=rules)
    rng = random.Random(seed)
    final_rewards = {}
    ends = {}
    env.reset(seed=seed)
    while env.agents:
        actions = {agent: rng.randrange(rules.slots) for agent in env.agents}
        _, rewards, terminated, truncated, infos = env.step(actions)
        assert env.state() in env.state_space
        for agent in actions:
            if terminated[agent] or truncated[agent]:
                final_rewards[agent] = rewards[agent]
                ends[agent] = infos[agent]["end"]
            else:
                assert rewards[agent] == 0
        assert env.agents == [agent for agent in env.possible_agents if agent not in final_rewards]
    fixed = {"won": 1, "lost": -1 / (rules.players - 1), "cap": 0}
    assert all(final_rewards[agent] == fixed[end] for agent, end in ends.items() if end != "draw")
    assert len({final_rewards[agent] for agent in ends if ends[agent] == "draw"}) <= 1
    if "cap" not in ends.values():
        assert sum(final_rewards.values()) == pytest.approx(0)


@given(generate.rules(), generate.seeds)
def test_it_is_the_same_game_as_the_gymnasium_env(rules, seed):
    keywords = {"rules": rules, "observation": "memory", "reward": "shaped"}
    single = gym.make("Krig-v0", **keywords)
    every = parallel_env(**keywords)
    expected = single.reset(seed=seed)
    found = every.reset(seed=seed)
    while True:
        assert data_equivalence(expected, tuple(part["player_0"] for part in found), exact=True)
        if "end" in expected[-1]:
            break
        slot = expected[-1]["rounds"] % rules.slots
        expected = single.step(slot)
        found = every.step(dict.fromkeys(every.agents, 0) | {"player_0": slot})


def test_each_seat_observes_from_its_own_place():
    deal = [[2, 9, 4], [7, 7], [14, 3, 5, 6]]
    keywords = {"players": 3, "variant": "choose", "observation": "full"}
    one = parallel_env(deal=deal, **keywords).reset()[0]
    other = parallel_env(deal=deal[1:] + deal[:1], **keywords).reset()[0]
    assert data_equivalence(one["player_1"], other["player_0"])
    assert data_equivalence(one["player_0"], other["player_2"])


@pytest.mark.parametrize(
    "actions",
    [
        {"player_0": 1},
        {"player_0": 1, "player_1": 3},
        {"player_0": 0, "player_1": 0, "x": 0},
        [0, 0],
    ],
)
def test_bad_actions_leave_the_game_as_it_was(actions):
    env = parallel_env(variant="choose")
    with pytest.raises(ResetNeeded):
        env.step({})
    env.reset(seed=0, options={"unknown": 1})
    twin = copy.deepcopy(env)
    good = {"player_0": 2, "player_1": 1}
    with pytest.raises((TypeError, ValueError), match="action"):
        env.step(actions)
    assert data_equivalence(env.step(good), twin.step(good))
