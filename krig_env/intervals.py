"""95% intervals."""

import math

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


def mean_text(mean: float | None, sd: float | None, total: int) -> str:
    if mean is None or sd is None:
        return "-" if mean is None else f"{mean:.2f}"
    half = Z * sd / math.sqrt(total)
    return f"{mean:.2f} ({mean - half:.2f} to {mean + half:.2f})"
