"""`Summary`: what `simulate` returns."""

from dataclasses import dataclass, field

import numpy as np

from krig_env.core.intervals import mean_text, share_text
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Summary(Tabulated):
    """What many games add up to.

    The means, `ran_out`, `lengths` and the longest game are over the games that were won or drawn.
    A figure is None if too few games were.

    Attributes:
        games: How many games were played.
        wins: The games that each seat won.
        draws: The games that were drawn.
        cycles: The games that were found to repeat for ever.
        capped: The games that were stopped at `max_rounds`.
        mean_rounds: The mean number of rounds in a game.
        mean_wars: The mean number of wars in a game.
        sd_rounds: The standard deviation of the rounds.
        sd_wars: The standard deviation of the wars.
        ran_out: The games that ended because a seat could not finish a war.
        lengths: `lengths[r]` games took `r` rounds.
        longest_game: The number of the longest game, for `play(..., game=)`.
        longest_rounds: The rounds that it took.
        endless_game: The number of the first game that cycled, or else of the first capped one.
        seed: Names the games.
        partial: Whether more games were asked for.
        per_game: With `per_game=True`, an array for each of "game", "end", "winner", "rounds" and
            "wars", with an entry for every game. A game without a winner has -1 there.
        deals: With `per_game=True`, the piles that each game began with, in the shape (games,
            seats, cards). The top card comes first, and 0 fills the places after the last.
    """

    games: int
    wins: list[int]
    draws: int
    cycles: int
    capped: int
    mean_rounds: float | None
    mean_wars: float | None
    sd_rounds: float | None
    sd_wars: float | None
    ran_out: int
    lengths: list[int]
    longest_game: int | None
    longest_rounds: int | None
    endless_game: int | None
    seed: int
    partial: bool
    per_game: dict[str, np.ndarray] | None = field(default=None, repr=False, compare=False)
    deals: np.ndarray | None = field(default=None, repr=False, compare=False)

    @property
    def outcomes(self) -> dict[str, int]:
        """How many games ended in each way."""
        wins = {f"seat {seat} wins": count for seat, count in enumerate(self.wins)}
        return wins | {"draws": self.draws, "cycles": self.cycles, "capped": self.capped}

    def _title(self) -> str:
        games = "games so far" if self.partial else "games"
        return f"{self.games:,} {games}, seed {self.seed}"

    def _rows(self) -> Rows:
        rows = [["", "games", "with 95% interval"]]
        counts = self.outcomes | {"ended by running out in a war": self.ran_out}
        for name, count in counts.items():
            rows.append([name, f"{count:,}", share_text(count, self.games, 2)])

        finished = sum(self.wins) + self.draws
        rounds = mean_text(self.mean_rounds, self.sd_rounds, finished)
        wars = mean_text(self.mean_wars, self.sd_wars, finished)
        rows.append(["mean rounds, if won or drawn", "", rounds])
        rows.append(["mean wars, if won or drawn", "", wars])
        return rows
