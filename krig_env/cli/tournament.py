"""Hold a round robin of scripts, weights files and saved runs."""

import argparse
import sys
from dataclasses import asdict
from types import ModuleType

from krig_env.cli import flags as shared
from krig_env.cli.output import note, print_json, print_table, progress_bar
from krig_env.study.cluster import placement
from krig_env.study.tournament import Standings, tournament


def add_flags(parser: argparse.ArgumentParser) -> None:
    text = "a script, champion, a weights file or a run's folder"
    parser.add_argument("policies", nargs="+", metavar="POLICY", help=text)
    shared.add_batch_flags(parser, 2000, "games for each pair")
    shared.add_rule_flags(parser, variant="choose")


def main(flags: argparse.Namespace) -> None:
    rules, plots = shared.rules_of(flags), shared.plots_for(flags)
    result: Standings | None = None
    try:
        with placement(flags.scheduler, flags.workers) as place, progress_bar(None) as bar:

            def progress(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            def so_far(standings: Standings) -> None:
                nonlocal result
                result = standings

            more = {"games": flags.games, "seed": flags.seed, **place}
            names = shared.names_of(flags.policies)
            result = tournament(rules, names, progress=progress, so_far=so_far, **more)
    except (KeyboardInterrupt, *shared.USER_ERRORS):  # such as a cluster that is gone
        if result:
            note("a partial result: the pairs without a score have not been played")
            _report(result, flags, None)
        raise
    _report(result, flags, plots)


def _report(result: Standings, flags: argparse.Namespace, plots: ModuleType | None) -> None:
    if flags.json:
        print_json(asdict(result))
    else:
        print(f"{result.games:,} games for each pair, each deal from each seat; seed {result.seed}")
        print("\nScore of the row against the column, with 95% interval:\n")
        print_table(result._rows())
        if any(map(any, result.draws + result.capped)):
            print("\nGames whose point was shared, as draws + capped games:\n")
            rows = [["", *result.names]]
            for name, *row in zip(
                result.names, result.scores, result.draws, result.capped, strict=True
            ):
                cells = zip(*row, strict=True)
                rows.append([name, *("-" if s is None else f"{d:,} + {c:,}" for s, d, c in cells)])
            print_table(rows)
    sys.stdout.flush()
    if plots:
        plots.save(plots.heat_map(result.names, result.scores, result.score_intervals), flags.plot)
