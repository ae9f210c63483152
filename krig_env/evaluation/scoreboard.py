"""`Scoreboard`: a tournament's results as they come in, from which the standings are made."""

from collections.abc import Callable
from itertools import combinations, permutations
from typing import TypeVar

import numpy as np

from krig_env.core.intervals import Interval, share_interval
from krig_env.evaluation.match import POINT, Match, Played, mean_points
from krig_env.evaluation.standings import Ranked, Standings

Cell = TypeVar("Cell")
Pair = tuple[str, str]
"""The entrant that takes each seat in turn, and the one in all the other seats."""


class Scoreboard:
    """Collects matches and forfeits. Adding a match takes the same time for any size of field.

    Args:
        names: The entrants.
        seats: The number of seats in a game.
        games: The number of games for each pair.
        seed: The tournament's seed.
        skipped: The files that did not enter, with the reasons.

    Attributes:
        pairs: The matches to play. With two seats, one match serves both orders of a pair.
        forfeits: Why an entrant forfeits, by its name.
        sees_all: The entrants that are shown the hidden cards.
        files_played: As `played` in `Standings`.
    """

    def __init__(
        self, names: list[str], seats: int, games: int, seed: int, skipped: dict[str, str]
    ) -> None:
        self.names = names
        self.seats = seats
        self.games = games
        self.seed = seed
        self.skipped = skipped
        self.pairs: list[Pair] = list(
            combinations(names, 2) if seats == 2 else permutations(names, 2)
        )
        self.forfeits: dict[str, str] = {}
        self.sees_all: set[str] = set()
        self.files_played: dict[str, str] = {}
        self._played: dict[Pair, Played] = {}
        self._open = set(self.pairs)

    @property
    def has_results(self) -> bool:
        """Whether any match has been played."""
        return bool(self._played)

    @property
    def games_settled(self) -> int:
        """The games that have been played, or that a forfeit has cancelled."""
        return self.games * (len(self.pairs) - len(self._open))

    def add_match(self, pair: Pair, played: Played) -> None:
        """Enter a match.

        Args:
            pair: One of `pairs`.
            played: Its result.
        """
        self._open.discard(pair)
        self._played[pair] = played
        if self.seats == 2:
            mirrored = Played(played.match.for_opponent(), 2 * POINT - played.points)
            self._played[pair[1], pair[0]] = mirrored

    def add_forfeit(self, name: str, reason: str) -> None:
        """Take an entrant out. The standings will be as if it had not entered.

        Args:
            name: The entrant.
            reason: What it did, in one line.
        """
        self.forfeits[name] = reason
        for other in self.names:
            self._open -= {(name, other), (other, name)}

    def standings(self) -> Standings:
        """Work out the standings. That takes time in proportion to the number of pairs.

        Returns:
            The ranking and the matrices, for the matches so far.
        """
        names = [name for name in self.names if name not in self.forfeits]
        rows = [[self._played.get((name, other)) for other in names] for name in names]

        def matrix(cell: Callable[[Match], Cell], unplayed: Cell) -> list[list[Cell]]:
            return [[cell(one.match) if one else unplayed for one in row] for row in rows]

        ranking = [
            self._ranked(name, [one for one in row if one])
            for name, row in zip(names, rows, strict=True)
            if any(row)
        ]
        return Standings(
            names=names,
            games=self.games,
            seed=self.seed,
            win_rates=matrix(_win_rate, None),
            intervals=matrix(_win_rate_interval, None),
            wins=matrix(lambda match: match.wins, 0),
            losses=matrix(lambda match: match.losses, 0),
            draws=matrix(lambda match: match.draws, 0),
            capped=matrix(lambda match: match.capped, 0),
            scores=matrix(lambda match: match.score, None),
            score_intervals=matrix(lambda match: match.interval, None),
            ranking=sorted(ranking, key=lambda line: -line.score),
            forfeits={name: self.forfeits[name] for name in self.names if name in self.forfeits},
            sees_all=[name in self.sees_all for name in names],
            skipped=dict(self.skipped),
            played=dict(self.files_played),
        )

    def _ranked(self, name: str, matches: list[Played]) -> Ranked:
        """Pool an entrant's matches by deal, since all pairs play the same deals."""
        points = np.array([one.points for one in matches], np.int64).sum(axis=0)
        score, interval = mean_points(points, self.seats * len(matches))
        return Ranked(
            name=name,
            score=score,
            interval=interval,
            games=self.games * len(matches),
            capped=sum(one.match.capped for one in matches),
            sees_all=name in self.sees_all,
        )


def _win_rate(match: Match) -> float | None:
    decided = match.wins + match.losses
    return match.wins / decided if decided else None


def _win_rate_interval(match: Match) -> Interval | None:
    decided = match.wins + match.losses
    return share_interval(match.wins, decided) if decided else None
