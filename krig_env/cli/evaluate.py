"""Score a policy against the seven scripts, the champion, and replies that try to beat it."""

import argparse
from dataclasses import asdict, replace
from typing import Any

from krig_env.cli import flags as shared
from krig_env.cli.forecast import against, forecast
from krig_env.cli.output import print_json, stages
from krig_env.core.rules import RULE_NAMES
from krig_env.evaluation.evaluate import (
    GAMES,
    SEARCH_GAMES,
    evaluate,
    opponents_for,
    rules_for,
    wanted,
)
from krig_env.evaluation.match import deals_for
from krig_env.evaluation.replies import critic_for, searching, why_no_search
from krig_env.policies.contract import player_for
from krig_env.simulation.cluster import placement


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", type=shared.policy_of, metavar="POLICY", help=shared.POLICY)
    add("--search", action="store_true", help="also play a reply that searches: 2,000 games")
    add("--exploit", action="store_true", help="and train a reply against it (needs PyTorch)")
    text = "that reply's training (default: a few minutes' worth)"
    add("--exploit-steps", type=shared.number, metavar="N", help=text)
    text = "score this too, and give the difference, paired by deal"
    add("--versus", type=shared.policy_of, metavar="POLICY", help=text)
    shared.add_batch_flags(parser, 4000, "games against each opponent", seed=0)
    shared.add_rule_flags(parser, variant="choose")
    parser.set_defaults(games=None, **dict.fromkeys(RULE_NAMES))
    parser.epilog = "A trained policy's own rules take the place of these defaults."


def main(flags: argparse.Namespace) -> None:
    plots, policies = shared.plots_for(flags), [flags.policy, *filter(None, [flags.versus])]
    rules = replace(rules_for(flags.policy), **shared.given_rules(flags))
    games, searched = (GAMES, SEARCH_GAMES) if flags.games is None else (flags.games,) * 2
    deals_for(rules, games)
    exploit: Any = flags.exploit or (flags.search and "search") or None
    searches, _ = wanted(exploit, flags.exploit_steps)
    work: list[Any] = []
    for policy, player in [(one, player_for(one, rules)) for one in policies]:
        work += against(rules, [(player, one) for one in opponents_for(rules).values()], games)
        if searches and not why_no_search(player, rules):
            work += against(
                rules, [(searching(critic_for(player, rules), policy), player)], searched
            )
    with placement(flags.scheduler, flags.workers) as place, stages() as progress:
        forecast(rules, work, place["workers"])
        more = {"exploit_steps": flags.exploit_steps, "progress": progress, **place}
        report, *other = (
            evaluate(one, rules, flags.games, flags.seed, exploit, **more) for one in policies
        )
    if flags.json and other:
        versus = {"versus": asdict(other[0]), "comparison": asdict(report.compare(other[0]))}
        print_json(asdict(report) | versus)
    elif flags.json:
        print_json(asdict(report))
    else:
        print(report, *other, *map(report.compare, other), sep="\n\n")
    if plots:
        plots.save(plots.scores(report.lines(), report._title(), 1 / rules.players), flags.plot)
