"""When a choice counts as a mistake."""

from types import SimpleNamespace

import numpy as np
import pytest

from krig_env.apps.interactive.moves import FALSE_ALARM_RATE, judge, mistakes_among, noise_limit


def judged(values, slot=0, *, error=0.0, hand=(14, 5, 8), chances=(0, 1, 0), **keywords):
    advice = SimpleNamespace(
        hand=np.array(hand),
        chances=np.array(chances, float),
        values=np.array(values, float),
        difference_errors=error * (1 - np.eye(3)),
    )
    keywords = {"round_number": 1, "layer": 0, "limit": 3.0, "played_out": True} | keywords
    return judge(advice, slot, **keywords)


def test_the_loss_is_the_best_value_less_that_of_the_card_laid():
    move = judged([0.54, 0.83, 0.80])
    assert (move.better, move.points, move.is_mistake) == (1, 29, True)
    assert move.loss == pytest.approx(0.29)

    best = judged([0.54, 0.83, 0.80], slot=1)
    assert (best.better, best.loss, best.is_mistake) == (1, 0, False)


def test_a_loss_within_its_noise_is_no_mistake():
    assert judged([0.5, 0.6, 0.5], error=0.033).is_mistake
    assert not judged([0.5, 0.6, 0.5], error=0.034).is_mistake


def test_a_loss_of_less_than_a_point_is_no_mistake():
    assert not judged([0.5, 0.509, 0.5]).is_mistake
    assert judged([0.5, 0.511, 0.5]).is_mistake


def test_a_card_is_never_better_than_its_twin():
    move = judged([0.5, 0.6, 0.4], hand=(9, 9, 2))
    assert (move.better, move.loss, move.is_mistake) == (0, 0, False)


def test_an_empty_slot_is_never_better():
    move = judged([0.5, 0.6, np.nan], hand=(9, 3, 0))
    assert (move.hand, move.better) == ((9, 3), 1)


def test_the_advisers_own_card_is_a_mistake_only_if_games_were_played_out():
    assert judged([0.2, 0.3, 0.2], chances=(1, 0, 0), played_out=True).is_mistake
    assert not judged([0.2, 0.3, 0.2], chances=(1, 0, 0), played_out=False).is_mistake
    assert judged([0.2, 0.3, 0.2], chances=(0.3, 0.7, 0), played_out=False).is_mistake


def test_a_loss_that_is_no_mistake_says_why():
    assert judged([0.5, 0.509, 0.5]).doubt == "small"
    assert judged([0.5, 0.6, 0.5], error=0.034).doubt == "noise"
    assert judged([0.2, 0.3, 0.2], chances=(1, 0, 0), played_out=False).doubt == "critic"
    assert judged([0.5, 0.6, 0.5]).doubt is None
    assert judged([0.6, 0.5, 0.5]).doubt is None


def test_only_mistakes_are_listed_and_the_costliest_comes_first():
    moves = [judged([0.5, best, 0.5]) for best in (0.55, 0.5, 0.9, 0.505, 0.6)]
    assert [move.points for move in mistakes_among(moves)] == [40, 10, 5]


def test_noise_alone_puts_a_mistake_into_few_reviews():
    """All cards are worth the same here, and each difference has a standard error of 0.03.

    Of 400 reviews, at most 5% should have a mistake. The tolerance is three standard errors of
    that share. A limit of two standard errors would put a mistake into four fifths of them.
    """
    reviews = 400
    choices = 40
    limit = noise_limit(comparisons=2 * choices)
    values = np.random.default_rng(0).normal(0.5, 0.03 / 2**0.5, (reviews, choices, 3))
    has_mistake = [
        any(judged(hand, error=0.03, limit=limit).is_mistake for hand in game) for game in values
    ]
    tolerance = 3 * (FALSE_ALARM_RATE * (1 - FALSE_ALARM_RATE) / reviews) ** 0.5
    assert 0 < np.mean(has_mistake) < FALSE_ALARM_RATE + tolerance
