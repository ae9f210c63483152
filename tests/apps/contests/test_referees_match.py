"""A referee plays the very games of `matches`, however it asks the entrants."""

from dataclasses import replace

import numpy as np
import pytest
from hand_ins import SMALL

from krig_env import simple_policy
from krig_env.apps.contests.match import play_match
from krig_env.apps.contests.tasks import Settings
from krig_env.evaluation import job
from krig_env.evaluation.match import matches
from krig_env.formats.records import load_record, save_record
from krig_env.policies.players import player_for


@simple_policy(memory=True)
def remembers(view):
    return sum(view.unseen) % len(view.hand)


@simple_policy
def mixes(view):
    return [0.25, 0.75, 0][: len(view.hand)]


mixes.sort_hand = True


@pytest.mark.parametrize("all_seats_at_once", [False, True])
@pytest.mark.parametrize("opponent", [mixes, "counter"], ids=["function", "scripted"])
@pytest.mark.parametrize("seats", [2, 3])
def test_it_gives_the_same_points_on_each_deal(
    seats, opponent, all_seats_at_once, monkeypatch, tmp_path
):
    monkeypatch.setattr(job, "PYTHON_CHUNK", 7)  # so that the 12 deals come in two batches
    rules = replace(SMALL, players=seats)
    games = 12 * seats
    settings = Settings(
        rules, games, seed=3, seconds=60, keeps_games=True, keeps_output=False, uses_torch=False
    )
    players = {"a": player_for(remembers, rules), "b": player_for(opponent, rules)}

    played, kept = play_match(settings, players, all_seats_at_once=all_seats_at_once)

    [expected] = matches(rules, [(remembers, opponent)], games, seed=3, workers=1)
    assert played.match == expected.match
    assert np.array_equal(played.points, expected.points)
    seats_and_deals = [(game.seats.index("a"), game.record["game"]) for game in kept]
    assert seats_and_deals == [(seat, deal) for seat in range(seats) for deal in (0, 1)]
    save_record(tmp_path / "game.json", kept[-1].record)
    assert load_record(tmp_path / "game.json")["slots"] == kept[-1].record["slots"]  # it replays
