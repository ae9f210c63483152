"""The reports of several policies in one table, with a mean for runs that differ only by seed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

from krig_env.core.errors import KrigValueError
from krig_env.core.intervals import Interval, score_text
from krig_env.evaluation.report import Report
from krig_env.evaluation.seeds import SeedMean, mean_over_seeds
from krig_env.formats import runs
from krig_env.policies.contract import Policy
from krig_env.training.config import TrainConfig
from krig_env.view.table import Rows, Tabulated

HEADINGS = ["", "score, with 95% interval", "against champion", "its exploiter's", "capped games"]


class Group(NamedTuple):
    """The report of one policy, or those of runs that differ only in their seed and their mean."""

    reports: list[Report]
    mean: SeedMean | None


@dataclass(frozen=True)
class Listing(Tabulated):
    """A row for each of several policies that were scored on the same games.

    Attributes:
        title: The line above the table.
        groups: The rows, with each mean under the runs that it is of.
    """

    title: str
    groups: list[Group]

    @property
    def reports(self) -> list[Report]:
        """Every policy's report."""
        return [report for group in self.groups for report in group.reports]

    @property
    def means(self) -> list[SeedMean]:
        """Every mean over seeds."""
        return [group.mean for group in self.groups if group.mean is not None]

    def lines(self) -> dict[str, tuple[float, Interval]]:
        """Return each row's score and interval, by its label."""
        lines: dict[str, tuple[float, Interval]] = {}
        for reports, mean in self.groups:
            lines |= {report.label: (report.score, report.interval) for report in reports}
            if mean is not None:
                lines[_label(mean)] = (mean.score, mean.interval)
        return lines

    def _title(self) -> str:
        return self.title

    def _rows(self) -> Rows:
        rows = []
        for reports, mean in self.groups:
            rows += [_cells(report) for report in reports]
            if mean is not None:
                rows.append([_label(mean), score_text(mean.score, mean.interval), "", "", ""])
        used = [column for column in range(len(HEADINGS)) if any(row[column] for row in rows)]
        return [[row[column] for column in used] for row in (HEADINGS, *rows)]


def _label(mean: SeedMean) -> str:
    return f"mean of {len(mean.policies)} seeds, {mean.policies[0]} to {mean.policies[-1]}"


def _cells(report: Report) -> list[str]:
    def text_of(name: str) -> str:
        match = report.matches[name]
        return score_text(match.score, match.interval)

    champion_is_apart = report.champion is not None and report.opponent is None
    capped = sum(report.matches[name].capped for name in report.scores)
    return [
        report.label,
        score_text(report.score, report.interval),
        text_of("champion") if champion_is_apart else "",
        text_of("exploiter") if report.replies else "",
        f"{capped:,}" if capped else "",
    ]


def listings(
    policies: Sequence[Policy], reports: Sequence[Report], note: Callable[[str], None]
) -> list[Listing]:
    """Sort reports into tables, and take the mean of saved runs that differ only in their seed.

    Args:
        policies: The policies as they were given. A saved run is known by its path.
        reports: The report of each, all with the same games, seed and opponent.
        note: Is told of a run that is left out of a mean.

    Returns:
        A table for each set of rules, since scores in different rules do not compare.
    """
    by_rules: dict[Hashable, dict[Hashable, list[_Scored]]] = defaultdict(lambda: defaultdict(list))
    for place, (policy, report) in enumerate(zip(policies, reports, strict=True)):
        recipe = _recipe_of(policy)
        if recipe is None:
            by_rules[report.rules][place].append(_Scored(report, seed=0))
        else:
            by_rules[report.rules][recipe.settings].append(_Scored(report, recipe.seed))

    tables = []
    for alike in by_rules.values():
        groups = [_group(scored, note) for scored in alike.values()]
        tables.append(Listing(groups[0].reports[0].conditions, groups))
    return tables


class _Recipe(NamedTuple):
    """How a saved run was trained: its seed, and all else that shaped the agent."""

    seed: int
    settings: Hashable


class _Scored(NamedTuple):
    """A report, and the seed that its agent was trained with."""

    report: Report
    seed: int


def _recipe_of(policy: Policy) -> _Recipe | None:
    """Return how a policy was trained, or None if it is no saved run or its run does not tell."""
    if not isinstance(policy, str | PathLike) or not runs.is_run(policy):
        return None
    try:
        settings = TrainConfig.of_run(policy).settings()
        settings["steps_done"] = runs.read_whole_run(policy)["steps_done"]
    except KrigValueError:  # a run whose history is damaged may still play
        return None
    if settings["opponent"] is None:  # a Python function, which another run may not have met
        return None
    seed = settings.pop("seed")
    del settings["eval_games"]
    return _Recipe(seed, tuple(settings.items()))


def _group(scored: Sequence[_Scored], note: Callable[[str], None]) -> Group:
    """Take the mean of runs that were trained alike. A seed that occurs twice counts once."""
    by_seed: dict[int, Report] = {}
    for report, seed in scored:
        if seed in by_seed:
            first = by_seed[seed].policy
            note(f"{report.policy} has the settings and seed of {first}, so no mean counts it")
        else:
            by_seed[seed] = report
    mean = mean_over_seeds([*by_seed.values()]) if len(by_seed) > 1 else None
    return Group([report for report, _ in scored], mean)
