"""Plot the learning curves of runs of `krig train`, with one panel for each opponent.

Runs that differ only in their seed are drawn as their mean, with a band from lowest to highest.
"""

import json
import sys
import textwrap
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from krig_env import TrainConfig
from krig_env.cli import Parser, guarded, plots_for

Curve = list[list[int]]  # points of (steps, wins, games)


def label(config: TrainConfig, panel: list[TrainConfig]) -> str:
    """Return the settings that set these runs apart from the others in their panel."""
    differences = [
        f"{name}={value}"
        for name, value in config.settings().items()
        if any(other.settings()[name] != value for other in panel)
    ]
    if not differences:
        return f"{config.observation}, {config.reward}"
    return textwrap.fill(", ".join(differences), 50)


def main() -> None:
    """Read the runs, group them, and draw them."""
    parser = Parser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument("--plot", default="curves.png", help="(default: curves.png)")
    flags = parser.parse_args()
    plots = plots_for(flags)

    groups: dict[str, dict[TrainConfig, list[Curve]]] = defaultdict(dict)
    for folder in flags.runs:
        config = TrainConfig.of_run(folder)  # which checks all of run.json
        curve = json.loads((folder / "run.json").read_bytes())["curve"]
        alike = replace(config, seed=0, eval_games=2)  # neither sets a run apart
        groups[config.curve_title].setdefault(alike, []).append(curve)

    panels = {}
    for title, group in groups.items():
        panels[title] = {label(config, list(group)): curves for config, curves in group.items()}
    plots.save(plots.learning_curves(panels), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("curves.py", main))
