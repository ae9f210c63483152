"""95% intervals."""

import math
from collections.abc import Sequence

Z = 1.959964
Interval = tuple[float, float]


def share_interval(count: int, total: int) -> Interval:
    """Wilson's interval for a share. With no trials it is everything."""
    if total == 0:
        return 0.0, 1.0
    middle = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    return 0.0 if count == 0 else middle - half, 1.0 if count == total else middle + half


def share_text(count: int, total: int, digits: int = 1) -> str:
    """Such as "93.1% (92.0 to 94.2)"."""
    if total == 0:
        return "-"
    low, high = (f"{100 * end:.{digits}f}" for end in share_interval(count, total))
    return f"{count / total:.{digits}%} ({low} to {high})"


def score_interval(mean: float, variance: float, total: int) -> Interval:
    """Korn and Graubard's interval for a mean of `total` values from 0 to 1, with this variance.

    That is Clopper and Pearson's, for the number of coin tosses that would be as precise. A sample
    may have missed the rare values, so it gets half the variance of one more at the far end.
    """
    from scipy.special import betaincinv

    variance += max(mean, 1 - mean) ** 2 / (2 * total)
    effect = variance / (mean * (1 - mean)) if 0 < mean < 1 else 1
    tosses = total / min(effect, 1) * (Z / _student(total)) ** 2
    won, lost = mean * tosses, (1 - mean) * tosses
    low, high = betaincinv(won, lost + 1, 0.025), betaincinv(won + 1, lost, 0.975)
    return float(low) if won else 0.0, float(high) if lost else 1.0


def difference_interval(mean: float, variance: float, total: int, step: float) -> Interval:
    """Student's interval for a mean of differences, as if one more `step` apart had been seen."""
    half = _student(total) * math.sqrt(variance * total + step**2) / max(total - 1, 1)
    return max(mean - half, -1.0), min(mean + half, 1.0)


def _student(total: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(total - 1, 1), 0.975))


def score_text(score: float | None, interval: Sequence[float] | None) -> str:
    if score is None or interval is None:
        return "-"
    return f"{score:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def mean_text(mean: float | None, sd: float | None, total: int) -> str:
    if mean is None or sd is None:
        return "-" if mean is None else f"{mean:.2f}"
    half = Z * sd / math.sqrt(total)
    return f"{mean:.2f} ({mean - half:.2f} to {mean + half:.2f})"
