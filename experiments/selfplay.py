"""Train PPO against the scripts and its own earlier versions: `krig train --opponent pool`.

From Python, the same run is `krig_env.train(krig_env.TrainConfig(opponent="pool"), "runs/mine")`.
"""

import sys

from krig_env.cli import Parser, guarded, train


def main() -> int:
    parser = Parser(description=__doc__)
    train.add_flags(parser, stem="selfplay")
    flags = parser.parse_args()
    if not flags.resume:
        flags.opponent = flags.opponent or "pool"
    return train.main(flags)


if __name__ == "__main__":
    sys.exit(guarded("selfplay.py", main))
