"""Train Stable-Baselines3's PPO on a Krig task, and score it on deals that it has never seen.

    python experiments/train.py --id KrigMemoryEasy-v0 --frames 8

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
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack
from tqdm import tqdm

import krig_env
from krig_env.cli import Parser, check_int, guarded, number

MODEL_FILE = "model.zip"
NUM_ENVS = 256
ROLLOUT_STEPS = 32
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
GAMMA = 0.99
LEARNING_RATE = 3e-3


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    ids = [name for name in gymnasium.registry if name.startswith("Krig")]
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--id", choices=ids, default="KrigMemoryEasy-v0", help="(default: %(default)s)")
    add("--observation", help="such as odds or full (default: the id's own)")
    add("--frames", type=number, default=1, help="observations to stack (default: 1)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--steps", type=number, default=3_000_000, help="the budget (default: 3,000,000)")
    add("--games", type=number, default=4000, help="games to score (default: 4,000)")
    add("--out", type=Path, default="runs/ppo", help="a new folder (default: %(default)s)")
    args = parser.parse_args(words)
    check_int("--frames", args.frames, 1, 64)
    check_int("--seed", args.seed, 0, 10**6)
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    check_int("--games", args.games, 2, 10**7)
    return args


def make_env(args: argparse.Namespace, **keywords: Any) -> VecEnv:
    """Return a batch of games behind the frame stack. The keywords go to `sb3_env`."""
    env = krig_env.sb3_env(NUM_ENVS, id=args.id, observation=args.observation, **keywords)
    if args.frames == 1:
        return env
    return VecFrameStack(env, args.frames)


class LearningCurve(BaseCallback):
    """Moves the progress bar, and notes the share of the latest games that were won."""

    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self.bar = bar
        self.rows: list[tuple[int, float, float]] = []
        self.started = time.process_time()

    def _on_step(self) -> bool:
        wins = self.model.ep_success_buffer
        if self.num_timesteps % BATCH_SIZE == 0:
            win_rate = float(np.mean(wins)) if wins else np.nan
            self.rows.append((self.num_timesteps, time.process_time() - self.started, win_rate))
            self.bar.set_postfix_str(f"wins {win_rate:.1%}", refresh=False)
            self.bar.update(BATCH_SIZE)
        return True


def train(args: argparse.Namespace) -> None:
    """Train a model, and save it with its learning curve."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)

    model = PPO(
        "MlpPolicy",
        make_env(args, reward="shaped", gamma=GAMMA, numeric_info=True),
        learning_rate=LinearSchedule(LEARNING_RATE, 0, end_fraction=1),
        n_steps=ROLLOUT_STEPS,
        batch_size=BATCH_SIZE // 4,
        n_epochs=2,
        gamma=GAMMA,
        gae_lambda=0.8,
        ent_coef=0.01,
        policy_kwargs={
            "net_arch": [64, 64],
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"eps": 1e-5, "fused": True},
        },
        stats_window_size=1000,
        # Env i is seeded with this plus i. So runs lie 1,000 apart.
        seed=1000 * (args.seed + 1),
        device="cpu",
    )
    args.out.mkdir(parents=True, exist_ok=True)

    steps = args.steps - args.steps % BATCH_SIZE
    with tqdm(total=steps, unit="step", unit_scale=True) as bar:
        curve = LearningCurve(bar)
        model.learn(steps, callback=curve)

    with open(args.out / "curve.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("steps", "cpu_seconds", "win_rate"), *curve.rows])
    model.save(args.out / MODEL_FILE)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Load the saved model, and play it against the task's opponent."""
    model = PPO.load(args.out / MODEL_FILE, device="cpu")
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
    sys.exit(guarded("train.py", main))
