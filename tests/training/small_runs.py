"""A small game, and what the tests of saved runs share."""

import json

from krig_env import Rules, TrainConfig
from krig_env.formats.runs import LOCK

RULES = Rules(ranks=4, suits=2, variant="choose", max_rounds=60)
RULE_FLAGS = ("--ranks", 4, "--suits", 2, "--max-rounds", 60)
# One rollout of 1,024 steps, unless `steps` is raised.
TINY = TrainConfig(rules=RULES, steps=1, n_envs=32, eval_games=20, width=8)
TINY_FLAGS = (*RULE_FLAGS, "--n-envs", 32, "--eval-games", 20, "--width", 8)


def run_json(folder):
    return json.loads((folder / "run.json").read_text(encoding="utf-8"))


def contents(folder):
    """A run's files, but for its lock, which some releases of filelock delete afterwards."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != LOCK]
    return {path: path.read_bytes() for path in files}
