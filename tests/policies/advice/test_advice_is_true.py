"""Values against the scores that follow. experiments/measure/advice.py has the full check."""

import gymnasium as gym
import numpy as np
import pytest
from advice import SETTINGS, calibration

import krig_env
from krig_env import Network, Rules
from krig_env.engine import Games
from krig_env.policies.advice.adviser import Adviser

QUICK = {  # games, endings and worlds
    "two seats": (250, 1, 16),
    "three seats": (200, 1, 32),
    "four seats": (200, 1, 32),
    "short game": (400, 2, 16),
    "short deal": (100, 8, 32),
    "low cap": (50, 8, 16),
    "ordered pickup": (80, 4, 16),
    "long wars": (80, 4, 16),
}


def mean_value(advice):
    return np.nansum(advice.chances * advice.values, axis=-1).mean()


@pytest.mark.parametrize("name", SETTINGS)
def test_positions_score_what_they_are_valued_at(name):
    """Within 5 points, and the 3 standard errors that so few games add to that."""
    games, endings, worlds = QUICK[name]
    setting = SETTINGS[name]._replace(games=games, endings=endings, worlds=worlds)
    for group in calibration(setting, seed=0):
        assert group.score == pytest.approx(group.value, abs=0.05 + 3 * group.error)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_at_the_deal_every_seat_expects_an_equal_share(players):
    """Hands spread the value by about 7 points, so the mean of 64 or more is within 3."""
    tables = krig_env.seats_env(32, id="KrigChoose-v1", players=players)
    tables.reset(seed=0)
    assert mean_value(tables.advise()) == pytest.approx(1 / players, abs=0.03)


def test_three_low_cards_against_any_three_are_worth_next_to_nothing():
    env = gym.make("KrigChoose-v1", deal=[[2, 3, 4], [None] * 3]).unwrapped
    env.reset(seed=0)
    assert (env.advise().values < 0.02).all()


def test_just_before_the_cap_the_game_is_worth_its_share():
    env = gym.make("KrigChoose-v1", max_rounds=30).unwrapped
    _, info = env.reset(seed=0)
    while info["rounds"] < 28:
        *_, info = env.step(env.suggest("champion"))
    values = env.advise().values
    assert values[env.action_masks()] == pytest.approx(0.5, abs=0.005)


def test_a_played_out_value_is_the_exact_one():
    """The seat has a 2, a 5 and an ace, and one round against one card. A war draws it."""
    rules = Rules(variant="choose", max_rounds=1, short="draw")
    env = gym.make("KrigChoose-v1", rules=rules, deal=[[2, 5, 14], [None]]).unwrapped
    env.reset(seed=0)
    lower_cards = np.array([0, 11, 46])  # of the 49 that it has not seen; any other leaves it 1/2
    advice = env.advise()
    assert (abs(advice.values - (0.5 + 0.5 * lower_cards / 49)) <= 4 * advice.errors).all()
    assert advice.errors.max() < 0.01


def test_a_critic_that_expects_to_beat_its_training_opponent_is_not_believed():
    """Against itself the seats are alike. The mean of these 40 hands has an error of 2 points."""
    rules = Rules(variant="choose", ranks=6)
    champion = krig_env.load_policy("champion", rules=rules)

    def sure_to_win(layers):
        return [(np.zeros((1, layers[0][0].shape[1])), np.ones(1))]

    trained = Network(
        [*champion.layers[:-1], (champion.layers[-1][0] * 2, None)],
        champion.activation,
        champion.setting,
        critic=sure_to_win(champion.critic),
        seeing_critic=sure_to_win(champion.seeing_critic),
    )
    games = Games(rules, 20)
    games.start(0, np.arange(20))
    adviser = Adviser(trained, rules, most_worlds=16)
    values = [mean_value(adviser(games, seat)) for seat in (0, 1)]
    assert np.mean(values) == pytest.approx(0.5, abs=0.07)
