"""Hold a round robin of policies, or a contest between the entries in a folder."""

import argparse
import csv
import sys
from dataclasses import asdict
from functools import partial
from itertools import combinations, permutations
from pathlib import Path
from types import ModuleType

from krig_env.cli import flags as shared
from krig_env.cli.forecast import against, forecast
from krig_env.cli.output import note, print_json, stages
from krig_env.contests.standings import Standings
from krig_env.contests.tournament import SECONDS, entered, tournament
from krig_env.core.checks import printable
from krig_env.core.errors import KrigValueError
from krig_env.core.files import check_writable, replacing
from krig_env.engine import SCRIPTS
from krig_env.formats.runs import is_run
from krig_env.policies.names import CHAMPIONS, MASTERS, TrustedPath
from krig_env.simulation.cluster import placement


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policies", nargs="+", metavar="POLICY", help=f"{shared.POLICY}; or a folder of entries")
    text = "leave out an entrant that fails, and go on (default: with a folder of entries)"
    add("--forfeit", action=argparse.BooleanOptionalAction, help=text)
    text = f"with --forfeit, what an entrant may take for its part of a match (default: {SECONDS})"
    add("--seconds", type=float, metavar="N", help=text)
    add("--csv", metavar="FILE", help="write the ranking there, for a spreadsheet")
    shared.add_batch_flags(parser, 2000, "games for each pair")
    shared.add_rule_flags(parser, variant="choose")


def main(flags: argparse.Namespace) -> None:
    rules, plots = shared.rules_of(flags), shared.plots_for(flags)
    if flags.csv is not None:
        check_writable(flags.csv, (".csv", ".txt"))
    typed = shared.names_of(flags.policies)
    folders = {word: _entries(Path(word)) for word in typed if _holds_entries(word)}
    entrants = [one for word in typed for one in folders.get(word, [word])]
    forfeit = bool(folders) if flags.forfeit is None else flags.forfeit
    if flags.seconds is not None and not forfeit:
        note("--seconds has no effect without --forfeit")
    more = {"games": flags.games, "seed": flags.seed, "seconds": flags.seconds if forfeit else None}
    latest: list[Standings] = []
    try:
        with placement(flags.scheduler, flags.workers) as place, stages() as progress:
            if not forfeit:
                pairs = (combinations if rules.players == 2 else permutations)(
                    entered(rules, entrants), 2
                )
                forecast(rules, against(rules, pairs, flags.games), place["workers"])
            more |= {"progress": partial(progress, "game"), "forfeit": forfeit, **place}
            result = tournament(rules, entrants, so_far=partial(_keep, latest), **more)
    except (KeyboardInterrupt, *shared.USER_ERRORS):  # such as a cluster that is gone
        if latest:
            note("a partial result: the pairs without a score have not been played")
            _report(latest[0], flags, None)
        raise
    _report(result, flags, plots)
    if flags.csv is not None:
        _write_csv(result, flags.csv)


def _keep(latest: list[Standings], standings: Standings) -> None:
    latest[:] = [standings]


def _holds_entries(word: str) -> bool:
    return word not in (*SCRIPTS, *CHAMPIONS, *MASTERS) and Path(word).is_dir() and not is_run(word)


def _entries(folder: Path) -> list[TrustedPath]:
    """Each under its stem, unless two share that. Helpers and hidden files are no entries."""
    stems = {
        path: path.name if path.is_dir() else path.stem
        for path in sorted(folder.resolve().iterdir())
        if is_run(path) or (path.suffix.lower() in (".py", ".safetensors") and not path.is_dir())
        if not path.name.startswith(".") and not path.match("_*.py")
    }
    if not stems:
        raise KrigValueError(
            f"{folder} is no saved run, and has no Python file, weights file or run"
        )
    shared = [*stems.values()].count
    return [TrustedPath(str(p), s if shared(s) == 1 else p.name) for p, s in stems.items()]


def _report(result: Standings, flags: argparse.Namespace, plots: ModuleType | None) -> None:
    if flags.json:
        print_json(asdict(result))
    else:
        print(f"{result}\n\nEach deal was played from each seat; seed {result.seed}")
    sys.stdout.flush()
    if plots and result.ranking:
        plots.save(
            plots.heat_map(result.labels(), result.scores, result.score_intervals), flags.plot
        )


def _write_csv(result: Standings, path: str) -> None:
    """The mark makes Excel read UTF-8, and an apostrophe keeps a name from being a formula."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["rank", "name", "score", "low", "high", "games", "capped", "sees_all"])
        for rank, one in zip(result.ranks(), result.ranking, strict=True):
            name = "'" * one.name.lstrip().startswith((*"=+-@＝＋－＠",)) + printable(one.name)
            shares = (round(share, 6) for share in (one.score, *one.interval))
            writer.writerow([rank, name, *shares, one.games, one.capped, one.sees_all])
