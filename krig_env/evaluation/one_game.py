"""One whole game between scripted policies. Only this way of playing finds a cycle."""

import numpy as np

from krig_env.engine import Games, Records
from krig_env.evaluation.job import Job
from krig_env.evaluation.result import Result, result_of
from krig_env.evaluation.workers import worker_pool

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


def scripted_result(job: Job, number: int) -> Result:
    """Do `play_scripted`, and return how the game went."""
    outcomes, games = play_scripted(job, number)
    return result_of(games, int(outcomes["cycle_length"][0]) or None)
