"""Looking ahead: the engine's branches, and the training that learns from them."""

import copy
from dataclasses import replace

import generate
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import PPO

import krig_env
from krig_env import Rules, TrainConfig, exploitability, train
from krig_env.engine import Games, ObservationSpec, PythonPolicy
from krig_env.search.branches import branch_plainly
from krig_env.trainers.lookahead_step import Lookahead
from krig_env.trainers.muon import Muon

# With two seats "tied" is the default game, but needs no compiled code of its own.
SIX = Rules(variant="choose", ranks=3, suits=2, max_rounds=100, war="tied")
SMALL = TrainConfig(
    lookahead=True,
    rules=SIX,
    observation="full",
    n_envs=256,
    batch_size=512,
    width=32,
    ent_coef=0.05,
    learning_rate=0.01,
)
FLAGS = "--lookahead", "--ranks", 3, "--suits", 2, "--n-envs", 32, "--eval-games", 20, "--width", 8


def dealt(kind, rules, seed, opponent=None, size=1, sort_hand=True):
    games = kind(
        rules, size, watched=1 if opponent else 2, obs_spec=ObservationSpec("table", sort_hand)
    )
    if opponent:
        games.seat([opponent])
    games.start(seed, np.arange(size))
    return games


def outcome(games, slots):
    """Really lay these slots and play on: the overview at the next choice, or else the pay."""
    games = copy.deepcopy(games)
    step = games.step(np.array([slots]))
    while step.active[0]:
        step = games.step(np.zeros((1, 2), int))
        if len((asked := games.tried[0]).games):
            return asked.before[0].tolist()
    return step.rewards[0]


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), generate.seeds, st.booleans())
def test_every_branch_is_what_laying_its_slots_gives(rules, seed, sort_hand):
    rules = replace(rules, players=2, hand=min(rules.hand + 1, 4), max_rounds=7)
    games, dice = dealt(Lookahead, rules, seed, sort_hand=sort_hand), np.random.default_rng(seed)
    for _ in range(6):
        held = [games.observe(seat)[1].sum() for seat in range(2)]
        before, slots = copy.deepcopy(games), dice.integers(held)
        games.step(slots[None])
        asked, found = games.tried
        if not len(asked.games):
            continue
        table = dict(enumerate(found.pays.ravel()))
        table |= dict(zip(found.places, found.after.tolist(), strict=True))
        for a, b in np.ndindex(*held):
            assert table[a * rules.hand + b] == outcome(before, (a, b))
        assert asked.taken.tolist() == [slots[0] * rules.hand + slots[1]]


@pytest.mark.parametrize("players", [3, 4])
def test_with_more_seats_the_branch_that_was_taken_is_what_the_seat_then_sees(players):
    rules, dice = Rules(variant="choose", ranks=5, players=players), np.random.default_rng(0)
    games = Games(rules, 20, watched=players, obs_spec=ObservationSpec("odds", False), gamma=1)
    games.start(0, np.arange(20))
    reached, checked = {}, 0
    for _ in range(60):
        hands = np.stack([games.observe(seat)[1].sum(axis=1) for seat in range(players)], axis=1)
        seen, slots = games.observe(1)[0], dice.integers(hands.clip(1))
        rows = np.flatnonzero(
            (hands.max(axis=1) > 1) & (hands[:, 1] > 0) & (games.read("end") == 0)
        )
        games.settle(slots)
        found = branch_plainly(games, rows, 1)
        after = dict(zip(found.places, found.after.tolist(), strict=True))
        for k, game in enumerate(rows):
            if reached.get(game):
                assert reached[game] == seen[game].tolist()
                checked += 1
            reached[game] = after.get(3 * k + slots[game, 1])
        games.step(slots)
    assert checked > 400


def mixed(_, masks):
    return masks * [0.5, 0.0, 0.5] + ~masks[:, 2:] * [0.5, 0.0, 0.0]


@pytest.mark.parametrize(
    "opponent",
    [
        None,
        "counter",
        "random",
        PythonPolicy(mixed, ObservationSpec("table", False)),
        PythonPolicy(mixed, ObservationSpec("table", True)),
        PythonPolicy(lambda _, masks: masks.sum(axis=1) - 1, ObservationSpec("table", True)),
    ],
)
def test_looking_ahead_changes_no_game_and_finds_the_branch_that_was_taken(opponent):
    rules, dice = Rules(variant="choose", ranks=5), np.random.default_rng(0)
    plain, games = (dealt(kind, rules, 1, opponent, 30) for kind in (Games, Lookahead))
    reached, checked = {}, 0
    for _ in range(80):
        slots = dice.integers(3, size=(30, games.num_agents))
        np.testing.assert_equal(games.step(slots), plain.step(slots))
        found, branches = games.tried
        after = dict(zip(branches.places, branches.after.tolist(), strict=True))
        for row, game in enumerate(found.games):
            if reached.get(game):
                assert reached[game] == found.before[row].tolist()
                checked += 1
            reached[game] = after.get(found.taken[row])
        if opponent:
            assert found.chances.sum(axis=1) == pytest.approx(1)
    assert checked > 1000
