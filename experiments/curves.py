"""Plot the learning curves of saved runs, with one panel for each opponent."""

import sys
from typing import Any

from krig_env.cli.flags import Parser, guarded, plots_for
from krig_env.formats.runs import read_run


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--plot", default="curves.png", help="(default: curves.png)")
    flags = parser.parse_args()
    plots, panels = plots_for(flags), dict[str, Any]()
    for run in map(read_run, flags.runs):
        settings = run["settings"]
        panel = panels.setdefault(f"Against {settings.get('opponent', 'the pool')}", {})
        label = f"{settings['observation']}, {settings['reward']}"
        panel.setdefault(label, []).append(run["curve"])
    plots.save(plots.learning_curves(panels), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("curves.py", main))
