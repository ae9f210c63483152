"""Who plays a job's games: threads of this process, or any executor."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from krig_env.core.checks import check_int, short_repr
from krig_env.core.errors import KrigRuntimeError, KrigTypeError
from krig_env.engine import Bools
from krig_env.evaluation.job import BUILD, Job

T = TypeVar("T")
MAX_THREADS = 1024
MAX_REMOTE_WORKERS = 100_000
UNKNOWN_WORKERS = 16  # what an executor is taken to have, if nobody says
TASKS_PER_WORKER = 2  # that are in flight at once
POLL_SECONDS = 0.25  # lets Ctrl-C through on systems where a wait cannot be interrupted


@dataclass(frozen=True)
class Workers:
    """Runs tasks, and hands their results back in order. `worker_pool` builds it.

    Attributes:
        pool: Where the tasks run. None is the calling thread, where Ctrl-C can end a policy that
            loops for ever.
        count: How many tasks run at once.
        stop: An array whose one element is set when threads should give up. It is None for a
            user's executor, whose tasks run to their end.
    """

    pool: Executor | None
    count: int
    stop: Bools | None

    def results(self, task: Callable[..., T], calls: Iterable[tuple]) -> Generator[T, None, None]:
        """Run a task many times. Only a few calls are in flight at once, however many there are.

        Args:
            task: The function. Its last argument is `stop`.
            calls: Its other arguments, for each call. They are taken as they are needed.

        Yields:
            What each call returns, in the order of `calls`.
        """
        if self.pool is None:
            for arguments in calls:
                yield task(*arguments, self.stop)
            return

        waiting = iter(calls)
        running: deque[Future[T]] = deque()
        try:
            while True:
                for arguments in islice(waiting, TASKS_PER_WORKER * self.count - len(running)):
                    running.append(self.pool.submit(task, *arguments, self.stop))
                if not running:
                    return
                if wait([running[0]], timeout=POLL_SECONDS).done:
                    yield running.popleft().result()
                else:
                    _raise_any_failure(running)
        finally:
            for future in running:
                future.cancel()


def _raise_any_failure(futures: Iterable[Future[T]]) -> None:
    """Raise the error of a later task, whose cause may leave the first one waiting for ever."""
    for future in futures:
        if future.done():
            future.result()


def cores() -> int:
    """Return how many cores this process may use, within its affinity and its container's quota."""
    import loky  # importing it registers start methods with multiprocessing

    return min(loky.cpu_count(), MAX_THREADS)


def default_threads(jobs: Iterable[Job]) -> int:
    """Return all cores, or 1 if a policy in these `jobs` is not known to be safe on threads."""
    return cores() if all(job.thread_safe for job in jobs) else 1


def worker_pool(
    jobs: Sequence[Job], count: int | None, executor: Executor | None
) -> AbstractContextManager[Workers]:
    """Provide workers for some jobs.

    Args:
        jobs: All the jobs that the workers will play.
        count: The number of threads, or of tasks that the executor runs at once. None is as
            `default_threads` says, or 16 for an executor.
        executor: A user's executor, or None for threads of this process.

    Returns:
        A context manager that gives the workers. Leaving it tells threads to stop.
    """
    if executor is None:
        return _threads(jobs, count)
    return _on_executor(executor, count)


@contextmanager
def _threads(jobs: Sequence[Job], count: int | None) -> Iterator[Workers]:
    count = default_threads(jobs) if count is None else check_int("workers", count, 1, MAX_THREADS)
    calls_python = any(job.calls_python for job in jobs)
    stop = np.zeros(1, bool)
    if calls_python and count == 1:
        yield Workers(None, count, stop)
        return

    pool = ThreadPoolExecutor(count)
    try:
        with ExitStack() as stack:
            if calls_python:  # BLAS's own threads would only get in the way of ours
                stack.enter_context(threadpool_limits(1, "blas"))
            yield Workers(pool, count, stop)
    finally:
        stop[0] = True
        pool.shutdown(wait=False)  # a thread that is compiling cannot stop at once


@contextmanager
def _on_executor(executor: Executor, count: int | None) -> Iterator[Workers]:
    if not isinstance(executor, Executor):
        raise KrigTypeError(
            f"executor must be a concurrent.futures.Executor, not {short_repr(executor)}; "
            "for a Dask client, pass client.get_executor(pure=False)"
        )
    count = UNKNOWN_WORKERS if count is None else check_int("workers", count, 1, MAX_REMOTE_WORKERS)
    try:
        yield Workers(executor, count, stop=None)
    except ModuleNotFoundError as error:
        raise KrigRuntimeError(
            f"a worker lacks a module ({error}): install krig-env {BUILD} on every worker"
        ) from error
