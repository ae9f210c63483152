"""Run the baselines of the memory tasks, print their table, and draw it.

    python experiments/baselines.py                        # from the results that come with it
    python experiments/baselines.py --results mine.jsonl   # train everything anew

Each result is added to the results file as soon as it is known, and what that file holds is
skipped. So the script can be stopped and started again. docs/memory.md has the protocol.
"""

import argparse
import codecs
import sys
from itertools import product
from pathlib import Path
from statistics import mean
from types import ModuleType
from typing import Literal, NamedTuple

import dqn
import gymnasium
import msgspec
import numpy as np
import recurrent
import train
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from tabulate import tabulate

import krig_env
from krig_env.cli import Parser, check_int, guarded, number, plots_for


class Learner(NamedTuple):
    """A row of the table: a training script with some of its flags."""

    label: str
    script: ModuleType
    flags: list[str]
    colour: str


TASKS = {
    "easy": "KrigMemoryEasy-v0",
    "medium": "KrigMemoryMedium-v0",
    "hard": "KrigMemoryHard-v0",
}
SCRIPTED = ("random", "counter")
LEARNERS = {
    "ppo": Learner("PPO, no memory", train, [], "#666666"),
    "dqn": Learner("DQN, no memory", dqn, [], "#cc79a7"),
    "frames": Learner("PPO, 8 frames", train, ["--frames", "8"], "#e69f00"),
    "gru": Learner("recurrent PPO, no forecast", recurrent, ["--forecast-weight", "0"], "#56b4e9"),
    "forecast": Learner("recurrent PPO + forecast", recurrent, [], "#d55e00"),
    "odds": Learner('PPO, "odds"', train, ["--observation", "odds"], "#0072b2"),
    "full": Learner('PPO, "full"', train, ["--observation", "full"], "#009e73"),
}
FLOOR = "ppo"  # the gap runs from this row's score
CEILING = "odds"  # to this one's
ABLATION = "gru"  # run only when it is asked for
RESULTS = Path(__file__).with_name("baselines.jsonl")
CURVE_POINTS = 24


class Result(msgspec.Struct):
    """A line of the results file: one policy on one task."""

    version: Literal[1]
    task: str
    policy: str  # a scripted policy, or a key of LEARNERS
    seed: int  # of the training; 0 for a scripted policy
    steps: int  # the table's budget
    games: int
    score: float
    minutes: float  # of CPU, for the training
    curve: list[tuple[int, float]]  # steps, and the share of the games of training that were won


Table = dict[str, dict[str, list[Result]]]  # by task and policy, with a result for each seed


def parse_args() -> argparse.Namespace:
    """Read and check the flags."""
    policies = [*SCRIPTED, *LEARNERS]
    usual = [policy for policy in policies if policy != ABLATION]
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--tasks", nargs="+", choices=TASKS, default=list(TASKS), help="(default: all)")
    add("--policies", nargs="+", choices=policies, default=usual, help=f"(all but {ABLATION})")
    add("--seeds", type=number, default=3, help="runs of each learner (default: 3)")
    add("--steps", type=number, default=3_000_000, help="of each run (default: 3,000,000)")
    add("--games", type=number, default=10_000, help="to score each run (default: 10,000)")
    add("--results", type=Path, default=RESULTS, help="(default: baselines.jsonl beside this file)")
    add("--out", type=Path, default="runs/baselines", help="for models (default: %(default)s)")
    add("--plot", default="baselines.png", help="(default: %(default)s)")
    args = parser.parse_args()
    check_int("--seeds", args.seeds, 1, 1000)
    check_int("--steps", args.steps, train.BATCH_SIZE, 10**12)
    check_int("--games", args.games, 2, 10**7)
    return args


def read_results(path: Path) -> list[Result]:
    """Return all the results in a file, which need not exist yet."""
    if not path.exists():
        return []
    results = []
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    for index, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            results.append(msgspec.json.decode(line, type=Result))
        except msgspec.DecodeError as error:
            raise krig_env.KrigError(f"line {index} of {path} is no result: {error}") from None
    return results


def add_result(path: Path, result: Result) -> None:
    """Add a line to the results file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(0)
        if file.read()[-1:] not in (b"", b"\n"):  # an editor has left the last line open
            file.write(b"\n")
        file.write(msgspec.json.encode(result) + b"\n")


def read_curve(folder: Path) -> tuple[float, list[tuple[int, float]]]:
    """Return a run's minutes of CPU, and its learning curve averaged down to a few points."""
    rows = np.loadtxt(folder / "curve.csv", delimiter=",", skiprows=1, ndmin=2)
    minutes = round(float(rows[-1, 1]) / 60, 2)
    rows = rows[~np.isnan(rows[:, 2])]  # before the first game has ended there is no win rate
    points = [part.mean(axis=0) for part in np.array_split(rows, CURVE_POINTS) if len(part)]
    return minutes, [(round(steps), round(float(win_rate), 3)) for steps, _, win_rate in points]


def run(args: argparse.Namespace, task: str, policy: str, seed: int) -> Result:
    """Score a policy on a task. A learner is trained first, unless its model is there."""
    minutes = 0.0
    curve: list[tuple[int, float]] = []
    if policy in SCRIPTED:
        env = gymnasium.make(TASKS[task])
        rules = env.get_wrapper_attr("rules")
        opponent = env.get_wrapper_attr("opponent")
        report = krig_env.evaluate(policy, rules, opponent=opponent, games=args.games)
    else:
        _, script, flags, _ = LEARNERS[policy]
        folder = args.out / str(args.steps) / task / f"{policy}-{seed}"
        budget = [f"--steps={args.steps}", f"--games={args.games}"]
        own = [f"--id={TASKS[task]}", f"--seed={seed}", f"--out={folder}"]
        script_args = script.parse_args([*flags, *budget, *own])
        if not (folder / script.MODEL_FILE).exists():
            script.train(script_args)
        report = script.score(script_args)
        minutes, curve = read_curve(folder)
    return Result(
        version=1,
        task=task,
        policy=policy,
        seed=seed,
        steps=args.steps,
        games=args.games,
        score=report.score,
        minutes=minutes,
        curve=curve,
    )


def complete(args: argparse.Namespace) -> Table:
    """Return the table that the flags ask for, running what the results file lacks."""
    known = {
        (result.task, result.policy, result.seed): result
        for result in read_results(args.results)
        if result.steps == args.steps and result.games == args.games
    }
    table: Table = {task: {policy: [] for policy in args.policies} for task in args.tasks}
    for seed, task, policy in product(range(args.seeds), table, dict.fromkeys(args.policies)):
        if policy in SCRIPTED and seed > 0:
            continue
        result = known.get((task, policy, seed))
        if result is None:
            print(f"{task}, {policy}, seed {seed}", file=sys.stderr)
            result = run(args, task, policy, seed)
            add_result(args.results, result)
        table[task][policy].append(result)
    return table


def label_of(policy: str) -> str:
    """Return what the table and the plot call a policy."""
    return LEARNERS[policy].label if policy in LEARNERS else policy


def mean_scores(rows: dict[str, list[Result]]) -> dict[str, float]:
    """Return each policy's mean score over its seeds."""
    return {policy: mean(one.score for one in results) for policy, results in rows.items()}


def gap_closed(means: dict[str, float], policy: str) -> str:
    """Return the share of the gap that a policy closes, or nothing if there is no gap."""
    if FLOOR not in means or CEILING not in means or means[CEILING] <= means[FLOOR]:
        return ""
    share = (means[policy] - means[FLOOR]) / (means[CEILING] - means[FLOOR])
    return f"{share:z.0%}"


def as_markdown(rows: dict[str, list[Result]]) -> str:
    """Return one task's table."""
    means = mean_scores(rows)
    lines = []
    for policy, results in rows.items():
        spread = minutes = ""
        if policy in LEARNERS:
            scores = [100 * result.score for result in results]
            spread = f"{min(scores):.1f} to {max(scores):.1f}" if len(scores) > 1 else ""
            minutes = f"{mean(result.minutes for result in results):.1f}"
        score = f"{means[policy]:.1%}"
        lines.append([label_of(policy), score, spread, gap_closed(means, policy), minutes])
    headers = ["policy", "score", "over the seeds", "gap closed", "CPU minutes"]
    alignment = ["left", "right", "right", "right", "right"]
    return tabulate(lines, headers, "pipe", colalign=alignment, disable_numparse=True)


def draw_scores(axes: Axes, rows: dict[str, list[Result]]) -> None:
    """Draw each policy's mean score and the range of its seeds, over the gap."""
    means = mean_scores(rows)
    if FLOOR in means and CEILING in means:
        axes.axvspan(means[FLOOR], means[CEILING], color="#e3eef6", zorder=0)
    for place, (policy, results) in enumerate(rows.items()):
        colour = LEARNERS[policy].colour if policy in LEARNERS else "black"
        scores = [result.score for result in results]
        axes.plot([min(scores), max(scores)], [place, place], color=colour)
        axes.plot(means[policy], place, "o", color=colour, markersize=5)
        axes.annotate(f"  {means[policy]:.1%}", (max(scores), place), va="center", fontsize=9)
    axes.set_yticks(range(len(rows)), [label_of(policy) for policy in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlim(right=1.08)  # room for the last label
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlabel('score (shaded: from no memory to "odds")')
    axes.spines[["top", "right"]].set_visible(False)


def draw_curves(axes: Axes, rows: dict[str, list[Result]]) -> None:
    """Draw each learner's mean learning curve, in a band from its lowest seed to its highest."""
    for policy, results in rows.items():
        curves = [np.transpose(result.curve) for result in results if result.curve]
        if not curves:
            continue
        steps = curves[0][0]
        rates = np.array([np.interp(steps, curve[0], curve[1]) for curve in curves])
        colour = LEARNERS[policy].colour
        axes.plot(steps, rates.mean(axis=0), color=colour)
        axes.fill_between(steps, rates.min(0), rates.max(0), color=colour, alpha=0.15, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def draw(plots: ModuleType, table: Table) -> Figure:
    """Return a figure with a column for each task: its scores above its learning curves."""
    figure = plots.new_figure(2 + 3.3 * len(table), 6.5)
    columns = figure.subplots(2, len(table), sharey="row", squeeze=False).T
    for (upper, lower), (task, rows) in zip(columns, table.items(), strict=True):
        # The score of `random` lies so far to the left that it would squeeze all the others.
        draw_scores(upper, {policy: rows[policy] for policy in rows if policy != "random"})
        upper.set_title(TASKS[task], loc="left", fontsize=11, fontweight="bold")
        draw_curves(lower, rows)
        plots.style(lower, "", "training steps", "")
    columns[0][1].set(ylabel="games won in training", ylim=(0.4, 1))
    return figure


def main() -> None:
    """Run what is missing, and show the table."""
    args = parse_args()
    plots = plots_for(args)
    table = complete(args)
    for task, rows in table.items():
        print(f"{TASKS[task]}\n\n{as_markdown(rows)}\n")
    plots.save(draw(plots, table), args.plot)
    print(f"Wrote {args.plot}")


if __name__ == "__main__":
    sys.exit(guarded("baselines.py", main))
