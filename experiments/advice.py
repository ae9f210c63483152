"""Is the advice right? How often positions that it values alike are won, and what choices lose."""

import sys
from itertools import count
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from krig_env import Policy
from krig_env.cli import Parser, guarded, number, print_table

LAST = 1000  # layer that is looked at in a whole game
CLOSE = 0.05  # a value within this of 30%, 50% or 70% counts as about that


def watch(policy: Policy, flags: Any, games: int, every: int, last: int, to_the_end: bool) -> Any:
    """Seat 0 against the adviser. For choices now and then: the game, value, loss and result."""
    keywords = {"players": flags.players, "observation": "table", "opponent": flags.adviser}
    envs: Any = gym.make_vec("KrigChoose-v1", games, **keywords).unwrapped
    envs.reset(seed=flags.seed)
    running, pays, found = np.ones(games, bool), np.zeros(games), []
    for layer in tqdm(count(), unit="layer", leave=False, disable=None):
        advice = envs.advise(flags.adviser) if layer % every == 0 and layer <= last else None
        slots = envs.suggest(policy)
        if advice is not None:
            rows = np.flatnonzero(running & envs.action_masks()[:, 1])
            value = np.nansum(advice.chances * advice.values, axis=1)[rows]
            found.append([rows, value, value - advice.values[rows, slots[rows]]])
        _, rewards, terminated, truncated, _ = envs.step(slots)
        pays += rewards * running
        running &= ~(terminated | truncated)
        if not running.all():  # with one card each, a finished row has no choice to search for
            envs.reset(
                options={"reset_mask": ~running, "deal": [[2 + i] for i in range(flags.players)]}
            )
        if not running.any() or (layer >= last and not to_the_end):
            break
    rows, values, losses = np.hstack(found)
    scores = (pays * (flags.players - 1) + 1) / flags.players
    return rows.astype(int), values, losses, scores[rows.astype(int)]


def mean_text(games: np.ndarray, values: np.ndarray, digits: int) -> str:
    """In points, with a 95% interval whose unit is the game."""
    mean = values.mean()
    error = np.linalg.norm(np.bincount(games, values - mean)) / len(values)
    return f"{100 * mean:.{digits}f} ± {196 * error:.{digits}f}"


def main() -> None:
    parser = Parser(description=__doc__)
    for name, default in {"games": 2000, "players": 2, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=number, default=default, help=f"(default: {default})")
    flags = parser.parse_args()
    flags.adviser = "master" if flags.players == 2 else "champion"

    games, values, losses, scores = watch(flags.adviser, flags, flags.games, 5, LAST, True)
    table = [["", "positions", "mean value", "score"]]
    for about in (0.3, 0.5, 0.7):
        if (near := abs(values - about) <= CLOSE).any():
            figures = f"{near.sum():,}", f"{100 * values[near].mean():.1f}"
            table.append(
                [f"valued at about {about:.0%}", *figures, mean_text(games[near], scores[near], 1)]
            )
    print_table(table)

    table = [
        ["", "choices", "mean loss"],
        [flags.adviser, f"{len(games):,}", mean_text(games, losses, 3)],
    ]
    for name in ("champion", "counter", "random")[flags.players > 2 :]:
        games, _, losses, _ = watch(name, flags, -(-flags.games // 5), 5, 250, False)
        table.append([name, f"{len(games):,}", mean_text(games, losses, 3)])
    print()
    print_table(table)


if __name__ == "__main__":
    sys.exit(guarded("advice.py", main))
