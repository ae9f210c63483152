"""Score policies against the scripted ones, the champion, and replies that try to beat them."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import ModuleType

from krig_env.analysis.simulation.cluster import placement
from krig_env.apps.contests.folder import open_entries
from krig_env.cli import ctrl_c
from krig_env.cli import flags as shared
from krig_env.cli.forecast import Work, against, forecast
from krig_env.cli.guard import USER_ERRORS
from krig_env.cli.listing import Listing, listings
from krig_env.cli.output import note, print_json, stages
from krig_env.cli.rule_flags import add_rule_flags, as_flags, rules_of
from krig_env.core.checks import seed_or_random
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.entrants import HandIn
from krig_env.evaluation.evaluate import GAMES, SEARCH_GAMES, evaluate, opponents_for
from krig_env.evaluation.match import deals_for
from krig_env.evaluation.replies import Exploit, plan_replies
from krig_env.evaluation.report import DEFAULT_SEED, Report
from krig_env.formats.runs import is_run
from krig_env.policies.contract import Policy, name_of
from krig_env.policies.names import CHAMPIONS, MASTERS, TrustedPath, own_rules
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.policies.python_files.errors import cause


class _BrokenEntryError(Exception):
    """An entry of a folder has failed. The message says how."""


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig evaluate` to `parser`."""
    parser.add_argument(
        "policies",
        nargs="+",
        type=shared.policy_of,
        metavar="POLICY",
        help=f"{shared.POLICY}. Several, or a folder of them, get a row each",
    )
    parser.add_argument(
        "--opponent", type=shared.policy_of, metavar="POLICY", help="play this one match alone"
    )
    parser.add_argument(
        "--versus",
        type=shared.policy_of,
        metavar="POLICY",
        help="score this too, and give the difference, paired by deal",
    )
    parser.add_argument(
        "--search",
        action="store_true",
        help=f"also play a reply (a best response) that searches: {SEARCH_GAMES:,} games",
    )
    parser.add_argument(
        "--critic",
        type=shared.policy_of,
        metavar="POLICY",
        help="let that search try this network's critic too; best from another run",
    )
    parser.add_argument(
        "--exploit", action="store_true", help="and train a reply against it (needs PyTorch)"
    )
    parser.add_argument(
        "--exploit-steps",
        type=shared.number,
        metavar="N",
        help="that reply's training (default: a few minutes' worth)",
    )
    shared.add_batch_flags(parser, GAMES, "games against each opponent", seed=DEFAULT_SEED)
    add_rule_flags(parser, variant="choose", with_id=True)
    parser.set_defaults(games=None)  # a reply that searches has a default of its own


def main(flags: argparse.Namespace) -> None:
    """Run `krig evaluate`.

    Args:
        flags: The parsed command line.
    """
    plots = shared.plots_for(flags)
    if len(flags.policies) == 1 and not _is_folder_of_policies(flags.policies[0]):
        _score_one(flags.policies[0], flags, plots)
    elif flags.versus is None:
        skipped: dict[str, str] = {}
        with _with_folders_opened(flags.policies, skipped) as policies:
            _score_several(policies, skipped, flags, plots)
    else:
        raise KrigValueError("--versus compares two policies: give it with one other, not several")


def _is_folder_of_policies(word: str | TrustedPath) -> bool:
    is_name = word in (*SCRIPTED_POLICIES, *CHAMPIONS, *MASTERS)
    return Path(word).is_dir() and not is_name and not is_run(word)


@contextmanager
def _with_folders_opened(
    words: Sequence[str | TrustedPath], skipped: dict[str, str]
) -> Iterator[list[Policy]]:
    """Put a folder's entries that load in its place, and add the others to `skipped`."""
    policies: list[Policy] = []
    with ExitStack() as stack:
        for word in words:
            if not _is_folder_of_policies(word):
                policies.append(word)
                continue
            entries = stack.enter_context(open_entries(word))
            for name, reason in entries.skipped.items():
                _leave_out(name, reason, skipped)
            for name, entry in entries.policies.items():
                if name in words:  # such as a student's counter.py beside our counter
                    entry = replace(entry, label=entry.long_name)
                with _left_out_if_broken(entry, skipped), _blaming(entry):
                    own_rules(entry)  # which loads it
                    policies.append(entry)
        yield policies


def _leave_out(name: str, reason: str, skipped: dict[str, str]) -> None:
    skipped[name] = reason
    note(f"{name} is left out: {reason}")


@contextmanager
def _left_out_if_broken(policy: Policy, skipped: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except _BrokenEntryError as error:
        _leave_out(name_of(policy), str(error), skipped)


@contextmanager
def _blaming(entry: HandIn) -> Iterator[None]:
    """Mark an error as this entry's own, so that a bad flag or opponent is not taken for one."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if ctrl_c.pressed.is_set():  # an import may turn Ctrl-C into an error of its own
            raise
        raise _BrokenEntryError(entry.as_shown(cause(error))) from error


def _player(policy: Policy, rules: Rules) -> Player:
    if not isinstance(policy, HandIn):
        return player_for(policy, rules)
    with _blaming(policy):
        return replace(player_for(policy, rules), around=partial(_blaming, policy))


def _score_one(policy: Policy, flags: argparse.Namespace, plots: ModuleType | None) -> None:
    """Print one policy's full report, and with `--versus` the other's and their difference."""
    policies = [policy] if flags.versus is None else [policy, flags.versus]
    rules = _rules_for_each(policies, flags)[0]
    scored = _reports(policies, [rules] * len(policies), {}, flags)
    report, *others = [report for _, report in scored]

    content = report.as_json()
    tables: list[object] = [report]
    for other in others:
        comparison = report.compare(other)
        content |= {"versus": other.as_json(), "comparison": asdict(comparison)}
        tables += [other, comparison]
    if flags.json:
        print_json(content)
    else:
        print(*tables, sep="\n\n")
    if plots is not None:
        figure = plots.scores(report.lines(), report.as_table().title, 1 / rules.players)
        plots.save(figure, flags.plot)


def _score_several(
    policies: Sequence[Policy],
    skipped: dict[str, str],
    flags: argparse.Namespace,
    plots: ModuleType | None,
) -> None:
    """Print a row for each policy. If it is stopped half-way, it prints the rows that are done."""
    rules = _rules_for_each(policies, flags)
    if plots is not None and len(set(rules)) > 1:
        raise KrigValueError("--plot draws one set of rules, but these policies play several")

    scored: list[Policy] = []
    reports: list[Report] = []
    try:
        for policy, report in _reports(policies, rules, skipped, flags):
            scored.append(policy)
            reports.append(report)
    except (KeyboardInterrupt, *USER_ERRORS):
        if reports:
            note(f"a partial result: {len(reports)} of {len(policies)} policies have been scored")
            _print_listings(listings(scored, reports, note), skipped, flags)
        raise
    if not reports:
        raise KrigValueError("no policy is left to score")

    tables = listings(scored, reports, note)
    _print_listings(tables, skipped, flags)
    if plots is not None:
        figure = plots.scores(tables[0].lines(), _title(tables[0]), 1 / rules[0].players)
        plots.save(figure, flags.plot)


def _print_listings(
    tables: Sequence[Listing], skipped: dict[str, str], flags: argparse.Namespace
) -> None:
    if flags.json:
        reports = [report.as_json() for table in tables for report in table.reports]
        means = [asdict(mean) for table in tables for mean in table.means]
        print_json({"reports": reports, "means": means, "skipped": skipped})
    else:
        print(*(replace(table, title=_title(table)) for table in tables), sep="\n\n")


def _title(table: Listing) -> str:
    """Return a listing's title, with the flags of its rules if those are not the usual ones."""
    rules = " ".join(as_flags(table.reports[0].rules, "choose"))
    return f"{table.title}, {rules}" if rules else table.title


def _rules_for_each(policies: Sequence[Policy], flags: argparse.Namespace) -> list[Rules]:
    """Return each policy's own rules, changed by the flags.

    One that has none takes those of the first policy that has, or else those of the opponent.
    """
    everyone = [*policies] if flags.opponent is None else [*policies, flags.opponent]
    return [rules_of(flags, [policy, *everyone]) for policy in policies]


def _reports(
    policies: Sequence[Policy],
    rules: Sequence[Rules],
    skipped: dict[str, str],
    flags: argparse.Namespace,
) -> Iterator[tuple[Policy, Report]]:
    """Check every policy, and then score each. A folder's broken entries go to `skipped`."""
    seed = seed_or_random(flags.seed)
    checked: list[tuple[Policy, Player]] = []
    work_by_rules: dict[Rules, list[Work]] = defaultdict(list)
    for policy, own in zip(policies, rules, strict=True):
        with _left_out_if_broken(policy, skipped):
            player = _player(policy, own)
            work_by_rules[own] += _work(player, flags)
            checked.append((policy, player))

    with placement(flags.scheduler, flags.workers) as place, stages() as progress:
        for own, work in work_by_rules.items():
            forecast(own, work, place["workers"])
        for policy, player in checked:
            with _left_out_if_broken(policy, skipped):
                report = evaluate(
                    player,
                    player.rules,
                    flags.games,
                    seed,
                    _exploit(flags),
                    opponent=flags.opponent,
                    exploit_steps=flags.exploit_steps,
                    critic=flags.critic,
                    progress=progress,
                    **place,
                )
                yield policy, report


def _work(player: Player, flags: argparse.Namespace) -> list[Work]:
    """List the games that a player's report takes. What `evaluate` would refuse is refused here."""
    rules = player.rules
    games = GAMES if flags.games is None else flags.games
    deals_for(rules, games)
    plan = plan_replies(player, flags.seed, _exploit(flags), flags.exploit_steps, flags.critic)
    opponents = opponents_for(rules, flags.opponent).players
    work = against(rules, [(player, opponent) for opponent in opponents], games)
    if plan.searches:
        search_games = SEARCH_GAMES if flags.games is None else flags.games
        work += against(rules, [(plan.searches[0], player)], search_games)
    return work


def _exploit(flags: argparse.Namespace) -> Exploit:
    if flags.exploit:
        return True
    return "search" if flags.search else None
