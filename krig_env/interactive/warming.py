"""Compiling while a person reads the first hand."""

import sys
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import islice

from krig_env.engine import PythonPolicy, Stepper, while_compiling
from krig_env.simulation.job import Job

WAIT = "Compiling the engine, which takes some seconds. Later games start at once."


class Warming(threading.Thread):
    """Lays a layer in a game like the job's. It asks none of a user's functions."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.compiles = job, False
        self.start()

    def run(self) -> None:
        seating, players = self.job.seating(1, keeps_log=True), self.job.players
        games = seating.games
        seating.assign(
            [None if isinstance(p, PythonPolicy) and not p.only_to_choose else p for p in players]
        )
        while_compiling.append(self._note)
        with suppress(Exception):  # the real game will report it
            games.start(0, 0)
            list(islice(Stepper(seating).run_to_end(), 2))
        while_compiling.remove(self._note)

    def _note(self) -> AbstractContextManager:
        self.compiles = True
        return nullcontext()

    def wait(self) -> None:
        self.join(0.3)
        if self.is_alive() and self.compiles:
            print(WAIT, file=sys.stderr)
        self.join()
