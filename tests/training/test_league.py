"""The games that an agent learns from."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import krig_env
from krig_env import Rules, TrainConfig, Training
from krig_env.training.config import MAX_SEED
from krig_env.training.league import SCRIPTED_WEIGHTS, League
from krig_env.training.training import training_seed

RULES = Rules(ranks=4, suits=2, variant="choose", max_rounds=60)


class PublicTwin:
    """The `sb3_env` that some rows of a league are to equal."""

    def __init__(self, league, division):
        self.division = division
        self.rows = slice(division.rows.start, division.rows.stop)
        self.env = krig_env.sb3_env(
            len(division.rows),
            seed=league.first_seed + division.rows.start,
            opponent="top" if division is league.versus else "self",
            **league.config.env_keywords(),
        )
        self.opening = self.env.reset()
        self.seated = list(self.env.core.opponents)
        self.counts = Counter()

    def check_step(self, slots, observations, rewards, ended, infos, masks):
        for game, opponent in enumerate(self.division.core.opponents):
            if opponent != self.seated[game]:
                self.env.set_opponent(opponent, [game])
                self.seated[game] = opponent
        rows = self.rows
        *expected, expected_infos = self.env.step(slots[rows])
        np.testing.assert_equal([observations[rows], rewards[rows], ended[rows]], expected)
        np.testing.assert_array_equal(masks[rows], self.env.action_masks())
        for info, expected_info in zip(infos[rows], expected_infos, strict=True):
            assert info.get("TimeLimit.truncated", False) == expected_info["TimeLimit.truncated"]
            if expected_info["TimeLimit.truncated"]:
                self.counts["capped"] += 1
                last = expected_info["terminal_observation"]
                np.testing.assert_array_equal(info["terminal_observation"], last)
            self.counts["games"] += "episode" in expected_info
            self.counts["wins"] += expected_info["is_success"]


@pytest.mark.parametrize("lookahead", [False, True])
@pytest.mark.parametrize(
    ("opponent", "scripted"), [("striker", 0), ("self", 0), ("self", 0.5), ("pool", 0.5)]
)
def test_a_training_plays_the_games_of_the_public_env(opponent, scripted, lookahead, monkeypatch):
    config = TrainConfig(
        opponent=opponent,
        scripted=scripted,
        lookahead=lookahead,
        rules=replace(RULES, max_rounds=8),
        n_envs=16,
        n_steps=16,
        steps=3 * 16 * 16,
        width=8,
    )
    training = Training(config)
    league = training.league
    twins = [PublicTwin(league, division) for division in league.divisions]
    real_step = league.step

    def checked_step(slots):
        results = real_step(slots)
        for twin in twins:
            twin.check_step(slots, *results, league.action_masks())
        return results

    np.testing.assert_array_equal(league.reset(), np.concatenate([twin.opening for twin in twins]))
    monkeypatch.setattr(league, "step", checked_step)
    training.learn(lambda _: None)
    for twin in twins:
        assert 0 < twin.counts["capped"] < twin.counts["games"]
    tallies = [point[1:] for point in training.curve] + [league.take_tally()]
    assert np.sum(tallies, axis=0).tolist() == [twins[0].counts["wins"], twins[0].counts["games"]]


def test_the_pool_shares_out_its_games_by_the_weights():
    league = League(TrainConfig(opponent="pool", rules=RULES, n_envs=40, scripted=0.5), 0, None)
    league.seat_versions(["saver", "top"])
    opponents = league.versus.core.opponents
    assert Counter(opponents[:20]) == SCRIPTED_WEIGHTS
    assert opponents[20:] == ["saver"] * 10 + ["top"] * 10


@pytest.mark.parametrize("players", [2, 3])
def test_self_play_learns_from_every_seat_that_is_in_a_game(players):
    rules = replace(RULES, players=players, suits=3, max_rounds=10_000)
    league = League(TrainConfig(opponent="self", rules=rules, n_envs=64, reward="win"), 0, None)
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
    deals = np.concatenate([League(config, seed, None).reset() for seed in seeds])
    assert len(np.unique(deals, axis=0)) == 32 * len(seeds)
    assert min(seeds) > MAX_SEED
