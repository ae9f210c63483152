"""`simulate`, its sums, and the ways to spread its work."""

import queue
import signal
import statistics
import threading
import tracemalloc
from collections import Counter
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from helpers import posix

from krig_env import Rules, play, simulate
from krig_env.engine import OUTCOME, whole_games
from krig_env.simulation import job
from krig_env.simulation.summary import Tally

SMALL = Rules(ranks=4, suits=2)
CHOOSE = Rules(variant="choose")


@pytest.mark.parametrize(
    ("rules", "more"),
    [
        (Rules(), {}),
        (Rules(ranks=4, suits=2, pickup="seat", max_rounds=12), {}),
        (
            Rules(ranks=4, suits=3, players=3, variant="choose", max_rounds=9),
            {"policies": "random"},
        ),
        (Rules(), {"deal": [[9, 9, 2, 100], [9, 3, 5]], "shuffle": True}),
    ],
)
def test_the_summary_is_that_of_its_games_played_one_by_one(rules, more):
    summary = simulate(rules, games=300, seed=4, **more)
    results = [play(rules, seed=4, game=game, **more) for game in range(300)]
    ends, over = Counter(r.end for r in results), [r for r in results if r.end in ("won", "draw")]
    assert summary.wins == [sum(r.winner == seat for r in results) for seat in range(rules.players)]
    counts = summary.games, summary.draws, summary.cycles, summary.capped, summary.partial
    assert counts == (300, ends["draw"], ends["cycle"], ends["cap"], False)
    assert summary.lengths == np.bincount([r.rounds for r in over]).tolist()
    for name in ("rounds", "wars"):
        values = [getattr(result, name) for result in over]
        assert getattr(summary, f"mean_{name}") == pytest.approx(statistics.mean(values))
        assert getattr(summary, f"sd_{name}") == pytest.approx(statistics.stdev(values))
    assert (
        results[summary.longest_game].rounds == summary.longest_rounds == len(summary.lengths) - 1
    )
    endless = [i for end in ("cycle", "cap") for i, r in enumerate(results) if r.end == end]
    assert summary.endless_game == next(iter(endless), None)


@pytest.mark.parametrize(
    ("deal", "ran_out"),
    [([[9, 14], [9, 3, 5]], 1), ([[9], [9]], 1), ([[9, 2, 14], [9, 3, 5]], 0), ([[3], [2]], 0)],
)
def test_games_that_end_by_running_out_are_counted(deal, ran_out):
    assert simulate(Rules(), games=1, deal=deal).ran_out == ran_out


def test_with_no_finished_game_there_is_no_mean():
    summary = simulate(Rules(max_rounds=1), games=5, seed=0)
    assert (summary.capped, summary.mean_rounds, summary.lengths) == (5, None, [])


def test_the_result_is_the_same_however_the_work_is_spread():
    expected = simulate(SMALL, games=40_000, seed=1, workers=1)
    assert simulate(SMALL, games=40_000, seed=1, workers=7) == expected
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert simulate(SMALL, games=40_000, seed=1, executor=pool) == expected


@pytest.mark.parametrize(
    "rules",
    [Rules(face_down=3), Rules(3, 5, pickup="loser_stack", short="last_card", war="tied")],
)
def test_rules_compiled_as_constants_give_the_same_games(rules, monkeypatch):
    monkeypatch.setattr(job, "WORTH_FIXING", 1000)
    monkeypatch.setattr(whole_games.play_games, "variants", variants := {})
    fixed = simulate(rules, games=2000, seed=2)
    assert ["players" in constants for _, _, constants, _ in variants] == [True]
    monkeypatch.setattr(job, "WORTH_FIXING", 10**9)
    monkeypatch.setattr(whole_games, "is_usual", lambda _: False)
    assert simulate(rules, games=2000, seed=2) == fixed


def test_a_function_plays_the_same_games_as_its_scripted_twin():
    def highest(observations, _):
        return observations[:, :3].argmax(axis=1)

    rules, more = Rules(variant="choose", ranks=5, max_rounds=80), {"games": 2500, "seed": 0}
    twin = simulate(rules, policies=["highest", "random"], **more)
    assert simulate(rules, policies=[highest, "random"], **more) == twin


def test_two_seeds_share_no_games_and_a_fresh_seed_is_reported():
    stopped = Rules(max_rounds=1)
    deals = {str(play(stopped, seed=seed, game=i).piles) for seed in range(15) for i in range(15)}
    assert len(deals) == 15 * 15
    fresh = simulate(SMALL, games=100)
    assert simulate(SMALL, games=100, seed=fresh.seed) == fresh


@pytest.mark.parametrize(
    ("policy", "other", "rate"),
    [("highest", "top", 0.37), ("lowest", "top", 0.40), ("saver", "top", 0.90),
     ("striker", "top", 0.91), ("highest", "saver", 0.61), ("random", "top", 0.5)],
)  # fmt: skip
def test_scripted_policies_have_their_known_strength(policy, other, rate):
    """The rates are from independent trials of 2,000 games, rounded to a point. The tolerance is
    four standard errors of the two samples, and that rounding."""
    tolerance = 4 * (rate * (1 - rate) * (1 / 2000 + 1 / 8000)) ** 0.5 + 0.005
    wins = simulate(CHOOSE, games=8000, seed=0, policies=[policy, other]).wins[0]
    assert wins / 8000 == pytest.approx(rate, abs=tolerance)


@pytest.mark.parametrize(("other", "floor"), [("top", 0.97), ("saver", 0.95), ("striker", 0.8)])
def test_counter_is_strong(other, floor):
    """Each floor is over four standard errors below the rate in docs/agents.md."""
    assert simulate(CHOOSE, games=600, seed=0, policies=["counter", other]).wins[0] > floor * 600


class Instant(Executor):
    """Answers at once with made-up tallies, and counts the tasks that await collection."""

    def __init__(self):
        self.open, self.most, self.next = 0, 0, 0

    def submit(self, _task, job, first, count, *_):
        assert first == self.next
        self.next += count
        tally, future = Tally(2), Future()
        tally.count(np.array([(1, 0, 9000, 9000, 0, 0, 1)], OUTCOME), first)
        tally.ends[1] = tally.wins[0] = tally.lengths[9000] = count
        tally.wars, tally.wars_squared = 9000 * count, 9000**2 * count
        future.set_result((tally, count / 1e9))
        self.open += 1
        self.most = max(self.most, self.open)
        future.result = partial(self.collect, future.result())
        return future

    def collect(self, result):
        self.open -= 1
        return result


def test_a_trillion_games_need_few_tasks_at_once_and_overflow_nothing():
    peaks = []
    for games in (10**6, 10**12):
        executor = Instant()
        tracemalloc.start()
        summary = simulate(Rules(), games=games, seed=0, executor=executor, workers=3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (summary.wins, summary.mean_rounds, summary.sd_rounds) == ([games, 0], 9000, 0)
        assert executor.most <= 6
    assert peaks[1] < 4e6  # bytes: a few tallies, where a byte for each game would be 1e12


def test_a_worker_with_another_build_refuses(monkeypatch):
    task = job.Job(SMALL, 0, None, None, False)
    monkeypatch.setattr(job, "BUILD", "0.0.1")
    with pytest.raises(RuntimeError, match=r"worker has krig-env 0\.0\.1"):
        job.play_chunk(task, 0, 1)


@pytest.mark.parametrize("call", [play, partial(simulate, games=9)])
@posix
def test_ctrl_c_stops_a_game_of_a_billion_rounds(call, monkeypatch):
    """The kernel finishes none of its games, so it was stopped and did not run to the cap."""
    rules = Rules(variant="choose", pickup="winner_first", max_rounds=10**9)
    finished, real = queue.Queue(), whole_games.play_games

    def interrupted(*arguments, **keywords):
        if not timers:
            timers.append(threading.Timer(0.2, signal.pthread_kill, (main, signal.SIGINT)))
            timers[0].start()
        finished.put(count := real(*arguments, **keywords))
        return count

    timers, main = [], threading.get_ident()
    monkeypatch.setattr(whole_games, "play_games", interrupted)
    with pytest.raises(KeyboardInterrupt):
        call(rules, deal=[[1, 3, 5], [2, 4]])
    assert finished.get(timeout=120) == 0
