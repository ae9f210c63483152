"""Matches: one policy against another in all other seats, with every deal played from every seat.

A game has one point. The winner gets it; at a draw or the cap, the seats still in share it.

`play_matches` is the one way to play a match. A `Pairing` says who its players are: policies, here
or in a contest's processes, or an agent in its own env.
"""

import math
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from krig_env.core.checks import check_int
from krig_env.core.errors import KrigError
from krig_env.core.intervals import Interval, score_interval
from krig_env.core.rules import MAX_PLAYERS, Rules
from krig_env.engine import CAP, CYCLE, DRAW, WON, Bools, Games, Ints, Records, outcomes_of
from krig_env.evaluation.job import Job, play_side_by_side
from krig_env.evaluation.workers import Workers, worker_pool
from krig_env.formats.records import Record, record_of
from krig_env.policies.player import Player

POINT = math.lcm(*range(1, MAX_PLAYERS + 1))  # so that every share, and every sum, is whole
MAX_GAMES = 10**9
SEES_ALL = " (sees all cards)"  # after the name of such a policy, in every table


@dataclass(frozen=True)
class Match:
    """The result of one policy against one opponent.

    Attributes:
        games: How many games were played.
        wins: The games that the policy won.
        losses: The games that another seat won.
        draws: The games that were drawn.
        capped: The games that were stopped, by `max_rounds` or a cycle.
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

    def for_opponent(self) -> "Match":
        """Return the same match of two seats as the opponent's result."""
        low, high = self.interval
        return replace(
            self,
            wins=self.losses,
            losses=self.wins,
            score=1 - self.score,
            interval=(1 - high, 1 - low),
        )


class KeptGame(NamedTuple):
    """The record of a game of a match, with the seat that the scored policy had in it."""

    seat: int
    record: Record


class Played(NamedTuple):
    """All that came of a match.

    Attributes:
        match: Its result.
        points: The policy's points on each deal, over all seats, in units of 1 / `POINT`.
        kept: The games of its first deals, if those were asked for.
    """

    match: Match
    points: Ints
    kept: Sequence[KeptGame] = ()


class Part(NamedTuple):
    """What a worker plays at once: some deals, with the scored policy in each of some seats."""

    seats: range
    deals: range


class Stretch(NamedTuple):
    """How the scored policy did in one seat, on some deals. `stretch_of` makes it."""

    deals: slice | Ints
    points: Ints
    wins: int
    losses: int
    draws: int
    capped: int
    kept: Sequence[KeptGame] = ()


class Pairing(Protocol):
    """The two sides of a match, and how their games are played."""

    def parts(self, deals: int) -> Iterable[Part]:
        """Cut the match into parts, which together have each deal from each seat once."""

    def play(self, part: Part, stop: Bools | None) -> Iterable[Stretch]:
        """Play one part. `stop` is as for `Job.outcomes`."""


class _MatchTally:
    """Adds stretches of deals up to a match."""

    def __init__(self, seats: int, deals: int) -> None:
        self.seats = seats
        self.points = np.zeros(deals, np.int16)
        self.wins = 0
        self.losses = 0
        self.draws = 0
        self.capped = 0
        self.kept: list[KeptGame] = []

    def add(self, stretch: Stretch) -> None:
        self.points[stretch.deals] += stretch.points
        self.wins += stretch.wins
        self.losses += stretch.losses
        self.draws += stretch.draws
        self.capped += stretch.capped
        self.kept += stretch.kept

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
        return Played(match, self.points, self.kept)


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


def play_matches(
    pairings: Sequence[Pairing],
    seats: int,
    deals: int,
    pool: Workers,
    progress: Callable[[int, int], None] | None = None,
) -> Generator[Played, None, None]:
    """Play a match for each pairing.

    Args:
        pairings: Who plays in each match.
        seats: The number of seats.
        deals: How many deals each match has.
        pool: Where the games are played.
        progress: Is called with the games that are done, and the games in all.

    Yields:
        What came of each match, in the order of `pairings`.
    """
    tasks = ((pairing, part) for pairing in pairings for part in pairing.parts(deals))
    games_done = 0
    with closing(pool.results(_play_part, tasks)) as results:
        for pairing in pairings:
            tally = _MatchTally(seats, deals)
            for _ in pairing.parts(deals):
                for stretch in next(results):
                    tally.add(stretch)
                    games_done += len(stretch.points)
                    if progress is not None:
                        progress(games_done, len(pairings) * seats * deals)
            yield tally.result()


def _play_part(pairing: Pairing, part: Part, stop: Bools | None) -> Iterable[Stretch]:
    """This is the task that a worker runs."""
    return pairing.play(part, stop)


def matches(
    rules: Rules,
    pairs: Sequence[tuple[Player, Player]],
    games: int,
    seed: int,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
    *,
    kept_deals: int = 0,
) -> Generator[Played, None, None]:
    """Play a match for each pair of policies. All pairs get the same deals.

    Args:
        rules: The rules of every game.
        pairs: For each match, the policy that is scored and its opponent.
        games: The games in each match, rounded up as by `deals_for`.
        seed: Names the deals.
        workers: The number of threads, or of tasks that the executor runs at once.
        executor: Where to play the games. By default they are played in this process.
        progress: Is called with the games that are done, and the games in all.
        kept_deals: Of how many deals to keep the games, from every seat.

    Yields:
        What came of each match, in the order of `pairs`.
    """
    deals = deals_for(rules, games)
    scripted = {player.scripted for pair in pairs for player in pair if player.scripted}
    pairings = [_Policies(rules, pair, seed, scripted, kept_deals) for pair in pairs]
    jobs = [job for pairing in pairings for job in pairing.jobs]
    with worker_pool(jobs, workers, executor) as pool:
        yield from play_matches(pairings, rules.players, deals, pool, progress)


class _Policies:
    """The pairing of two policies.

    Args:
        rules: The rules of every game.
        pair: The policy that is scored, and its opponent.
        seed: Names the deals.
        scripted: As `compile_with` in `Job`.
        kept_deals: Of how many deals to keep the games.

    Attributes:
        jobs: One for each seat that the scored policy can take.
    """

    def __init__(
        self,
        rules: Rules,
        pair: tuple[Player, Player],
        seed: int,
        scripted: Collection[str],
        kept_deals: int,
    ) -> None:
        policy, opponent = pair
        self.jobs = []
        for seat in range(rules.players):
            seated = [opponent] * rules.players
            seated[seat] = policy
            self.jobs.append(Job(rules, seed, seated, None, shuffle=False, compile_with=scripted))
        self._kept_deals = kept_deals
        functions = [player for player in pair if not player.scripted]
        self._in_one_batch = bool(functions) and all(one.all_seats_at_once for one in functions)

    def parts(self, deals: int) -> Iterator[Part]:
        seats = range(len(self.jobs))
        groups = [seats] if self._in_one_batch else [range(seat, seat + 1) for seat in seats]
        chunk = self.jobs[0].chunk
        for group in groups:
            for first in range(0, deals, chunk):
                yield Part(group, range(first, min(first + chunk, deals)))

    def play(self, part: Part, stop: Bools | None) -> list[Stretch]:
        jobs = [self.jobs[seat] for seat in part.seats]
        first = part.deals.start
        count = len(part.deals)
        deals = slice(first, first + count)
        kept_deals = min(self._kept_deals - first, count)
        if len(jobs) == 1 and kept_deals <= 0:
            return [stretch_of(jobs[0].outcomes(first, count, stop), part.seats[0], deals)]

        jobs[0].check_build()
        games = play_side_by_side(jobs, first, count, stop, keeps_log=kept_deals > 0)
        outcomes = outcomes_of(games).reshape(len(jobs), count)
        stretches = []
        for place, seat in enumerate(part.seats):
            kept = _kept_games(games, seat, range(place * count, place * count + kept_deals))
            stretches.append(stretch_of(outcomes[place], seat, deals)._replace(kept=kept))
        return stretches


def _kept_games(games: Games, seat: int, rows: range) -> list[KeptGame]:
    kept = []
    for row in rows:
        with suppress(KrigError):  # a game may be too long for a record
            kept.append(KeptGame(seat, record_of(games, row)))
    return kept


def stretch_of(outcomes: Records, seat: int, deals: slice | Ints) -> Stretch:
    """Count the points and the endings of one seat.

    Args:
        outcomes: Those of some games. The fields `end` and `alive` are read.
        seat: The seat that the scored policy had in them.
        deals: The numbers of their deals.

    Returns:
        The stretch.
    """
    ends = outcomes["end"]
    alive = outcomes["alive"]  # a bit for each seat that is still in
    still_in = (alive & (1 << seat)) != 0
    share = POINT // np.bitwise_count(alive).astype(np.int16)
    return Stretch(
        deals=deals,
        points=np.where(still_in, share, 0),
        wins=int(np.sum((ends == WON) & still_in)),
        losses=int(np.sum((ends == WON) & ~still_in)),
        draws=int(np.sum(ends == DRAW)),
        capped=int(np.sum((ends == CAP) | (ends == CYCLE))),
    )
