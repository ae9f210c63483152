"""A series of games, checked once, any stretch of which can be played anywhere."""

import time
from typing import Any

import numpy as np

from krig_env.checks import seed_or_random, true_or_false
from krig_env.engine.games import Games
from krig_env.engine.jit import FINGERPRINT
from krig_env.engine.playout import OUTCOME, play_games, report
from krig_env.engine.setup import check_policies, is_default
from krig_env.engine.state import PLAYING, Array
from krig_env.errors import KrigRuntimeError
from krig_env.policies.names import resolve
from krig_env.rules import check_deal, check_rules
from krig_env.study.summary import Tally
from krig_env.version import __version__

BUILD = f"{__version__} (engine {FINGERPRINT})"
BLOCK = 16_384  # games whose outcomes are in memory at once
WORTH_FIXING = 20_000_000  # games that pay for compiling their rules as constants


class Job:
    """Game i of a job depends on its seed and on i alone."""

    def __init__(self, rules: Any, seed: Any, policies: Any, deal: Any, shuffle: Any) -> None:
        self.rules, self.seed = check_rules(rules), seed_or_random(seed)
        self.policies = check_policies(resolve(policies), rules.players, rules)
        if rules.variant == "classic":
            self.policies = ["top"] * rules.players
        self.calls_python = any(map(callable, self.policies))
        # An observation has room for the deck's cards only.
        self.deal = None if deal is None else check_deal(rules, deal, from_deck=self.calls_python)
        self.shuffle, self.build, self.size = true_or_false("shuffle", shuffle), BUILD, 1

    def games(self, size: int) -> Games:
        games = Games(self.rules, size, deal=self.deal, shuffle=self.shuffle)
        games.seat(self.policies)
        return games

    def play_scripted(self, first: int, count: int, stop: Array) -> tuple[Array, Games]:
        """The outcomes of games `first` and on, and the last of them as it ended."""
        games, outcomes = self.games(3), np.empty(count, OUTCOME)
        games.state["seed"], games.state["number"] = self.seed, first
        fixed = games.notes is None and (is_default(games.setup) or self.size >= WORTH_FIXING)
        return outcomes[: play_games(*games.arrays, outcomes, stop, fixed=fixed)], games

    def play_together(self, first: int, count: int, stop: Array) -> Array:
        """The outcomes of games that go side by side, so that a callable sees them as one batch."""
        games, outcomes, rows = self.games(count), np.empty(count, OUTCOME), np.arange(count)
        games.start(rows, self.seed, rows + first)
        while len(rows) and not stop[0]:
            games.step()
            if (over := games.state["end"] != PLAYING).any():
                report(*games.arrays, outcomes, rows)
                games.keep(~over)
                rows = rows[~over]
        return outcomes[: 0 if len(rows) else count]


def play_chunk(job: Job, first: int, count: int, stop: Array = None) -> tuple[Tally, float]:
    """The task that a worker runs. Returns the games' tally and the seconds that they took."""
    if job.build != BUILD:
        raise KrigRuntimeError(f"a worker has krig-env {BUILD}, but the driver has {job.build}")
    stop = np.zeros(1, bool) if stop is None else stop
    tally, started = Tally(job.rules.players), time.perf_counter()
    for start in range(first, first + count, BLOCK):
        size = min(BLOCK, first + count - start)
        if job.calls_python:
            tally.count(job.play_together(start, size, stop), start)
        else:
            tally.count(job.play_scripted(start, size, stop)[0], start)
        if stop[0]:
            break
    return tally, time.perf_counter() - started
