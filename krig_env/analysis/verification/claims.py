"""A claim of `krig verify`, and the tolerances within which a sample bears one out.

A sampled claim holds within Z standard errors, plus the precision of its source. A right engine
fails such a claim once in 147,000 runs, so under 147 of them keep false alarms below 1 in 1,000.
"""

import math
from dataclasses import dataclass

from scipy import stats

from krig_env.analysis.simulation.summary import Summary
from krig_env.engine import Ints

Z = 4.5
GAMES = 200_000  # in a usual sample


@dataclass(frozen=True)
class Claim:
    """One line of `krig verify`.

    Attributes:
        claim: What is measured, in words.
        source: Who or what gives the expected figure.
        expected: That figure.
        measured: What this engine gives.
        tolerance: How far the two may be apart.
        ok: Whether they are that close.
    """

    claim: str
    source: str
    expected: float
    measured: float
    tolerance: float
    ok: bool


def within(claim: str, source: str, *, expected: float, measured: float, tolerance: float) -> Claim:
    """Judge a claim.

    Args:
        claim: What is measured.
        source: Who gives the expected figure.
        expected: That figure.
        measured: Ours.
        tolerance: How far the two may be apart.

    Returns:
        The claim with its verdict. A measurement that is NaN fails.
    """
    holds = bool(abs(measured - expected) <= tolerance)
    return Claim(claim, source, float(expected), float(measured), float(tolerance), holds)


def share(claim: str, source: str, *, expected: float, count: int, rounding: float = 0) -> Claim:
    """Judge a claim about a share of `GAMES` games.

    Args:
        claim: What is counted.
        source: Who gives the expected share.
        expected: That share.
        count: The games in which it happened here.
        rounding: How far the source's figure may be from the truth.

    Returns:
        The claim with its verdict.
    """
    error = math.sqrt(expected * (1 - expected) / GAMES)
    tolerance = Z * error + rounding
    return within(claim, source, expected=expected, measured=count / GAMES, tolerance=tolerance)


def mean_rounds(
    claim: str,
    source: str,
    *,
    expected: float,
    sample: Summary,
    source_games: float = math.inf,
    rounding: float = 0,
    less: float = 0,
) -> Claim:
    """Judge a claim about the mean length of a game.

    Args:
        claim: What is measured.
        source: Who gives the expected mean.
        expected: That mean.
        sample: Our games.
        source_games: The size of the source's sample, if it is one.
        rounding: How far the source's figure may be from what it found.
        less: The rounds in a mean game that we count and the source does not.

    Returns:
        The claim with its verdict.
    """
    finished = max(1, sum(sample.lengths))
    error = (sample.sd_rounds or 0) * math.sqrt(1 / finished + 1 / source_games)
    measured = (sample.mean_rounds or 0) - less
    tolerance = Z * error + rounding
    return within(claim, source, expected=expected, measured=measured, tolerance=tolerance)


def equally_often(claim: str, counts: Ints, *, degrees: int, scale: float = 1) -> Claim:
    """Judge by Pearson's chi-squared whether some outcomes are equally likely.

    Args:
        claim: What is counted.
        counts: How often each outcome occurred.
        degrees: The degrees of freedom, which is what the statistic should come to.
        scale: A factor that makes the statistic a chi-squared variable.

    Returns:
        The claim with its verdict.
    """
    statistic = scale * ((counts - counts.mean()) ** 2).sum() / counts.mean()
    highest = stats.chi2.isf(stats.norm.sf(Z), degrees)
    return within(
        f"{claim} (chi-squared)",
        "rules",
        expected=degrees,
        measured=statistic,
        tolerance=highest - degrees,
    )
