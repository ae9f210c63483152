"""Plot the learning curves of saved runs, with one panel for each opponent."""

import sys

from krig_env import TrainConfig
from krig_env.cli.flags import Parser, guarded, plots_for
from krig_env.formats.runs import read_run


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--plot", default="curves.png", help="(default: curves.png)")
    flags = parser.parse_args()
    plots, panels = plots_for(flags), dict[str, dict[str, list]]()
    for folder in flags.runs:
        config = TrainConfig.of_run(folder)
        panel = panels.setdefault(config.curve_title, {})
        label = f"{config.observation}, {config.reward}"
        panel.setdefault(label, []).append(read_run(folder)["curve"])
    plots.save(plots.learning_curves(panels), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("curves.py", main))
