"""Play many games and sum them up."""

import argparse
import shlex
from dataclasses import asdict

from krig_env.checks import seed_or_random
from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.intervals import mean_text, share_text
from krig_env.rules import Deal
from krig_env.study.cluster import placement
from krig_env.study.simulate import simulate
from krig_env.study.summary import Summary, Tally


def add_flags(parser: argparse.ArgumentParser) -> None:
    shared.add_batch_flags(parser, 100_000, "games to play")
    parser.add_argument("--policies", nargs="+", metavar="NAME", help="one for each seat, or all")
    shared.add_deal_flags(parser)
    shared.add_rule_flags(parser)


def main(flags: argparse.Namespace) -> int:
    rules, deal, plots = shared.rules_of(flags), shared.deal_of(flags), shared.plots_for(flags)
    seed = seed_or_random(flags.seed)
    summary = Tally(rules.players).summary(seed, 1)
    try:
        with placement(flags.scheduler, flags.workers) as place, progress_bar(flags.games) as bar:

            def progress(so_far: Summary) -> None:
                nonlocal summary
                summary = so_far
                bar.update(so_far.games - bar.n)

            summary = simulate(
                rules,
                games=flags.games,
                seed=seed,
                policies=shared.policies_of(flags.policies),
                deal=deal,
                shuffle=flags.shuffle,
                progress=progress,
                **place,
            )
    except KeyboardInterrupt:
        pass
    outcomes = {f"seat {seat} wins": wins for seat, wins in enumerate(summary.wins)}
    outcomes |= {"draws": summary.draws, "cycles": summary.cycles, "capped": summary.capped}
    title = f"{summary.games:,} games"
    if summary.partial:
        title = f"Partial result: stopped after {summary.games:,} of {flags.games:,} games"
    title += f", seed {seed}, {' '.join(shared.as_flags(rules)) or 'the Norwegian rules'}"
    if flags.policies:
        title += f", {' against '.join(shared.names_of(flags.policies))}"
    if deal is not None:
        title += f", given piles of {' and '.join(str(len(pile)) for pile in deal)} cards"
    shared.note_idle_policies(flags)
    if flags.json:
        print_json(asdict(summary))
    else:
        print(title, end="\n\n")
        _print_summary(summary, outcomes)
        _print_examples(summary, flags, deal)
    if plots and summary.games:
        plots.save(plots.simulation(summary.lengths, outcomes, title), flags.plot)
    return shared.INTERRUPTED if summary.partial else 0


def _print_summary(summary: Summary, outcomes: dict[str, int]) -> None:
    games, over = summary.games, sum(summary.lengths)
    rows = [["", "games", "with 95% interval"]]
    rows += [[name, f"{count:,}", share_text(count, games, 2)] for name, count in outcomes.items()]
    rows += [
        [
            "ended by running out in a war",
            f"{summary.ran_out:,}",
            share_text(summary.ran_out, games, 2),
        ],
        [
            "mean rounds, if won or drawn",
            "",
            mean_text(summary.mean_rounds, summary.sd_rounds, over),
        ],
        ["mean wars, if won or drawn", "", mean_text(summary.mean_wars, summary.sd_wars, over)],
    ]
    print_table(rows)


def _print_examples(summary: Summary, flags: argparse.Namespace, deal: Deal | None) -> None:
    watched = shlex.join(["--watch", *(flags.policies or [])])
    words = ["krig play", watched, *shared.as_flags(shared.rules_of(flags), "choose")]
    if deal is not None:
        piles = " / ".join(" ".join(map(str, pile)) for pile in deal)
        words += [f'--deal "{piles}"'] + ["--shuffle"] * flags.shuffle
    command = f"  {' '.join(words)} --seed {summary.seed} --game"
    if summary.longest_game is not None:
        print(f"\nThe longest game took {summary.longest_rounds:,} rounds:")
        print(command, summary.longest_game)
    if summary.endless_game is not None:
        print("\nAn endless game:" if summary.cycles else "\nA game that reached the cap:")
        print(command, summary.endless_game)
