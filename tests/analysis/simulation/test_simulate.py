"""What `simulate` counts."""

import statistics
from collections import Counter

import numpy as np
import pytest

from krig_env import Rules, play, simulate

SMALL = Rules(ranks=4, suits=2)
CHOOSE = Rules(variant="choose")
THREE_SEATS = Rules(ranks=4, suits=3, players=3, variant="choose", max_rounds=9)


@pytest.mark.parametrize(
    ("rules", "keywords"),
    [
        (Rules(), {}),
        (Rules(ranks=4, suits=2, pickup="seat", max_rounds=12), {}),
        (THREE_SEATS, {"policies": "random"}),
        (Rules(), {"deal": [[9, 9, 2, 100], [9, 3, 5]], "shuffle": True}),
    ],
)
def test_the_summary_is_that_of_its_games_played_one_by_one(rules, keywords):
    summary = simulate(rules, games=300, seed=4, **keywords)
    results = [play(rules, seed=4, game=game, **keywords) for game in range(300)]

    ends = Counter(result.end for result in results)
    winners = Counter(result.winner for result in results)
    assert summary.games == 300
    assert not summary.partial
    assert summary.wins == [winners[seat] for seat in range(rules.players)]
    assert summary.draws == ends["draw"]
    assert summary.cycles == ends["cycle"]
    assert summary.capped == ends["cap"]

    finished = [result for result in results if result.end in ("won", "draw")]
    rounds = [result.rounds for result in finished]
    wars = [result.wars for result in finished]
    assert summary.lengths == np.bincount(rounds).tolist()
    assert summary.mean_rounds == pytest.approx(statistics.mean(rounds))
    assert summary.sd_rounds == pytest.approx(statistics.stdev(rounds))
    assert summary.mean_wars == pytest.approx(statistics.mean(wars))
    assert summary.sd_wars == pytest.approx(statistics.stdev(wars))

    assert summary.longest_rounds == max(rounds)
    assert results[summary.longest_game] is finished[rounds.index(max(rounds))]
    cycles = [game for game, result in enumerate(results) if result.end == "cycle"]
    capped = [game for game, result in enumerate(results) if result.end == "cap"]
    assert summary.endless_game == next(iter(cycles + capped), None)


@pytest.mark.parametrize(
    ("deal", "ran_out"),
    [([[9, 14], [9, 3, 5]], 1), ([[9], [9]], 1), ([[9, 2, 14], [9, 3, 5]], 0), ([[3], [2]], 0)],
)
def test_games_that_end_by_running_out_are_counted(deal, ran_out):
    assert simulate(Rules(), games=1, deal=deal).ran_out == ran_out


def test_with_no_finished_game_there_is_no_mean():
    summary = simulate(Rules(max_rounds=1), games=5, seed=0)
    assert summary.capped == 5
    assert summary.mean_rounds is None
    assert summary.longest_rounds is None
    assert summary.lengths == []


def test_a_function_plays_the_same_games_as_its_scripted_twin():
    def highest(observations, masks):
        return observations[:, :3].argmax(axis=1)

    rules = Rules(variant="choose", ranks=5, max_rounds=80)
    twin = simulate(rules, games=2500, seed=0, policies=["highest", "random"])
    assert simulate(rules, games=2500, seed=0, policies=[highest, "random"]) == twin


def test_two_seeds_share_no_games():
    rules = Rules(max_rounds=1)
    piles = {str(play(rules, seed=seed, game=game).piles) for seed, game in np.ndindex(15, 15)}
    assert len(piles) == 15 * 15


def test_a_fresh_seed_is_reported():
    fresh = simulate(SMALL, games=100)
    assert simulate(SMALL, games=100, seed=fresh.seed) == fresh


@pytest.mark.parametrize(
    ("policy", "opponent", "rate"),
    [
        ("highest", "top", 0.37),
        ("lowest", "top", 0.40),
        ("saver", "top", 0.90),
        ("striker", "top", 0.91),
        ("highest", "saver", 0.61),
        ("random", "top", 0.5),
    ],
)
def test_scripted_policies_have_their_known_strength(policy, opponent, rate):
    """The rates are from independent trials of 2,000 games, rounded to a point.

    The tolerance is four standard errors of the two samples, and that rounding.
    """
    tolerance = 4 * (rate * (1 - rate) * (1 / 2000 + 1 / 8000)) ** 0.5 + 0.005
    wins = simulate(CHOOSE, games=8000, seed=0, policies=[policy, opponent]).wins[0]
    assert wins / 8000 == pytest.approx(rate, abs=tolerance)


@pytest.mark.parametrize(("opponent", "floor"), [("top", 0.97), ("saver", 0.95), ("striker", 0.8)])
def test_counter_is_strong(opponent, floor):
    """Each floor is over four standard errors below the rate that `krig evaluate counter` gives."""
    wins = simulate(CHOOSE, games=600, seed=0, policies=["counter", opponent]).wins[0]
    assert wins > floor * 600
