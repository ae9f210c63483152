"""Hold a round robin of policies, or a contest between the entries in a folder."""

import argparse
import csv
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from krig_env.analysis.simulation.cluster import placement
from krig_env.apps.contests.clock import DEFAULT_LIMIT
from krig_env.apps.contests.folder import open_entries
from krig_env.apps.contests.isolation import own_rules_apart
from krig_env.cli import flags as shared
from krig_env.cli.forecast import against, forecast
from krig_env.cli.guard import USER_ERRORS
from krig_env.cli.output import note, print_json, stages
from krig_env.cli.rule_flags import add_rule_flags, as_flags, rules_of
from krig_env.core.checks import printable
from krig_env.core.errors import KrigError
from krig_env.core.files import check_writable, replacing
from krig_env.core.rules import CHOOSE, RULE_NAMES, Rules
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.entrants import Entries, HandIn, is_python_file
from krig_env.evaluation.standings import Standings
from krig_env.evaluation.tournament import RoundRobin
from krig_env.formats.runs import is_run
from krig_env.policies.contract import Policy
from krig_env.policies.names import CHAMPIONS, MASTERS, own_rules
from krig_env.policies.player import Player

RANKING_COLUMNS = ["rank", "name", "score", "low", "high", "games", "capped", "sees_all"]
CSV_COLUMNS = [*RANKING_COLUMNS, "status", "played", "reason"]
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
        help="with --forfeit, an entrant's CPU time in each match (default: "
        f"{DEFAULT_LIMIT.seconds}, and {DEFAULT_LIMIT.per_choice} more for each choice)",
    )
    parser.add_argument("--csv", metavar="FILE", help="write a row for each entrant there")
    parser.add_argument(
        "--record",
        metavar="DIR",
        help="keep a few games of each pair there, for krig review, and what each entrant printed",
    )
    shared.add_batch_flags(parser, 2000, "games for each pair")
    add_rule_flags(parser, variant="choose", with_id=True)


def main(flags: argparse.Namespace) -> None:
    """Play the tournament, print its standings, and write the files that were asked for."""
    plots = shared.plots_for(flags)
    if flags.csv is not None:
        check_writable(flags.csv, (".csv", ".txt"))

    with ExitStack() as stack:
        entrants: list[Policy | Entries] = [
            stack.enter_context(open_entries(word)) if _is_folder_of_entries(word) else word
            for word in shared.names_of(flags.policies)
        ]
        round_robin_for = partial(
            RoundRobin,
            policies=entrants,
            games=flags.games,
            seed=flags.seed,
            forfeit=flags.forfeit,
            seconds=flags.seconds,
            record=flags.record,
        )
        round_robin = round_robin_for(_rules(round_robin_for(CHOOSE), flags))
        if flags.seconds is not None and not round_robin.forfeit:
            note("--seconds has no effect without --forfeit")
        try:
            _play(round_robin, flags)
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


def _rules(round_robin: RoundRobin, flags: argparse.Namespace) -> Rules:
    """Return the rules to play. An entrant that was typed may bring its own, but no hand-in."""
    typed = {name: one for name, one in round_robin.policies.items() if not isinstance(one, HandIn)}
    if flags.rules_id is not None or not round_robin.is_isolated(flags.scheduler is not None):
        return rules_of(flags, typed.values())

    files = {name: policy for name, policy in typed.items() if is_python_file(policy)}
    of_files = own_rules_apart(round_robin, files)
    for name, policy in typed.items():
        own = of_files.get(name)
        if name not in files:
            with suppress(KrigError):  # it forfeits, or ends the tournament, when it is loaded
                own = own_rules(policy)
        if own is not None:
            rules = rules_of(flags, [Player(name, own)])
            if any(getattr(rules, rule) != getattr(flags, rule) for rule in RULE_NAMES):
                note(f"all play the rules of {name}: {' '.join(as_flags(rules, 'choose'))}")
            return rules
    return rules_of(flags)


def _play(round_robin: RoundRobin, flags: argparse.Namespace) -> None:
    rules = round_robin.rules
    with placement(flags.scheduler, flags.workers) as place, stages() as progress:
        workers = place["workers"]
        executor = place.get("executor")
        if not round_robin.is_isolated(executor is not None):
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
    """Write a row for each entrant and each skipped file. The byte order mark is for Excel."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, CSV_COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        for row in _csv_rows(standings):
            writer.writerow({column: _as_cell(value) for column, value in row.items()})


def _csv_rows(standings: Standings) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for rank, line in zip(standings.ranks(), standings.ranking, strict=True):
        score, low, high = (round(share, 6) for share in (line.score, *line.interval))
        cells = [rank, line.name, score, low, high, line.games, line.capped, line.sees_all]
        rows.append(dict(zip(RANKING_COLUMNS, cells, strict=True), status="ranked"))
    if not standings.ranking:
        for name in standings.names:
            rows.append({"name": name, "status": "unranked", "reason": "it has no opponent left"})
    for name, reason in standings.forfeits.items():
        rows.append({"name": name, "status": "forfeit", "reason": reason})
    for row in rows:
        row["played"] = standings.played.get(row["name"], "")
    for name, reason in standings.skipped.items():
        rows.append({"name": name, "status": "skipped", "reason": reason})
    return rows


def _as_cell(value: object) -> object:
    """Put an apostrophe before a text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(FORMULA_STARTS):
        return "'" + printable(value)
    return printable(value)
