"""95% intervals."""

import math
from collections.abc import Sequence

Z = 1.959964


def share_interval(count: int, total: int) -> tuple[float, float]:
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


def score_interval(mean: float, variance: float, total: int) -> tuple[float, float]:
    """Wilson's interval for a mean of values from 0 to 1, with their own variance in it."""
    middle = (mean * total + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(variance * total + Z**2 / 4) / (total + Z**2)
    return min(mean, max(0.0, middle - half)), max(mean, min(1.0, middle + half))


def score_text(score: float | None, interval: Sequence[float] | None) -> str:
    if score is None or interval is None:
        return "-"
    return f"{score:.1%} ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})"


def mean_text(mean: float | None, sd: float | None, total: int) -> str:
    if mean is None or sd is None:
        return "-" if mean is None else f"{mean:.2f}"
    half = Z * sd / math.sqrt(total)
    return f"{mean:.2f} ({mean - half:.2f} to {mean + half:.2f})"
