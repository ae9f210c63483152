"""`simulate`: many games, in chunks on threads or on any executor."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from typing import NamedTuple

from krig_env.analysis.simulation.per_game import PerGameTable
from krig_env.analysis.simulation.summary import Summary
from krig_env.analysis.simulation.tally import Tally
from krig_env.core.checks import check_int, true_or_false
from krig_env.core.rules import Deal, Rules
from krig_env.engine import Bools, Ints, Records
from krig_env.evaluation.job import BLOCK, Job
from krig_env.evaluation.workers import worker_pool
from krig_env.policies.contract import Policies

MAX_GAMES = 10**18
LOCAL_SECONDS = 0.1  # what a chunk should take on a thread
REMOTE_SECONDS = 2.0  # and on an executor
MAX_GROWTH = 64  # from one chunk's size to the next
PROGRESS_SECONDS = 0.1  # between two calls of `progress`


def simulate(
    rules: Rules,
    *,
    games: int,
    seed: int | None = None,
    policies: Policies | None = None,
    deal: Deal | None = None,
    shuffle: bool = False,
    per_game: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[Summary], None] | None = None,
) -> Summary:
    """Play many games and sum them up.

    The result depends on `seed`, and not on how the work is spread. Game i is the one that
    `play(rules, seed=seed, game=i)` plays.

    Args:
        rules: The rules of every game.
        games: How many games to play, up to 10**18.
        seed: Names the games. None draws a fresh one, which the summary reports.
        policies: One policy for all seats, or one for each. The default is "top".
        deal: The piles that every game starts with, top card first. It may leave cards to chance.
        shuffle: Shuffle each pile of `deal` anew for each game.
        per_game: Keep each game's outcome and deal too, as `summary.per_game` and `summary.deals`.
        workers: The number of threads: by default all cores, or one if a policy is a function that
            is not `thread_safe`. With an `executor`, the number of tasks that it runs at once.
        executor: Play the games there, as on a pool of processes or a Dask cluster.
        progress: Is called with the summary so far, about ten times a second.

    Returns:
        The summary.

    Raises:
        KrigValueError: If `per_game` asks for a table that would not fit in memory.

    Examples:
        >>> import pandas
        >>> summary = krig_env.simulate(krig_env.Rules(), games=10_000, seed=1, per_game=True)
        >>> table = pandas.DataFrame(summary.per_game)
    """
    games = check_int("games", games, 1, MAX_GAMES)
    job = Job(rules, seed, policies, deal, shuffle, size=games)
    total = Tally.empty(rules.players)
    table = None
    if true_or_false("per_game", per_game):
        table = PerGameTable(games, rules.players, job.largest_pile)

    def summary() -> Summary:
        sums = total.summary(job.seed, asked_for=games)
        return sums if table is None else table.attached_to(sums)

    last_progress = 0.0
    with worker_pool([job], workers, executor) as pool:
        seconds = LOCAL_SECONDS if executor is None else REMOTE_SECONDS
        planner = _ChunkPlanner(job, pool.count, seconds)
        tasks = ((job, first, count, per_game) for first, count in planner.chunks())
        with closing(pool.results(play_chunk, tasks)) as chunks:
            for chunk in chunks:
                planner.note_speed(chunk.tally.games, chunk.seconds)
                total.add(chunk.tally)
                if table is not None:
                    for outcomes, deals in chunk.rows:
                        table.add(outcomes, deals)
                if progress is not None and time.monotonic() - last_progress > PROGRESS_SECONDS:
                    progress(summary())
                    last_progress = time.monotonic()
    return summary()


class Chunk(NamedTuple):
    """What a worker sends back.

    Attributes:
        tally: The totals of its games.
        rows: With `per_game`, their outcomes and deals, block by block.
        seconds: The time that they took.
    """

    tally: Tally
    rows: list[tuple[Records, Ints]]
    seconds: float


def play_chunk(job: Job, first: int, count: int, per_game: bool, stop: Bools | None) -> Chunk:
    """Play some of a job's games. This is the task that a worker runs.

    Args:
        job: The games to choose from.
        first: The number of the first game.
        count: How many to play.
        per_game: Whether to send each game's outcome and deal back.
        stop: On a thread, an array whose one element is set when the worker should give up.

    Returns:
        The result of the games that were finished.
    """
    started = time.perf_counter()
    tally = Tally.empty(job.rules.players)
    rows = []
    for start in range(first, first + count, BLOCK):
        size = min(BLOCK, first + count - start)
        outcomes = job.outcomes(start, size, stop)
        tally.add(Tally.of(outcomes, start, job.rules.players))
        if stop is not None and stop[0]:
            break
        if per_game:
            rows.append((outcomes, job.deals(start, size)))
    return Chunk(tally, rows, time.perf_counter() - started)


class _ChunkPlanner:
    """Cuts a job into chunks that take about `seconds` each, by the speed of the last one."""

    def __init__(self, job: Job, workers: int, seconds: float) -> None:
        self.job = job
        self.workers = workers
        self.seconds = seconds
        self.size = 1

    def note_speed(self, games: int, seconds: float) -> None:
        growth = min(MAX_GROWTH, self.seconds / max(seconds, 1e-6))
        self.size = max(1, int(games * growth))

    def chunks(self) -> Iterator[tuple[int, int]]:
        """Yield the first game and the size of each chunk, as late as it is asked for."""
        first = 0
        while first < self.job.size:
            count = self._next_size(left=self.job.size - first)
            yield first, count
            first += count

    def _next_size(self, left: int) -> int:
        if self.job.calls_python:
            return min(self.job.chunk, left)
        # Chunks shrink towards the end, so that the workers finish together.
        share = max(left // (2 * self.workers), self.size // 16, 1)
        return min(self.size, share, left)
