"""Plot each policy's score against its exploiter's, from `krig evaluate --exploit --json`."""

import json
import sys
from pathlib import Path

from krig_env import KrigError
from krig_env.cli import Parser, guarded, plots_for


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
            raise KrigError(f"{path} is not the output of krig evaluate --exploit --json") from None
    plots.save(plots.strengths(groups), flags.plot)


if __name__ == "__main__":
    sys.exit(guarded("strength.py", main))
