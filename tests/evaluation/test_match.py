"""A match is the same games, however its players are asked."""

from dataclasses import replace

import numpy as np
import pytest

from krig_env import Rules, simple_policy
from krig_env.evaluation import job
from krig_env.evaluation.match import matches
from krig_env.formats.records import load_record, save_record
from krig_env.policies.players import player_for

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=30)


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
def test_keeping_games_or_asking_all_seats_at_once_changes_no_point(
    seats, opponent, all_seats_at_once, monkeypatch, tmp_path
):
    monkeypatch.setattr(job, "PYTHON_CHUNK", 7)  # so that the 12 deals come in two batches
    rules = replace(SMALL, players=seats)
    pair = player_for(remembers, rules), player_for(opponent, rules)
    [expected] = matches(rules, [pair], 12 * seats, seed=3, workers=1)

    pair = [replace(player, all_seats_at_once=all_seats_at_once) for player in pair]
    [played] = matches(rules, [pair], 12 * seats, seed=3, workers=1, kept_deals=2)

    assert played.match == expected.match
    assert np.array_equal(played.points, expected.points)
    seats_and_deals = [(seat, record["game"]) for seat, record in played.kept]
    assert seats_and_deals == [(seat, deal) for seat in range(seats) for deal in (0, 1)]
    record = played.kept[-1].record
    save_record(tmp_path / "game.json", record)
    assert load_record(tmp_path / "game.json")["slots"] == record["slots"]  # it replays
