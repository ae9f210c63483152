"""A tournament's matches with each entrant in a process of its own: the way into this folder."""

import sys
from collections.abc import Container, Generator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain

from krig_env.apps.contests.archive import Archive
from krig_env.apps.contests.clock import DEFAULT_LIMIT, TimeLimit
from krig_env.apps.contests.contest import open_contest
from krig_env.apps.contests.programs import programs_for
from krig_env.apps.contests.remote_entry import HAS_FORK_SERVER
from krig_env.apps.contests.tasks import Settings, Task, Verdict
from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Rules
from krig_env.evaluation.entrants import HandIn
from krig_env.evaluation.tournament import Progress, RoundRobin
from krig_env.policies.contract import Policy


def play_isolated(
    round_robin: RoundRobin, workers: int, progress: Progress | None
) -> Generator[None, None, None]:
    """Play a tournament's matches, and enter them on its scoreboard.

    Args:
        round_robin: The tournament.
        workers: How many matches to play at once.
        progress: Called with the games that are done, and the games in all.

    Yields:
        Nothing, after each match.
    """
    board = round_robin.scoreboard
    programs = programs_for(round_robin.policies, partial(_fail, round_robin))
    archive = None if round_robin.record is None else Archive(round_robin.record, board.names)
    loads = [Task({name: program}) for name, program in programs.items()]
    pairs = [
        Task({name: programs[name] for name in pair})
        for pair in board.pairs
        if programs.keys() >= set(pair)
    ]
    # The loads come first, so that no match waits for an entry that loops as it loads.
    verdicts = _verdicts(_settings(round_robin), workers, [loads, pairs], board.forfeits)
    with closing(verdicts):
        for task, verdict in verdicts:
            if archive is not None:
                archive.add(task, verdict)
            else:
                print("".join(verdict.printed.values()), end="", file=sys.stderr)
            _enter(round_robin, task, verdict)
            if progress is not None:
                progress(board.games_settled, board.games * len(board.pairs))
            if verdict.played is not None:
                yield


def own_rules_apart(round_robin: RoundRobin, files: Mapping[str, Policy]) -> dict[str, Rules]:
    """Find out which rules some Python files are made for, and run none of them in this process.

    Args:
        round_robin: The tournament that they have entered. It is not changed.
        files: The files, by name.

    Returns:
        The rules of each one that has any. A file that fails has none, and fails again later.
    """
    programs = programs_for(files, fail=lambda name, reason: None)
    if not programs:
        return {}
    loads = [Task({name: program}) for name, program in programs.items()]
    rules: dict[str, Rules] = {}
    with closing(_verdicts(_settings(round_robin), 1, [loads], is_out=())) as verdicts:
        for _, verdict in verdicts:
            rules |= verdict.own_rules
    return rules


def _verdicts(
    settings: Settings, workers: int, stages: list[list[Task]], is_out: Container[str]
) -> Generator[tuple[Task, Verdict], None, None]:
    """Carry out one stage of tasks after the other, as `Contest.verdicts` does.

    PyTorch takes seconds to import. So once an entry has done that, new referees take over, whose
    fork servers import it for all.
    """
    done = set()
    with open_contest(settings, workers) as contest:
        for task, verdict in chain.from_iterable(contest.verdicts(one, is_out) for one in stages):
            yield task, verdict
            done.add(tuple(task.programs))
            if verdict.has_torch and HAS_FORK_SERVER and not settings.preloads_torch:
                break
        else:
            return
    rest = [[task for task in stage if tuple(task.programs) not in done] for stage in stages]
    yield from _verdicts(replace(settings, preloads_torch=True), workers, rest, is_out)


def _settings(round_robin: RoundRobin) -> Settings:
    is_recorded = round_robin.record is not None
    return Settings(
        rules=round_robin.rules,
        games=round_robin.scoreboard.games,
        seed=round_robin.scoreboard.seed,
        limit=DEFAULT_LIMIT if round_robin.seconds is None else TimeLimit(round_robin.seconds),
        keeps_games=is_recorded,
        keeps_output=is_recorded or not round_robin.forfeit,
    )


def _enter(round_robin: RoundRobin, task: Task, verdict: Verdict) -> None:
    for name, policy_name in verdict.policy_names.items():
        round_robin.note_policy_name(name, policy_name)
    for name, reason in verdict.failures.items():
        match = "".join(f", in its match against {one}" for one in task.programs if one != name)
        _fail(round_robin, name, reason + match)
    for name in verdict.sees_all:
        if round_robin.forfeit:
            _fail(round_robin, name, 'it sees all cards, with the observation "full"')
        else:
            round_robin.scoreboard.sees_all.add(name)
    if verdict.played is not None:
        first, second = task.programs
        round_robin.scoreboard.add_match((first, second), verdict.played)


def _fail(round_robin: RoundRobin, name: str, reason: str) -> None:
    policy = round_robin.policies[name]
    if isinstance(policy, HandIn):
        reason = policy.as_shown(reason)
    if not round_robin.forfeit:
        raise KrigRuntimeError(f"entrant {name}: {reason}")
    round_robin.scoreboard.add_forfeit(name, reason)
