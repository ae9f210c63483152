"""`simulate`: many games, in chunks on threads or on any executor."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import closing

from krig_env.checks import whole
from krig_env.policies.contract import Policies
from krig_env.rules import Deal, Rules
from krig_env.study.job import Job, play_chunk
from krig_env.study.summary import Summary, Tally
from krig_env.study.workers import CALLABLE_CHUNK, Workers, hired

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
    job.size = whole("games", games, 1, MAX_GAMES)
    total, reported = Tally(rules.players), 0.0
    seconds = REMOTE_SECONDS if executor else LOCAL_SECONDS
    with hired([job], workers, executor) as pool, closing(_chunks(job, pool, seconds)) as chunks:
        for tally in chunks:
            total.add(tally)
            if progress is not None and time.monotonic() - reported > PROGRESS_SECONDS:
                progress(total.summary(job.seed, job.size))
                reported = time.monotonic()
    return total.summary(job.seed, job.size)


def _chunks(job: Job, pool: Workers, seconds: float) -> Generator[Tally, None, None]:
    """Yield the tally of each chunk as it comes, with at most two for each worker in flight."""
    running: set[Future] = set()
    first, size = 0, 1
    try:
        while running or first < job.size:
            while len(running) < 2 * pool.count and first < job.size:
                left = job.size - first
                share = max(left // (2 * pool.count), size // 16, 1)  # smaller towards the end
                count = min(CALLABLE_CHUNK if job.calls_python else min(size, share), left)
                running.add(pool.submit(play_chunk, job, first, count))
                first += count
            # The timeout lets Ctrl-C through on systems where a wait cannot be interrupted.
            done, running = wait(running, timeout=0.25, return_when=FIRST_COMPLETED)
            for future in done:
                tally, took = future.result()
                size = max(1, int(tally.games * min(64, seconds / max(took, 1e-6))))
                yield tally
    finally:
        for future in running:
            future.cancel()
