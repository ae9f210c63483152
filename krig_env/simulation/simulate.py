"""`simulate`: many games, in chunks on threads or on any executor."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing

from krig_env.core.checks import check_int
from krig_env.core.rules import Deal, Rules
from krig_env.policies.contract import Policies
from krig_env.simulation.job import Job, play_chunk
from krig_env.simulation.summary import Summary, Tally
from krig_env.simulation.workers import worker_pool

MAX_GAMES = 10**18
LOCAL_SECONDS, REMOTE_SECONDS = 0.1, 2.0  # what a chunk should take
PROGRESS_SECONDS = 0.1


def simulate(
    rules: Rules,
    *,
    games: int,
    seed: int | None = None,
    policies: Policies | None = None,
    deal: Deal | None = None,
    shuffle: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[Summary], None] | None = None,
) -> Summary:
    """Play `games` games. The result depends on `seed`, and not on how the work is spread.

    `shuffle` shuffles each pile of a given deal anew for each game. `workers` is the number of
    threads: by default all cores, or one if a policy is a function that is not `thread_safe`. With
    an `executor` it is how many tasks that runs at once. `progress` gets the summary so far.
    """
    job = Job(rules, seed, policies, deal, shuffle)
    job.size = check_int("games", games, 1, MAX_GAMES)
    total, reported, size = Tally(rules.players), 0.0, 1
    seconds = REMOTE_SECONDS if executor else LOCAL_SECONDS

    def chunks(workers: int, first: int = 0) -> Iterator[tuple[Job, int, int]]:
        while left := job.size - first:
            share = max(left // (2 * workers), size // 16, 1)  # smaller towards the end
            count = min(job.chunk if job.calls_python else min(size, share), left)
            yield job, first, count
            first += count

    with (
        worker_pool([job], workers, executor) as pool,
        closing(pool.results(play_chunk, chunks(pool.count))) as results,
    ):
        for tally, took in results:
            size = max(1, int(tally.games * min(64, seconds / max(took, 1e-6))))
            total.add(tally)
            if progress is not None and time.monotonic() - reported > PROGRESS_SECONDS:
                progress(total.summary(job.seed, job.size))
                reported = time.monotonic()
    return total.summary(job.seed, job.size)
