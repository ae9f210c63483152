"""A policy that searches: it tries each slot in worlds, and plays a few layers on.

It plays twelve cards unless told otherwise. The full deck is --ranks 13 --suits 4.
"""

import sys
from typing import Any

import numpy as np

from krig_env import Policy, Position, tournament
from krig_env.cli import (
    Parser,
    add_rule_flags,
    check_int,
    guarded,
    number,
    policy_of,
    rules_of,
    score_text,
)

DEPTH = 6  # layers. The shaped reward says how a rollout stands there; longer ones only add noise
AT_ONCE = 20_000  # worlds


class Rollout:
    """It goes on as `saver`, and takes the others to play as `model`."""

    searches = thread_safe = True

    def __init__(self, samples: int = 100, model: Policy = "random") -> None:
        self.samples, self.model = samples, model

    def __call__(self, _: np.ndarray, masks: np.ndarray, *, position: Position) -> np.ndarray:
        values, rows = np.zeros(masks.shape), np.flatnonzero(masks[:, 1:].any(axis=1))
        step = max(1, AT_ONCE // self.samples)
        for part in (rows[at : at + step] for at in range(0, len(rows), step)):
            for slot in range(masks.shape[1]):  # every slot meets the same worlds
                values[part, slot] = self.value(position, part, slot)
        return np.where(masks, values, -np.inf).argmax(axis=1)

    def value(self, position: Position, rows: np.ndarray, slot: int) -> Any:
        worlds, _, _ = position.fork(self.samples, rows=rows, reward="shaped", gamma=1)
        seat, total = position.seat, np.zeros(worlds.num_envs)
        for depth in range(DEPTH):
            slots = worlds.suggest(self.model)
            slots[:, seat] = worlds.suggest("saver")[:, seat] if depth else slot
            total += worlds.step(slots)[1][:, seat]
        return total.reshape(len(rows), -1).mean(axis=1)


policy = Rollout()  # for krig evaluate experiments/rollout.py


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("--games", type=number, default=200, help="(default: 200)")
    parser.add_argument("--samples", type=number, default=100, help="for each slot (default: 100)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    parser.add_argument("--opponent", type=policy_of, default="top", help="(default: top)")
    text = "how it takes the others to play (default: random)"
    parser.add_argument("--model", type=policy_of, default="random", help=text)
    add_rule_flags(parser, variant="choose")
    parser.set_defaults(ranks=6, suits=2)
    flags = parser.parse_args()
    rules, search = (
        rules_of(flags),
        Rollout(check_int("--samples", flags.samples, 1, 10**6), flags.model),
    )
    print(f"Score against {flags.opponent} with {rules.deck_size} cards, and its 95% interval:")
    for name, one in {"search": search, "top": "top"}.items():
        pair: list[Any] = [one, flags.opponent]
        found = tournament(rules, pair, games=flags.games, seed=flags.seed)
        print(f"  {name:6}  {score_text(found.scores[0][1], found.score_intervals[0][1])}")


if __name__ == "__main__":
    sys.exit(guarded("rollout.py", main))
