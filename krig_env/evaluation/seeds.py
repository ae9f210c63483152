"""The score of a way of training: the mean over agents that differ only in their seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from krig_env.core.checks import is_list, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.intervals import Interval, score_interval, score_text
from krig_env.engine import Floats
from krig_env.evaluation.report import Report, check_same_games
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class SeedMean(Tabulated):
    """The mean score of several agents that were trained alike, but for their seed.

    Attributes:
        policies: The names of the agents.
        score: The mean of their scores.
        sd: The standard deviation of their scores.
        interval: A 95% interval for the mean over all seeds and all deals.
    """

    policies: list[str]
    score: float
    sd: float
    interval: Interval

    def _title(self) -> str:
        return f"The mean over {len(self.policies)} seeds: {', '.join(self.policies)}"

    def _rows(self) -> Rows:
        return [
            ["score, with 95% interval", score_text(self.score, self.interval)],
            ["standard deviation, in points", f"{100 * self.sd:.1f}"],
        ]


def mean_over_seeds(reports: Sequence[Report]) -> SeedMean:
    """Average the scores of agents that were trained alike, each with a seed of its own.

    The interval of one report covers the luck of the deals. This one covers the luck of the
    training too, and so serves to compare two ways of training.

    Args:
        reports: Two or more reports from `evaluate`, with the same rules, games, opponent and
            `seed`. It is the seed of the training that differs, and not that of the deals.

    Returns:
        The mean, the spread over the seeds, and a 95% interval for the mean.

    Raises:
        KrigValueError: If there are fewer than two reports, or they are not of the same games.
    """
    if not is_list(reports):
        raise KrigTypeError(f"mean_over_seeds takes a list of reports, not {short_repr(reports)}")
    if len(reports) < 2:
        raise KrigValueError(f"a mean over seeds needs two reports or more, not {len(reports)}")
    check_same_games(reports)
    scores = np.array([report.score for report in reports])
    return SeedMean(
        policies=[report.label for report in reports],
        score=float(scores.mean()),
        sd=float(scores.std(ddof=1)),
        interval=interval_over_seeds(np.array([report.deal_scores() for report in reports])),
    )


def interval_over_seeds(deal_scores: Floats) -> Interval:
    """Return a 95% interval for a mean score, where both the agents and the deals are samples.

    Student's interval over the agents' scores would be too narrow: all have met the same deals, so
    the luck that they share does not show in their spread. That luck gets an interval of its own,
    from the covariance between agents. The two margins then add as independent errors do.

    Args:
        deal_scores: The score of each agent (row) on each deal (column).

    Returns:
        The lower and the upper end.
    """
    seeds, deals = deal_scores.shape
    scores = deal_scores.mean(axis=1)
    mean = float(scores.mean())
    seed_low, seed_high = _interval_of_scores(scores)

    covariances = np.cov(deal_scores, bias=True)
    between_agents = covariances[~np.eye(seeds, dtype=bool)]
    shared_variance = max(float(between_agents.mean()), 0.0)
    deal_low, deal_high = score_interval(mean, shared_variance, deals)

    low = mean - math.hypot(mean - seed_low, mean - deal_low)
    high = mean + math.hypot(seed_high - mean, deal_high - mean)
    return max(low, 0.0), min(high, 1.0)


def _interval_of_scores(scores: Floats) -> Interval:
    """Return Student's interval for a mean score, widened to hold that on the scale of log odds.

    Scores near 0 or 1 have a long tail toward the middle, which a few seeds are likely to miss.
    """
    from scipy.special import expit, logit, stdtrit  # SciPy is slow to import

    mean = float(scores.mean())
    margin = float(stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / math.sqrt(len(scores)))
    if margin == 0:
        return mean, mean
    in_log_odds = margin / (mean * (1 - mean))
    low = float(expit(logit(mean) - in_log_odds))
    high = float(expit(logit(mean) + in_log_odds))
    return min(low, mean - margin), max(high, mean + margin)
