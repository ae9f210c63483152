"""`play`: one game, to its end."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from krig_env.checks import MAX_SEED, whole
from krig_env.engine import ENDS, NOBODY, Games, Records, outcomes_of
from krig_env.files import Where, check_writable
from krig_env.formats.records import Recorder, check_length
from krig_env.policies.contract import Policies
from krig_env.rules import Deal, Rules
from krig_env.study.job import Job


@dataclass(frozen=True)
class Result:
    end: str  # "won", "draw", "cycle" or "cap"
    winner: int | None
    rounds: int
    wars: int
    cycle_length: int | None
    piles: list[list[int]]  # each seat's hand, pile and side pile, top first


def play(
    rules: Rules,
    *,
    deal: Deal | None = None,
    seed: int | None = None,
    policies: Policies | None = None,
    shuffle: bool = False,
    game: int = 0,
    record: Where | None = None,
) -> Result:
    """Play one game. `policies` has a name or a function of (observations, masks) for each seat.

    `game=i` is game i of `simulate` with the same arguments. `record` is a file to save it in.
    """
    job, number = Job(rules, seed, policies, deal, shuffle), whole("game", game, 0, MAX_SEED)
    if record is not None:
        check_writable(record)
    layers = None
    if not job.calls_python:
        outcomes, games = _play_scripted(job, number)
        layers = int(games.read("layers", 0))  # only this way of playing stops at a cycle
    if job.calls_python or record is not None:
        games = job.games(1)
        games.start(job.seed, number)
        recorder = Recorder(games)
        for layer, _ in enumerate(games.course()):
            if record is not None:
                check_length(layers or layer)
                recorder.add_layer()
            if layer == layers:
                break
        if record is not None:
            recorder.save(record)
    if job.calls_python:
        outcomes = outcomes_of(games)
    end, winner, rounds, wars, cycle_length, _ = outcomes[0].tolist()
    winner = None if winner == NOBODY else winner
    return Result(str(ENDS[end]), winner, rounds, wars, cycle_length or None, games.piles())


def _play_scripted(job: Job, number: int) -> tuple[Records, Games]:
    """A game that may take long runs on a thread, which leaves this one free to hear Ctrl-C."""
    stop = np.zeros(1, bool)
    if job.rules.max_rounds <= 10**6:
        return job.play_scripted(number, 1, stop)
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(job.play_scripted, number, 1, stop).result()
        finally:
            stop[0] = True
