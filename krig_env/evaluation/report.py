"""`Report`: what `evaluate` has found of a policy, and how two reports compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import InitVar, asdict, dataclass, field
from typing import Any, NamedTuple

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.intervals import Interval, difference_interval, score_text
from krig_env.core.rules import Rules
from krig_env.engine import Floats, Ints
from krig_env.evaluation.match import POINT, SEES_ALL, Match
from krig_env.view.table import Rows, Tabulated

# The seed of a score, unless the caller gives one. People train with small seeds, and `train` has
# those from 2**63 up.
DEFAULT_SEED = 2**61
REPLY_NAMES = {"search": "a reply that searches", "trained": "a trained reply"}


@dataclass(frozen=True)
class Comparison(Tabulated):
    """The difference between the scores of two policies that have met the same deals.

    Attributes:
        policies: The names of the two.
        difference: The first one's score less the second's.
        interval: The 95% interval of that difference, paired by deal.
    """

    policies: tuple[str, str]
    difference: float
    interval: Interval

    def _title(self) -> str:
        first, second = self.policies
        return f"The score of {first} less that of {second}, paired by deal"

    def _rows(self) -> Rows:
        low, high = self.interval
        figures = f"{100 * self.difference:+.2f} ({100 * low:+.2f} to {100 * high:+.2f})"
        return [["points, with 95% interval", figures]]


class _Line(NamedTuple):
    """One line of a report's table. The line of the mean has no count of capped games."""

    label: str
    score: float
    interval: Interval
    capped: int | None


@dataclass(frozen=True)
class Report(Tabulated):
    """The scores of one policy. A score is the mean share of a game's one point.

    Attributes:
        policy: The name of the policy.
        rules: The rules that were played.
        games: The number of games against each opponent.
        seed: Names the deals.
        score: The mean of `scores`.
        interval: The 95% interval of `score`.
        scores: The score against each of the seven scripted policies, or against `opponent` alone.
        champion: The score against the champion, if that match was played.
        exploiter: A lower bound on what a best response can score, or None if no reply was asked
            for. It is the best of `replies`, and with two seats of all who played the policy.
        matches: The counts and intervals behind all those, by the same names. The key "opponent"
            has the match against `opponent`, or against a saved run's training opponent.
        replies: The score of each reply that was asked for: "search" and "trained".
        sees_all: Whether the policy is shown the hidden cards.
        opponent: The name of the one opponent that was asked for, or None.
        exploited_by: Who scored `exploiter`: an opponent's name, "a reply that searches" or
            "a trained reply".
        critic: Whose critic the reply that searches has asked: "the policy's own", or for instance
            "that of champion". None if no reply searched.
    """

    policy: str
    rules: Rules
    games: int
    seed: int
    score: float
    interval: Interval
    scores: dict[str, float]
    champion: float | None
    exploiter: float | None
    matches: dict[str, Match]
    replies: dict[str, float] = field(default_factory=dict)
    sees_all: bool = False
    opponent: str | None = None
    exploited_by: str | None = None
    critic: str | None = None
    # These are no fields, so that `asdict` and `==` leave them out: the points behind `score`, by
    # deal, and what tells `opponent` from another of the same name.
    deal_points: InitVar[Ints | None] = None
    opponent_identity: InitVar[object] = None

    def __post_init__(self, deal_points: Ints | None, opponent_identity: object) -> None:
        object.__setattr__(self, "deal_points", deal_points)
        object.__setattr__(self, "opponent_identity", opponent_identity)

    @property
    def label(self) -> str:
        """The policy's name as tables show it, with a mark if it sees all cards."""
        return self.policy + SEES_ALL if self.sees_all else self.policy

    @property
    def conditions(self) -> str:
        """What was played, in words: "4,000 games against each opponent, seed 0"."""
        opponent = self.opponent or "each opponent"
        return f"{self.games:,} games against {opponent}, seed {seed_text(self.seed)}"

    def as_json(self) -> dict[str, Any]:
        """Return the fields as plain values, as `krig evaluate --json` prints them.

        Returns:
            A dict, in which the default seed is None, since readers of JSON would round it.
        """
        content = asdict(self)
        if self.seed == DEFAULT_SEED:
            content["seed"] = None
        return content

    def deal_scores(self) -> Floats:
        """Return the score on each deal.

        Returns:
            An array with a number from 0 to 1 for each deal. Its mean is `score`.

        Raises:
            KrigValueError: If the report was rebuilt from stored figures.
        """
        points = vars(self).get("deal_points")
        if points is None:
            raise KrigValueError("only a report that evaluate has made knows each deal's points")
        return points / (POINT * self._games_on_each_deal)

    def compare(self, other: Report) -> Comparison:
        """Return this score less another's. Both met the same deals, so much luck cancels.

        Args:
            other: A report with the same rules, seed, games and opponent.

        Returns:
            The difference, with a 95% interval that is paired by deal.

        Raises:
            KrigValueError: If the two reports are not of the same games.
        """
        check_same_games([self, other])
        leads = self.deal_scores() - other.deal_scores()
        difference = self.score - other.score
        one_game = 1 / self._games_on_each_deal
        interval = difference_interval(difference, float(leads.var()), len(leads), one_game)
        return Comparison((self.label, other.label), difference, interval)

    def lines(self) -> dict[str, tuple[float, Interval]]:
        """Return the figures of the printed table.

        Returns:
            Each score with its interval, by the label of its line.
        """
        return {line.label: (line.score, line.interval) for line in self._lines()}

    @property
    def _games_on_each_deal(self) -> int:
        return len(self.scores) * self.rules.players

    def _lines(self) -> list[_Line]:
        if self.opponent is None:
            lines = self._benchmark_lines()
        else:
            lines = [self._line(f"against {self.opponent}", "opponent")]

        for name in self.replies:
            label = f"{REPLY_NAMES[name]} scores"
            if self.matches[name].games != self.games:
                label += f", in {self.matches[name].games:,} games"
            lines.append(self._line(label, name))
        if self.replies:
            lines.append(self._line(f"its exploiter's score, by {self.exploited_by}", "exploiter"))
        return lines

    def _benchmark_lines(self) -> list[_Line]:
        lines = [self._line(f"against {name}", name) for name in self.scores]
        lines.append(_Line("score, the mean of those seven", self.score, self.interval, None))
        if "champion" in self.matches:
            lines.append(self._line("against champion", "champion"))
        if "opponent" in self.matches:
            lines.append(self._line("against its training opponent", "opponent"))
        return lines

    def _line(self, label: str, name: str) -> _Line:
        match = self.matches[name]
        return _Line(label, match.score, match.interval, match.capped)

    def _title(self) -> str:
        return f"{self.label}: {self.conditions}"

    def _rows(self) -> Rows:
        lines = self._lines()
        rows = [["", "with 95% interval", "capped games"]]
        for line in lines:
            capped = "" if line.capped is None else f"{line.capped:,}"
            rows.append([line.label, score_text(line.score, line.interval), capped])
        if self.critic is not None:
            rows.append([f"the search's critic is {self.critic}", "", ""])
        if any(line.capped for line in lines):
            return rows
        return [row[:2] for row in rows]


def seed_text(seed: int) -> str:
    """Return a seed as tables show it."""
    return "default" if seed == DEFAULT_SEED else str(seed)


def check_same_games(reports: Sequence[Report]) -> None:
    """Refuse reports that did not meet the same deals and opponents under the same rules.

    Args:
        reports: The reports that are to be compared or averaged.

    Raises:
        KrigTypeError: If one of them is no report.
        KrigValueError: If two of them differ.
    """
    for report in reports:
        if not isinstance(report, Report):
            raise KrigTypeError(f"expected a Report from evaluate, not {short_repr(report)}")
    expected = _conditions_by_name(reports[0])
    for report in reports[1:]:
        for name, value in _conditions_by_name(report).items():
            if value != expected[name]:
                raise KrigValueError(
                    f"reports must have the same {name}, not {expected[name]} and {value}"
                )
        _check_same_opponent(reports[0], report)


def _check_same_opponent(first: Report, second: Report) -> None:
    if vars(first).get("opponent_identity") == vars(second).get("opponent_identity"):
        return
    names = [report.opponent or "the seven scripted policies" for report in (first, second)]
    raise KrigValueError(
        f"reports must have the same opponent, not {names[0]} and {names[1]}. A name does not "
        "settle that: it must be the same built-in policy, equal weights, or the very same function"
    )


def _conditions_by_name(report: Report) -> dict[str, object]:
    return {
        "rules": report.rules,
        "seed": seed_text(report.seed),
        "games": report.games,
    }
