"""Who plays a job's games: threads of this process, or any executor."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from krig_env.core.checks import check_int, short_repr
from krig_env.core.errors import KrigRuntimeError, KrigTypeError
from krig_env.engine import Bools
from krig_env.simulation.job import BUILD, Job

T = TypeVar("T")
MAX_THREADS, MAX_REMOTE_WORKERS = 1024, 100_000
UNKNOWN_WORKERS = 16  # what an executor is taken to have, if nobody says


@dataclass(frozen=True)
class Workers:
    pool: Executor | None  # None is this very thread, where Ctrl-C ends a policy that loops
    count: int
    stop: Bools | None  # set when threads should give up; an executor's tasks run to their end

    def results(self, task: Callable[..., T], calls: Iterable[tuple]) -> Generator[T, None, None]:
        """What a task returns for each of these arguments, in order. Few are in flight at once."""
        if self.pool is None:
            yield from (task(*one, self.stop) for one in calls)
            return
        running, calls = deque[Future](), iter(calls)
        try:
            while True:
                more = islice(calls, 2 * self.count - len(running))
                running += (self.pool.submit(task, *one, self.stop) for one in more)
                if not running:
                    return
                # The timeout lets Ctrl-C through on systems where a wait cannot be interrupted.
                if wait([running[0]], timeout=0.25).done:
                    yield running.popleft().result()
                else:  # a later task may have failed for a cause that leaves this one waiting
                    [future.result() for future in running if future.done()]
        finally:
            for future in running:
                future.cancel()


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MAX_THREADS)


@contextmanager
def worker_pool(
    jobs: Sequence[Job], count: int | None, executor: Executor | None
) -> Iterator[Workers]:
    """By default all cores, or one if a policy is not known to be safe on threads."""
    if executor is None:
        if count is None:
            count = cores() if all(job.thread_safe for job in jobs) else 1
        count, stop = check_int("workers", count, 1, MAX_THREADS), np.zeros(1, bool)
        pool, in_python = ThreadPoolExecutor(count), any(job.calls_python for job in jobs)
        try:
            # BLAS's own threads only get in the way of ours.
            with threadpool_limits(1, "blas") if in_python and count > 1 else nullcontext():
                yield Workers(None if in_python and count == 1 else pool, count, stop)
        finally:
            stop[0] = True
            pool.shutdown(wait=False)  # a thread that is compiling cannot stop at once
        return
    if not isinstance(executor, Executor):
        raise KrigTypeError(
            f"executor must be a concurrent.futures.Executor, not {short_repr(executor)}; "
            "for a Dask client, pass client.get_executor(pure=False)"
        )
    count = UNKNOWN_WORKERS if count is None else check_int("workers", count, 1, MAX_REMOTE_WORKERS)
    try:
        yield Workers(executor, count, None)
    except ModuleNotFoundError as error:
        raise KrigRuntimeError(
            f"a worker lacks a module ({error}): install krig-env {BUILD} on every worker"
        ) from error
