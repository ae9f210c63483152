"""Q-learning on a tiny deck, plotted against the exact optimum from the solver."""

import sys
from collections import defaultdict
from dataclasses import asdict

import gymnasium as gym
import numpy as np
from tqdm import trange

from krig_env import Rules, simulate, solve
from krig_env.cli import Parser, check_int, guarded, number, plots_for, share_text

RULES = Rules(ranks=3, suits=2, variant="choose", max_rounds=200)
OPPONENT = "random"
EPSILON = 0.2
DISCOUNT = 0.999
CURVE_POINTS = 20
TEST_GAMES = 10_000


class QLearner:
    """A table of each slot's probability to win. Called as a policy, it lays the best slot.

    Args:
        seed: Seeds the exploration.
    """

    observation = "full"

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.values: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(RULES.hand))
        self.visits: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(RULES.hand))
        self.steps = 0

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> list[int]:
        """Return the best slot in each game."""
        return [
            self.best_slot(observation.tobytes(), mask.sum())
            for observation, mask in zip(observations, masks, strict=True)
        ]

    def best_slot(self, state: bytes, hand_size: int) -> int:
        """Return the slot with the highest value, of those that hold a card."""
        return int(self.values[state][:hand_size].argmax())

    def learn_from_game(self, env: gym.Env, seed: int | None) -> None:
        """Play one game with exploration, and update the table after each step."""
        observation, info = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            state = observation.tobytes()
            hand_size = info["action_mask"].sum()
            if self.rng.random() < EPSILON:
                slot = int(self.rng.integers(hand_size))
            else:
                slot = self.best_slot(state, hand_size)
            observation, _, terminated, truncated, info = env.step(slot)
            if terminated:
                target = float(info["is_success"])
            else:
                target = DISCOUNT * self.values[observation.tobytes()].max()
            self.visits[state][slot] += 1
            error = target - self.values[state][slot]
            self.values[state][slot] += error / self.visits[state][slot] ** 0.7
            self.steps += 1


def learn(games: int, seed: int) -> list[tuple[int, int, int]]:
    """Run Q-learning, and return the greedy policy's curve: points of (steps, wins, games)."""
    env = gym.make("Krig-v0", opponent=OPPONENT, observation="full", **asdict(RULES))
    learner = QLearner(seed)
    curve = []
    for game in trange(games, unit="game", leave=False):
        if game % (games // CURVE_POINTS) == 0 or game == games - 1:
            test_seed = 2**63 + seed * 2**30 + game  # new deals for each point
            test = simulate(RULES, games=TEST_GAMES, seed=test_seed, policies=[learner, OPPONENT])
            curve.append((learner.steps, test.wins[0], TEST_GAMES))
        learner.learn_from_game(env, seed if game == 0 else None)
    return curve


def main() -> None:
    """Learn, solve, and draw the one beside the other."""
    parser = Parser(description=__doc__)
    parser.add_argument("--games", type=number, default=100_000, help="(default: 100,000)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    parser.add_argument("--plot", default="tabular.png", help="(default: tabular.png)")
    flags = parser.parse_args()
    games = check_int("--games", flags.games, CURVE_POINTS, 10**9)
    seed = check_int("--seed", flags.seed, 0, 2**32)
    plots = plots_for(flags)

    curve = learn(games, seed)
    best = solve(RULES, policies=["best", OPPONENT]).wins[0]
    top = solve(RULES, policies=["top", OPPONENT]).wins[0]

    title = f"Q-learning with {RULES.deck_size} cards, against {OPPONENT}"
    levels = {"exact, best": best, "exact, top": top}
    plots.save(plots.learning_curves({title: {"greedy policy": [curve]}}, levels), flags.plot)
    _, wins, _ = curve[-1]
    print(f"Q-learning wins {share_text(wins, TEST_GAMES)} of {TEST_GAMES:,} games.")
    print(f"The most that any policy can win is {best:.1%}. Wrote {flags.plot}")


if __name__ == "__main__":
    sys.exit(guarded("tabular.py", main))
