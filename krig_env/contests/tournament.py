"""`tournament`: a round robin in which every deal is played from every seat."""

import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations, permutations
from numbers import Real
from typing import Any

from krig_env.contests.contest import contest
from krig_env.contests.standings import Standings, standings
from krig_env.core.checks import check_int, is_list, seed_or_random, short_repr, true_or_false
from krig_env.core.errors import KrigRuntimeError, KrigTypeError, KrigValueError
from krig_env.core.rules import Rules, check_rules
from krig_env.engine import PythonPolicy
from krig_env.evaluation.match import POINT, Match, deals_for, matches
from krig_env.policies.contract import Policy, player_for, sees_all
from krig_env.policies.entries import cause
from krig_env.policies.names import name_of
from krig_env.simulation.workers import MAX_THREADS, cores

SECONDS = 60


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
    forfeit: bool = False,
    seconds: float | None = None,
) -> Standings:
    """Play every pair of `policies`: names, paths or functions, in a list or a dict by name.

    Each pair plays `games` games, rounded up so that each deal is played from each seat, and all
    pairs get the same deals. `progress` gets the games done and the games in all, and `so_far` the
    standings after each pair. With `forfeit` the matches run in `workers` processes, and an entrant
    that fails, sees all cards, or takes more than `seconds` (60) for its part of a match forfeits.
    """
    seats, seed = check_rules(rules).players, seed_or_random(seed)
    games, (names, entrants) = deals_for(rules, games) * seats, _entrants(policies)
    pairs = list((combinations if seats == 2 else permutations)(range(len(names)), 2))
    played, out, marks = dict[tuple[int, ...], Any](), dict[int, str](), [False] * len(names)
    results: Generator[tuple[tuple[int, ...], Any], None, None]
    if true_or_false("forfeit", forfeit):
        if executor is not None:
            raise KrigValueError("forfeit needs processes of its own, so no executor or scheduler")
        count = cores() if workers is None else check_int("workers", workers, 1, MAX_THREADS)
        results = contest(rules, entrants, pairs, games, seed, count, _limit(seconds), out)
    else:
        if seconds is not None:
            warnings.warn("seconds has no effect without forfeit", stacklevel=2)
        players = entered(rules, policies)
        marks, seated = [*map(sees_all, players)], [(players[i], players[j]) for i, j in pairs]
        each = matches(rules, seated, games, seed, workers, executor, progress)
        results = (one for one in zip(pairs, each, strict=True))
    with closing(results):
        for pair, (match, points) in results:
            played[pair] = match, points
            if seats == 2:
                played[pair[::-1]] = _from_the_other_seat(match), 2 * POINT - points
            if forfeit and progress is not None:
                done = sum(one in played or bool(out.keys() & one) for one in pairs)
                progress(done * games, len(pairs) * games)
            if so_far is not None:
                so_far(standings(names, marks, games, seed, played, out))
    return standings(names, marks, games, seed, played, out)


def _limit(seconds: Any) -> float:
    if seconds is not None and not (isinstance(seconds, Real) and 0 < float(seconds) < 1e9):
        raise KrigValueError(f"seconds must be a number above 0, not {short_repr(seconds)}")
    return float(seconds or SECONDS)


def entered(
    rules: Rules, policies: Sequence[Policy] | Mapping[str, Policy]
) -> list[str | PythonPolicy]:
    """The entrants as players whose errors name them."""
    return [_named(name, one, rules) for name, one in zip(*_entrants(policies), strict=True)]


def _named(name: str, policy: Policy, rules: Rules) -> str | PythonPolicy:
    with _naming(name):
        player = player_for(policy, rules)
    return player if isinstance(player, str) else replace(player, around=partial(_naming, name))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """An entrant's error keeps its type, and gains the name."""
    try:
        yield
    except SystemExit as error:
        raise KrigRuntimeError(f"entrant {name}: {cause(error)}") from error
    except Exception as error:
        if error.args in ((), (str(error),)):
            error.args = (f"entrant {name}: {error}",)
        else:
            error.add_note(f"raised by the entrant {name}")
        raise


def _from_the_other_seat(match: Match) -> Match:
    interval = 1 - match.interval[1], 1 - match.interval[0]
    return replace(
        match, wins=match.losses, losses=match.wins, score=1 - match.score, interval=interval
    )


def _entrants(policies: Sequence[Policy] | Mapping[str, Policy]) -> tuple[list[str], list[Policy]]:
    if isinstance(policies, Mapping):
        names, listed = [*map(str, policies)], [*policies.values()]
    elif is_list(policies):
        names, listed = [*map(name_of, policies)], [*policies]
    else:
        raise KrigTypeError(
            f"policies must be a list, or a dict by name, not {short_repr(policies)}"
        )
    if len(listed) < 2:
        raise KrigValueError(f"a tournament needs at least two policies, not {len(listed)}")
    names = [f"{name} #{i + 1}" if names.count(name) > 1 else name for i, name in enumerate(names)]
    return names, listed
