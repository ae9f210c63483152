"""Running totals over games. All are whole numbers, so the order of adding does not matter."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from krig_env.analysis.simulation.summary import Summary
from krig_env.engine import CAP, CYCLE, DRAW, WON, Ints, Records


class Moments(NamedTuple):
    """The size, sum and sum of squares of a sample, in Python's ints, which cannot overflow."""

    size: int = 0
    total: int = 0
    squares: int = 0

    @classmethod
    def of_histogram(cls, counts: Ints) -> "Moments":
        """Return the moments of a sample in which the value v occurs `counts[v]` times."""
        occurring = np.flatnonzero(counts)
        values = occurring.astype(object)
        times = counts[occurring].astype(object)
        return cls(int(times.sum()), int((times * values).sum()), int((times * values**2).sum()))

    def plus(self, other: "Moments") -> "Moments":
        """Return the moments of this sample and `other` together."""
        return Moments(
            self.size + other.size, self.total + other.total, self.squares + other.squares
        )

    @property
    def mean(self) -> float | None:
        """The mean, or None for an empty sample."""
        return self.total / self.size if self.size else None

    @property
    def sd(self) -> float | None:
        """The sample's standard deviation, or None for fewer than two values."""
        if self.size < 2:
            return None
        spread = self.size * self.squares - self.total**2
        return math.sqrt(spread / (self.size * (self.size - 1)))


@dataclass
class Tally:
    """The totals over a run of consecutive games. Its size does not grow with their number.

    Attributes:
        wins: The games that each seat won.
        draws: The games that were drawn.
        cycles: The games that repeat for ever.
        capped: The games that were stopped at `max_rounds`.
        ran_out: The games that ended because a seat could not finish a war.
        lengths: How many of the games that were won or drawn took each number of rounds.
        wars: The moments of the wars in those games.
        longest_game: The number of the first of them that took the most rounds.
        first_cycle: The number of the first game that cycled.
        first_capped: The number of the first game that was capped.
    """

    wins: list[int]
    draws: int = 0
    cycles: int = 0
    capped: int = 0
    ran_out: int = 0
    lengths: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    wars: Moments = field(default_factory=Moments)
    longest_game: int | None = None
    first_cycle: int | None = None
    first_capped: int | None = None

    @classmethod
    def empty(cls, players: int) -> "Tally":
        """Return the tally of no games between so many `players`."""
        return cls(wins=[0] * players)

    @classmethod
    def of(cls, outcomes: Records, first: int, players: int) -> "Tally":
        """Count some games.

        Args:
            outcomes: The engine's outcome of each game.
            first: The number of the first game.
            players: The number of seats.

        Returns:
            Their tally.
        """
        ends = outcomes["end"]
        finished = np.flatnonzero((ends == WON) | (ends == DRAW))
        cycles = np.flatnonzero(ends == CYCLE)
        capped = np.flatnonzero(ends == CAP)
        rounds = outcomes["rounds"][finished]
        return cls(
            wins=np.bincount(outcomes["winner"][ends == WON], minlength=players).tolist(),
            draws=int(np.sum(ends == DRAW)),
            cycles=len(cycles),
            capped=len(capped),
            ran_out=int(outcomes["ran_out"][finished].sum()),
            lengths=np.bincount(rounds),
            wars=Moments.of_histogram(np.bincount(outcomes["wars"][finished])),
            longest_game=first + int(finished[rounds.argmax()]) if len(finished) else None,
            first_cycle=first + int(cycles[0]) if len(cycles) else None,
            first_capped=first + int(capped[0]) if len(capped) else None,
        )

    @property
    def games(self) -> int:
        """How many games have been counted."""
        return sum(self.wins) + self.draws + self.cycles + self.capped

    def add(self, later: "Tally") -> None:
        """Add the games that come next.

        Args:
            later: The tally of games with higher numbers than any in this one.
        """
        self.wins = [own + more for own, more in zip(self.wins, later.wins, strict=True)]
        self.draws += later.draws
        self.cycles += later.cycles
        self.capped += later.capped
        self.ran_out += later.ran_out
        self.wars = self.wars.plus(later.wars)

        if len(later.lengths) > len(self.lengths):
            self.longest_game = later.longest_game
            self.lengths = np.pad(self.lengths, (0, len(later.lengths) - len(self.lengths)))
        self.lengths[: len(later.lengths)] += later.lengths
        if self.first_cycle is None:
            self.first_cycle = later.first_cycle
        if self.first_capped is None:
            self.first_capped = later.first_capped

    def summary(self, seed: int, asked_for: int) -> Summary:
        """Turn the totals into what a user gets.

        Args:
            seed: The seed of the games.
            asked_for: How many games are to be played in all.

        Returns:
            The summary, without a table of the single games.
        """
        rounds = Moments.of_histogram(self.lengths)
        return Summary(
            games=self.games,
            wins=self.wins,
            draws=self.draws,
            cycles=self.cycles,
            capped=self.capped,
            mean_rounds=rounds.mean,
            mean_wars=self.wars.mean,
            sd_rounds=rounds.sd,
            sd_wars=self.wars.sd,
            ran_out=self.ran_out,
            lengths=self.lengths.tolist(),
            longest_game=self.longest_game,
            longest_rounds=len(self.lengths) - 1 if rounds.size else None,
            endless_game=self.first_cycle if self.cycles else self.first_capped,
            seed=seed,
            partial=self.games < asked_for,
        )
