"""Matches: one policy against another in all other seats, with every deal played from every seat.

A game has one point. The winner gets it; at a draw or the cap, the seats still in share it.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from krig_env.core.checks import check_int
from krig_env.core.intervals import score_interval
from krig_env.core.rules import MAX_PLAYERS, Rules
from krig_env.engine import ENDS
from krig_env.simulation.job import Job
from krig_env.simulation.workers import worker_pool

POINT = math.lcm(*range(1, MAX_PLAYERS + 1))  # so that every share, and every sum, is whole
MAX_GAMES = 10**9
SEES_ALL = " (sees all cards)"  # after the name of such a policy, in every table


@dataclass(frozen=True)
class Match:
    """`score` is the policy's mean points in a game, and `interval` is its 95% interval."""

    games: int
    wins: int
    losses: int  # games that another seat won
    draws: int
    capped: int  # with the cycles of a classic game
    score: float
    interval: tuple[float, float]


def deals_for(rules: Rules, games: int) -> int:
    """The games are rounded up, so that each deal is played from each seat."""
    return -(-check_int("games", games, 1, MAX_GAMES) // rules.players)


def mean_points(points: np.ndarray, games: int) -> tuple[float, tuple[float, float]]:
    """The score and its interval, from each deal's points in its `games` games.

    The games of one deal are not independent, so the deal is the unit of the interval.
    """
    score = int(points.sum(dtype=np.int64)) / (POINT * games * len(points))
    return score, score_interval(score, float(points.var()) / (POINT * games) ** 2, len(points))


def matches(
    rules: Rules,
    pairs: Sequence[tuple[Any, Any]],
    games: int,
    seed: int,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[tuple[Match, np.ndarray]]:
    """Yield each pair's match, and its points on each deal. All pairs get the same deals."""
    seats, deals = range(rules.players), deals_for(rules, games)
    seatings = ([[one if i == s else other for i in seats] for s in seats] for one, other in pairs)
    jobs = [[Job(rules, seed, seated, None, False) for seated in row] for row in seatings]
    tasks = (
        (job, seat, *part)
        for row in jobs
        for seat, job in enumerate(row)
        for part in _parts(job, deals)
    )
    done, every = 0, [job for row in jobs for job in row]
    with (
        worker_pool(every, workers, executor) as pool,
        closing(pool.results(play_seat, tasks)) as results,
    ):
        for row in jobs:
            points, counts = np.zeros(deals, np.int16), Counter[str]()
            for first, count in (part for job in row for part in _parts(job, deals)):
                more_points, more_counts = next(results)
                points[first : first + count] += more_points
                counts.update(more_counts)
                done += count
                if progress is not None:
                    progress(done, len(every) * deals)
            ends = counts["own"], counts["won"] - counts["own"], counts["draw"]
            capped = counts["cap"] + counts["cycle"]
            yield Match(deals * len(seats), *ends, capped, *mean_points(points, len(seats))), points


def _parts(job: Job, deals: int) -> Iterator[tuple[int, int]]:
    return ((first, min(job.chunk, deals - first)) for first in range(0, deals, job.chunk))


def play_seat(
    job: Job, seat: int, first: int, count: int, stop: np.ndarray | None = None
) -> tuple[np.ndarray, dict[str, int]]:
    """The task that a worker runs: a seat's points in each game, and how the games ended."""
    outcomes = job.outcomes(first, count, stop)
    alive, ends = outcomes["alive"], np.bincount(outcomes["end"], minlength=len(ENDS))
    points = (alive >> seat & 1) * POINT // np.bitwise_count(alive)
    counts = {str(end): int(games) for end, games in zip(ENDS, ends, strict=True)}
    return points.astype(np.int16), counts | {"own": int((outcomes["winner"] == seat).sum())}
