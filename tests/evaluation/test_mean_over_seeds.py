"""The mean score of agents that differ only in their seed, and its interval."""

import statistics

import numpy as np
import pytest
from scipy import special, stats

from krig_env import KrigError, Rules, evaluate, mean_over_seeds
from krig_env.evaluation.seeds import interval_over_seeds

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
TRIALS = 1000
FEWEST_COVERED = 927  # of so many intervals at 95%, fewer hold less than once in a thousand


def simulated_agents(rng, *, seeds, deals, level, seed_sd, deal_sd):
    """Return each agent's score on each deal, in two games, and the mean over all seeds and deals.

    An agent wins a game if `level`, its skill, the deal's luck and its own luck add up to over 0.
    """
    skill = rng.normal(0, seed_sd, (seeds, 1))
    deal_luck = rng.normal(0, deal_sd, (1, deals))
    win_probability = special.ndtr(level + skill + deal_luck)
    true_mean = special.ndtr(level / np.sqrt(1 + seed_sd**2 + deal_sd**2))
    return rng.binomial(2, win_probability) / 2, true_mean


def times_covered(**population):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(TRIALS):
        scores, true_mean = simulated_agents(rng, **population)
        low, high = interval_over_seeds(scores)
        if low <= true_mean <= high:
            covered += 1
    return covered


@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize(
    ("level", "seed_sd", "deal_sd"),
    [(0, 0.3, 0), (0.5, 0.1, 1), (0.5, 0, 3), (2.3, 0.1, 0.5)],
    ids=["seeds differ", "both matter", "the deal decides", "near 100%"],
)
def test_the_interval_covers_the_mean_over_all_seeds_and_deals(seeds, level, seed_sd, deal_sd):
    covered = times_covered(seeds=seeds, deals=100, level=level, seed_sd=seed_sd, deal_sd=deal_sd)
    assert covered >= FEWEST_COVERED


def test_it_covers_the_mean_of_skewed_scores():
    """These lie near 100% with a long tail, and Student's interval alone covers about 90%."""
    assert times_covered(seeds=5, deals=1000, level=2, seed_sd=0.4, deal_sd=0.5) >= FEWEST_COVERED


def test_where_only_the_seeds_matter_it_is_students_interval():
    """With 100,000 deals the deals' own margin is near 0.0002, and adds far less than that."""
    rng = np.random.default_rng(0)
    scores, _ = simulated_agents(rng, seeds=5, deals=100_000, level=0, seed_sd=0.3, deal_sd=0)
    student = stats.ttest_1samp(scores.mean(axis=1), 0).confidence_interval()
    assert interval_over_seeds(scores) == pytest.approx(student, abs=1e-4)


def test_where_all_agents_play_alike_it_is_the_interval_of_one():
    report = evaluate("saver", SMALL, games=200)
    mean = mean_over_seeds([report] * 3)
    assert mean.interval == pytest.approx(report.interval)


def test_the_mean_and_the_spread_are_those_of_the_scores():
    names = ["saver", "striker", "highest"]
    reports = [evaluate(name, SMALL, games=200, opponent="top") for name in names]
    scores = [report.score for report in reports]
    mean = mean_over_seeds(reports)
    assert mean.policies == names
    assert mean.score == pytest.approx(statistics.mean(scores))
    assert mean.sd == pytest.approx(statistics.stdev(scores))
    assert f"{mean.score:.1%}" in str(mean)


def test_too_few_reports_or_those_of_other_deals_are_refused():
    report = evaluate("saver", SMALL, games=20)
    with pytest.raises(KrigError, match="two reports or more"):
        mean_over_seeds([report])
    with pytest.raises(KrigError, match="same seed"):
        mean_over_seeds([report, evaluate("saver", SMALL, games=20, seed=1)])
    with pytest.raises(KrigError, match=r"a Report from evaluate, not 0\.5"):
        mean_over_seeds([0.5, 0.6])
