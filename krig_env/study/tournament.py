"""`tournament`: a round robin in which every deal is played from every seat."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import TypeVar

from krig_env.checks import brief, is_list, seed_or_random
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.intervals import score_text, share_interval
from krig_env.policies.contract import Policy
from krig_env.policies.names import name_of
from krig_env.rules import Rules, check_rules
from krig_env.study.match import Match, deals_for, matches
from krig_env.view.table import Rows, Tabulated

Cell = TypeVar("Cell")


@dataclass(frozen=True)
class Standings(Tabulated):
    """Entry [i][j] of each matrix is for entrant i in one seat and entrant j in the others."""

    names: list[str]
    games: int  # for each pair
    seed: int
    win_rates: list[list[float | None]]  # wins / (wins + losses); None without such games
    intervals: list[list[tuple[float, float] | None]]  # 95%, of the win rates
    wins: list[list[int]]
    losses: list[list[int]]
    draws: list[list[int]]
    capped: list[list[int]]  # with the cycles of a classic game
    scores: list[
        list[float | None]
    ]  # mean points: at a draw or the cap, the seats still in share 1
    score_intervals: list[list[tuple[float, float] | None]]  # 95%, with a deal as the unit

    def _title(self) -> str:
        return f"Score of the row against the column in {self.games:,} games, with 95% interval"

    def _rows(self) -> Rows:
        rows = zip(self.names, self.scores, self.score_intervals, strict=True)
        return [
            ["", *self.names],
            *([name, *map(score_text, row, ends)] for name, row, ends in rows),
        ]


def tournament(
    rules: Rules,
    policies: Sequence[Policy] | Mapping[str, Policy],
    *,
    games: int = 2000,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
    so_far: Callable[[Standings], None] | None = None,
) -> Standings:
    """Play every pair of `policies`: names, paths or functions, in a list or a dict by name.

    Each pair plays `games` games, rounded up so that each deal is played from each seat, and all
    pairs get the same deals. `progress` gets the games done and the games in all, and `so_far` the
    standings after each pair.
    """
    seats, seed = check_rules(rules).players, seed_or_random(seed)
    games = deals_for(rules, games) * seats
    names, entrants = _entrants(policies)
    places = list((combinations if seats == 2 else permutations)(range(len(names)), 2))
    pairs = [(entrants[i], entrants[j]) for i, j in places]
    played: dict[tuple[int, int], Match] = {}
    results = matches(rules, pairs, games, seed, workers, executor, progress)
    for (i, j), (match, _) in zip(places, results, strict=True):
        played[i, j] = match
        if seats == 2:
            played[j, i] = _from_the_other_seat(match)
        if so_far is not None:
            so_far(_standings(names, games, seed, played))
    return _standings(names, games, seed, played)


def _from_the_other_seat(match: Match) -> Match:
    interval = 1 - match.interval[1], 1 - match.interval[0]
    return replace(
        match, wins=match.losses, losses=match.wins, score=1 - match.score, interval=interval
    )


def _standings(
    names: list[str], games: int, seed: int, played: Mapping[tuple[int, int], Match]
) -> Standings:
    def matrix(cell: Callable[[Match], Cell], otherwise: Cell) -> list[list[Cell]]:
        size = range(len(names))
        return [[cell(played[i, j]) if (i, j) in played else otherwise for j in size] for i in size]

    def decided(match: Match) -> int:
        return match.wins + match.losses

    return Standings(
        names,
        games,
        seed,
        matrix(lambda m: m.wins / decided(m) if decided(m) else None, None),
        matrix(lambda m: share_interval(m.wins, decided(m)) if decided(m) else None, None),
        matrix(lambda m: m.wins, 0),
        matrix(lambda m: m.losses, 0),
        matrix(lambda m: m.draws, 0),
        matrix(lambda m: m.capped, 0),
        matrix(lambda m: m.score, None),
        matrix(lambda m: m.interval, None),
    )


def _entrants(policies: Sequence[Policy] | Mapping[str, Policy]) -> tuple[list[str], list[Policy]]:
    if isinstance(policies, Mapping):
        names, listed = [*map(str, policies)], [*policies.values()]
    elif is_list(policies):
        names, listed = [*map(name_of, policies)], [*policies]
    else:
        raise KrigTypeError(f"policies must be a list, or a dict by name, not {brief(policies)}")
    if len(listed) < 2:
        raise KrigValueError(f"a tournament needs at least two policies, not {len(listed)}")
    names = [f"{name} #{i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)]
    return names, listed
