"""Every plot, in one style. Each function returns a Matplotlib figure and needs no display."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from krig_env.core.checks import printable
from krig_env.core.files import Where, replacing
from krig_env.core.intervals import share_interval

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito
GREY = "#666666"
Curve = Sequence[Sequence[int]]  # points of (steps, wins, games)
Scored = tuple[float, tuple[float, float]]  # a score and its interval


def new_figure(width: float = 7, height: float = 4) -> Figure:
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def plain(text: str) -> str:
    """A user's text, which Matplotlib would take for a formula if it has dollar signs."""
    return printable(text).replace("$", r"\$")


def style(axes: Any, title: str, x: str, y: str) -> None:
    axes.set_title(plain(title), loc="left", fontsize=11, fontweight="bold")
    axes.set(xlabel=x, ylabel=y, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e6e6")


def _shares(counts: Sequence[int], totals: Sequence[int]) -> tuple[Any, Any, Any]:
    """Shares, with the low and high ends of their intervals."""
    ends = np.array([*map(share_interval, counts, totals)]).reshape(-1, 2)
    return np.array(counts, float) / np.maximum(np.array(totals, float), 1), ends[:, 0], ends[:, 1]


def save(figure: Figure, path: Where) -> None:
    with replacing(path) as draft:
        figure.savefig(draft)


def learning_curves(
    panels: Mapping[str, Mapping[str, Sequence[Curve]]], levels: Mapping[str, float] | None = None
) -> Figure:
    """One panel for each title, and a line for each label.

    Its band is one curve's 95% interval, or reaches from the lowest of several to the highest.
    """
    figure = new_figure(max(7, 3.8 * len(panels)))
    for axes, (title, groups) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for colour, (label, curves) in zip(cycle(COLOURS), groups.items()):
            each = [np.array(curve, int).reshape(-1, 3).T for curve in curves if len(curve)]
            steps, wins, games = min(each, key=lambda one: one[0, -1], default=np.zeros((3, 0)))
            rate, low, high = _shares(wins.tolist(), games.tolist())
            if len(each) > 1:
                rates = np.array(
                    [np.interp(steps, x, won / np.maximum(of, 1)) for x, won, of in each]
                )
                rate, low, high = rates.mean(axis=0), rates.min(axis=0), rates.max(axis=0)
                label += f" (mean and range of {len(each)} seeds)"
            name = "\n".join(map(plain, label.split("\n")))
            axes.plot(steps, rate, ".-", ms=3, color=colour, label=name)
            axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
        for dashes, (label, level) in zip(("--", ":", "-."), (levels or {}).items(), strict=False):
            axes.axhline(level, color=GREY, linestyle=dashes, linewidth=1.2, label=plain(label))
        style(axes, title, "training steps", "games won")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.legend(frameon=False, loc="center right" if levels else "lower right")
    return figure


def simulation(lengths: Sequence[int], outcomes: Mapping[str, int], title: str) -> Figure:
    """The distribution of lengths beside the share of each outcome."""
    figure = new_figure(10.5)
    figure.suptitle(plain(title), x=0.01, horizontalalignment="left", color=GREY, wrap=True)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    style(left, "Length of games won or drawn", "rounds", "share of games, with 95% interval")
    if total := sum(lengths):
        shown = int(np.searchsorted(np.cumsum(lengths), 0.999 * total)) + 1
        width = 1 if shown <= 60 else 2 * -(-shown // 120)  # even, as odd lengths can be rarer
        starts = np.arange(0, shown, width)
        counts = [sum(lengths[start : start + width]) for start in starts.tolist()]
        share, low, high = _shares(counts, [total] * len(counts))
        errors = {"yerr": (share - low, high - share), "ecolor": GREY, "error_kw": {"lw": 0.8}}
        left.bar(starts + (width - 1) / 2, share, 0.9 * width, color=COLOURS[0], **errors)
        left.set_xlabel(f"rounds, in bars of {width} (the longest game took {len(lengths) - 1:,})")
        left.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        left.text(0.5, 0.5, "no game was won or drawn", ha="center", color=GREY)
    share, low, high = _shares([*outcomes.values()], [sum(outcomes.values())] * len(outcomes))
    right.barh([*outcomes], share, xerr=(share - low, high - share), color=COLOURS[0], ecolor=GREY)
    for place, (value, end) in enumerate(zip(share, high, strict=True)):
        right.annotate(f"  {value:.2%}", (end, place), va="center", fontsize=9)
    style(right, "Outcomes", "share of games, with 95% interval", "outcome")
    right.grid(visible=False, axis="y")
    right.set_xlim(0, 1.25 * high.max())
    right.invert_yaxis()
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def scores(figures: Mapping[str, Scored], title: str, even: float) -> Figure:
    """A bar for each figure of a report. `even` is the score of one policy in every seat."""
    figure = new_figure(7.5, 1.3 + 0.33 * len(figures))
    axes, places = figure.subplots(), range(len(figures))
    values, low, high = np.array([(score, *ends) for score, ends in figures.values()]).T
    colours = [COLOURS[0 if label.startswith("against") else 1] for label in figures]
    axes.barh(places, values, xerr=(values - low, high - values), color=colours, ecolor=GREY)
    for place in places:
        axes.annotate(f"  {values[place]:.1%}", (high[place], place), va="center", fontsize=9)
    axes.axvline(even, color=GREY, linestyle="--", linewidth=1, zorder=0)
    figure.suptitle(plain(title), x=0.01, horizontalalignment="left", fontsize=11, wrap=True)
    style(axes, "", "points in a game, with 95% interval (dashed: an even game)", "")
    axes.grid(visible=False, axis="y")
    axes.set_yticks(places, map(plain, figures))
    axes.set(xlim=(0, 1.12), ylim=(len(figures) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def heat_map(names: Sequence[str], rates: Any, intervals: Any) -> Figure:
    """Scores of rows against columns, each with its interval."""
    size, labels = len(names), [plain(name[-28:]) for name in names]
    figure = new_figure(3.4 + 0.85 * size, 2 + 0.62 * size)
    axes = figure.subplots()
    shades = colormaps["RdBu"].with_extremes(bad="#f0f0f0")
    image = axes.imshow(np.array(rates, float), cmap=shades, vmin=0, vmax=1, aspect="auto")
    for i, j in np.ndindex(size, size):
        if (rate := rates[i][j]) is not None:
            ink: Any = {"color": "white" if abs(rate - 0.5) > 0.3 else "black", "ha": "center"}
            low, high = intervals[i][j]
            axes.text(j, i, f"{rate:.1%}", fontsize=10, fontweight="bold", **ink)
            axes.text(j, i + 0.27, f"{100 * low:.1f}-{100 * high:.1f}", fontsize=7.5, **ink)
    style(axes, "Score, with 95% interval", "against", "policy")
    axes.grid(visible=False)
    axes.set_xticks(range(size), labels, rotation=30, ha="right")
    axes.set_yticks(range(size), labels)
    figure.colorbar(image, format=PercentFormatter(1))
    return figure
