"""Show how a policy plays: which of three different cards it lays, in each kind of moment."""

import sys

import gymnasium as gym
import numpy as np

import krig_env
from krig_env.cli import Parser, guarded, number, print_table

GAMES = 500


def main() -> None:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("policy", nargs="?", default="champion", help="a trained one (default: champion)")
    add("--opponent", default="champion", help="(default: champion)")
    add("--steps", type=number, default=1000, help=f"of each of {GAMES} games (default: 1,000)")
    flags = parser.parse_args()
    policy = krig_env.load_policy(flags.policy, deterministic=False)
    if policy.observation not in ("odds", "outlook") or not policy.sort_hand:
        parser.error("the policy must have been trained on a sorted hand, and odds or outlook")
    envs = gym.make_vec(
        "KrigChoose-v1", GAMES, opponent=flags.opponent, observation=policy.observation
    )
    fields, dice = envs.get_attr("observation_fields")[0], np.random.default_rng(0)  # type: ignore[attr-defined]
    policy.check_rules(krig_env.Rules(variant="choose"))
    (observations, info), steps = envs.reset(seed=0), []
    for _ in range(max(flags.steps, 1)):
        chances = policy(observations, info["action_mask"])
        steps.append((observations, chances))
        slots = (dice.random((GAMES, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        observations, *_, info = envs.step(slots)
    seen, chances = (np.concatenate(part) for part in zip(*steps, strict=True))
    field = {name: seen[:, where] for name, where in fields.items()}
    down, war = field["face_down"][:, 0] > 0, field["war_depth"][:, 0] > 0
    edges = field["edges"].reshape(-1, 3, 3)  # each slot against their lowest, any and highest
    moments = {
        "opening a round": ~war,
        "  when its highest surely beats all their cards": ~war & (edges[:, 2, 2] == 1),
        "  when their highest surely beats all its cards": ~war & (edges[:, 2, 2] == -1),
        "  when its highest is an ace": ~war & (field["hand"][:, 2] == 1),
        "face down in a war": down,
        "  when it needs its highest to win": down & (edges[:, 1, 2] < 0) & (edges[:, 2, 2] > 0),
        "  when even its highest would lose": down & (edges[:, 2, 2] == -1),
        "face up in a war": war & ~down,
    }
    different = (np.diff(field["hand"]) > 0).all(axis=1)
    rows = [["", "lowest", "middle", "highest", "moments"]]
    for name, moment in moments.items():
        if len(laid := chances[moment & different]):
            rows.append([name, *(f"{share:.0%}" for share in laid.mean(axis=0)), f"{len(laid):,}"])
    print_table(rows)


if __name__ == "__main__":
    sys.exit(guarded("choices.py", main))
