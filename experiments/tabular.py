"""Q-learning on a tiny deck, plotted against the exact optimum from the solver."""

import sys
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import trange

from krig_env import Rules, simulate, solve
from krig_env.cli import Parser, check_int, guarded, number, plots_for, share_text

RULES = Rules(ranks=3, suits=2, variant="choose", max_rounds=200)
OPPONENT = "random"
EXPLORE, DISCOUNT, POINTS, TEST_GAMES = 0.2, 0.999, 20, 10_000


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--games", type=number, default=100_000, help="(default: 100,000)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    parser.add_argument("--plot", "--out", default="tabular.png", help="(default: tabular.png)")
    flags = parser.parse_args()
    games, seed = (
        check_int("--games", flags.games, POINTS, 10**9),
        check_int("--seed", flags.seed, 0, 2**32),
    )
    plots, dice = plots_for(flags), np.random.default_rng(seed)

    env = gym.make("Krig-v0", **asdict(RULES), opponent=OPPONENT, observation="full")
    values: dict[bytes, Any] = defaultdict(lambda: np.zeros(RULES.hand))  # the chance to win
    visits: dict[bytes, Any] = defaultdict(lambda: np.zeros(RULES.hand))

    def greedy(observations: Any, masks: Any) -> list[int]:
        held = zip(observations, masks.sum(axis=1), strict=True)
        return [values[seen.tobytes()][:cards].argmax() for seen, cards in held]

    greedy.observation = "full"  # type: ignore[attr-defined]
    curve, steps = [], 0
    for game in trange(games, unit="game", leave=False):
        if game % (games // POINTS) == 0 or game == games - 1:
            unseen = 1 << 63 | seed << 30 | game  # new deals for each point
            test = simulate(RULES, games=TEST_GAMES, seed=unseen, policies=[greedy, OPPONENT])
            curve.append((steps, test.wins[0], TEST_GAMES))
        seen, info = env.reset(seed=None if game else seed)
        while "end" not in info:
            state, cards = seen.tobytes(), info["action_mask"].sum()
            slot = (
                dice.integers(cards) if dice.random() < EXPLORE else values[state][:cards].argmax()
            )
            seen, _, terminated, _, info = env.step(slot)
            target = info["is_success"] if terminated else DISCOUNT * values[seen.tobytes()].max()
            visits[state][slot] += 1
            values[state][slot] += (target - values[state][slot]) / visits[state][slot] ** 0.7
            steps += 1

    levels = {
        f"exact, {name}": solve(RULES, policies=[name, OPPONENT]).wins[0]
        for name in ("best", "top")
    }
    title = f"Q-learning with {RULES.deck_size} cards, against {OPPONENT}"
    plots.save(plots.learning_curves({title: {"greedy policy": [curve]}}, levels), flags.plot)
    print(f"Q-learning wins {share_text(*curve[-1][1:])} of {TEST_GAMES:,} games.")
    print(f"The most that any policy can win is {levels['exact, best']:.1%}. Wrote {flags.plot}")


if __name__ == "__main__":
    sys.exit(guarded("tabular.py", main))
