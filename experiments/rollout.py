"""An agent that searches: it tries each slot in copies of the game, with hidden cards redealt."""

import copy
import sys
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import trange

from krig_env import simulate
from krig_env.checks import MAX_SEED, whole
from krig_env.cli.flags import Parser, add_rule_flags, guarded, number, rules_of
from krig_env.intervals import share_text

DEPTH = 30  # layers; a rollout that is cut off there scores the share of cards held


def rollout(env: Any, slot: int) -> float:
    """Lay `slot`, and then play as `top`."""
    for _ in range(DEPTH):
        seen, _, terminated, truncated, info = env.step(slot)
        if terminated or truncated:
            return float(info["is_success"])
        slot = 0
    return seen[env.observation_fields["pile_sizes"]][0]


def search(env: Any, slots: int, samples: int, dice: np.random.Generator) -> int:
    scores = np.zeros(slots)
    for seed in dice.integers(2**63, size=samples * (slots > 1)):
        for slot in range(slots):  # every slot meets the same cards
            world = copy.deepcopy(env)
            world.resample(seed)
            scores[slot] += rollout(world, slot)
    return int(scores.argmax())


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--games", type=number, default=200, help="(default: 200)")
    parser.add_argument("--samples", type=number, default=8, help="for each choice (default: 8)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    parser.add_argument("--opponent", default="top", help="(default: top)")
    add_rule_flags(parser, variant="choose")
    parser.set_defaults(ranks=6, suits=2)
    flags = parser.parse_args()
    rules, games = rules_of(flags), whole("--games", flags.games, 1, 10**9)
    samples = whole("--samples", flags.samples, 1, 10**6)
    dice = np.random.default_rng(whole("--seed", flags.seed, 0, MAX_SEED))

    env, wins = gym.make("Krig-v0", **asdict(rules), opponent=flags.opponent).unwrapped, 0
    for game in trange(games, unit="game", leave=False):
        info = env.reset(seed=None if game else flags.seed)[1]
        while "end" not in info:
            info = env.step(search(env, info["action_mask"].sum(), samples, dice))[4]
        wins += info["is_success"]

    policies = ["top"] + [flags.opponent] * (rules.players - 1)
    plain = simulate(rules, games=games, seed=flags.seed, policies=policies).wins[0]
    print(f"Won against {flags.opponent}, on {games:,} deals of {rules.deck_size} cards:")
    print(f"  search  {share_text(wins, games)}\n  top     {share_text(plain, games)}")


if __name__ == "__main__":
    sys.exit(guarded("rollout.py", main))
