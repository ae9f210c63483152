"""Hold a round robin of scripted policies and saved runs."""

import argparse
from dataclasses import asdict

from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.intervals import share_text
from krig_env.study.cluster import placement
from krig_env.study.tournament import tournament


def add_flags(parser: argparse.ArgumentParser) -> None:
    text = "a policy's name, or the folder of a run that you trust: loading runs its pickled code"
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=text)
    shared.add_batch_flags(parser, 2000, "games for each pair")
    shared.add_rule_flags(parser, variant="choose")


def main(flags: argparse.Namespace) -> None:
    rules, plots = shared.rules_of(flags), shared.plots_for(flags)
    with placement(flags.scheduler, flags.workers) as place, progress_bar(None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        more = {"games": flags.games, "seed": flags.seed, "progress": progress, **place}
        result = tournament(rules, shared.names_of(flags.policies), **more)
    if flags.json:
        print_json(asdict(result))
    else:
        print(f"{result.games:,} games for each pair, each deal from each seat; seed {result.seed}")
        print("\nDecided games that the row won against the column, with 95% interval:\n")
        pairs = zip(result.wins, result.losses, strict=True)
        rates = [[share_text(w, w + x) for w, x in zip(*pair, strict=True)] for pair in pairs]
        _print_matrix(result.names, rates)
        print("\nNot decided, as draws + capped games:\n")
        pairs = zip(result.draws, result.capped, strict=True)
        counts = [[f"{d:,} + {c:,}" for d, c in zip(*pair, strict=True)] for pair in pairs]
        _print_matrix(result.names, counts)
    if plots:
        plots.save(plots.heat_map(result.names, result.win_rates, result.intervals), flags.plot)


def _print_matrix(names: list[str], cells: list[list[str]]) -> None:
    rows = [[names[i], *row[:i], "-", *row[i + 1 :]] for i, row in enumerate(cells)]
    print_table([["", *names], *rows])
