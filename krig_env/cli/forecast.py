"""Saying at the start how long the games will take in which a policy searches."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from krig_env.analysis.simulation.simulate import simulate
from krig_env.cli.output import note
from krig_env.core.rules import Rules
from krig_env.evaluation.job import Job
from krig_env.evaluation.workers import default_threads
from krig_env.policies.contract import Policy

PROBE_GAMES = 48  # at most, and no more than one in PROBE_SHARE of the work
PROBE_SHARE = 20
PROBE_LAYERS = 36
SAMPLE_GAMES = 200  # between scripted policies, to tell the length of a game


class Work(NamedTuple):
    """So many games with these policies in the seats."""

    seating: Sequence[Policy]
    games: int


def against(rules: Rules, pairs: Iterable[tuple[Policy, Policy]], games: int) -> list[Work]:
    """Describe some matches to `forecast`.

    Args:
        rules: The rules of the games.
        pairs: For each match, a policy and its opponent in all other seats.
        games: The games in each match.

    Returns:
        The work of each match.
    """
    others = rules.players - 1
    return [Work([policy] + [opponent] * others, games) for policy, opponent in pairs]


def forecast(rules: Rules, work: Iterable[Work], workers: int | None) -> None:
    """Tell the user how long some games will take, if a policy in them searches.

    Args:
        rules: The rules of the games.
        work: The games that are about to be played.
        workers: How many will be played at once, or None for the default.
    """
    jobs = [Job(rules, 0, seating, deal=None, shuffle=False, size=games) for seating, games in work]
    searching = [job for job in jobs if job.searches]
    if not searching:
        return
    seconds = sum(job.size * _layers_in_a_game(job) * _seconds_of_a_layer(job) for job in searching)
    seconds /= workers or default_threads(jobs)
    duration = f"{seconds / 60:,.0f} minutes" if seconds > 90 else f"{max(seconds, 2):.0f} seconds"
    note(f"the games in which a policy searches will take up to about {duration}")


def _seconds_of_a_layer(job: Job) -> float:
    """Time the first layers of a few games. Later ones cost less, so this errs on the high side."""
    size = max(1, min(PROBE_GAMES, job.size // PROBE_SHARE))
    probe = job.seating(size)
    probe.games.start(0, np.arange(size))
    layers = islice(probe.run_to_end(), PROBE_LAYERS + 1)
    costs = np.diff([time.perf_counter() for _ in layers])
    if len(costs) <= 2:
        return 0.0
    second_half = np.sort(costs[len(costs) // 2 :])
    return float(second_half[:-1].mean()) / size  # the slowest layer may have compiled something


def _layers_in_a_game(job: Job) -> float:
    """Estimate the mean length of a game, with `counter` in place of every Python policy."""
    stand_ins = [player.scripted or "counter" for player in job.players]
    sample = simulate(job.rules, games=SAMPLE_GAMES, seed=0, policies=stand_ins)
    layers_in_a_war = job.rules.face_down + 1
    return (sample.mean_rounds or job.rules.max_rounds) + layers_in_a_war * (sample.mean_wars or 0)
