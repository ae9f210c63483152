"""Matches in worker processes, so that an entrant that fails takes no other with it."""

import faulthandler
import math
import os
import re
import signal
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from krig_env.core.errors import KrigRuntimeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import while_compiling
from krig_env.evaluation.match import matches
from krig_env.policies.contract import Policy, player_for, sees_all
from krig_env.policies.entries import cause, users_line

START_UP = 15  # seconds that loading may take beyond the limit, as importing PyTorch is slow
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
PROCESS, ENTRANT, DEADLINE = range(3)  # what a worker shows of itself, in shared memory
Places = tuple[int, ...]


def contest(
    rules: Rules,
    entrants: Sequence[Policy],
    pairs: Sequence[Places],
    games: int,
    seed: int,
    workers: int,
    seconds: float,
    forfeits: dict[int, str],
) -> Generator[tuple[Places, Any], None, None]:
    """Yield each pair, in any order, with what `matches` gives for it. Fills in `forfeits`.

    Each match loads its two entrants anew, so none is changed by whom it has met before.
    """
    packed, homes = {}, dict[int, str]()
    for i, entrant in enumerate(entrants):
        try:
            packed[i] = cloudpickle.dumps(entrant)
        except Exception as error:
            forfeits[i] = f"it cannot be sent to a worker: {cause(error)}"
    tasks = (one for one in [*zip(packed), *pairs] if not forfeits.keys() & one)  # loading first
    running = dict[Future, tuple[Places, _Worker]]()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        idle = [_Worker(Path(folder, str(i))) for i in range(min(workers, len(pairs)))]
        for worker in idle:
            stack.callback(worker.stop)
        while True:
            while idle and (task := next(tasks, None)):
                given = rules, {i: packed[i] for i in task}, games, seed, seconds
                worker = idle.pop()
                running[worker.begin(*given)] = task, worker
            if not running:
                return
            for future in wait(running, 0.1, FIRST_COMPLETED).done:
                task, worker = running.pop(future)
                idle.append(worker)
                blamed, result = worker.outcome(future, seconds)
                if blamed is not None:
                    home = homes.get(blamed, "") * (", line " not in result)
                    forfeits.setdefault(blamed, result + home)
                elif len(task) == 1:
                    homes[task[0]] = result
                else:
                    yield task, result
            for _, worker in running.values():
                worker.check_time()


class _Worker:
    """One process, as the contest sees it."""

    def __init__(self, path: Path) -> None:
        self.path, self.shown = path, np.memmap(path, np.float64, "w+", shape=3)
        self.pool: Any = None

    def begin(self, *arguments: Any) -> Future:
        import loky

        self.pool = self.pool or loky.ProcessPoolExecutor(1, env=ONE_THREAD)
        self.shown[:], self.late = (0, -1, math.inf), 0
        return self.pool.submit(_play, self.path, *arguments)

    def check_time(self) -> None:
        """The first signal makes it say where it is. One that ignores that is killed."""
        if time.monotonic() > self.shown[DEADLINE]:
            self.late += 1
            number = getattr(signal, "SIGKILL" * (self.late > 10), signal.SIGTERM)
            with suppress(OSError):
                os.kill(int(self.shown[PROCESS]), number)

    def outcome(self, future: Future, seconds: float) -> tuple[int | None, Any]:
        """The entrant that forfeits and why, or None and the result."""
        with suppress(BrokenExecutor):
            if (outcome := future.result())[0] is not None or self.late:
                self.stop()
            return outcome
        self.stop()
        if (blamed := int(self.shown[ENTRANT])) < 0:
            raise KrigRuntimeError("a worker process died while no entrant was running")
        stack = self.path.with_suffix(".log").read_text("unicode_escape", "replace")
        where = users_line(re.findall(r'File "(.*)", line (\d+)', stack))
        return blamed, (
            _too_slow(seconds) if self.late else "its process crashed or exited"
        ) + where

    def stop(self) -> None:
        if self.pool is not None:
            self.pool.shutdown(kill_workers=True)
        self.pool = None


def _too_slow(seconds: float) -> str:
    return f"it took more than its time limit of {seconds:g} seconds"


def _play(
    path: Path, rules: Rules, packed: dict[int, bytes], games: int, seed: int, seconds: float
) -> tuple[int | None, Any]:
    """A worker's task: load one entrant and say where its code is, or two and play their match."""
    shown, left = np.asarray(np.memmap(path, np.float64, "r+")), dict[int, float]()
    shown[PROCESS] = os.getpid()

    @contextmanager
    def running(entrant: int) -> Iterator[None]:
        shown[ENTRANT], shown[DEADLINE] = entrant, time.monotonic() + left[entrant]
        try:
            yield
        finally:
            left[entrant], shown[DEADLINE] = shown[DEADLINE] - time.monotonic(), math.inf
        if left[entrant] < 0:
            raise KrigValueError(_too_slow(seconds))
        shown[ENTRANT] = -1

    @contextmanager
    def paused() -> Iterator[None]:
        rest, shown[DEADLINE] = shown[DEADLINE] - time.monotonic(), math.inf
        yield
        shown[DEADLINE] = time.monotonic() + rest

    while_compiling[:] = [paused]
    with open(os.devnull, "r+") as nowhere, path.with_suffix(".log").open("w") as log:
        for stream in range(3):
            os.dup2(nowhere.fileno(), stream)
        faulthandler.enable(log)
        if hasattr(faulthandler, "register"):
            faulthandler.register(signal.SIGTERM, log, chain=True)
        try:
            players: list[Any] = []
            for i, pickled in packed.items():
                left[i] = seconds + START_UP
                with running(i):
                    if sees_all(player := player_for(cloudpickle.loads(pickled), rules, "it")):
                        raise KrigValueError('it sees all cards, with the observation "full"')
                left[i], timed = seconds, partial(running, i)
                players.append(player if isinstance(player, str) else replace(player, around=timed))
            if len(players) == 1:
                return None, _home(players[0])
            return None, next(matches(rules, [(players[0], players[1])], games, seed, 1))
        except BaseException as error:
            if shown[ENTRANT] < 0:
                raise
            return int(shown[ENTRANT]), cause(error)


def _home(player: Any) -> str:
    while hasattr(player, "function"):
        player = player.function
    code = getattr(player, "__code__", None)
    return users_line([(code.co_filename, code.co_firstlineno)] if code else [])
