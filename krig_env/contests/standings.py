"""`Standings`: what a tournament has found, as a ranking and as matrices."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from krig_env.core.checks import printable
from krig_env.core.intervals import Interval, score_text, share_interval
from krig_env.evaluation.match import SEES_ALL, Match, mean_points
from krig_env.view.table import Rows, Tabulated, as_html, as_text

Cell = TypeVar("Cell")
Played = Mapping[tuple[int, ...], tuple[Match, np.ndarray]]  # by pair, with each deal's points
MATRIX = "Score of the row against the column"


@dataclass(frozen=True)
class Ranked:
    name: str
    score: float  # the mean against the other entrants
    interval: Interval
    games: int
    capped: int
    sees_all: bool


@dataclass(frozen=True)
class Standings(Tabulated):
    """Entry [i][j] of each matrix is for entrant i in one seat and entrant j in the others."""

    names: list[str]  # without those that forfeit
    games: int  # for each pair
    seed: int
    win_rates: list[list[float | None]]  # wins / (wins + losses); None without such games
    intervals: list[list[Interval | None]]  # 95%, of the win rates
    wins: list[list[int]]
    losses: list[list[int]]
    draws: list[list[int]]
    capped: list[list[int]]  # with the cycles of a classic game
    scores: list[list[float | None]]  # mean points; a draw or the cap shares 1
    score_intervals: list[list[Interval | None]]  # 95%, with a deal as the unit
    ranking: list[Ranked] = field(default_factory=list)  # best first
    forfeits: dict[str, str] = field(default_factory=dict)  # the reason, by name
    sees_all: list[bool] = field(default_factory=list)  # who is shown the hidden cards

    def labels(self) -> list[str]:
        marked = {name for name, sees in zip(self.names, self.sees_all, strict=False) if sees}
        return [name + SEES_ALL * (name in marked) for name in self.names]

    def _title(self) -> str:
        return f"Mean score against the others, in {self.games:,} games a pair, with 95% interval"

    def _rows(self) -> Rows:
        rows = [["", "rank", "score", "capped games"]]
        for one, rank in zip(self.ranking, self.ranks(), strict=True):
            name, score = one.name + SEES_ALL * one.sees_all, score_text(one.score, one.interval)
            rows.append([name, str(rank), score, f"{one.capped:,}"])
        return [row[: 3 + any(one.capped for one in self.ranking)] for row in rows]

    def ranks(self) -> list[int]:
        """For each of `ranking`, from 1. Equal scores share a rank."""
        return [1 + sum(other.score > one.score for other in self.ranking) for one in self.ranking]

    def _matrix(self, cell: Callable[[int, int], str]) -> Rows:
        labels = self.labels()
        places = range(len(labels))
        cells = [["-" if self.scores[i][j] is None else cell(i, j) for j in places] for i in places]
        return [["", *labels], *([label, *row] for label, row in zip(labels, cells, strict=True))]

    def _scored(self, i: int, j: int) -> str:
        return score_text(self.scores[i][j], self.score_intervals[i][j])

    def _forfeited(self) -> list[str]:
        return [printable(f"{name} forfeits: {why}") for name, why in self.forfeits.items()]

    def __str__(self) -> str:
        """The ranking, then each matrix in its longest form that fits the terminal."""
        ranking = super().__str__() if self.ranking else "No two entrants are left to rank."
        parts, room = [ranking, "\n".join(self._forfeited())], shutil.get_terminal_size().columns
        forms: list[dict[str, Callable[[int, int], str]]] = [
            {
                f"{MATRIX}, with 95% interval": self._scored,
                MATRIX: lambda i, j: f"{self.scores[i][j]:.1%}",
            },
            {
                "Games whose point was shared, as draws + capped games": lambda i, j: (
                    f"{self.draws[i][j]:,} + {self.capped[i][j]:,}"
                )
            },
        ]
        for titles in forms[: bool(self.ranking) + any(map(any, self.draws + self.capped))]:
            texts = ((title, as_text(self._matrix(cell))) for title, cell in titles.items())
            parts += [f"{a}:\n\n{b}" for a, b in texts if len(b.partition("\n")[0]) <= room][:1]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        forfeits = "".join(as_html(line, []) for line in self._forfeited())
        return super()._repr_html_() + forfeits + as_html(MATRIX, self._matrix(self._scored))


def standings(
    names: list[str],
    sees_all: list[bool],
    games: int,
    seed: int,
    played: Played,
    out: dict[int, str],
) -> Standings:
    """As if those that are `out` had not entered."""
    kept, ranking = [i for i in range(len(names)) if i not in out], []

    def matrix(cell: Callable[[Match], Cell], otherwise: Cell) -> list[list[Cell]]:
        return [
            [cell(played[i, j][0]) if (i, j) in played else otherwise for j in kept] for i in kept
        ]

    def decided(match: Match) -> int:
        return match.wins + match.losses

    for i in kept:
        if own := [played[i, j] for j in kept if (i, j) in played]:
            points, all_games = sum(one.astype(np.int32) for _, one in own), games * len(own)
            score = mean_points(np.asarray(points), all_games // len(own[0][1]))
            capped = sum(match.capped for match, _ in own)
            ranking.append(Ranked(names[i], *score, all_games, capped, sees_all[i]))
    return Standings(
        [names[i] for i in kept],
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
        sorted(ranking, key=lambda one: -one.score),
        {names[i]: out[i] for i in sorted(out)},
        [sees_all[i] for i in kept],
    )
