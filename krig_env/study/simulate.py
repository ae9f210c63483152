"""`simulate`: many games, in chunks on threads or on any executor."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Any

import numpy as np

from krig_env.checks import brief, whole
from krig_env.errors import KrigRuntimeError, KrigTypeError
from krig_env.policies.contract import Policies
from krig_env.rules import Deal, Rules
from krig_env.study.job import Job, play_chunk
from krig_env.study.summary import Summary, Tally

MAX_GAMES = 10**18
MAX_THREADS, MAX_REMOTE_WORKERS = 1024, 100_000
UNKNOWN_WORKERS = 16  # what an executor is taken to have, if nobody says
LOCAL_SECONDS, REMOTE_SECONDS = 0.1, 2.0  # what a chunk should take
CALLABLE_CHUNK = 2000  # fixed, so that a policy gets the same batches however the work is spread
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
    threads: by default all cores, or one if a policy is a Python function. With an `executor` it
    is how many tasks that runs at once. `progress` gets the summary so far, now and then.
    """
    job = Job(rules, seed, policies, deal, shuffle)
    job.size = whole("games", games, 1, MAX_GAMES)
    if executor is not None and not isinstance(executor, Executor):
        raise KrigTypeError(
            f"executor must be a concurrent.futures.Executor, not {brief(executor)}; "
            "for a Dask client, pass client.get_executor(pure=False)"
        )
    if workers is None:
        workers = UNKNOWN_WORKERS if executor else 1 if job.calls_python else cores()
    workers = whole("workers", workers, 1, MAX_REMOTE_WORKERS if executor else MAX_THREADS)
    total, reported = Tally(rules.players), 0.0
    chunks = _remote(job, executor, workers) if executor else _local(job, workers)
    with closing(chunks):
        for tally in chunks:
            total.add(tally)
            if progress is not None and time.monotonic() - reported > PROGRESS_SECONDS:
                progress(total.summary(job.seed, job.size))
                reported = time.monotonic()
    return total.summary(job.seed, job.size)


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_THREADS)


def _local(job: Job, workers: int) -> Generator[Tally, None, None]:
    pool, stop = ThreadPoolExecutor(workers), np.zeros(1, bool)
    try:
        yield from _chunks(job, pool, workers, LOCAL_SECONDS, stop)
    finally:
        stop[0] = True
        pool.shutdown(wait=False)  # a thread that is compiling cannot stop at once


def _remote(job: Job, executor: Executor, workers: int) -> Generator[Tally, None, None]:
    try:
        yield from _chunks(job, executor, workers, REMOTE_SECONDS)
    except ModuleNotFoundError as error:
        raise KrigRuntimeError(
            f"a worker lacks a module ({error}): install krig-env {job.build} on every worker"
        ) from error


def _chunks(job: Job, pool: Executor, workers: int, seconds: float, *more: Any) -> Iterator[Tally]:
    """Yield the tally of each chunk as it comes, with at most two for each worker in flight."""
    running: set[Future] = set()
    first, size = 0, 1
    try:
        while running or first < job.size:
            while len(running) < 2 * workers and first < job.size:
                left = job.size - first
                share = max(left // (2 * workers), size // 16, 1)  # smaller towards the end
                count = min(CALLABLE_CHUNK if job.calls_python else min(size, share), left)
                running.add(pool.submit(play_chunk, job, first, count, *more))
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
