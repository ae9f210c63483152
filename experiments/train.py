"""Train Stable-Baselines3's PPO on a Krig task, and score it on deals that it has never seen.

    python experiments/train.py --id KrigMemoryEasy-v0 --frames 8

The folder `--out` gets the model (model.zip) and the learning curve (curve.csv). Without a frame
stack it also gets a policy that every `krig` command takes (policy.safetensors).
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack

import krig_env
from krig_env.cli import (
    ScriptRun,
    TrainingParser,
    check_int,
    env_keywords,
    env_seed,
    number,
    opponent_of,
    quick_torch,
    run_main,
)

MODEL_FILE = "model.zip"
POLICY_FILE = "policy.safetensors"
NUM_ENVS = 256
ROLLOUT_STEPS = 32
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
GAMMA = 0.99
LEARNING_RATE = 3e-3


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    parser = TrainingParser(__doc__, "ppo", "KrigMemoryEasy-v0", LEARNING_RATE)
    parser.add_argument("--frames", type=number, default=1, help="to stack (default: 1)")
    args = parser.read(words)
    check_int("--frames", args.frames, 1, 64)
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    return args


def make_env(args: argparse.Namespace, **keywords: Any) -> VecEnv:
    """Return a batch of games behind the frame stack. The keywords go to `sb3_env`."""
    env = krig_env.sb3_env(NUM_ENVS, **env_keywords(args), **keywords)
    if args.frames == 1:
        return env
    return VecFrameStack(env, args.frames)


class LearningCurve(BaseCallback):
    """Moves the progress bar, and notes the share of the latest games that were won."""

    def __init__(self, run: ScriptRun) -> None:
        super().__init__()
        self.run = run

    def _on_step(self) -> bool:
        wins = self.model.ep_success_buffer
        if self.num_timesteps % BATCH_SIZE == 0:
            self.run.log(self.num_timesteps, float(np.mean(wins)) if wins else np.nan)
        return True


def make_model(args: argparse.Namespace) -> PPO:
    """Return a new model, with its games."""
    env = make_env(args, reward="shaped", gamma=GAMMA, numeric_info=True)
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=LinearSchedule(args.learning_rate, 0, end_fraction=1),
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
        seed=args.seed,
        device="cpu",
    )
    env.seed(env_seed(args))  # the model has given the env its own seed, which is too small
    return model


def train(args: argparse.Namespace) -> None:
    """Train a model, and save it with its policy and its learning curve."""
    steps = args.steps - args.steps % BATCH_SIZE
    with quick_torch(args.seed):
        model = make_model(args)
        with ScriptRun(args, steps) as run:
            model.learn(steps, callback=LearningCurve(run))
    model.save(args.out / MODEL_FILE)
    if args.frames == 1:
        krig_env.from_sb3(model).save(args.out / POLICY_FILE)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Play what was saved against the task's opponent. A frame stack plays in its own env."""
    opponent = opponent_of(args)
    if args.frames == 1:
        return krig_env.evaluate(args.out / POLICY_FILE, opponent=opponent, games=args.games)
    model = PPO.load(args.out / MODEL_FILE, device="cpu")
    return krig_env.evaluate(
        model, make_env=partial(make_env, args), opponent=opponent, games=args.games
    )


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    train(args)
    print(score(args))
    print(f"The model and its learning curve are in {args.out}")


if __name__ == "__main__":
    run_main("train.py", main)
