"""`tournament`: a round robin in which every deal is played from every seat."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import combinations, permutations
from os import PathLike
from typing import Any

from krig_env.checks import brief, is_list, seed_or_random, whole
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.intervals import share_interval
from krig_env.policies.contract import Policy, players_for
from krig_env.rules import Rules, check_rules
from krig_env.study.simulate import MAX_GAMES, simulate


@dataclass(frozen=True)
class Standings:
    """Entry [i][j] of each matrix is for entrant i in one seat and entrant j in the others."""

    names: list[str]
    games: int  # for each pair
    seed: int
    win_rates: list[list[float | None]]  # wins / (wins + losses); None without such games
    intervals: list[list[tuple[float, float] | None]]  # 95%
    wins: list[list[int]]
    losses: list[list[int]]
    draws: list[list[int]]
    capped: list[list[int]]  # with the cycles of a classic game


def tournament(
    rules: Rules,
    policies: Any,
    *,
    games: int = 2000,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Standings:
    """Play every pair of `policies`: names, saved runs or functions, in a list or a dict by name.

    Each pair plays `games` games, rounded up so that each deal is played from each seat, and all
    pairs get the same deals. `progress` gets the games done and the games in all.
    """
    seats, seed = check_rules(rules).players, seed_or_random(seed)
    deals = -(-whole("games", games, 1, MAX_GAMES) // seats)
    names, entrants = _entrants(policies, rules)
    size, done = len(names), 0
    wins, losses, draws, capped = ([[0] * size for _ in names] for _ in range(4))
    pairs = list((combinations if seats == 2 else permutations)(range(size), 2))

    def report(more: int) -> None:
        if progress is not None:
            progress(done + more, len(pairs) * seats * deals)

    for i, j in pairs:
        for seat in range(seats):
            summary = simulate(
                rules,
                games=deals,
                seed=seed,
                policies=[entrants[i if other == seat else j] for other in range(seats)],
                workers=workers,
                executor=executor,
                progress=lambda so_far: report(so_far.games),
            )
            done += deals
            wins[i][j] += summary.wins[seat]
            losses[i][j] += sum(summary.wins) - summary.wins[seat]
            draws[i][j] += summary.draws
            capped[i][j] += summary.capped + summary.cycles
        if seats == 2:
            wins[j][i], losses[j][i] = losses[i][j], wins[i][j]
            draws[j][i], capped[j][i] = draws[i][j], capped[i][j]
    scores = [[(wins[i][j], wins[i][j] + losses[i][j]) for j in range(size)] for i in range(size)]
    rates = [[won / decided if decided else None for won, decided in row] for row in scores]
    intervals = [[share_interval(*score) if score[1] else None for score in row] for row in scores]
    return Standings(names, deals * seats, seed, rates, intervals, wins, losses, draws, capped)


def _entrants(policies: Any, rules: Rules) -> tuple[list[str], list[Policy]]:
    if isinstance(policies, Mapping):
        names, listed = [*map(str, policies)], [*policies.values()]
    elif is_list(policies):
        names, listed = [*map(_name, policies)], [*policies]
    else:
        raise KrigTypeError(f"policies must be a list, or a dict by name, not {brief(policies)}")
    if len(listed) < 2:
        raise KrigValueError(f"a tournament needs at least two policies, not {len(listed)}")
    names = [f"{name} #{i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)]
    return names, players_for(listed, len(listed), rules)


def _name(policy: Any) -> str:
    if isinstance(policy, str | PathLike):
        return str(policy)
    return getattr(policy, "source", None) or getattr(policy, "__name__", type(policy).__name__)
