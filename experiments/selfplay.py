"""Train Stable-Baselines3's PPO against itself, and score it against the scripted policies.

    python experiments/selfplay.py --id KrigChoose-v1

With `opponent="self"` the env has a row for each seat, so one model plays and learns from both.
The folder `--out` gets the model (model.zip), its policy as a file that `krig play` and
`krig tournament` take (policy.safetensors), and the learning curve (curve.csv).
"""

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import krig_env
from krig_env.cli import (
    ScriptRun,
    TrainingParser,
    check_int,
    env_keywords,
    env_seed,
    quick_torch,
    run_main,
)

MODEL_FILE = "model.zip"
POLICY_FILE = "policy.safetensors"
NUM_ENVS = 256  # rows: both seats of 128 games
ROLLOUT_STEPS = 32
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
GAMMA = 0.99
LEARNING_RATE = 3e-3
TEST_STEPS = 30 * BATCH_SIZE  # between the points of the learning curve
TEST_GAMES = 400


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    parser = TrainingParser(__doc__, "selfplay", "KrigChoose-v1", LEARNING_RATE)
    args = parser.read(words)
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    return args


class ScoreCurve(BaseCallback):
    """Moves the progress bar, and scores the model against `counter` now and then.

    The games of training say nothing of progress: against itself a model always scores 50%.
    """

    def __init__(self, run: ScriptRun, budget: int) -> None:
        super().__init__()
        self.run = run
        self.budget = budget

    def _on_step(self) -> bool:
        self.run.advance(self.num_timesteps)
        if self.num_timesteps % TEST_STEPS == 0 or self.num_timesteps >= self.budget:
            policy = krig_env.from_sb3(self.model, deterministic=False)
            score = krig_env.evaluate(policy, opponent="counter", games=TEST_GAMES, seed=1).score
            self.run.log(self.num_timesteps, score)
        return True


def make_model(args: argparse.Namespace) -> PPO:
    """Return a new model, with its games."""
    env = krig_env.sb3_env(
        NUM_ENVS, opponent="self", reward="shaped", gamma=GAMMA, **env_keywords(args)
    )
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=LinearSchedule(args.learning_rate, 0, end_fraction=1),
        n_steps=ROLLOUT_STEPS,
        batch_size=BATCH_SIZE // 4,
        n_epochs=2,
        gamma=GAMMA,
        gae_lambda=0.8,
        ent_coef=0.05,  # a predictable player is easy to exploit, so keep the policy mixed
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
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
        with ScriptRun(args, steps, "score") as run:
            model.learn(steps, callback=ScoreCurve(run, steps))
    model.save(args.out / MODEL_FILE)
    krig_env.from_sb3(model, deterministic=False).save(args.out / POLICY_FILE)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Play the saved policy against the scripted policies."""
    return krig_env.evaluate(args.out / POLICY_FILE, games=args.games)


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    train(args)
    print(score(args))
    print(f"The model and its learning curve are in {args.out}")


if __name__ == "__main__":
    run_main("selfplay.py", main)
