"""`Standings`: what a tournament has found, as a ranking and as matrices."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from krig_env.core.checks import printable
from krig_env.core.intervals import Interval, score_text
from krig_env.evaluation.match import SEES_ALL
from krig_env.view.table import Rows, Tabulated, as_html, as_text

SCORES_TITLE = "Score of the row against the column"
SHARED_TITLE = "Games whose point was shared, as draws + capped games"

CellText = Callable[[int, int], str]


@dataclass(frozen=True)
class Ranked:
    """One entrant's line in the ranking.

    Attributes:
        name: The entrant's name.
        score: Its mean score against the other entrants.
        interval: The 95% interval of that score.
        games: How many games it has played.
        capped: How many of them reached `max_rounds`.
        sees_all: Whether it is shown the hidden cards.
    """

    name: str
    score: float
    interval: Interval
    games: int
    capped: int
    sees_all: bool


@dataclass(frozen=True)
class Standings(Tabulated):
    """The result of a tournament. Print it for the ranking and the matrix of scores.

    Cell `[i][j]` of each matrix is for entrant `i` in one seat and entrant `j` in all the others.
    It is None, or 0 for a count, where that pair has not played.

    Attributes:
        names: The entrants, in the order of the matrices, without those that forfeit.
        games: The number of games for each pair.
        seed: The seed that repeats the tournament.
        win_rates: Wins / (wins + losses), or None without such games.
        intervals: Wilson's 95% intervals of the win rates, as if the games were independent.
        wins: The games that the row's entrant won.
        losses: The games that another seat won.
        draws: The games that ended in a draw.
        capped: The games that reached `max_rounds`, and the cycles of a classic game.
        scores: The mean points in a game. A draw or the cap shares the point.
        score_intervals: The 95% intervals of the scores, with a deal as the unit.
        ranking: Each entrant's mean score against the others, best first.
        forfeits: Why an entrant forfeits, by its name.
        sees_all: For each of `names`, whether it is shown the hidden cards.
        skipped: Why a file in a folder of entries did not enter, by its name.
        played: For each hand-in, the file that played, such as "bo.zip/agent.py:mine". After the
            colon comes the name of a Python file's policy, unless it failed before one was found.
    """

    names: list[str]
    games: int
    seed: int
    win_rates: list[list[float | None]]
    intervals: list[list[Interval | None]]
    wins: list[list[int]]
    losses: list[list[int]]
    draws: list[list[int]]
    capped: list[list[int]]
    scores: list[list[float | None]]
    score_intervals: list[list[Interval | None]]
    ranking: list[Ranked]
    forfeits: dict[str, str]
    sees_all: list[bool]
    skipped: dict[str, str] = field(default_factory=dict)
    played: dict[str, str] = field(default_factory=dict, compare=False)

    def labels(self) -> list[str]:
        """Return `names`, with a mark after each entrant that is shown the hidden cards."""
        return [_label(name, sees) for name, sees in zip(self.names, self.sees_all, strict=True)]

    def ranks(self) -> list[int]:
        """Return the rank of each line of `ranking`, from 1. Equal scores share a rank."""
        scores = [line.score for line in self.ranking]
        return [scores.index(score) + 1 for score in scores]

    def __str__(self) -> str:
        """Show the ranking, who is left out, and the matrices that fit the terminal."""
        if not self.ranking:
            parts = ["No two entrants are left to rank.", "\n".join(self._left_out())]
            return "\n\n".join(part for part in parts if part)

        scores = self._if_it_fits(f"{SCORES_TITLE}, with 95% interval", self._score_and_interval)
        parts = [
            super().__str__(),
            "\n".join(self._left_out()),
            scores or self._if_it_fits(SCORES_TITLE, self._score),
        ]
        if any(any(row) for row in self.draws + self.capped):
            parts.append(self._if_it_fits(SHARED_TITLE, self._shared))
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        left_out = "".join(as_html(line, []) for line in self._left_out())
        matrix = as_html(SCORES_TITLE, self._matrix(self._score_and_interval))
        return super()._repr_html_() + left_out + matrix

    def _title(self) -> str:
        return f"Mean score against the others, in {self.games:,} games a pair, with 95% interval"

    def _rows(self) -> Rows:
        rows = [["", "rank", "score", "capped games", "played"]]
        has_capped = any(line.capped for line in self.ranking)
        for line, rank in zip(self.ranking, self.ranks(), strict=True):
            label = _label(line.name, line.sees_all)
            score = score_text(line.score, line.interval)
            capped = f"{line.capped:,}" if has_capped else ""
            rows.append([label, str(rank), score, capped, self.played.get(line.name, "")])
        unused = [column for column in (3, 4) if not any(row[column] for row in rows[1:])]
        return [[cell for column, cell in enumerate(row) if column not in unused] for row in rows]

    def _left_out(self) -> list[str]:
        lines = [f"{name} forfeits: {reason}" for name, reason in self.forfeits.items()]
        lines += [f"{name} is skipped: {reason}" for name, reason in self.skipped.items()]
        return [printable(line) for line in lines]

    def _if_it_fits(self, title: str, cell: CellText) -> str:
        """Return a matrix under its title, or "" if it is wider than the terminal."""
        text = as_text(self._matrix(cell))
        header = text.partition("\n")[0]
        if len(header) > shutil.get_terminal_size().columns:
            return ""
        return f"{title}:\n\n{text}"

    def _matrix(self, cell: CellText) -> Rows:
        labels = self.labels()
        rows = [["", *labels]]
        for i, scores in enumerate(self.scores):
            cells = ["-" if score is None else cell(i, j) for j, score in enumerate(scores)]
            rows.append([labels[i], *cells])
        return rows

    def _score(self, i: int, j: int) -> str:
        return f"{self.scores[i][j]:.1%}"

    def _score_and_interval(self, i: int, j: int) -> str:
        return score_text(self.scores[i][j], self.score_intervals[i][j])

    def _shared(self, i: int, j: int) -> str:
        return f"{self.draws[i][j]:,} + {self.capped[i][j]:,}"


def _label(name: str, sees_all: bool) -> str:
    return name + SEES_ALL if sees_all else name
