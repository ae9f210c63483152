"""A step with lookahead: each branch is what laying its slots would give."""

import copy
from dataclasses import replace
from functools import partial

import generate
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules, batch_policy
from krig_env.envs.config import EnvConfig
from krig_env.envs.core import EnvCore
from krig_env.training.lookahead_step import step_with_lookahead


def dealt(rules, seed, opponent=None, size=1, sort_hand=True):
    """Returns an env's core for seat 0 against an opponent, or without one for both seats."""
    config = EnvConfig(rules, sort_hand=sort_hand, seat=0 if opponent else None)
    core = EnvCore.undealt(config, size, opponent)
    core.games.remember()
    core.games.start(seed, np.arange(size))
    return core


def real_outcome(core, slots):
    """Lays slots on a copy, and returns the global state at the next choice, or else the payoff."""
    core = copy.deepcopy(core)
    step = core.lay(np.array([slots]))
    while step.active[0]:
        step, asked, _ = step_with_lookahead(core, np.zeros((1, 2), int))
        if len(asked.games):
            return asked.before[0].tolist()
    return step.rewards[0]


def states_by_place(branches):
    return dict(zip(branches.places, branches.after.tolist(), strict=True))


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), generate.seeds, st.booleans())
def test_every_branch_is_what_laying_its_slots_gives(rules, seed, sort_hand):
    rules = replace(rules, players=2, hand=min(rules.hand + 1, 4), max_rounds=7)
    core = dealt(rules, seed, sort_hand=sort_hand)
    rng = np.random.default_rng(seed)
    for _ in range(6):
        _, masks = core.stepper.observe()
        held = masks.sum(axis=1)
        before = copy.deepcopy(core)
        slots = rng.integers(held)
        _, asked, branches = step_with_lookahead(core, slots[None])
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
        batch_policy(observation="table", sort_hand=False)(partial(first_or_third)),
        batch_policy(observation="table", sort_hand=True)(partial(first_or_third)),
        batch_policy(observation="table", sort_hand=True)(partial(last_card)),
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
        np.testing.assert_equal(step, plain.lay(slots))
        states = states_by_place(branches)
        for row, game in enumerate(asked.games):
            if foreseen.get(game):
                assert foreseen[game] == asked.before[row].tolist()
                checked += 1
            foreseen[game] = states.get(asked.taken[row])
        if opponent:
            assert asked.probabilities.sum(axis=1) == pytest.approx(1)
    assert checked > 1000
