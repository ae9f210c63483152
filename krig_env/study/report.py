"""`Report`: what `evaluate` has found of a policy."""

from dataclasses import dataclass

from krig_env.intervals import score_text
from krig_env.rules import Rules
from krig_env.study.match import Match
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Report(Tabulated):
    """A score is the mean share of a game's one point. Intervals are 95%."""

    policy: str
    rules: Rules
    games: int  # against each opponent
    seed: int
    score: float  # the mean of `scores`
    interval: tuple[float, float]
    scores: dict[str, float]  # against each of the seven scripts
    champion: float | None  # the score against it, in the rules that it plays
    exploiter: float | None  # what a reply that was trained for it scores against the policy
    matches: dict[str, Match]  # the intervals and counts behind all those, by the same names

    def lines(self) -> dict[str, tuple[float, tuple[float, float]]]:
        """Every figure with its interval, by the label that a table gives it."""
        lines = {f"against {name}": (m.score, m.interval) for name, m in self.matches.items()}
        apart = {
            "against champion": "against champion",
            "against exploiter": "its exploiter's score",
        }
        last = {label: lines.pop(name) for name, label in apart.items() if name in lines}
        return lines | {"score, the mean of those seven": (self.score, self.interval)} | last

    def _title(self) -> str:
        return f"{self.policy}: {self.games:,} games against each opponent, seed {self.seed}"

    def _rows(self) -> Rows:
        rows = [[label, score_text(*figure)] for label, figure in self.lines().items()]
        return [["", "with 95% interval"], *rows]
