"""Plot the learning curves of saved runs, with one panel for each opponent.

Runs that differ only in their seed are drawn as their mean, with a band from lowest to highest.
"""

import json
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from krig_env import TrainConfig
from krig_env.cli import Parser, guarded, plots_for


def label(config: TrainConfig, among: list[TrainConfig]) -> str:
    """What sets these runs apart from the others in their panel."""
    own, others = config.settings(), [one.settings() for one in among]
    apart = [f"{name}={own[name]}" for name in own if any(one[name] != own[name] for one in others)]
    return textwrap.fill(", ".join(apart), 50) or f"{config.observation}, {config.reward}"


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--plot", default="curves.png", help="(default: curves.png)")
    flags = parser.parse_args()
    plots, groups = plots_for(flags), dict[str, dict[TrainConfig, list]]()
    for folder in flags.runs:
        config = TrainConfig.of_run(folder)  # which checks all of run.json
        curve = json.loads(Path(folder, "run.json").read_bytes())["curve"]
        alike = replace(config, seed=0, eval_games=2)
        groups.setdefault(config.curve_title, {}).setdefault(alike, []).append(curve)
    panels = {
        title: {label(one, [*runs]): runs[one] for one in runs} for title, runs in groups.items()
    }
    plots.save(plots.learning_curves(panels), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("curves.py", main))
