"""Train Stable-Baselines3's DQN on a Krig task, and score it on deals that it has never seen.

    python experiments/train.py --id KrigMemoryEasy-v0

The folder `--out` gets the model (model.zip) and the learning curve (curve.csv).
"""

import argparse
import csv
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv
from tqdm import tqdm

import krig_env
from krig_env.cli import Parser, check_int, guarded, number

MODEL_FILE = "model.zip"
NUM_ENVS = 256
LOG_STEPS = 8192  # between the points of the learning curve
GAMMA = 0.99
LEARNING_RATE = 3e-3


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    ids = [name for name in gymnasium.registry if name.startswith("Krig")]
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--id", choices=ids, default="KrigMemoryEasy-v0", help="(default: %(default)s)")
    add("--observation", help="such as odds or full (default: the id's own)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--steps", type=number, default=3_000_000, help="the budget (default: 3,000,000)")
    add("--games", type=number, default=4000, help="games to score (default: 4,000)")
    add("--out", type=Path, default="runs/dqn", help="a new folder (default: %(default)s)")
    args = parser.parse_args(words)
    check_int("--seed", args.seed, 0, 10**6)
    check_int("--steps", args.steps, LOG_STEPS, 10**12)
    check_int("--games", args.games, 2, 10**7)
    return args


def make_env(args: argparse.Namespace, **keywords: Any) -> VecEnv:
    """Return a batch of games. The keywords go to `sb3_env`."""
    return krig_env.sb3_env(NUM_ENVS, id=args.id, observation=args.observation, **keywords)


class LearningCurve(BaseCallback):
    """Moves the progress bar, and notes the share of the latest games that were won."""

    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self.bar = bar
        self.rows: list[tuple[int, float, float]] = []
        self.started = time.process_time()

    def _on_step(self) -> bool:
        wins = self.model.ep_success_buffer
        if self.num_timesteps % LOG_STEPS == 0:
            win_rate = float(np.mean(wins)) if wins else np.nan
            self.rows.append((self.num_timesteps, time.process_time() - self.started, win_rate))
            self.bar.set_postfix_str(f"wins {win_rate:.1%}", refresh=False)
            self.bar.update(LOG_STEPS)
        return True


def train(args: argparse.Namespace) -> None:
    """Train a model, and save it with its learning curve."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)

    model = DQN(
        "MlpPolicy",
        make_env(args, reward="shaped", gamma=GAMMA, numeric_info=True),
        learning_rate=LinearSchedule(LEARNING_RATE, 0, end_fraction=1),
        buffer_size=200_000,
        learning_starts=LOG_STEPS // 2,
        batch_size=512,
        train_freq=4,  # steps of all the envs: one gradient step for 1,024 transitions
        target_update_interval=16_384,
        n_steps=3,
        gamma=GAMMA,
        exploration_fraction=0.2,
        exploration_final_eps=0.05,
        policy_kwargs={"net_arch": [64, 64], "optimizer_kwargs": {"fused": True}},
        stats_window_size=1000,
        # Env i is seeded with this plus i. So runs lie 1,000 apart.
        seed=1000 * (args.seed + 1),
        device="cpu",
    )
    args.out.mkdir(parents=True, exist_ok=True)

    steps = args.steps - args.steps % LOG_STEPS
    with tqdm(total=steps, unit="step", unit_scale=True) as bar:
        curve = LearningCurve(bar)
        model.learn(steps, callback=curve)

    with open(args.out / "curve.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("steps", "cpu_seconds", "win_rate"), *curve.rows])
    # With the class of its buffer, loading the model would warn that `n_steps` is ignored.
    model.save(args.out / MODEL_FILE, exclude=["replay_buffer_class"])


def score(args: argparse.Namespace) -> krig_env.Report:
    """Load the saved model, and play it against the task's opponent."""
    model = DQN.load(args.out / MODEL_FILE, device="cpu")
    opponent = make_env(args).get_attr("opponent")[0]
    return krig_env.evaluate(
        model, make_env=partial(make_env, args), opponent=opponent, games=args.games
    )


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        raise FileExistsError(f"{args.out} is not empty: give another --out")
    train(args)
    print(score(args))
    print(f"The model and its learning curve are in {args.out}")


if __name__ == "__main__":
    sys.exit(guarded("dqn.py", main))
