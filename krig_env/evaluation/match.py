"""Matches: one policy against another in all other seats, with every deal played from every seat.

A game has one point. The winner gets it; at a draw or the cap, the seats still in share it.
"""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from krig_env.core.checks import check_int
from krig_env.core.intervals import Interval, score_interval
from krig_env.core.rules import MAX_PLAYERS, Rules
from krig_env.engine import (
    CAP,
    CYCLE,
    DRAW,
    SCRIPTED_POLICIES,
    WON,
    Bools,
    Ints,
    PythonPolicy,
    Records,
)
from krig_env.evaluation.job import Job
from krig_env.evaluation.workers import worker_pool
from krig_env.policies.contract import Policy

POINT = math.lcm(*range(1, MAX_PLAYERS + 1))  # so that every share, and every sum, is whole
MAX_GAMES = 10**9
SEES_ALL = " (sees all cards)"  # after the name of such a policy, in every table

Side: TypeAlias = Policy | PythonPolicy
"""One side of a match: a policy as a user gives it, or one that has been checked already."""


@dataclass(frozen=True)
class Match:
    """The result of one policy against one opponent.

    Attributes:
        games: How many games were played.
        wins: The games that the policy won.
        losses: The games that another seat won.
        draws: The games that were drawn.
        capped: The games that were stopped, by `max_rounds`, a time limit or a cycle.
        score: The policy's mean share of a game's point.
        interval: The 95% interval of the score.
    """

    games: int
    wins: int
    losses: int
    draws: int
    capped: int
    score: float
    interval: Interval


class Played(NamedTuple):
    """A match, and the policy's points on each deal: over all seats, in units of 1 / `POINT`."""

    match: Match
    points: Ints


class _Stretch(NamedTuple):
    """How a policy did in one seat, on the deals from number `first` on."""

    first: int
    points: Ints
    wins: int
    losses: int
    draws: int
    capped: int


class _MatchTally:
    """Adds stretches of deals up to a match."""

    def __init__(self, seats: int, deals: int) -> None:
        self.seats = seats
        self.points = np.zeros(deals, np.int16)
        self.wins = 0
        self.losses = 0
        self.draws = 0
        self.capped = 0

    def add(self, stretch: _Stretch) -> None:
        self.points[stretch.first : stretch.first + len(stretch.points)] += stretch.points
        self.wins += stretch.wins
        self.losses += stretch.losses
        self.draws += stretch.draws
        self.capped += stretch.capped

    def result(self) -> Played:
        score, interval = mean_points(self.points, self.seats)
        match = Match(
            games=self.seats * len(self.points),
            wins=self.wins,
            losses=self.losses,
            draws=self.draws,
            capped=self.capped,
            score=score,
            interval=interval,
        )
        return Played(match, self.points)


def deals_for(rules: Rules, games: int) -> int:
    """Return how many deals make `games` games, if each deal is played from each seat.

    Args:
        rules: The rules of the match.
        games: The number of games that a user asked for. It is checked here.

    Returns:
        The number of deals, rounded up.
    """
    return math.ceil(check_int("games", games, 1, MAX_GAMES) / rules.players)


def mean_points(points: Ints, games: int) -> tuple[float, Interval]:
    """Turn the points on each deal into a score.

    The games of one deal are not independent, so the deal is the unit of the interval.

    Args:
        points: The points on each deal, in units of 1 / `POINT`.
        games: The number of games that were played on each deal.

    Returns:
        The mean share of a game's point, and its 95% interval.
    """
    most = POINT * games
    score = int(points.sum(dtype=np.int64)) / (most * len(points))
    variance = float(points.var()) / most**2
    return score, score_interval(score, variance, len(points))


def match_of(outcomes: Sequence[Records]) -> Played:
    """Add up a match whose games have been played elsewhere.

    Args:
        outcomes: For each seat, the outcome of every deal with the policy in that seat. The
            fields `end` and `alive` are read.

    Returns:
        The match, and the points on each deal.
    """
    tally = _MatchTally(seats=len(outcomes), deals=len(outcomes[0]))
    for seat, in_seat in enumerate(outcomes):
        tally.add(_stretch_of(in_seat, seat, first=0))
    return tally.result()


def matches(
    rules: Rules,
    pairs: Sequence[tuple[Side, Side]],
    games: int,
    seed: int,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Generator[Played, None, None]:
    """Play a match for each pair. All pairs get the same deals.

    Args:
        rules: The rules of every game.
        pairs: For each match, the policy that is scored and its opponent.
        games: The games in each match, rounded up as by `deals_for`.
        seed: Names the deals.
        workers: The number of threads, or of tasks that the executor runs at once.
        executor: Where to play the games. By default they are played in this process.
        progress: Is called with the games that are done, and the games in all.

    Yields:
        Each pair's match and its points on each deal, in the order of `pairs`.
    """
    deals = deals_for(rules, games)
    sides = [side for pair in pairs for side in pair]
    scripted = {side for side in sides if isinstance(side, str) and side in SCRIPTED_POLICIES}
    jobs_by_pair = [_job_for_each_seat(rules, pair, seed, scripted) for pair in pairs]
    all_jobs = [job for jobs in jobs_by_pair for job in jobs]
    tasks = (task for jobs in jobs_by_pair for task in _tasks(jobs, deals))

    games_done = 0
    with (
        worker_pool(all_jobs, workers, executor) as pool,
        closing(pool.results(_play_stretch, tasks)) as stretches,
    ):
        for jobs in jobs_by_pair:
            tally = _MatchTally(rules.players, deals)
            for _ in _tasks(jobs, deals):
                stretch = next(stretches)
                tally.add(stretch)
                games_done += len(stretch.points)
                if progress is not None:
                    progress(games_done, len(all_jobs) * deals)
            yield tally.result()


def _job_for_each_seat(
    rules: Rules, pair: tuple[Side, Side], seed: int, scripted: set[str]
) -> list[Job]:
    """Return a job for each seat that the first of a pair can take."""
    policy, opponent = pair
    jobs = []
    for seat in range(rules.players):
        seating = [opponent] * rules.players
        seating[seat] = policy
        jobs.append(Job(rules, seed, seating, deal=None, shuffle=False, compile_with=scripted))
    return jobs


def _tasks(jobs: Sequence[Job], deals: int) -> Iterator[tuple[Job, int, int, int]]:
    """Yield the arguments of `_play_stretch` for all of one match."""
    for seat, job in enumerate(jobs):
        for first in range(0, deals, job.chunk):
            yield job, seat, first, min(job.chunk, deals - first)


def _play_stretch(job: Job, seat: int, first: int, count: int, stop: Bools | None) -> _Stretch:
    """Play `count` deals, from number `first` on. This is the task that a worker runs."""
    return _stretch_of(job.outcomes(first, count, stop), seat, first)


def _stretch_of(outcomes: Records, seat: int, first: int) -> _Stretch:
    """Count the points and the endings of one seat."""
    ends = outcomes["end"]
    alive = outcomes["alive"]  # a bit for each seat that is still in
    still_in = (alive & (1 << seat)) != 0
    share = POINT // np.bitwise_count(alive).astype(np.int16)
    return _Stretch(
        first=first,
        points=np.where(still_in, share, 0),
        wins=int(np.sum((ends == WON) & still_in)),
        losses=int(np.sum((ends == WON) & ~still_in)),
        draws=int(np.sum(ends == DRAW)),
        capped=int(np.sum((ends == CAP) | (ends == CYCLE))),
    )
