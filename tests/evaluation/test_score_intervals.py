"""The intervals of a report and of a comparison, in real games and in known cases."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from krig_env import KrigError, Report, Rules, evaluate
from krig_env.core.intervals import Z, score_interval

TINY = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
SMALL = Rules(variant="choose", ranks=5, suits=2, max_rounds=30)


def width(result):
    low, high = result.interval
    return high - low


def striker_less_highest(games, seed):
    striker = evaluate("striker", SMALL, games, seed, workers=1)
    return striker.compare(evaluate("highest", SMALL, games, seed, workers=1))


def test_intervals_match_the_spread_over_seeds():
    """The sd of 100 seeds is known to 7%, and we allow three times that.

    In this game the deal decides so much that an interval for independent games is twice as wide.
    """
    reports = [evaluate("striker", TINY, games=600, seed=seed, workers=1) for seed in range(100)]
    against_top = [report.matches["top"] for report in reports]
    for results in (reports, against_top):
        claimed_sd = np.mean([width(result) for result in results]) / (2 * Z)
        real_sd = np.std([result.score for result in results], ddof=1)
        assert claimed_sd == pytest.approx(real_sd, rel=0.21)


@pytest.mark.parametrize("wins", [0, 70, 1000])
def test_for_wins_and_losses_alone_the_interval_is_clopper_and_pearsons(wins):
    share = wins / 1000
    exact = binomtest(wins, 1000).proportion_ci()
    assert score_interval(share, share * (1 - share), 1000) == pytest.approx(exact, abs=1e-4)


def test_one_win_in_200_is_not_sure_to_be_more_than_a_fluke():
    points = np.array([0.5] + [0] * 99)
    low, high = score_interval(0.005, points.var(), 100)
    assert low < 0.00013 < 0.0275 < high < 0.05  # the inner two are exact for independent games


def test_a_comparison_covers_the_true_difference():
    """Of 100 intervals at 95%, fewer than 88 hold once in a thousand."""
    true_difference = striker_less_highest(games=50_000, seed=1000).difference
    intervals = [striker_less_highest(games=100, seed=seed).interval for seed in range(100)]
    assert sum(low <= true_difference <= high for low, high in intervals) >= 88


def test_a_comparison_is_paired_by_deal():
    report = evaluate("striker", SMALL, games=40)
    assert width(report.compare(report)) < width(report) / 2


def test_a_pickled_report_still_compares_and_one_from_stored_figures_does_not():
    report = evaluate("striker", SMALL, games=40)
    assert pickle.loads(pickle.dumps(report)).compare(report) == report.compare(report)
    stored = Report(**{**vars(report), "deal_points": None})
    with pytest.raises(KrigError, match="each deal's points"):
        stored.compare(report)


@pytest.mark.parametrize(
    ("name", "value"), [("seed", 1), ("games", 42), ("rules", replace(SMALL, hand=2))]
)
def test_reports_of_other_games_do_not_compare(name, value):
    keywords = {"rules": SMALL, "games": 40, "seed": 0}
    report = evaluate("striker", **keywords)
    with pytest.raises(KrigError, match=f"same {name}"):
        report.compare(evaluate("top", **keywords | {name: value}))
