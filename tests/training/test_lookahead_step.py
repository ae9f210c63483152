"""A step with lookahead: each branch is what laying its slots would give."""

import copy
from dataclasses import replace

import generate
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules
from krig_env.engine import Games, ObservationSpec, PythonPolicy, Seating, Stepper
from krig_env.training.lookahead_step import step_with_lookahead


def dealt(rules, seed, opponent=None, size=1, sort_hand=True):
    """Returns a stepper for seat 0 against an opponent, or without one for both seats."""
    agents = range(1 if opponent else 2)
    games = Games(rules, size, agents=agents, obs_spec=ObservationSpec("table", sort_hand))
    games.remember()
    seating = Seating(games)
    seating.assign([opponent] if opponent else [])
    games.start(seed, np.arange(size))
    return Stepper(seating)


def real_outcome(stepper, slots):
    """Lays slots on a copy, and returns the global state at the next choice, or else the payoff."""
    stepper = copy.deepcopy(stepper)
    step = stepper.step(np.array([slots]))
    while step.active[0]:
        step, asked, _ = step_with_lookahead(stepper, np.zeros((1, 2), int))
        if len(asked.games):
            return asked.before[0].tolist()
    return step.rewards[0]


def states_by_place(branches):
    return dict(zip(branches.places, branches.after.tolist(), strict=True))


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), generate.seeds, st.booleans())
def test_every_branch_is_what_laying_its_slots_gives(rules, seed, sort_hand):
    rules = replace(rules, players=2, hand=min(rules.hand + 1, 4), max_rounds=7)
    stepper = dealt(rules, seed, sort_hand=sort_hand)
    rng = np.random.default_rng(seed)
    for _ in range(6):
        _, masks = stepper.observe()
        held = masks.sum(axis=1)
        before = copy.deepcopy(stepper)
        slots = rng.integers(held)
        _, asked, branches = step_with_lookahead(stepper, slots[None])
        if not len(asked.games):
            continue
        payoffs = branches.table(np.zeros(len(branches.after), np.float32))
        outcomes = dict(enumerate(payoffs.ravel())) | states_by_place(branches)
        for own, other in np.ndindex(*held):
            assert outcomes[own * rules.hand + other] == real_outcome(before, (own, other))
        assert asked.taken.tolist() == [slots[0] * rules.hand + slots[1]]


def first_or_third(observations, masks):
    return masks * [0.5, 0.0, 0.5] + ~masks[:, 2:] * [0.5, 0.0, 0.0]


def last_card(observations, masks):
    return masks.sum(axis=1) - 1


@pytest.mark.parametrize(
    "opponent",
    [
        None,
        "counter",
        "random",
        PythonPolicy(first_or_third, ObservationSpec("table", sort_hand=False)),
        PythonPolicy(first_or_third, ObservationSpec("table", sort_hand=True)),
        PythonPolicy(last_card, ObservationSpec("table", sort_hand=True)),
    ],
)
def test_looking_ahead_changes_no_game_and_finds_the_branch_that_was_taken(opponent):
    rules = Rules(variant="choose", ranks=5)
    looking = dealt(rules, 1, opponent, size=30)
    plain = dealt(rules, 1, opponent, size=30)
    rng = np.random.default_rng(0)
    foreseen = {}  # for each game, the global state that its next choice should have
    checked = 0
    for _ in range(80):
        slots = rng.integers(3, size=(30, looking.games.num_agents))
        step, asked, branches = step_with_lookahead(looking, slots)
        np.testing.assert_equal(step, plain.step(slots))
        states = states_by_place(branches)
        for row, game in enumerate(asked.games):
            if foreseen.get(game):
                assert foreseen[game] == asked.before[row].tolist()
                checked += 1
            foreseen[game] = states.get(asked.taken[row])
        if opponent:
            assert asked.probabilities.sum(axis=1) == pytest.approx(1)
    assert checked > 1000
