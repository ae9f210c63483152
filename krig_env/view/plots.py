"""Every plot, in one style. Each function returns a Matplotlib figure and needs no display."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from numpy.typing import NDArray

from krig_env.core.checks import printable
from krig_env.core.files import Where, replacing
from krig_env.core.intervals import share_interval

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito
GREY = "#666666"
LEVEL_DASHES = ("--", ":", "-.")
MOST_BARS = 60  # in the histogram of lengths
SHOWN_SHARE = 0.999  # of the games; the histogram leaves out the longest
SHARE_OF_GAMES = "share of games, with 95% interval"

Interval = tuple[float, float]
Curve = Sequence[Sequence[int]]
"""Points of (steps, wins, games)."""
Scored = tuple[float, Interval]
"""A score and its interval."""


class _Estimates(NamedTuple):
    """Values, each with the ends of its interval."""

    values: NDArray[np.float64]
    lows: NDArray[np.float64]
    highs: NDArray[np.float64]

    @property
    def error_bars(self) -> NDArray[np.float64]:
        return np.array([self.values - self.lows, self.highs - self.values])


def new_figure(width: float = 7, height: float = 4) -> Figure:
    """Return an empty figure of this size in inches."""
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def plain(text: str) -> str:
    """Escape a user's text, which Matplotlib would take for a formula if it has dollar signs."""
    return printable(text).replace("$", r"\$")


def style(axes: Axes, title: str, x: str, y: str) -> None:
    """Give a panel its labels and the look that all our plots share.

    Args:
        axes: The panel.
        title: The text above it.
        x: The label of the horizontal axis.
        y: The label of the vertical axis.
    """
    axes.set_title(plain(title), loc="left", fontsize=11, fontweight="bold")
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")


def save(figure: Figure, path: Where) -> None:
    """Write a figure in the format that the path's suffix names, replacing any old file whole."""
    with replacing(path) as draft:
        figure.savefig(draft)


def learning_curves(
    panels: Mapping[str, Mapping[str, Sequence[Curve]]], levels: Mapping[str, float] | None = None
) -> Figure:
    """Plot the share of games won against the steps of training.

    A line's band is the 95% interval of a single curve. Several curves under one label are drawn
    as their mean, with a band from the lowest to the highest.

    Args:
        panels: For each panel's title, the curves under each label: one for each seed.
        levels: Up to three labelled shares, drawn as dashed lines across every panel.

    Returns:
        The figure.
    """
    figure = new_figure(max(7, 3.8 * len(panels)))
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
        for colour, (label, curves) in zip(cycle(COLOURS), lines.items()):
            _draw_learning_curve(axes, curves, label, colour)
        for dashes, (label, level) in zip(LEVEL_DASHES, (levels or {}).items(), strict=False):
            axes.axhline(level, color=GREY, linestyle=dashes, linewidth=1.2, label=plain(label))
        style(axes, title, "training steps", "games won")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(frameon=False, loc="center right" if levels else "lower right")
    return figure


def simulation(lengths: Sequence[int], outcomes: Mapping[str, int], title: str) -> Figure:
    """Plot the distribution of the games' lengths beside the share of each outcome.

    Args:
        lengths: At index `r`, the number of games that took `r` rounds.
        outcomes: The number of games for each outcome's label.
        title: The text above both panels.

    Returns:
        The figure.
    """
    figure = new_figure(10.5)
    figure.suptitle(plain(title), x=0.01, horizontalalignment="left", color=GREY, wrap=True)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_lengths(left, lengths)
    _draw_outcomes(right, outcomes)
    return figure


def scores(figures: Mapping[str, Scored], title: str, even: float) -> Figure:
    """Plot a bar for each score of a report.

    Args:
        figures: The score and its interval for each label. Labels that begin with "against" are
            matches, and get another colour than the rest.
        title: The text above the plot.
        even: The score of one policy in every seat, which is drawn as a dashed line.

    Returns:
        The figure.
    """
    figure = new_figure(7.5, 1.3 + 0.33 * len(figures))
    figure.suptitle(plain(title), x=0.01, horizontalalignment="left", fontsize=11, wrap=True)
    axes = figure.subplots()
    estimates = _Estimates(
        values=np.array([score for score, _ in figures.values()]),
        lows=np.array([low for _, (low, _) in figures.values()]),
        highs=np.array([high for _, (_, high) in figures.values()]),
    )
    colours = [COLOURS[0] if label.startswith("against") else COLOURS[1] for label in figures]
    style(axes, "", "points in a game, with 95% interval (dashed: an even game)", "")
    _draw_bars(axes, list(figures), estimates, colours, decimals=1)
    axes.axvline(even, color=GREY, linestyle="--", linewidth=1, zorder=0)
    axes.set_xlim(0, 1.12)
    return figure


def heat_map(
    names: Sequence[str],
    rates: Sequence[Sequence[float | None]],
    intervals: Sequence[Sequence[Interval | None]],
) -> Figure:
    """Plot the score of each policy against each other one.

    Args:
        names: The policies, for the rows and the columns alike.
        rates: The score of each row against each column, or None where they did not play.
        intervals: The 95% interval of each score.

    Returns:
        The figure.
    """
    size = len(names)
    figure = new_figure(3.4 + 0.85 * size, 2 + 0.62 * size)
    axes = figure.subplots()
    shades = colormaps["RdBu"].with_extremes(bad="#f0f0f0")
    image = axes.imshow(np.array(rates, float), cmap=shades, vmin=0, vmax=1, aspect="auto")
    for row, column in np.ndindex(size, size):
        rate = rates[row][column]
        interval = intervals[row][column]
        if rate is not None and interval is not None:
            _write_cell(axes, row, column, rate, interval)

    labels = [plain(name[-28:]) for name in names]
    style(axes, "Score, with 95% interval", "against", "policy")
    axes.grid(visible=False)
    axes.set_xticks(range(size), labels, rotation=30, ha="right")
    axes.set_yticks(range(size), labels)
    figure.colorbar(image, format=PercentFormatter(1))
    return figure


def _shares(counts: Sequence[int], totals: Sequence[int]) -> _Estimates:
    """Return each count as a share of its total, with its 95% interval."""
    intervals = [share_interval(count, total) for count, total in zip(counts, totals, strict=True)]
    lows, highs = np.array(intervals).reshape(-1, 2).T
    shares = np.array(counts, float) / np.maximum(np.array(totals, float), 1)
    return _Estimates(shares, lows, highs)


def _draw_learning_curve(axes: Axes, curves: Sequence[Curve], label: str, colour: str) -> None:
    """Draw one line with its band, as far as the shortest of its curves goes."""
    tables = [np.array(curve, int) for curve in curves if len(curve)]
    shortest = min(tables, key=lambda table: table[-1, 0], default=np.zeros((0, 3), int))
    steps, wins, games = shortest.T
    if len(tables) > 1:
        rates = np.array([_win_rates_at(steps, table) for table in tables])
        estimates = _Estimates(rates.mean(axis=0), rates.min(axis=0), rates.max(axis=0))
        label += f" (mean and range of {len(tables)} seeds)"
    else:
        estimates = _shares(wins.tolist(), games.tolist())

    label = "\n".join(plain(line) for line in label.split("\n"))
    axes.plot(steps, estimates.values, ".-", markersize=3, color=colour, label=label)
    axes.fill_between(steps, estimates.lows, estimates.highs, color=colour, alpha=0.15, linewidth=0)


def _win_rates_at(steps: NDArray[np.int64], curve: NDArray[np.int64]) -> NDArray[np.float64]:
    """Interpolate a curve's share of games won at other steps than its own."""
    own_steps, wins, games = curve.T
    return np.interp(steps, own_steps, wins / np.maximum(games, 1))


def _draw_lengths(axes: Axes, lengths: Sequence[int]) -> None:
    style(axes, "Length of games won or drawn", "rounds", SHARE_OF_GAMES)
    total = sum(lengths)
    if total == 0:
        axes.text(0.5, 0.5, "no game was won or drawn", ha="center", color=GREY)
        return

    shown = int(np.searchsorted(np.cumsum(lengths), SHOWN_SHARE * total)) + 1
    # A wider bar covers an even number of lengths, since odd ones can be rarer than even ones.
    width = 1 if shown <= MOST_BARS else 2 * math.ceil(shown / (2 * MOST_BARS))
    starts = range(0, shown, width)
    counts = [sum(lengths[start : start + width]) for start in starts]
    shares = _shares(counts, [total] * len(counts))
    axes.bar(
        np.array(starts) + (width - 1) / 2,
        shares.values,
        width=0.9 * width,
        yerr=shares.error_bars,
        color=COLOURS[0],
        ecolor=GREY,
        error_kw={"linewidth": 0.8},
    )
    axes.set_xlabel(f"rounds, in bars of {width} (the longest game took {len(lengths) - 1:,})")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_outcomes(axes: Axes, outcomes: Mapping[str, int]) -> None:
    counts = list(outcomes.values())
    shares = _shares(counts, [sum(counts)] * len(counts))
    style(axes, "Outcomes", SHARE_OF_GAMES, "outcome")
    _draw_bars(axes, list(outcomes), shares, [COLOURS[0]], decimals=2)
    axes.set_xlim(0, 1.25 * shares.highs.max())


def _draw_bars(
    axes: Axes, labels: Sequence[str], estimates: _Estimates, colours: Sequence[str], decimals: int
) -> None:
    """Draw horizontal bars from the top down, each with its interval and its value in percent."""
    places = range(len(labels))
    axes.barh(places, estimates.values, xerr=estimates.error_bars, color=colours, ecolor=GREY)
    for place, value, high in zip(places, estimates.values, estimates.highs, strict=True):
        axes.annotate(f"  {value:.{decimals}%}", (high, place), va="center", fontsize=9)
    axes.grid(visible=False, axis="y")
    axes.set_yticks(places, [plain(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _write_cell(axes: Axes, row: int, column: int, rate: float, interval: Interval) -> None:
    """Write a score and its interval in a cell of the heat map, in an ink that shows on it."""
    ink = "white" if abs(rate - 0.5) > 0.3 else "black"
    low, high = interval
    axes.text(column, row, f"{rate:.1%}", fontsize=10, fontweight="bold", color=ink, ha="center")
    span = f"{100 * low:.1f}-{100 * high:.1f}"
    axes.text(column, row + 0.27, span, fontsize=7.5, color=ink, ha="center")
