"""Try to beat a policy with best responses that search, each with another critic."""

import sys

from krig_env import Search, load_policy, tournament
from krig_env.cli import Parser, add_rule_flags, guarded, number, policy_of, rules_of, score_text


def main() -> None:
    """Print the score of each critic's search against the policy."""
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("policy", type=policy_of, metavar="POLICY")
    add("critics", nargs="+", metavar="NETWORK", help="champion, or a lookahead run")
    add("--worlds", type=number, default=32, help="determinizations for a choice (default: 32)")
    add("--games", type=number, default=4000, help="(default: 4,000)")
    add("--seed", type=number, default=1, help="(default: 1)")
    add("--both-sides", action="store_true", help="ask each critic for both seats")
    add_rule_flags(parser, "choose", with_id=True)
    flags = parser.parse_args()

    rules = rules_of(flags, [flags.policy])
    for critic in flags.critics:
        network = load_policy(critic, rules=rules)
        search = Search(
            network, against=flags.policy, worlds=flags.worlds, both_sides=flags.both_sides
        )
        standings = tournament(rules, [search, flags.policy], games=flags.games, seed=flags.seed)
        score = score_text(standings.scores[0][1], standings.score_intervals[0][1])
        print(f"{critic}: {score}", flush=True)


if __name__ == "__main__":
    sys.exit(guarded("duel.py", main))
