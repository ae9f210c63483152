"""Saying at the start how long games with a search will take."""

import time
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from krig_env.cli.output import note
from krig_env.core.rules import Rules
from krig_env.engine import Stepper
from krig_env.simulation.job import Job
from krig_env.simulation.simulate import simulate
from krig_env.simulation.workers import cores

GAMES, LAYERS = 48, 36  # of a probe, whose second half is timed. Later layers cost less


def forecast(rules: Rules, work: Iterable[tuple[Any, int]], workers: int | None) -> None:
    """Time a few layers of each seating that searches. Scripts stand in for the games' length."""
    seconds, jobs = 0.0, {Job(rules, 0, seated, None, False): games for seated, games in work}
    for job, games in (one for one in jobs.items() if one[0].searches):
        (probe := job.seating(size := max(1, min(GAMES, games // 20)))).games.start(
            0, np.arange(size)
        )
        costs = np.diff(
            [time.perf_counter() for _ in islice(Stepper(probe).run_to_end(), LAYERS + 1)]
        )
        stand_ins = [one if isinstance(one, str) else "counter" for one in job.players]
        sample = simulate(rules, games=200, seed=0, policies=stand_ins)
        layers = (sample.mean_rounds or rules.max_rounds) + 2 * (sample.mean_wars or 0)
        each = (
            np.sort(costs[len(costs) // 2 :])[:-1].mean() if len(costs) > 2 else 0
        )  # one compiles
        seconds += each / size * layers * games
    if seconds:
        seconds /= workers or (cores() if all(job.thread_safe for job in jobs) else 1)
        told = f"{seconds / 60:,.0f} minutes" if seconds > 90 else f"{max(seconds, 2):.0f} seconds"
        note(f"the games in which a policy searches will take up to about {told}")


def against(rules: Rules, pairs: Iterable[tuple[Any, Any]], games: int) -> list[tuple[Any, int]]:
    """A seating of each match, with its games."""
    return [([one] + [other] * (rules.players - 1), games) for one, other in pairs]
