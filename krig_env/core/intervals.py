"""95% confidence intervals, and how tables write them."""

import math
from collections.abc import Sequence

Z = 1.959964  # the normal distribution's 97.5% quantile
Interval = tuple[float, float]


def share_interval(count: int, total: int) -> Interval:
    """Return Wilson's interval for a share.

    Args:
        count: The successes.
        total: The trials. With none, the interval is all of 0 to 1.

    Returns:
        The low and the high end.
    """
    if total == 0:
        return 0.0, 1.0
    middle = (count + Z**2 / 2) / (total + Z**2)
    half_width = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    low = 0.0 if count == 0 else middle - half_width
    high = 1.0 if count == total else middle + half_width
    return low, high


def score_interval(mean: float, variance: float, total: int) -> Interval:
    """Return Korn and Graubard's interval for a mean of values from 0 to 1.

    That is Clopper and Pearson's, for the number of coin tosses that would be as precise. A sample
    may have missed the rare values, so it gets half the variance of one more at the far end.

    Args:
        mean: The values' mean.
        variance: The variance of one value.
        total: The number of values.

    Returns:
        The low and the high end.
    """
    from scipy.special import betaincinv  # SciPy is slow to import

    variance += max(mean, 1 - mean) ** 2 / (2 * total)
    design_effect = variance / (mean * (1 - mean)) if 0 < mean < 1 else 1
    tosses = total / min(design_effect, 1) * (Z / _student_quantile(total)) ** 2
    won = mean * tosses
    lost = (1 - mean) * tosses
    low = float(betaincinv(won, lost + 1, 0.025)) if won else 0.0
    high = float(betaincinv(won + 1, lost, 0.975)) if lost else 1.0
    return low, high


def difference_interval(mean: float, variance: float, total: int, step: float) -> Interval:
    """Return Student's interval for a mean of differences from -1 to 1.

    It is as wide as if one more difference had been seen, `step` away from the mean. So a sample
    in which all differences are equal does not claim to be exact.

    Args:
        mean: The differences' mean.
        variance: The variance of one difference.
        total: The number of differences.
        step: How far apart two differences can be expected to lie.

    Returns:
        The low and the high end.
    """
    spread = math.sqrt(variance * total + step**2)
    half_width = _student_quantile(total) * spread / max(total - 1, 1)
    return max(mean - half_width, -1.0), min(mean + half_width, 1.0)


def _student_quantile(total: int) -> float:
    """Return the 97.5% quantile of Student's t, for a sample of this size."""
    from scipy.special import stdtrit

    return float(stdtrit(max(total - 1, 1), 0.975))


def share_text(count: int, total: int, digits: int = 1) -> str:
    """Write a share with Wilson's interval.

    Args:
        count: The successes.
        total: The trials.
        digits: The decimals of each percentage.

    Returns:
        A text such as "93.1% (92.0 to 94.2)", or "-" if there are no trials.
    """
    if total == 0:
        return "-"
    low, high = share_interval(count, total)
    return f"{count / total:.{digits}%} ({100 * low:.{digits}f} to {100 * high:.{digits}f})"


def score_text(score: float | None, interval: Sequence[float] | None) -> str:
    """Write a score with its interval.

    Args:
        score: From 0 to 1.
        interval: Its low and high end.

    Returns:
        A text such as "93.1% (92.0 to 94.2)", or "-" if either is None.
    """
    if score is None or interval is None:
        return "-"
    low, high = interval
    return f"{score:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def mean_text(mean: float | None, sd: float | None, total: int) -> str:
    """Write a mean with its normal interval.

    Args:
        mean: The mean, or None if there are no values.
        sd: The standard deviation of one value, or None to leave out the interval.
        total: The number of values.

    Returns:
        A text such as "12.50 (12.10 to 12.90)", or "-" if there is no mean.
    """
    if mean is None:
        return "-"
    if sd is None:
        return f"{mean:.2f}"
    half_width = Z * sd / math.sqrt(total)
    return f"{mean:.2f} ({mean - half_width:.2f} to {mean + half_width:.2f})"
