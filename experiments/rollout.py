"""An agent that searches: it tries each slot in copies of the game, with hidden cards redealt.

It plays twelve cards unless told otherwise. The full deck is --ranks 13 --suits 4.
"""

import sys
import time
from dataclasses import asdict
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import trange

from krig_env import simulate
from krig_env.cli import Parser, add_rule_flags, guarded, number, rules_of, share_text, whole

DEPTH = 6  # layers. The shaped reward says how a rollout stands there; longer ones only add noise
ROLLOUT = "saver"


def rollout(worlds: Any, slot: int) -> float:
    """Lay `slot` in each redealt copy, go on as a script, and return the mean reward."""
    slots, total = np.full(worlds.num_envs, slot), 0.0
    running = np.ones(worlds.num_envs, bool)
    for _ in range(DEPTH):
        _, rewards, terminated, truncated, _ = worlds.step(slots)
        total += rewards @ running
        running &= ~(terminated | truncated)
        slots = worlds.suggest(ROLLOUT)
    return total / worlds.num_envs


def search(env: Any, slots: int, samples: int, dice: np.random.Generator) -> int:
    if slots == 1:
        return 0
    seed = dice.integers(2**63)  # every slot meets the same cards
    return int(np.argmax([rollout(env.fork(samples, seed), slot) for slot in range(slots)]))


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--games", type=number, default=200, help="(default: 200)")
    parser.add_argument("--samples", type=number, default=100, help="for each slot (default: 100)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    parser.add_argument("--opponent", default="top", help="(default: top)")
    add_rule_flags(parser, variant="choose")
    parser.set_defaults(ranks=6, suits=2)
    flags = parser.parse_args()
    rules, games = rules_of(flags), whole("--games", flags.games, 1, 10**9)
    samples = whole("--samples", flags.samples, 1, 10**6)
    dice = np.random.default_rng(whole("--seed", flags.seed, 0, 2**64 - 1))

    keywords: dict[str, Any] = asdict(rules) | {
        "opponent": flags.opponent,
        "reward": "shaped",
        "gamma": 1,
    }
    env, wins, moves, seconds = gym.make("Krig-v0", **keywords).unwrapped, 0, 0, 0.0
    for game in trange(games, unit="game", leave=False):
        info = env.reset(seed=None if game else flags.seed)[1]
        while "end" not in info:
            slots, started = info["action_mask"].sum(), time.perf_counter()
            info = env.step(search(env, slots, samples, dice))[4]
            moves += game > 0 and slots > 1  # the first game may compile
            seconds += (time.perf_counter() - started) * (game > 0)
        wins += info["is_success"]

    policies = ["top"] + [flags.opponent] * (rules.players - 1)
    plain = simulate(rules, games=games, seed=flags.seed, policies=policies).wins[0]
    print(f"Won against {flags.opponent}, on {games:,} deals of {rules.deck_size} cards:")
    print(f"  search  {share_text(wins, games)}\n  top     {share_text(plain, games)}")
    if moves:
        print(
            f"A choice took {1000 * seconds / moves:.1f} ms, with {samples:,} copies for each slot."
        )


if __name__ == "__main__":
    sys.exit(guarded("rollout.py", main))
