"""One whole game between scripted policies. Only this way of playing finds a cycle."""

from dataclasses import replace

import numpy as np

from krig_env.engine import Games, Records
from krig_env.evaluation.job import Job
from krig_env.evaluation.workers import worker_pool
from krig_env.formats.records import Record, rules_of

QUICK_ROUNDS = 10_000  # a game with a higher cap may take long


def play_scripted(job: Job, number: int) -> tuple[Records, Games]:
    """Play one game of a job whose policies are all scripted, in one compiled call.

    Args:
        job: The rules, the seed and the policies.
        number: Which game of the job to play.

    Returns:
        An array with the game's outcome, and the batch that holds its last position in row 0.
    """
    if job.rules.max_rounds <= QUICK_ROUNDS:
        return job.play_scripted(number, 1, np.zeros(1, bool))
    # Compiled code does not hear Ctrl-C, so it runs in another thread while this one listens.
    with worker_pool([job], 1, None) as pool:
        return next(pool.results(job.play_scripted, [(number, 1)]))


def cycle_length_of(record: Record) -> int | None:
    """Return the length of the cycle that a recorded game has come into, if it has no other end.

    A record does not store this, since a game that is played layer by layer cannot tell.
    """
    rules = rules_of(record)
    final = record["final"]
    if not rules.can_cycle or final["end"] is not None or final["rounds"] == 0:
        return None
    rules_so_far = replace(rules, max_rounds=final["rounds"])
    job = Job(rules_so_far, record["seed"], None, record["deal"], record["shuffle"])
    outcomes, _ = play_scripted(job, record["game"])
    return int(outcomes["cycle_length"][0]) or None
