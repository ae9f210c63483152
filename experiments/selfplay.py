"""Train Stable-Baselines3's PPO against itself, and score it against the scripted policies.

    python experiments/selfplay.py --id KrigChoose-v1

With `opponent="self"` the env has a row for each seat, so one model plays and learns from both.
The folder `--out` gets the model (model.zip), its policy as a file that `krig play` and
`krig tournament` take (policy.safetensors), and the learning curve (curve.csv).
"""

import argparse
import csv
import sys
import time
from pathlib import Path

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from tqdm import tqdm

import krig_env
from krig_env.cli import Parser, check_int, guarded, number

NUM_ENVS = 256  # rows: both seats of 128 games
ROLLOUT_STEPS = 32
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
GAMMA = 0.99
LEARNING_RATE = 3e-3
TEST_STEPS = 30 * BATCH_SIZE  # between the points of the learning curve
TEST_GAMES = 400


def parse_args() -> argparse.Namespace:
    """Read and check the flags."""
    ids = [name for name in gymnasium.registry if name.startswith("Krig")]
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--id", choices=ids, default="KrigChoose-v1", help="(default: %(default)s)")
    add("--observation", help="such as table or outlook (default: the id's own)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--steps", type=number, default=3_000_000, help="the budget (default: 3,000,000)")
    add("--games", type=number, default=4000, help="against each opponent (default: 4,000)")
    add("--out", type=Path, default="runs/selfplay", help="a new folder (default: %(default)s)")
    args = parser.parse_args()
    check_int("--seed", args.seed, 0, 10**6)
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    check_int("--games", args.games, 2, 10**7)
    return args


class ScoreCurve(BaseCallback):
    """Moves the progress bar, and scores the model against `counter` now and then.

    The games of training say nothing of progress: against itself a model always scores 50%.
    """

    def __init__(self, bar: tqdm) -> None:
        super().__init__()
        self.bar = bar
        self.rows: list[tuple[int, float, float]] = []
        self.started = time.process_time()

    def _on_step(self) -> bool:
        self.bar.update(NUM_ENVS)
        if self.num_timesteps % TEST_STEPS == 0 or self.num_timesteps == self.bar.total:
            policy = krig_env.from_sb3(self.model, deterministic=False)
            score = krig_env.evaluate(policy, opponent="counter", games=TEST_GAMES, seed=1).score
            self.rows.append((self.num_timesteps, time.process_time() - self.started, score))
            self.bar.set_postfix_str(f"{score:.1%} against counter")
        return True


def train(args: argparse.Namespace) -> krig_env.Network:
    """Train a model, save it with its learning curve, and return its policy."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.set_flush_denormal(True)
    torch.distributions.Distribution.set_default_validate_args(False)

    env = krig_env.sb3_env(
        NUM_ENVS,
        id=args.id,
        observation=args.observation,
        opponent="self",
        reward="shaped",
        gamma=GAMMA,
    )
    model = PPO(
        "MlpPolicy",
        env,
        learning_rate=LinearSchedule(LEARNING_RATE, 0, end_fraction=1),
        n_steps=ROLLOUT_STEPS,
        batch_size=BATCH_SIZE // 4,
        n_epochs=2,
        gamma=GAMMA,
        gae_lambda=0.8,
        ent_coef=0.05,  # a predictable player is easy to exploit, so keep the policy mixed
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
        # Game i is seeded with this plus i. So runs lie 1,000 apart, and leave 1 for the curve.
        seed=1000 * (args.seed + 1),
        device="cpu",
    )
    args.out.mkdir(parents=True, exist_ok=True)

    steps = args.steps - args.steps % BATCH_SIZE
    with tqdm(total=steps, unit="step", unit_scale=True) as bar:
        curve = ScoreCurve(bar)
        model.learn(steps, callback=curve)

    with open(args.out / "curve.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("steps", "cpu_seconds", "score"), *curve.rows])
    model.save(args.out / "model.zip")
    policy = krig_env.from_sb3(model, deterministic=False)
    assert isinstance(policy, krig_env.Network)  # as every plain MLP becomes
    policy.save(args.out / "policy.safetensors")
    return policy


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        raise FileExistsError(f"{args.out} is not empty: give another --out")
    policy = train(args)
    print(krig_env.evaluate(policy, games=args.games))
    print(f"The model, its policy and its learning curve are in {args.out}")


if __name__ == "__main__":
    sys.exit(guarded("selfplay.py", main))
