"""Plot each policy's score against its exploiter's, from `krig evaluate --search --json`."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from types import ModuleType

from matplotlib.figure import Figure

from krig_env import KrigError
from krig_env.cli import Parser, guarded, plots_for

Point = tuple[float, float]  # a policy's score, and that of the best response to it


def read_point(path: Path) -> tuple[str, Point]:
    """Return the group in which a report's policy is drawn, and its point."""
    try:
        report = json.loads(path.read_bytes())
        scripted = report["policy"] in report["scores"]
        point = float(report["score"]), float(report["exploiter"])
    except (KeyError, TypeError, ValueError):
        raise KrigError(f"{path} is not the output of krig evaluate --search --json") from None
    group = "scripted policies" if scripted else "trained agents"
    return group, point


def has_neighbour_above(point: Point, others: list[Point]) -> bool:
    """Return whether a name above this point would cover another point."""
    return any(abs(x - point[0]) < 0.06 and 0 < y - point[1] < 0.05 for x, y in others)


def draw(plots: ModuleType, groups: dict[str, dict[str, Point]]) -> Figure:
    """Return a scatter plot of named points, with a colour for each group."""
    figure = plots.new_figure(7.5, 5)
    axes = figure.subplots()
    all_points = [point for points in groups.values() for point in points.values()]
    for colour, (group, points) in zip(plots.COLOURS, groups.items(), strict=False):
        scores, exploiters = zip(*points.values(), strict=True)
        axes.scatter(scores, exploiters, color=colour, label=group)
        for name, point in points.items():
            shift = -13 if has_neighbour_above(point, all_points) else 6
            axes.annotate(
                plots.plain(name),
                point,
                xytext=(0, shift),
                textcoords="offset points",
                ha="center",
                fontsize=9,
            )
    plots.style(
        axes,
        "Lower right is best: strong, and hard to exploit",
        "score against the seven scripted policies",
        "best response's score: a lower bound",
    )
    axes.margins(0.08)
    axes.legend(loc="lower left")  # framed, or its dots would look like points
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    return figure


def main() -> None:
    """Read the reports and draw them."""
    parser = Parser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="FILE", help="named as the policy")
    parser.add_argument("--plot", default="strength.png", help="(default: strength.png)")
    flags = parser.parse_args()
    plots = plots_for(flags)

    groups: dict[str, dict[str, Point]] = defaultdict(dict)
    for path in flags.reports:
        group, point = read_point(path)
        groups[group][path.stem] = point
    plots.save(draw(plots, groups), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("strength.py", main))
