"""What many games add up to. All sums are whole numbers, so their order does not matter."""

import math
from dataclasses import dataclass

import numpy as np

from krig_env.core.intervals import mean_text, share_text
from krig_env.engine import CAP, CYCLE, DRAW, ENDS, WON, Ints, Records
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Summary(Tabulated):
    """The figures from `mean_rounds` to `longest_rounds` are over games won or drawn."""

    games: int
    wins: list[int]  # for each seat
    draws: int
    cycles: int
    capped: int
    mean_rounds: float | None
    mean_wars: float | None
    sd_rounds: float | None
    sd_wars: float | None
    ran_out: int  # games that ended because a seat could not finish a war
    lengths: list[int]  # lengths[r] games took r rounds
    longest_game: int | None  # its number, for `play(..., game=)`
    longest_rounds: int | None
    endless_game: int | None  # the first that cycled, or else the first that was capped
    seed: int
    partial: bool  # whether more games were asked for

    @property
    def outcomes(self) -> dict[str, int]:
        """How many games ended in each way."""
        wins = {f"seat {seat} wins": count for seat, count in enumerate(self.wins)}
        return wins | {"draws": self.draws, "cycles": self.cycles, "capped": self.capped}

    def _title(self) -> str:
        return f"{self.games:,} games{' so far' * self.partial}, seed {self.seed}"

    def _rows(self) -> Rows:
        counts = self.outcomes | {"ended by running out in a war": self.ran_out}
        over = sum(self.wins) + self.draws
        return [
            ["", "games", "with 95% interval"],
            *([name, f"{n:,}", share_text(n, self.games, 2)] for name, n in counts.items()),
            ["mean rounds, if won or drawn", "", mean_text(self.mean_rounds, self.sd_rounds, over)],
            ["mean wars, if won or drawn", "", mean_text(self.mean_wars, self.sd_wars, over)],
        ]


class Tally:
    def __init__(self, players: int) -> None:
        self.ends = [0] * len(ENDS)
        self.wins = [0] * players
        self.lengths = np.zeros(0, np.int64)
        self.wars = self.wars_squared = self.ran_out = 0
        self.longest: list[tuple[int, int]] = []  # at most one (-rounds, game)
        self.endless: list[tuple[int, int]] = []  # at most one (capped, game)

    @property
    def games(self) -> int:
        return sum(self.ends)

    def count(self, outcomes: Records, first: int) -> None:
        """Add the outcomes of games numbered from `first`."""
        new, end = Tally(len(self.wins)), outcomes["end"]
        over = np.flatnonzero((end == WON) | (end == DRAW))
        rounds = outcomes["rounds"][over]
        new.ends = np.bincount(end, minlength=len(ENDS)).tolist()
        new.wins = np.bincount(outcomes["winner"][end == WON], minlength=len(self.wins)).tolist()
        new.lengths = np.bincount(rounds)
        new.wars, new.wars_squared = _sums(np.bincount(outcomes["wars"][over]))
        new.ran_out = int(outcomes["ran_out"][over].sum())
        if len(over):
            new.longest = [(-int(rounds.max()), first + int(over[rounds.argmax()]))]
        for kind in (CYCLE, CAP):
            new.endless += [(kind == CAP, first + int(i)) for i in np.flatnonzero(end == kind)[:1]]
        self.add(new)

    def add(self, other: "Tally") -> None:
        self.ends = [a + b for a, b in zip(self.ends, other.ends, strict=True)]
        self.wins = [a + b for a, b in zip(self.wins, other.wins, strict=True)]
        shorter, longer = sorted((self.lengths, other.lengths), key=len)
        self.lengths = longer.copy()
        self.lengths[: len(shorter)] += shorter
        self.wars += other.wars
        self.wars_squared += other.wars_squared
        self.ran_out += other.ran_out
        self.longest = sorted(self.longest + other.longest)[:1]
        self.endless = sorted(self.endless + other.endless)[:1]

    def summary(self, seed: int, asked: int) -> Summary:
        over = self.ends[WON] + self.ends[DRAW]
        mean_rounds, sd_rounds = _moments(over, *_sums(self.lengths))
        mean_wars, sd_wars = _moments(over, self.wars, self.wars_squared)
        return Summary(
            games=self.games,
            wins=self.wins,
            draws=self.ends[DRAW],
            cycles=self.ends[CYCLE],
            capped=self.ends[CAP],
            mean_rounds=mean_rounds,
            mean_wars=mean_wars,
            sd_rounds=sd_rounds,
            sd_wars=sd_wars,
            ran_out=self.ran_out,
            lengths=self.lengths.tolist(),
            longest_game=self.longest[0][1] if self.longest else None,
            longest_rounds=-self.longest[0][0] if self.longest else None,
            endless_game=self.endless[0][1] if self.endless else None,
            seed=seed,
            partial=self.games < asked,
        )


def _sums(counts: Ints) -> tuple[int, int]:
    """The sum and the sum of squares of a histogram's values, in Python's unbounded ints."""
    values = np.flatnonzero(counts)
    weighted = values.astype(object) * counts[values].astype(object)
    return int(weighted.sum()), int((weighted * values.astype(object)).sum())


def _moments(n: int, total: int, squares: int) -> tuple[float | None, float | None]:
    mean = total / n if n else None
    return mean, math.sqrt((n * squares - total**2) / (n * (n - 1))) if n > 1 else None
