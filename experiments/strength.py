"""Plot each policy's score against its exploiter's, from `krig evaluate --search --json`."""

import json
import sys
from pathlib import Path
from typing import Any

from krig_env import KrigError
from krig_env.cli import Parser, guarded, plots_for


def draw(plots: Any, groups: dict[str, dict[str, tuple[float, float]]]) -> Any:
    axes = (figure := plots.new_figure(7.5, 5)).subplots()
    everyone = [point for points in groups.values() for point in points.values()]
    for colour, (group, points) in zip(plots.COLOURS, groups.items(), strict=False):
        axes.scatter(*zip(*points.values(), strict=True), color=colour, label=group)
        for name, (x, y) in points.items():  # a name goes below if another point is close above
            below = any(abs(u - x) < 0.06 and 0 < v - y < 0.05 for u, v in everyone)
            offset = {"xytext": (0, -13 if below else 6), "textcoords": "offset points"}
            axes.annotate(plots.plain(name), (x, y), ha="center", fontsize=9, **offset)
    title = "Lower right is best: strong, and hard to exploit"
    plots.style(axes, title, "score against the seven scripts", "best reply's score: a lower bound")
    axes.margins(0.08)
    axes.legend(loc="lower left")  # framed, or its dots would look like points
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.0%}")
    return figure


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, metavar="FILE", help="named as the policy")
    parser.add_argument("--plot", default="strength.png", help="(default: strength.png)")
    flags = parser.parse_args()
    plots, groups = plots_for(flags), dict[str, dict[str, tuple[float, float]]]()
    for path in flags.reports:
        try:
            report = json.loads(path.read_bytes())
            group = "scripts" if report["policy"] in report["scores"] else "trained agents"
            groups.setdefault(group, {})[path.stem] = +report["score"], +report["exploiter"]
        except (KeyError, TypeError, ValueError):
            raise KrigError(f"{path} is not the output of krig evaluate --search --json") from None
    plots.save(draw(plots, groups), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("strength.py", main))
