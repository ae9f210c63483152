"""The interval of a score holds the true score often enough, and is not needlessly wide."""

import math

import numpy as np
import pytest

from krig_env.core.intervals import Z, score_interval


def simulated_intervals(seats, deals, score, alike, rng, trials=2000):
    """In a share `alike` of the deals all games end alike; in the rest they are independent."""
    independent = rng.binomial(seats, score, (trials, deals)) / seats
    is_alike = rng.random(independent.shape) < alike
    points = np.where(is_alike, rng.random(independent.shape) < score, independent)
    moments = zip(points.mean(axis=1), points.var(axis=1), strict=True)
    return points, np.array([score_interval(mean, variance, deals) for mean, variance in moments])


@pytest.mark.parametrize("seats", [2, 3, 4, 8])
@pytest.mark.parametrize("games", [100, 200, 1000])
def test_the_interval_covers_the_true_score(seats, games):
    """A coverage of 95% is measured to 0.5 points in 2,000 trials, and 94% is the promise."""
    rng = np.random.default_rng([seats, games])
    for score in (0.005, 0.02, 0.08, 0.3, 0.5, 0.92, 0.995):
        for alike in (0, 0.3):
            _, ends = simulated_intervals(seats, math.ceil(games / seats), score, alike, rng)
            covered = (ends[:, 0] <= score) & (score <= ends[:, 1])
            assert covered.mean() >= 0.94, (score, alike)


@pytest.mark.parametrize("seats", [2, 8])
@pytest.mark.parametrize("score", [0.005, 0.1, 0.5, 0.92])
def test_at_4000_games_it_is_at_most_a_quarter_wider_than_wilsons(seats, score):
    """Wilson's interval is given the variance of the deals."""
    deals = 4000 // seats
    points, ends = simulated_intervals(seats, deals, score, 0, np.random.default_rng(0), 200)
    wilsons = 2 * Z * np.sqrt(points.var(axis=1) * deals + Z**2 / 4) / (deals + Z**2)
    assert np.diff(ends).mean() <= 1.25 * wilsons.mean()
