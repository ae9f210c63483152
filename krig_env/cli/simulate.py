"""Play many games and sum them up."""

import argparse
import sys
import textwrap
from types import ModuleType

from krig_env.cli import flags as shared
from krig_env.cli.forecast import forecast
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.core.checks import printable, seed_or_random
from krig_env.evaluation.match import SEES_ALL
from krig_env.formats.deals import TypedDeal, deal_text
from krig_env.policies.contract import players_for, sees_all
from krig_env.simulation.cluster import placement
from krig_env.simulation.simulate import simulate
from krig_env.simulation.summary import Summary, Tally
from krig_env.view.shell import command


def add_flags(parser: argparse.ArgumentParser) -> None:
    shared.add_batch_flags(parser, 100_000, "games to play")
    text = "print JSON in which lengths has a pair [rounds, games] for each length that occurred"
    parser.add_argument("--compact-lengths", action="store_true", help=text)
    parser.add_argument("--policies", nargs="+", metavar="NAME", help="one for each seat, or all")
    shared.add_deal_flags(parser)
    shared.add_rule_flags(parser)


def main(flags: argparse.Namespace) -> int:
    rules, deal, plots = shared.rules_of(flags), shared.deal_of(flags), shared.plots_for(flags)
    seed, policies = seed_or_random(flags.seed), shared.policies_of(flags.policies)
    flags.sees_all = [*map(sees_all, players_for(policies, rules.players, rules))]
    summary = Tally(rules.players).summary(seed, 1)
    try:
        with placement(flags.scheduler, flags.workers) as place, progress_bar(flags.games) as bar:

            def progress(so_far: Summary) -> None:
                nonlocal summary
                summary = so_far
                bar.update(so_far.games - bar.n)

            forecast(rules, [(policies, flags.games)], place["workers"])
            summary = simulate(
                rules,
                games=flags.games,
                seed=seed,
                policies=policies,
                deal=deal,
                shuffle=flags.shuffle,
                progress=progress,
                **place,
            )
    except KeyboardInterrupt:
        pass
    except shared.USER_ERRORS:  # such as a cluster that is gone
        if summary.games:
            _report(summary, flags, deal, plots)
        raise
    _report(summary, flags, deal, plots)
    return shared.INTERRUPTED if summary.partial else 0


def _report(
    summary: Summary, flags: argparse.Namespace, deal: TypedDeal | None, plots: ModuleType | None
) -> None:
    title = f"{summary.games:,} games"
    if summary.partial:
        title = f"Partial result: stopped after {summary.games:,} of {flags.games:,} games"
    rules = " ".join(shared.as_flags(shared.rules_of(flags)))
    title += f", seed {summary.seed}, {rules or 'the Norwegian rules'}"
    if flags.policies:
        seated = zip(shared.names_of(flags.policies), flags.sees_all, strict=False)
        title += f", {printable(' against '.join(name + SEES_ALL * mark for name, mark in seated))}"
    if deal is not None and any(... in pile or None in pile for pile in deal):
        title += f", dealt as {textwrap.shorten(deal_text(deal), 60, placeholder=' etc.')}"
    elif deal is not None:
        title += f", given piles of {' and '.join(str(len(pile)) for pile in deal)} cards"
    shared.note_idle_policies(flags)
    content = vars(summary) | ({"sees_all": flags.sees_all} if any(flags.sees_all) else {})
    if flags.compact_lengths:
        pairs = [[rounds, games] for rounds, games in enumerate(summary.lengths) if games]
        print_json(content | {"lengths": pairs})
    elif flags.json:
        print_json(content)
    else:
        print(title, end="\n\n")
        print_table(summary._rows())
        _print_examples(summary, flags, deal)
    if plots and summary.games:
        sys.stdout.flush()  # after Ctrl-C there may be no time to draw
        plots.save(plots.simulation(summary.lengths, summary.outcomes, title), flags.plot)


def _print_examples(summary: Summary, flags: argparse.Namespace, deal: TypedDeal | None) -> None:
    words = ["krig", "play", "--watch", *(flags.policies or [])]
    words += shared.as_flags(shared.rules_of(flags), "choose")
    if deal is not None:
        words += ["--deal", deal_text(deal)] + ["--shuffle"] * flags.shuffle
    words += ["--seed", summary.seed, "--game"]
    if summary.longest_game is not None:
        print(f"\nThe longest game took {summary.longest_rounds:,} rounds:")
        print(" ", command(*words, summary.longest_game))
    if summary.endless_game is not None:
        print("\nAn endless game:" if summary.cycles else "\nA game that reached the cap:")
        print(" ", command(*words, summary.endless_game))
