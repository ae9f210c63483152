"""`Report`: what `evaluate` has found of a policy, and how two reports compare."""

from dataclasses import InitVar, dataclass, field

import numpy as np

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.intervals import Interval, difference_interval, score_text
from krig_env.core.rules import Rules
from krig_env.evaluation.match import POINT, SEES_ALL, Match
from krig_env.view.table import Rows, Tabulated

APART = {  # the matches that are no part of the score, and what a table calls them
    "champion": "against champion",
    "search": "a reply that searches scores",
    "trained": "a trained reply scores",
    "exploiter": "its exploiter's score",
}


@dataclass(frozen=True)
class Comparison(Tabulated):
    """The first policy's score less the second's, with a 95% interval that is paired by deal."""

    policies: tuple[str, str]
    difference: float
    interval: Interval

    def _title(self) -> str:
        return "The score of {} less that of {}, paired by deal".format(*self.policies)

    def _rows(self) -> Rows:
        points = (100 * figure for figure in (self.difference, *self.interval))
        return [["points, with 95% interval", "{:+.2f} ({:+.2f} to {:+.2f})".format(*points)]]


@dataclass(frozen=True)
class Report(Tabulated):
    """A score is the mean share of a game's one point. Intervals are 95%."""

    policy: str
    rules: Rules
    games: int  # against each opponent
    seed: int
    score: float  # the mean of `scores`
    interval: Interval
    scores: dict[str, float]  # against each of the seven scripts
    champion: float | None  # the score against it, in the rules that it plays
    exploiter: float | None  # the best of `replies`: a lower bound on what a reply can score
    matches: dict[str, Match]  # the intervals and counts behind all those, by the same names
    replies: dict[str, float] = field(default_factory=dict)  # "search" and "trained", if run
    sees_all: bool = False  # whether the policy is shown the hidden cards
    deal_points: InitVar[np.ndarray | None] = None  # against the seven scripts, for `compare`

    def __post_init__(self, deal_points: np.ndarray | None) -> None:
        object.__setattr__(self, "deal_points", deal_points)

    def compare(self, other: "Report") -> Comparison:
        """This score less the other's. Both met the same deals, so much of their luck cancels."""
        if not isinstance(other, Report):
            raise KrigTypeError(f"compare takes a Report from evaluate, not {short_repr(other)}")
        for name in ("rules", "seed", "games"):
            if (own := getattr(self, name)) != (others := getattr(other, name)):
                raise KrigValueError(f"reports must have the same {name}, not {own} and {others}")
        first, second = (vars(one).get("deal_points") for one in (self, other))
        if first is None or second is None:
            raise KrigValueError("only a report that evaluate has made knows each deal's points")
        step = 1 / (len(self.scores) * self.rules.players)  # one game of a deal
        leads, lead = (first - second) * (step / POINT), self.score - other.score
        interval = difference_interval(lead, float(leads.var()), len(leads), step)
        return Comparison((self._name(), other._name()), lead, interval)

    def lines(self) -> dict[str, tuple[float, Interval]]:
        """Every figure with its interval, by the label that a table gives it."""
        return {label: (one.score, one.interval) for label, one in self._labelled().items()}

    def _labelled(self) -> dict[str, "Match | Report"]:
        lines = {f"against {name}": self.matches[name] for name in self.scores}
        apart = [
            (label, self.matches[name]) for name, label in APART.items() if name in self.matches
        ]
        last = {
            label
            + f", in {one.games:,} games" * (one.games != self.games and "reply" in label): one
            for label, one in apart
        }
        return {**lines, "score, the mean of those seven": self, **last}

    def _name(self) -> str:
        return self.policy + SEES_ALL * self.sees_all

    def _title(self) -> str:
        return f"{self._name()}: {self.games:,} games against each opponent, seed {self.seed}"

    def _rows(self) -> Rows:
        rows = [["", "with 95% interval", "capped games"]]
        for label, one in self._labelled().items():
            capped = f"{one.capped:,}" if isinstance(one, Match) else ""
            rows.append([label, score_text(one.score, one.interval), capped])
        return [row[: 2 + any(one.capped for one in self.matches.values())] for row in rows]
