"""From the memory benchmark's results to its gaps, horizons, tables and plots."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import mean
from types import ModuleType
from typing import NamedTuple

import numpy as np
from baseline_runs import BUDGET, GAMES, LEARNERS, SCRIPTED, SIZES, TASKS, Result
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tabulate import tabulate

POLICIES = [*SCRIPTED, *LEARNERS]
as_steps = EngFormatter(sep="")


class Row(NamedTuple):
    """One policy on one task with one budget: a result for each seed."""

    policy: str
    steps: int
    is_own: bool  # or shipped
    results: list[Result]

    @property
    def score(self) -> float:
        """The mean over its seeds."""
        return mean(result.score for result in self.results)

    @property
    def label(self) -> str:
        """What the table calls it."""
        name = LEARNERS[self.policy].label if self.policy in LEARNERS else self.policy
        return f"{name} (yours)" if self.is_own else name

    @property
    def full_label(self) -> str:
        """What a plot calls it, which has no column for the budget."""
        return self.label if self.steps == BUDGET else f"{self.label}, {as_steps(self.steps)} steps"


Table = dict[str, list[Row]]  # by task


def make_table(shipped: list[Result], own: list[Result]) -> Table:
    """Gather results into rows. A user's stand beside the shipped ones, and never mix with them."""
    groups = defaultdict(list)
    for result in [*shipped, *(result for result in own if result not in shipped)]:
        if not result.tuning:
            groups[result.task, result.policy, result.steps, result not in shipped].append(result)
    table: Table = {task: [] for task in TASKS}
    for (task, policy, steps, is_own), results in groups.items():
        table[task].append(Row(policy, steps, is_own, results))
    return {task: sorted(rows, key=place_of) for task, rows in table.items() if rows}


def place_of(row: Row) -> tuple[int, int, bool]:
    """Return what rows are sorted by."""
    return POLICIES.index(row.policy), row.steps, row.is_own


def end_of_gap(rows: Iterable[Row], end: str, steps: int = BUDGET) -> Row | None:
    """Return the best agent without memory, as the "floor" or the "ceiling" for a budget.

    One that had less than the protocol's steps or games is left out, and so is one that had more
    steps than both those and `steps`.
    """
    candidates = [
        row
        for row in rows
        if row.policy in LEARNERS
        and LEARNERS[row.policy].sets == end
        and BUDGET <= row.steps <= max(steps, BUDGET)
        and row.results[0].games >= GAMES
    ]
    return max(candidates, key=lambda row: row.score, default=None)


def gap_closed(rows: list[Row], row: Row) -> float | None:
    """Return the share of its task's gap that a row closes, or None if there is no gap."""
    floor = end_of_gap(rows, "floor", row.steps)
    ceiling = end_of_gap(rows, "ceiling", row.steps)
    if floor is None or ceiling is None or ceiling.score <= floor.score:
        return None
    return (row.score - floor.score) / (ceiling.score - floor.score)


def shares_by_ranks(table: Table) -> list[tuple[Row, list[float]]]:
    """Return for each agent with a memory and every size a row of it, and its shares by size."""
    found = defaultdict(list)
    for task in SIZES.values():
        for row in table.get(task, []):
            share = gap_closed(table[task], row)
            if share is not None and row.policy in LEARNERS and not LEARNERS[row.policy].sets:
                found[row.full_label].append((row, share))
    complete = [pairs for pairs in found.values() if len(pairs) == len(SIZES)]
    return [(pairs[0][0], [share for _, share in pairs]) for pairs in complete]


def horizon(shares: list[float]) -> int | None:
    """Return the largest of `SIZES` up to which all these shares are a half or more, if any."""
    largest = None
    for ranks, share in zip(SIZES, shares, strict=True):
        if share < 0.5:
            break
        largest = ranks
    return largest


def markdown(lines: list[list[str]], headers: list[str]) -> str:
    """Return a table of a name and some figures."""
    alignment = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(lines, headers, "pipe", colalign=alignment, disable_numparse=True)


def task_markdown(rows: list[Row]) -> str:
    """Return one task's table."""
    lines = []
    for row in rows:
        steps = seeds = spread = minutes = ""
        if row.policy in LEARNERS:
            scores = [100 * result.score for result in row.results]
            steps = as_steps(row.steps)
            seeds = str(len(scores))
            spread = f"{min(scores):.1f} to {max(scores):.1f}" if len(scores) > 1 else ""
            minutes = f"{mean(result.minutes for result in row.results):.1f}"
        share = gap_closed(rows, row)
        closed = "" if share is None else f"{share:z.0%}"
        lines.append([row.label, steps, seeds, f"{row.score:.1%}", spread, closed, minutes])
    headers = ["policy", "steps", "seeds", "score", "over the seeds", "gap closed", "CPU minutes"]
    return markdown(lines, headers)


def labels_of(table: Table) -> list[str]:
    """Return the full label of each row that any task has, in order."""
    every_row = sorted((row for rows in table.values() for row in rows), key=place_of)
    return list(dict.fromkeys(row.full_label for row in every_row))


def overview_markdown(table: Table) -> str:
    """Return the tasks side by side: each score with the gap closed, and a † for a single seed."""
    cells = {}
    for task, rows in table.items():
        for row in rows:
            mark = "†" if row.policy in LEARNERS and len(row.results) == 1 else ""
            share = gap_closed(rows, row)
            closed = "" if share is None else f" ({share:z.0%})"
            cells[row.full_label, task] = f"{100 * row.score:.1f}{mark}{closed}"
    lines = [
        [label, *(cells.get((label, task), "") for task in table)] for label in labels_of(table)
    ]
    return markdown(lines, ["score (gap closed)", *table])


def horizon_markdown(table: Table) -> str:
    """Return each agent's share of the gap by the number of ranks, and its horizon."""
    lines = [
        [row.full_label, *(f"{share:z.0%}" for share in shares), str(horizon(shares) or "none")]
        for row, shares in shares_by_ranks(table)
    ]
    return markdown(lines, ["gap closed, by ranks", *map(str, SIZES), "horizon"])


def tuning_scores(results: Iterable[Result]) -> dict[str, dict[float, float]]:
    """Return the mean score of the tuning runs, by learner and learning rate."""
    scores: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        if result.tuning and result.learning_rate is not None:
            scores[result.policy][result.learning_rate].append(result.score)
    return {
        policy: {rate: mean(by_rate[rate]) for rate in sorted(by_rate)}
        for policy, by_rate in scores.items()
    }


def tuning_markdown(scores: dict[str, dict[float, float]]) -> str:
    """Return the table of `tuning_scores`."""
    rates = [f"{rate:g}" for rate in next(iter(scores.values()))]
    lines = [
        [LEARNERS[policy].label, *(f"{score:.1%}" for score in by_rate.values())]
        for policy, by_rate in scores.items()
    ]
    return markdown(lines, ["tuning, by learning rate", *rates])


def title_of(task: str) -> str:
    """Return a task's id, with the rules that it changes."""
    changes = [f"{rule}={value}" for rule, value in TASKS[task].rules.items()]
    return ", ".join([TASKS[task].id, *changes])


def colours_for(table: Table) -> dict[str, tuple[float, ...] | str]:
    """Return a colour for each policy of a table. The strong ones go first."""
    palette = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]
    shown = {row.policy for rows in table.values() for row in rows}
    learners = [policy for policy in LEARNERS if policy in shown]
    colours = {policy: palette[index % len(palette)] for index, policy in enumerate(learners)}
    return dict.fromkeys(SCRIPTED, "black") | colours


def draw_scores(axes: Axes, rows: list[Row], labels: list[str], colours: dict) -> None:
    """Draw each row's mean score and the range of its seeds over the gap, beside its label."""
    floor = end_of_gap(rows, "floor")
    ceiling = end_of_gap(rows, "ceiling")
    if floor is not None and ceiling is not None:
        axes.axvspan(floor.score, ceiling.score, color="#e3eef6", zorder=0)
    for row in rows:
        place = labels.index(row.full_label)
        scores = [result.score for result in row.results]
        axes.plot([min(scores), max(scores)], [place, place], color=colours[row.policy])
        axes.plot(row.score, place, "o", color=colours[row.policy], markersize=5)
        axes.annotate(f"  {row.score:.1%}", (max(scores), place), va="center", fontsize=9)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlim(right=1.08)  # room for the last label
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel('score (shaded: from no memory to "odds")')
    axes.spines[["top", "right"]].set_visible(False)


def draw_curves(axes: Axes, rows: list[Row], colours: dict) -> None:
    """Draw the learning curves up to the usual budget, each in a band over its seeds."""
    for row in rows:
        curves = [np.transpose(result.curve) for result in row.results if result.curve]
        if not curves or row.steps > BUDGET:
            continue
        steps = curves[0][0]
        rates = np.array([np.interp(steps, curve[0], curve[1]) for curve in curves])
        colour = colours[row.policy]
        axes.plot(steps, rates.mean(axis=0), "--" if row.is_own else "-", color=colour)
        axes.fill_between(steps, rates.min(0), rates.max(0), color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def draw(plots: ModuleType, table: Table) -> Figure:
    """Return a figure with a column for each task: its scores above its learning curves."""
    # The score of `random` lies so far to the left that it would squeeze all the others.
    table = {task: [row for row in rows if row.policy != "random"] for task, rows in table.items()}
    labels = labels_of(table)
    colours = colours_for(table)
    heights = [1.2 + 0.25 * len(labels), 3.3]
    figure = plots.new_figure(2 + 3.3 * len(table), sum(heights))
    columns = figure.subplots(2, len(table), sharey="row", squeeze=False, height_ratios=heights).T
    for (upper, lower), (task, rows) in zip(columns, table.items(), strict=True):
        draw_scores(upper, rows, labels, colours)
        upper.set_title(title_of(task), loc="left", fontsize=11, fontweight="bold")
        draw_curves(lower, rows, colours)
        plots.style(lower, "", "training steps", "")
    columns[0][1].set(ylabel="games won in training", ylim=(0.4, 1))
    return figure


def draw_horizons(plots: ModuleType, table: Table) -> Figure:
    """Return a figure of the share of the gap that each agent closes, by the number of ranks."""
    figure = plots.new_figure(8, 4.5)
    axes = figure.subplots()
    colours = colours_for(table)
    axes.axhline(0.5, color="grey", linestyle=":")
    for row, shares in shares_by_ranks(table):
        style = "o--" if row.is_own else "o-"
        axes.plot(list(SIZES), shares, style, color=colours[row.policy], label=row.full_label)
    plots.style(axes, "", "ranks", "gap closed")
    axes.set_xticks(list(SIZES))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
