"""The ways to spread the work of `simulate`, and to stop it."""

import queue
import signal
import threading
import tracemalloc
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest

from krig_env import Rules, play, simulate
from krig_env.analysis.simulation.simulate import Chunk, play_chunk
from krig_env.analysis.simulation.tally import Moments, Tally
from krig_env.engine import whole_games
from krig_env.evaluation import job
from krig_env.evaluation.workers import cores

SMALL = Rules(ranks=4, suits=2)


def test_the_result_is_the_same_however_the_work_is_spread():
    expected = simulate(SMALL, games=40_000, seed=1, workers=1)
    assert simulate(SMALL, games=40_000, seed=1, workers=7) == expected
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert simulate(SMALL, games=40_000, seed=1, executor=pool) == expected


def test_the_count_of_cores_respects_a_limit_from_outside(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert cores() == 1


@pytest.mark.parametrize(
    "rules",
    [Rules(face_down=3), Rules(3, 5, pickup="loser_stack", short="last_card", war="tied")],
)
def test_rules_compiled_as_constants_give_the_same_games(rules, monkeypatch):
    has_constants = set()
    play_games = whole_games.play_games

    def watched_play_games(*arguments, variant):
        has_constants.add(bool(variant.constants))
        return play_games(*arguments, variant=variant)

    monkeypatch.setattr(whole_games, "play_games", watched_play_games)
    monkeypatch.setattr(whole_games, "is_usual", lambda rules: False)
    general = simulate(rules, games=2000, seed=2)
    assert has_constants == {False}

    has_constants.clear()
    monkeypatch.setattr(job, "WORTH_FIXING", 1000)
    assert simulate(rules, games=2000, seed=2) == general
    assert has_constants == {True}


class InstantExecutor(Executor):
    """Answers at once with made-up tallies, and counts the tasks that await collection."""

    ROUNDS = 9000  # in every game, and as many wars

    def __init__(self):
        self.next_game = 0
        self.waiting = 0
        self.most_waiting = 0

    def submit(self, task, job, first, count, per_game, stop):
        assert first == self.next_game
        self.next_game += count
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)

        lengths = np.zeros(self.ROUNDS + 1, np.int64)
        lengths[self.ROUNDS] = count
        tally = Tally(wins=[count, 0], lengths=lengths, wars=Moments.of_histogram(lengths))
        future = Future()
        future.set_result(Chunk(tally, rows=[], seconds=count / 1e9))
        future.result = partial(self.collect, future.result())
        return future

    def collect(self, chunk):
        self.waiting -= 1
        return chunk


def test_a_trillion_games_need_few_tasks_at_once_and_overflow_nothing():
    executor = InstantExecutor()
    tracemalloc.start()
    summary = simulate(Rules(), games=10**12, seed=0, executor=executor, workers=3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert summary.wins == [10**12, 0]
    assert (summary.mean_rounds, summary.sd_rounds) == (executor.ROUNDS, 0)
    assert (summary.mean_wars, summary.sd_wars) == (executor.ROUNDS, 0)
    assert executor.most_waiting <= 6
    assert peak < 4e6  # bytes: a few tallies, where a byte for each game would be 1e12


def test_a_worker_with_another_build_refuses(monkeypatch):
    from_the_driver = job.Job(SMALL, seed=0, policies=None, deal=None, shuffle=False)
    monkeypatch.setattr(job, "BUILD", "0.0.1")
    with pytest.raises(RuntimeError, match=r"worker has krig-env 0\.0\.1"):
        play_chunk(from_the_driver, first=0, count=1, per_game=False, stop=None)


@pytest.mark.parametrize("call", [play, partial(simulate, games=9)])
def test_ctrl_c_stops_a_game_of_a_billion_rounds(call, monkeypatch):
    """The kernel finishes none of its games, so it was stopped and did not run to the cap."""
    rules = Rules(variant="choose", pickup="winner_first", max_rounds=10**9)
    ctrl_c = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    not_yet_pressed = threading.Lock()
    finished_games = queue.Queue()
    play_games = whole_games.play_games

    def play_games_and_press_ctrl_c(*arguments, **keywords):
        if not_yet_pressed.acquire(blocking=False):
            ctrl_c.start()
        count = play_games(*arguments, **keywords)
        finished_games.put(count)
        return count

    monkeypatch.setattr(whole_games, "play_games", play_games_and_press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        call(rules, deal=[[1, 3, 5], [2, 4]])
    assert finished_games.get(timeout=120) == 0
