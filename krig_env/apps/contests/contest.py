"""A contest as its caller runs it: referee processes, and the order in which results count.

    caller ── referee ── fork server ──┬── one entry's process, new for each match
           └─ referee ── ...           └── the other entry's

A referee holds the seed and the games. Its fork server has seen neither, so an entry's process
holds only what it is sent. Referees are started by `subprocess`, since `multiprocessing` would run
the caller's script again in each new process, and hand on its command line with the seed.
"""

import os
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from krig_env.apps.contests.processes import kill_tree, start_apart
from krig_env.apps.contests.tasks import Settings, Task, Verdict
from krig_env.core.errors import KrigRuntimeError
from krig_env.policies.python_files.scope import library_path

# -P keeps the working folder, with a student's random.py, off `sys.path`.
REFEREE_COMMAND = ["-P", "-c", "from krig_env.apps.contests.referee import main; main()"]
REFEREE_ENVIRONMENT = {
    # A worker has one core, and a process that has started threads cannot safely fork.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # an entry may choose from a set of strings
}
LONGEST_TEMPORARY_PATH = 50  # bytes. The fork server's socket lies in it, and may have some 100
WAKE_SECONDS = 0.25  # on Windows, Ctrl-C cannot interrupt a wait


class RefereeProcess:
    """A referee, as the caller sees it. It starts at once, and plays one task at a time.

    Args:
        settings: What holds for all matches.
        folder: An empty folder for its temporary files.
        core: The core on which it and its entries stay, or None for any.
    """

    def __init__(self, settings: Settings, folder: str, core: int | None) -> None:
        self._process = start_apart(
            [*REFEREE_COMMAND, "" if core is None else str(core), folder],
            REFEREE_ENVIRONMENT | {"PYTHONPATH": _python_path()},
        )
        self._tree = psutil.Process(self._process.pid)
        self._settings = settings

    def play(self, task: Task) -> Verdict:
        """Have the referee carry out a task, and wait for it.

        Args:
            task: A match, or one entrant to load.

        Returns:
            What came of it.

        Raises:
            KrigRuntimeError: If the referee has died.
        """
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        try:
            pickle.dump((self._settings, task), self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise KrigRuntimeError(
                f"a referee process died during the match of {' and '.join(task.programs)}; "
                "the system may have run out of memory"
            ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        """End the referee and all its processes. That makes a running `play` raise."""
        kill_tree(self._tree)

    def close(self) -> None:
        """Release the pipes, once it has been killed and no thread is in `play`."""
        with suppress(OSError), self._process:
            pass


class Contest:
    """Shares tasks out among referees. `open_contest` makes one.

    Args:
        referees: The referees.
        threads: A thread for each, in which to wait for it.
    """

    def __init__(self, referees: list[RefereeProcess], threads: ThreadPoolExecutor) -> None:
        self._idle = list(referees)
        self._busy: dict[Future[Verdict], RefereeProcess] = {}
        self._threads = threads

    def verdicts(
        self, tasks: Iterable[Task], is_out: Container[str]
    ) -> Iterator[tuple[Task, Verdict]]:
        """Carry out tasks side by side, with the results of doing them one after another.

        Whether an entrant ever meets the opponent that makes it fail must not depend on which
        referee is quickest. So verdicts come in the order of the tasks, and one that was started
        too early, for an entrant that is now out, is dropped.

        Args:
            tasks: The tasks, in order.
            is_out: The entrants that have forfeited. The caller adds to it as verdicts come.

        Yields:
            Each task whose entrants are all still in, with its verdict.
        """

        def counts(task: Task) -> bool:
            return not any(name in is_out for name in task.programs)

        waiting = filter(counts, tasks)
        started: deque[tuple[Task, Future[Verdict]]] = deque()
        while True:
            while started and (started[0][1].done() or not counts(started[0][0])):
                task, future = started.popleft()
                if counts(task):
                    yield task, future.result()
            is_exhausted = self._start(waiting, started.append)
            if is_exhausted and not started:
                return
            done, _ = wait(self._busy, WAKE_SECONDS, FIRST_COMPLETED)
            self._idle += [self._busy.pop(future) for future in done]

    def _start(
        self, waiting: Iterator[Task], note: Callable[[tuple[Task, Future[Verdict]]], None]
    ) -> bool:
        """Give each idle referee a task. Return whether the tasks have run out."""
        while self._idle:
            task = next(waiting, None)
            if task is None:
                return True
            referee = self._idle.pop()
            future = self._threads.submit(referee.play, task)
            self._busy[future] = referee
            note((task, future))
        return False


@contextmanager
def open_contest(settings: Settings, workers: int) -> Iterator[Contest]:
    """Start referees. However the block ends, no process and no temporary file is left.

    Args:
        settings: What holds for all matches.
        workers: How many matches to play at once.

    Yields:
        The contest.
    """
    with ExitStack() as stack:
        referees = []
        for core in _cores_for(workers):
            referee = RefereeProcess(settings, stack.enter_context(_temporary_folder()), core)
            stack.callback(referee.close)
            referees.append(referee)
        threads = stack.enter_context(ThreadPoolExecutor(workers))
        for referee in referees:
            stack.callback(referee.kill)
        yield Contest(referees, threads)


def _cores_for(workers: int) -> Sequence[int | None]:
    """Give each referee a core, if the contest is to use them all anyway.

    A referee and its two entries take turns, and a turn is handed over in half the time on one
    core. With fewer workers than cores, the system knows best which cores are free.
    """
    can_pin = hasattr(psutil.Process, "cpu_affinity")  # macOS cannot
    cores = psutil.Process().cpu_affinity() if can_pin else []
    if not cores or workers % len(cores):
        return [None] * workers
    return list(cores) * (workers // len(cores))


def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    is_too_deep = os.name == "posix" and len(tempfile.gettempdirb()) > LONGEST_TEMPORARY_PATH
    parent = "/tmp" if is_too_deep else None
    return tempfile.TemporaryDirectory(prefix="krig-", dir=parent, ignore_cleanup_errors=True)


def _python_path() -> str:
    """Return a PYTHONPATH on which a referee finds the caller's libraries, and this package."""
    folders = library_path()
    package_root = str(Path(__file__).parents[3])
    if package_root not in folders:
        folders.insert(0, package_root)
    return os.pathsep.join(folders)
