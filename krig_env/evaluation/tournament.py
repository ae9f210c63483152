"""`tournament`: a round robin in which every deal is played from every seat."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from contextlib import closing
from functools import cached_property
from numbers import Real

from krig_env.core.checks import check_int, seed_or_random, short_repr, true_or_false
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import Rules, check_rules
from krig_env.evaluation.entrants import (
    Entrants,
    HandIn,
    by_name,
    folders_among,
    is_python_file,
    named_player,
    skipped_in,
)
from krig_env.evaluation.match import deals_for, matches
from krig_env.evaluation.scoreboard import Scoreboard
from krig_env.evaluation.standings import Standings
from krig_env.evaluation.workers import MAX_THREADS, cores
from krig_env.policies.contract import name_of
from krig_env.policies.player import Player

MAX_SECONDS = 1e9

Progress = Callable[[int, int], None]


def tournament(
    rules: Rules,
    policies: Entrants,
    *,
    games: int = 2000,
    seed: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    so_far: Callable[[Standings], None] | None = None,
    forfeit: bool | None = None,
    seconds: float | None = None,
    record: Where | None = None,
) -> Standings:
    """Play every pair of policies against each other, all on the same deals.

    Args:
        rules: The rules. With more than two seats, one entrant takes each seat in turn against
            copies of the other.
        policies: Names, paths or functions, in a list or in a dict by name. The result of
            `open_entries` may stand in the list, or in its place.
        games: The games for each pair, rounded up so that each deal is played from each seat.
        seed: Repeats a tournament. By default a new one is drawn, and kept in the result.
        workers: How many threads or matches run at once. By default, one for each core.
        executor: Plays the games elsewhere, as on a cluster. Not with `forfeit` or `record`.
        progress: Called with the games that are done, and the games in all.
        so_far: Called with the standings after each pair. That is slow with many entrants.
        forfeit: Whether an entrant that fails, is too slow or sees all cards is left out, while
            the others play on. Each entrant then has a new process for each match. By default it
            is on with `open_entries`. Otherwise the first error ends the tournament.
        seconds: With `forfeit`, the CPU time that an entrant may use in each match. By default
            that is 60 seconds, and 5 milliseconds more for each choice that it is asked for.
        record: A folder in which to keep a few games of each pair, and what the entrants print.
            Each entrant then has a new process for each match.

    Returns:
        The standings, as if those that forfeit had not entered.

    Examples:
        >>> rules = krig_env.Rules(variant="choose")
        >>> standings = krig_env.tournament(rules, ["top", "striker", "saver"], seed=0)
        >>> standings.ranking[0].name
        'striker'
    """
    round_robin = RoundRobin(
        rules, policies, games=games, seed=seed, forfeit=forfeit, seconds=seconds, record=record
    )
    if seconds is not None and not round_robin.forfeit:
        warnings.warn("seconds has no effect without forfeit", stacklevel=2)
    with closing(round_robin.play(workers, executor, progress)) as pairs:
        for _ in pairs:
            if so_far is not None:
                so_far(round_robin.scoreboard.standings())
    return round_robin.scoreboard.standings()


class RoundRobin:
    """A tournament whose scoreboard can be read at any time, as after Ctrl-C.

    The arguments are those of `tournament`.

    Attributes:
        rules: The rules.
        policies: Each entrant by its name.
        forfeit: Whether an entrant that fails is left out.
        seconds: An entrant's time for a match, which may be infinite; or None for the default.
        record: The folder in which to keep games, or None.
        scoreboard: The results so far.
    """

    def __init__(
        self,
        rules: Rules,
        policies: Entrants,
        *,
        games: int,
        seed: int | None,
        forfeit: bool | None,
        seconds: float | None,
        record: Where | None,
    ) -> None:
        self.rules = check_rules(rules)
        self.policies = by_name(policies)
        folders = folders_among(policies)
        self.forfeit = bool(folders) if forfeit is None else true_or_false("forfeit", forfeit)
        self.seconds = _time_limit(seconds) if self.forfeit else math.inf
        self.record = record
        self.scoreboard = Scoreboard(
            names=list(self.policies),
            seats=rules.players,
            games=deals_for(rules, games) * rules.players,
            seed=seed_or_random(seed),
            skipped=skipped_in(folders),
        )
        for name in self.policies:
            self.note_policy_name(name, "")

    def note_policy_name(self, name: str, policy_name: str) -> None:
        """Let the standings say what plays for an entrant, if that is a hand-in.

        Args:
            name: The entrant.
            policy_name: The name of the policy in its Python file, or "".
        """
        policy = self.policies[name]
        if isinstance(policy, HandIn):
            suffix = f":{policy_name}" if policy_name else ""
            self.scoreboard.files_played[name] = policy.shown_as + suffix

    def is_isolated(self, has_executor: bool) -> bool:
        """Tell whether each entrant will have a process of its own.

        Args:
            has_executor: Whether `play` will get an executor.

        Returns:
            True with forfeits or a record, and where two Python files could disturb each other.
        """
        if self.forfeit or self.record is not None:
            return True
        return not has_executor and sum(map(is_python_file, self.policies.values())) >= 2

    @cached_property
    def seated_pairs(self) -> list[tuple[Player, Player]]:
        """The players of each match, loaded into this process."""
        players = {
            name: named_player(name, policy, self.rules) for name, policy in self.policies.items()
        }
        for name, policy in self.policies.items():
            if isinstance(policy, HandIn) and is_python_file(policy):
                self.note_policy_name(name, name_of(policy.policy))
        self.scoreboard.sees_all.update(name for name in players if players[name].sees_all)
        return [(players[first], players[second]) for first, second in self.scoreboard.pairs]

    def play(
        self, workers: int | None, executor: Executor | None, progress: Progress | None
    ) -> Generator[None, None, None]:
        """Play the matches, and enter them on the scoreboard. Close it to stop early.

        The arguments are those of `tournament`.

        Yields:
            Nothing, after each match.
        """
        if not self.is_isolated(executor is not None):
            yield from self._play_here(workers, executor, progress)
            return
        if executor is not None:
            what = "forfeit" if self.forfeit else "record"
            raise KrigValueError(f"{what} needs processes of its own, so no executor or scheduler")
        count = cores() if workers is None else check_int("workers", workers, 1, MAX_THREADS)
        from krig_env.apps.contests.isolation import play_isolated  # late, since it is an app

        yield from play_isolated(self, min(count, len(self.scoreboard.pairs)), progress)

    def _play_here(
        self, workers: int | None, executor: Executor | None, progress: Progress | None
    ) -> Generator[None, None, None]:
        board = self.scoreboard
        results = matches(
            self.rules, self.seated_pairs, board.games, board.seed, workers, executor, progress
        )
        with closing(results):
            for pair, played in zip(board.pairs, results, strict=True):
                board.add_match(pair, played)
                yield


def _time_limit(seconds: object) -> float | None:
    if seconds is None:
        return None
    if not isinstance(seconds, Real) or not 0 < float(seconds) < MAX_SECONDS:
        raise KrigValueError(f"seconds must be a number above 0, not {short_repr(seconds)}")
    return float(seconds)
