"""Plot the learning curves of saved runs, with one panel for each opponent."""

import json
import sys
from pathlib import Path

from krig_env import TrainConfig
from krig_env.cli import Parser, guarded, plots_for


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--plot", default="curves.png", help="(default: curves.png)")
    flags = parser.parse_args()
    plots, panels = plots_for(flags), dict[str, dict[str, list]]()
    for folder in flags.runs:
        config = TrainConfig.of_run(folder)  # which checks all of run.json
        run = json.loads(Path(folder, "run.json").read_bytes())
        panel = panels.setdefault(config.curve_title, {})
        label = f"{config.observation}, {config.reward}"
        panel.setdefault(label, []).append(run["curve"])
    plots.save(plots.learning_curves(panels), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("curves.py", main))
