"""Train PPO against one opponent, and score it on deals it has never seen: `krig train`.

From Python, the same run is `krig_env.train(krig_env.TrainConfig(opponent="top"), "runs/mine")`.
"""

import sys

from krig_env.cli import Parser, guarded, train


def main() -> int:
    parser = Parser(description=__doc__)
    train.add_flags(parser)
    return train.main(parser.parse_args())


if __name__ == "__main__":
    sys.exit(guarded("train.py", main))
