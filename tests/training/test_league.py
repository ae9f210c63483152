"""The games that an agent learns from."""

from dataclasses import replace

import numpy as np
import pytest

import krig_env
from krig_env import Rules, TrainConfig
from krig_env.training.config import MAX_SEED
from krig_env.training.league import League
from krig_env.training.learner import training_seed

RULES = Rules(ranks=4, suits=2, variant="choose", max_rounds=60)


def test_against_a_fixed_opponent_a_league_steps_as_the_sb3_env_does():
    config = TrainConfig(opponent="striker", rules=replace(RULES, max_rounds=8), n_envs=16)
    league = League(config, first_seed=7)
    env = krig_env.sb3_env(16, seed=7, opponent="striker", **config.env_keywords())
    np.testing.assert_array_equal(league.reset(), env.reset())
    rng = np.random.default_rng(0)
    wins = games = capped = 0
    for _ in range(60):
        slots = rng.integers(3, size=16)
        *arrays, infos = league.step(slots)
        *expected_arrays, expected_infos = env.step(slots)
        np.testing.assert_equal(arrays, expected_arrays)
        np.testing.assert_array_equal(league.action_masks(), env.action_masks())
        for info, expected in zip(infos, expected_infos, strict=True):
            assert info.get("TimeLimit.truncated", False) == expected["TimeLimit.truncated"]
            if expected["TimeLimit.truncated"]:
                capped += 1
                assert (info["terminal_observation"] == expected["terminal_observation"]).all()
            if "episode" in expected:
                games += 1
                wins += expected["is_success"]
    assert capped > 0
    assert league.take_tally() == (wins, games)
    assert league.take_tally() == (0, 0)


@pytest.mark.parametrize("players", [2, 3])
def test_self_play_learns_from_every_seat_that_is_in_a_game(players):
    rules = replace(RULES, players=players, suits=3, max_rounds=10_000)
    league = League(TrainConfig(opponent="self", rules=rules, n_envs=64, reward="win"), 0)
    for_curve, self_play = (division.rows for division in league.divisions)
    league.reset()
    steps = []
    for _ in range(400):
        _, rewards, ended, _ = league.step(np.zeros(64, int))
        assert not league.choices[for_curve].any()
        steps.append((rewards[self_play], ended[self_play], league.choices[self_play]))
    rewards, ended, choices = map(np.array, zip(*steps, strict=True))
    idle = choices == 0
    assert len(self_play) >= 60
    assert (choices > 1).any(axis=0).all()
    assert idle.any() == (players > 2)  # a seat that is out waits for the next deal
    assert not ended[idle].any()
    assert not rewards[idle].any()
    assert (rewards == 1).any(axis=0).all()


def test_each_seed_and_each_resume_has_deals_of_its_own_and_none_is_scored():
    config = TrainConfig(opponent="self", observation="full", n_envs=32)
    seeds = [training_seed(seed, leg) for seed in (0, 1, MAX_SEED) for leg in (0, 1, 2**16 - 1)]
    deals = np.concatenate([League(config, seed).reset() for seed in seeds])
    assert len(np.unique(deals, axis=0)) == 32 * len(seeds)
    assert min(seeds) > MAX_SEED
