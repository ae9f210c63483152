"""Work out a small game exactly."""

import argparse

from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, print_table
from krig_env.exact.solve import solve


def add_flags(parser: argparse.ArgumentParser) -> None:
    text = "one for each seat, or all; seat 0 may be 'best', which sees every card"
    parser.add_argument("--policies", nargs="+", metavar="NAME", help=text)
    shared.add_deal_flags(parser, shuffle=False)
    shared.add_json_flag(parser)
    shared.add_rule_flags(parser)


def main(flags: argparse.Namespace) -> None:
    policies, deal = shared.policies_of(flags.policies), shared.deal_of(flags)
    solution = solve(shared.rules_of(flags), policies=policies, deal=deal)
    shared.note_idle_policies(flags)
    if flags.json:
        print_json({name: value for name, value in vars(solution).items() if name != "policy"})
        return
    print(f"Exact, {'from this deal' if deal else 'over all deals'}: {solution.states:,} states\n")
    chances = {f"seat {seat} wins": chance for seat, chance in enumerate(solution.wins)}
    chances |= {"draw": solution.draws, "endless": solution.endless}
    length = "-" if solution.mean_rounds is None else f"{solution.mean_rounds:.6f}"
    rows = [[name, f"{chance:.6%}"] for name, chance in chances.items()]
    print_table([*rows, ["mean rounds, if it ends", length]])
