"""A tournament's matches with each entrant in a process of its own: the way into this folder."""

import sys
from collections.abc import Generator
from itertools import chain

from krig_env.apps.contests.archive import Archive
from krig_env.apps.contests.contest import open_contest
from krig_env.apps.contests.programs import Program, program_for
from krig_env.apps.contests.tasks import Settings, Task, Verdict
from krig_env.core.errors import KrigError, KrigRuntimeError
from krig_env.evaluation.tournament import Progress, RoundRobin

SECONDS = 60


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
    archive = None if round_robin.record is None else Archive(round_robin.record, board.names)
    programs = _programs(round_robin)
    loads = (Task({name: program}) for name, program in programs.items())
    pairs = (
        Task({name: programs[name] for name in pair})
        for pair in board.pairs
        if programs.keys() >= set(pair)
    )
    with open_contest(_settings(round_robin, programs), workers) as contest:
        # One after the other, so that no match waits for an entry that loops as it loads.
        verdicts = chain.from_iterable(
            contest.verdicts(tasks, is_out=board.forfeits) for tasks in (loads, pairs)
        )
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


def _programs(round_robin: RoundRobin) -> dict[str, Program | str]:
    programs = {}
    for name, policy in round_robin.policies.items():
        try:
            programs[name] = program_for(policy)
        except KrigError as error:
            _fail(round_robin, name, str(error))
    return programs


def _settings(round_robin: RoundRobin, programs: dict[str, Program | str]) -> Settings:
    is_recorded = round_robin.record is not None
    return Settings(
        rules=round_robin.rules,
        games=round_robin.scoreboard.games,
        seed=round_robin.scoreboard.seed,
        seconds=round_robin.seconds or SECONDS,
        keeps_games=is_recorded,
        keeps_output=is_recorded or not round_robin.forfeit,
        uses_torch=any(one.uses_torch for one in programs.values() if not isinstance(one, str)),
    )


def _enter(round_robin: RoundRobin, task: Task, verdict: Verdict) -> None:
    for name, reason in verdict.failures.items():
        _fail(round_robin, name, reason)
    for name in verdict.sees_all:
        if round_robin.forfeit:
            _fail(round_robin, name, 'it sees all cards, with the observation "full"')
        else:
            round_robin.scoreboard.sees_all.add(name)
    if verdict.played is not None:
        first, second = task.programs
        round_robin.scoreboard.add_match((first, second), verdict.played)


def _fail(round_robin: RoundRobin, name: str, reason: str) -> None:
    if not round_robin.forfeit:
        raise KrigRuntimeError(f"entrant {name}: {reason}")
    round_robin.scoreboard.add_forfeit(name, reason)
