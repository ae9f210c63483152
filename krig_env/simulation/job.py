"""A series of games, checked once, any stretch of which can be played anywhere."""

import time

import cloudpickle
import numpy as np

from krig_env.core.checks import seed_or_random, true_or_false
from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Deal, Rules, check_deal, check_rules
from krig_env.engine import (
    FINGERPRINT,
    SERIES_ROWS,
    Bools,
    Games,
    PythonPolicy,
    Records,
    Seating,
    Stepper,
    outcomes_of,
    play_series,
)
from krig_env.envs.seats import position_of
from krig_env.policies.contract import Policies, players_for
from krig_env.simulation.summary import Tally
from krig_env.version import __version__

BUILD = f"{__version__} (engine {FINGERPRINT})"
BLOCK = 16_384  # games whose outcomes are in memory at once
CALLABLE_CHUNK = 2000  # fixed, so that a policy gets the same batches however the work is spread
SEARCHING_CHUNK = 500
WORTH_FIXING = 20_000_000  # games that pay for compiling their rules as constants


class Job:
    """Game i of a job depends on its seed and on i alone."""

    def __init__(
        self,
        rules: Rules,
        seed: int | None,
        policies: Policies | None,
        deal: Deal | None,
        shuffle: bool,
    ) -> None:
        self.rules, self.seed = check_rules(rules), seed_or_random(seed)
        self.players = players_for(policies, rules.players, rules)
        functions = [player.function for player in self.players if isinstance(player, PythonPolicy)]
        self.calls_python = bool(functions)
        self.searches = any(getattr(player, "searches", False) for player in self.players)
        self.chunk = SEARCHING_CHUNK if self.searches else CALLABLE_CHUNK if functions else BLOCK
        self.thread_safe = all(getattr(one, "thread_safe", False) is True for one in functions)
        # An observation has room for the deck's cards only.
        self.deal = None if deal is None else check_deal(rules, deal, from_deck=self.calls_python)
        self.shuffle, self.build, self.size = true_or_false("shuffle", shuffle), BUILD, 1

    def __getstate__(self) -> bytes:
        """A policy from a file or a notebook has no module that another process could import."""
        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def seating(self, size: int, keeps_log: bool = False) -> Seating:
        games = Games(self.rules, size, deal=self.deal, shuffle=self.shuffle, keeps_log=keeps_log)
        seating = Seating(games, position_of)
        seating.assign(self.players)
        return seating

    def play_scripted(self, first: int, count: int, stop: Bools) -> tuple[Records, Games]:
        """The outcomes of games `first` and on, and the last of them as it ended."""
        games, long = self.seating(SERIES_ROWS).games, self.size >= WORTH_FIXING
        return play_series(games, self.seed, first, count, stop, long=long), games

    def play_together(self, first: int, count: int, stop: Bools) -> Records:
        """The outcomes of games that go side by side, so that a callable sees them as one batch."""
        seating = self.seating(count)
        games = seating.games
        games.start(self.seed, np.arange(first, first + count))
        for _ in Stepper(seating).run_to_end():
            if stop[0]:
                return outcomes_of(games)[:0]
        return outcomes_of(games)

    def outcomes(self, first: int, count: int, stop: Bools | None) -> Records:
        """What a worker gets from `count` games, or from fewer once `stop[0]` is set."""
        if self.build != BUILD:
            raise KrigRuntimeError(
                f"a worker has krig-env {BUILD}, but the driver has {self.build}"
            )
        stop = np.zeros(1, bool) if stop is None else stop
        if self.calls_python:
            return self.play_together(first, count, stop)
        return self.play_scripted(first, count, stop)[0]


def play_chunk(job: Job, first: int, count: int, stop: Bools | None = None) -> tuple[Tally, float]:
    """The task that a worker runs. Returns the games' tally and the seconds that they took."""
    tally, started = Tally(job.rules.players), time.perf_counter()
    for start in range(first, first + count, BLOCK):
        tally.count(job.outcomes(start, min(BLOCK, first + count - start), stop), start)
        if stop is not None and stop[0]:
            break
    return tally, time.perf_counter() - started
