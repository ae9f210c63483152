"""Try to beat a policy with replies that search, each with another critic."""

import sys

from krig_env import Rules, Search, tournament
from krig_env.cli import Parser, guarded, number, policy_of, score_text


def main() -> None:
    parser = Parser(description=__doc__)
    parser.add_argument("policy", type=policy_of, metavar="POLICY")
    parser.add_argument(
        "critics", nargs="+", metavar="NETWORK", help="champion, or a lookahead run"
    )
    for name, default in {"worlds": 32, "games": 4000, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=number, default=default, help=f"(default: {default})")
    parser.add_argument("--both-sides", action="store_true", help="ask each critic for both seats")
    flags = parser.parse_args()
    for critic in flags.critics:
        how = {"against": flags.policy, "worlds": flags.worlds, "both_sides": flags.both_sides}
        pair = [Search(critic, **how), flags.policy]
        found = tournament(Rules(variant="choose"), pair, games=flags.games, seed=flags.seed)
        print(
            f"{critic}: {score_text(found.scores[0][1], found.score_intervals[0][1])}", flush=True
        )


if __name__ == "__main__":
    sys.exit(guarded("duel.py", main))
