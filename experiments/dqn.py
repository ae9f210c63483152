"""Train Stable-Baselines3's DQN on a Krig task, and score it on deals that it has never seen.

    python experiments/dqn.py --id KrigMemoryEasy-v0

The folder `--out` gets the model (model.zip), the learning curve (curve.csv), and a policy that
every `krig` command takes (policy.safetensors).
"""

import argparse

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import krig_env
from krig_env.cli import (
    ScriptRun,
    TrainingParser,
    check_int,
    env_keywords,
    env_seed,
    opponent_of,
    quick_torch,
    run_main,
)

MODEL_FILE = "model.zip"
POLICY_FILE = "policy.safetensors"
NUM_ENVS = 256
LOG_STEPS = 8192  # between the points of the learning curve
GAMMA = 0.99
LEARNING_RATE = 3e-3


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    parser = TrainingParser(__doc__, "dqn", "KrigMemoryEasy-v0", LEARNING_RATE)
    args = parser.read(words)
    check_int("--steps", args.steps, LOG_STEPS, 10**12)
    return args


class LearningCurve(BaseCallback):
    """Moves the progress bar, and notes the share of the latest games that were won."""

    def __init__(self, run: ScriptRun) -> None:
        super().__init__()
        self.run = run

    def _on_step(self) -> bool:
        wins = self.model.ep_success_buffer
        if self.num_timesteps % LOG_STEPS == 0:
            self.run.log(self.num_timesteps, float(np.mean(wins)) if wins else np.nan)
        return True


def make_model(args: argparse.Namespace) -> DQN:
    """Return a new model, with its games."""
    env = krig_env.sb3_env(
        NUM_ENVS, reward="shaped", gamma=GAMMA, numeric_info=True, **env_keywords(args)
    )
    model = DQN(
        "MlpPolicy",
        env,
        learning_rate=LinearSchedule(args.learning_rate, 0, end_fraction=1),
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
        seed=args.seed,
        device="cpu",
    )
    env.seed(env_seed(args))  # the model has given the env its own seed, which is too small
    return model


def train(args: argparse.Namespace) -> None:
    """Train a model, and save it with its policy and its learning curve."""
    steps = args.steps - args.steps % LOG_STEPS
    with quick_torch(args.seed):
        model = make_model(args)
        with ScriptRun(args, steps) as run:
            model.learn(steps, callback=LearningCurve(run))
    # With the class of its buffer, loading the model would warn that `n_steps` is ignored.
    model.save(args.out / MODEL_FILE, exclude=["replay_buffer_class"])
    krig_env.from_sb3(model).save(args.out / POLICY_FILE)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Play the saved policy against the task's opponent."""
    return krig_env.evaluate(args.out / POLICY_FILE, opponent=opponent_of(args), games=args.games)


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    train(args)
    print(score(args))
    print(f"The model and its learning curve are in {args.out}")


if __name__ == "__main__":
    run_main("dqn.py", main)
