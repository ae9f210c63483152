"""Hold a round robin of policies, or a contest between the entries in a folder."""

import argparse
import csv
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

from krig_env.analysis.simulation.cluster import placement
from krig_env.apps.contests.folder import open_entries
from krig_env.apps.contests.isolation import SECONDS
from krig_env.cli import flags as shared
from krig_env.cli.forecast import against, forecast
from krig_env.cli.guard import USER_ERRORS
from krig_env.cli.output import note, print_json, stages
from krig_env.cli.rule_flags import add_rule_flags, rules_of
from krig_env.core.checks import printable
from krig_env.core.files import check_writable, replacing
from krig_env.core.rules import Rules
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.entrants import Entries
from krig_env.evaluation.standings import Standings
from krig_env.evaluation.tournament import RoundRobin
from krig_env.formats.runs import is_run
from krig_env.policies.contract import Policy
from krig_env.policies.names import CHAMPIONS, MASTERS

CSV_COLUMNS = ["rank", "name", "score", "low", "high", "games", "capped", "sees_all"]
FORMULA_STARTS = tuple("=+-@＝＋－＠")


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument(
        "policies", nargs="+", metavar="POLICY", help=f"{shared.POLICY}; or a folder of entries"
    )
    parser.add_argument(
        "--forfeit",
        action=argparse.BooleanOptionalAction,
        help="leave out an entrant that fails, and go on (default: with a folder of entries)",
    )
    parser.add_argument(
        "--seconds",
        type=float,
        metavar="N",
        help=f"with --forfeit, an entrant's time for its part of a match (default: {SECONDS})",
    )
    parser.add_argument("--csv", metavar="FILE", help="write the ranking there, for a spreadsheet")
    parser.add_argument(
        "--record",
        metavar="DIR",
        help="keep a few games of each pair there, for krig review, and what each entrant printed",
    )
    shared.add_batch_flags(parser, 2000, "games for each pair")
    add_rule_flags(parser, variant="choose", with_id=True)


def main(flags: argparse.Namespace) -> None:
    """Play the tournament, print its standings, and write the files that were asked for."""
    rules = rules_of(flags)
    plots = shared.plots_for(flags)
    if flags.csv is not None:
        check_writable(flags.csv, (".csv", ".txt"))

    with ExitStack() as stack:
        entrants: list[Policy | Entries] = [
            stack.enter_context(open_entries(word)) if _is_folder_of_entries(word) else word
            for word in shared.names_of(flags.policies)
        ]
        round_robin = RoundRobin(
            rules,
            entrants,
            games=flags.games,
            seed=flags.seed,
            forfeit=flags.forfeit,
            seconds=flags.seconds,
            record=flags.record,
        )
        if flags.seconds is not None and not round_robin.forfeit:
            note("--seconds has no effect without --forfeit")
        try:
            _play(round_robin, rules, flags)
        except (KeyboardInterrupt, *USER_ERRORS):  # such as a cluster that is gone
            if round_robin.scoreboard.has_results:
                note("a partial result: the pairs without a score have not been played")
                _print(round_robin.scoreboard.standings(), flags.json)
            raise

    standings = round_robin.scoreboard.standings()
    _print(standings, flags.json)
    if flags.csv is not None:
        _write_csv(standings, flags.csv)
    if plots and standings.ranking:
        figure = plots.heat_map(standings.labels(), standings.scores, standings.score_intervals)
        plots.save(figure, flags.plot)


def _is_folder_of_entries(word: object) -> bool:
    if not isinstance(word, str) or word in (*SCRIPTED_POLICIES, *CHAMPIONS, *MASTERS):
        return False
    return Path(word).is_dir() and not is_run(word)


def _play(round_robin: RoundRobin, rules: Rules, flags: argparse.Namespace) -> None:
    with placement(flags.scheduler, flags.workers) as place, stages() as progress:
        workers = place["workers"]
        executor = place.get("executor")
        if not round_robin.is_isolated(executor):
            forecast(rules, against(rules, round_robin.seated_pairs, flags.games), workers)
        with closing(round_robin.play(workers, executor, partial(progress, "game"))) as pairs:
            for _ in pairs:
                pass


def _print(standings: Standings, as_json: bool) -> None:
    if as_json:
        print_json(asdict(standings))
    else:
        print(f"{standings}\n\nEach deal was played from each seat; seed {standings.seed}")
    sys.stdout.flush()


def _write_csv(standings: Standings, path: str) -> None:
    """Write the ranking. The byte order mark makes Excel read it as UTF-8."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(CSV_COLUMNS)
        for rank, line in zip(standings.ranks(), standings.ranking, strict=True):
            score, low, high = (round(share, 6) for share in (line.score, *line.interval))
            name = _as_text_cell(line.name)
            writer.writerow([rank, name, score, low, high, line.games, line.capped, line.sees_all])


def _as_text_cell(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would take for a formula."""
    if name.lstrip().startswith(FORMULA_STARTS):
        return "'" + printable(name)
    return printable(name)
