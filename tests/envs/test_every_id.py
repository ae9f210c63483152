"""What must hold for every registered id."""

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import IDS, episode, flattened, for_envs, reset, run_the_checkers, step
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from helpers import ROOT
from pettingzoo.test import parallel_api_test

import krig_env
from krig_env import Rules

pytestmark = [
    pytest.mark.parametrize("name", IDS),
    pytest.mark.filterwarnings("ignore:.*(out of date|nothing to learn)"),
]
SHORT = {"variant": "choose", "suits": 2, "pickup": "winner_first"}
MEANINGS = {  # the rules, the observation and the opponent, which no release may change
    "Krig-v0": (Rules(), "table", "top"),
    "KrigChoose-v0": (Rules(variant="choose"), "table", "top"),
    "KrigChoose-v1": (Rules(variant="choose"), "odds", "top"),
    "KrigMemoryEasy-v0": (Rules(**SHORT, ranks=6, max_rounds=200), "cards", "top"),
    "KrigMemoryMedium-v0": (Rules(**SHORT, ranks=8, max_rounds=300), "cards", "top"),
    "KrigMemoryHard-v0": (Rules(variant="choose", max_rounds=2000), "cards", "striker"),
    "KrigMemoryLong-v0": (Rules(**SHORT, ranks=26, max_rounds=5000), "cards", "top"),
}
THRESHOLDS = {
    "KrigChoose-v1": 0.97,
    "KrigMemoryEasy-v0": 0.79,
    "KrigMemoryMedium-v0": 0.86,
    "KrigMemoryHard-v0": 0.72,
    "KrigMemoryLong-v0": 0.93,
}


def test_it_means_what_it_was_released_as(name):
    assert list(MEANINGS) == IDS
    env = gym.make(name)
    assert (env.rules, env.observation, env.opponent) == MEANINGS[name]
    assert env.spec.reward_threshold == THRESHOLDS.get(name)
    assert env.sort_hand == env.numeric_info == (env.observation != "table")
    assert env.action_space.n == (1 if name == "Krig-v0" else 3)


@pytest.mark.filterwarnings("error", "ignore:.*out of date")
def test_the_checkers_of_gymnasium_and_sb3_pass(name, monkeypatch):
    run_the_checkers(lambda: gym.make(name), monkeypatch)


def test_the_checker_of_pettingzoo_passes(name):
    parallel_api_test(krig_env.parallel_env(id=name), num_cycles=100)


@for_envs()
def test_every_kind_of_env_deals_the_same_first_game(name, make):
    single = gym.make(name)
    env = make(name)
    expected = reset(single, seed=5)
    first = np.ravel(flattened(reset(env, seed=5))[0])[: len(expected)]
    assert first.tolist() == expected.tolist()
    assert env.rules == single.rules
    assert env.opponent == (single.opponent if env.seat == 0 else "self")


@for_envs()
def test_is_success_is_in_every_info_and_true_only_for_a_win(name, make):
    env = make(name, deal=[[7, 7], [2, 2]])
    reset(env, seed=0)
    for has_won in (False, True):
        info = step(env, slot=0)[-1]
        if isinstance(info, list):
            info = info[0]
        info = info.get("player_0", info)
        assert np.ravel(info["is_success"])[0] == has_won


def test_its_spec_makes_the_same_env_from_json(name):
    env = gym.make(name)
    again = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert data_equivalence(episode(env, seed=0), episode(again, seed=0), exact=True)


def test_its_page_has_the_usual_sections_and_its_fields(name):
    page = (ROOT / "docs" / "ids" / f"{name}.md").read_text(encoding="utf-8")
    sections = [line[3:] for line in page.splitlines() if line.startswith("## ")]
    assert sections == [
        "Description",
        "Actions",
        "Observations",
        "Rewards",
        "Start",
        "End",
        "Arguments",
        "Versions",
    ]
    env = gym.make(name)
    assert f"shape ({env.observation_space.shape[0]},)" in page
    for field, where in env.observation_fields.items():
        last = where.stop - 1
        indices = f"{where.start} to {last}" if last > where.start else str(last)
        assert f"| {indices} | `{field}` |" in page


def test_its_page_gives_the_most_steps_that_an_episode_can_have(name):
    """Equal piles tie until both are empty, which is the longest that a round can be."""
    rules = gym.make(name).rules
    pile = sorted(rules.deck)[::2]
    env = gym.make(name, deal=[pile, pile], opponent="top")
    env.reset(seed=0)
    longest_round = 1
    while not env.step(0)[2]:
        longest_round += 1
    assert longest_round == rules.deck_size // 2
    page = (ROOT / "docs" / "ids" / f"{name}.md").read_text(encoding="utf-8")
    assert f"No episode is longer than {rules.max_rounds * longest_round:,} steps" in page
