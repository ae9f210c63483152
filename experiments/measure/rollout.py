"""A policy that searches: it tries each slot in worlds (determinizations), and plays on a little.

It plays twelve cards unless told otherwise. The full deck is --ranks 13 --suits 4.
"""

import sys

import numpy as np

from krig_env import Policy, Position, evaluate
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
WORLDS_AT_ONCE = 20_000


class Rollout:
    """Lays the slot whose rollouts go best. In a rollout it goes on as `saver`.

    Args:
        samples: How many worlds each slot is tried in.
        model: The policy that it takes the other seats to play.
    """

    searches = True
    thread_safe = True

    def __init__(self, samples: int = 100, model: Policy = "random") -> None:
        self.samples = samples
        self.model = model

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, *, position: Position
    ) -> np.ndarray:
        """Return a slot for each game.

        Args:
            observations: Unused: the position gives all that the seat knows.
            masks: Which slots hold a card, in each game.
            position: The games, from which worlds can be drawn.
        """
        values = np.zeros(masks.shape)
        with_a_choice = np.flatnonzero(masks[:, 1:].any(axis=1))
        batch_size = max(1, WORLDS_AT_ONCE // self.samples)
        for start in range(0, len(with_a_choice), batch_size):
            rows = with_a_choice[start : start + batch_size]
            for slot in range(masks.shape[1]):  # every slot meets the same worlds
                values[rows, slot] = self.value(position, rows, slot)
        return np.where(masks, values, -np.inf).argmax(axis=1)

    def value(self, position: Position, rows: np.ndarray, slot: int) -> np.ndarray:
        """Return the mean return of the rollouts that begin with `slot`, in each of these games."""
        worlds, _, _ = position.fork(self.samples, rows=rows, reward="shaped", gamma=1)
        seat = position.seat
        returns = np.zeros(worlds.num_envs)
        for depth in range(DEPTH):
            slots = worlds.suggest(self.model)
            slots[:, seat] = slot if depth == 0 else worlds.suggest("saver")[:, seat]
            rewards = worlds.step(slots)[1]
            returns += rewards[:, seat]
        return returns.reshape(len(rows), -1).mean(axis=1)


policy = Rollout()  # for krig evaluate experiments/measure/rollout.py


def main() -> None:
    """Print the score of the search against an opponent, and that of `top` beside it."""
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("--games", type=number, default=200, help="(default: 200)")
    add("--samples", type=number, default=100, help="for each slot (default: 100)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--opponent", type=policy_of, default="top", help="(default: top)")
    add("--model", type=policy_of, default="random", help="of the other seats (default: random)")
    add_rule_flags(parser, variant="choose")
    parser.set_defaults(ranks=6, suits=2)
    flags = parser.parse_args()
    rules = rules_of(flags)
    samples = check_int("--samples", flags.samples, 1, 10**6)

    print(f"Score against {flags.opponent} with {rules.deck_size} cards, and its 95% interval:")
    players: dict[str, Policy] = {"search": Rollout(samples, flags.model), "top": "top"}
    for name, player in players.items():
        report = evaluate(player, rules, flags.games, flags.seed, opponent=flags.opponent)
        print(f"  {name:6}  {score_text(report.score, report.interval)}")


if __name__ == "__main__":
    sys.exit(guarded("rollout.py", main))
