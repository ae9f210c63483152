"""Kernels write into uninitialised arrays, so a field without a writer would hold anything.

These tests go by `OBSERVATIONS` and the table of fields, so a new kind or field falls under them.
"""

from collections import defaultdict
from dataclasses import replace

import generate
import numpy as np
import pytest
from hypothesis import example, given, settings

from krig_env import Rules
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES, fields, kernels
from krig_env.engine.observations.global_state import POLICIES
from krig_env.envs.config import EnvConfig
from krig_env.envs.core import EnvCore
from krig_env.training import lookahead_step

GAMES = 16
STEPS = 24
# Between them they use every field.
CHOOSE = Rules(variant="choose", ranks=4, suits=3)
HOUSE_RULES = Rules(variant="choose", ranks=3, players=3, face_down=2, pickup="side_pile")


def writing_over_nan(kernel):
    """Return a kernel whose float32 arrays, which are its outputs, start as NaN."""

    def run(*arguments, **keywords):
        parts = [part for one in arguments for part in (one if isinstance(one, tuple) else [one])]
        outputs = [part for part in parts if getattr(part, "dtype", None) == np.float32]
        assert outputs
        for output in outputs:
            output.fill(np.nan)
        return kernel(*arguments, **keywords)

    return run


def dealt(config, seed, opponent="random"):
    core = EnvCore.undealt(config, GAMES, opponent)
    core.games.start(seed, np.arange(GAMES))
    return core


def observations_of(rules, observation, seed):
    """Return what every seat is shown in some random games, with NaN for what nobody wrote."""
    core = dealt(EnvConfig(rules, observation, sort_hand=bool(seed % 2), seat=None), seed)
    rng = np.random.default_rng(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "observe_games", writing_over_nan(kernels.observe_games))
        shown = [core.stepper.observe()[0]]
        for _ in range(STEPS):
            step = core.lay(rng.integers(rules.slots, size=(GAMES, rules.players)))
            observations, _ = core.stepper.observe()
            is_written = ~np.isnan(observations)
            np.testing.assert_array_equal(step.observations[is_written], observations[is_written])
            shown.append(observations)
    return np.concatenate(shown)


def unwritten_fields(rules, observation, seed):
    is_unwritten = np.isnan(observations_of(rules, observation, seed)).any(axis=0)
    return [name for name, where in fields(rules, observation).items() if is_unwritten[where].any()]


def global_states_of(rules, opponent, seed):
    """Return what a privileged critic gets in some random games, likewise."""
    core = dealt(EnvConfig(rules), seed, opponent)
    rng = np.random.default_rng(seed)
    real_kernel = lookahead_step.describe_choices
    states = []

    def describe_over_nan(*arguments, **keywords):
        states.append(arguments[-1].before)
        states[-1].fill(np.nan)
        real_kernel(*arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lookahead_step, "describe_choices", describe_over_nan)
        for _ in range(STEPS):
            lookahead_step.step_with_lookahead(core, rng.integers(rules.slots, size=GAMES))
    return np.concatenate(states)


@pytest.mark.parametrize("observation", OBSERVATIONS)
@settings(max_examples=25)
@given(rules=generate.rules(), seed=generate.seeds)
@example(rules=Rules(), seed=0)
@example(rules=CHOOSE, seed=0)
@example(rules=HOUSE_RULES, seed=1)
def test_every_number_of_an_observation_is_written(observation, rules, seed):
    assert unwritten_fields(rules, observation, seed) == []


@pytest.mark.parametrize("observation", OBSERVATIONS)
def test_no_field_of_an_observation_is_always_the_same(observation):
    """As one without a writer is, if it lies among numbers that a writer first sets to 0."""
    varies = defaultdict(bool)
    for rules in (CHOOSE, HOUSE_RULES):
        spreads = np.ptp(observations_of(rules, observation, seed=0), axis=0)
        for name, where in fields(rules, observation).items():
            varies[name] |= (spreads[where] > 0).any()
    assert [name for name in varies if not varies[name]] == []


@settings(max_examples=25)
@given(generate.rules(variants=["choose"]), generate.seeds)
def test_every_number_of_the_global_state_is_written(rules, seed):
    assert not np.isnan(global_states_of(replace(rules, players=2), "random", seed)).any()


def test_no_number_of_the_global_state_is_always_the_same():
    """Its writer first sets all to 0. Only two kinds of number have a reason to stay so."""
    states = [global_states_of(CHOOSE, name, seed=0) for name in SCRIPTED_POLICIES]
    spreads = np.ptp(np.concatenate(states), axis=0)
    gain_of_highest_rank = 3 * CHOOSE.all_ranks - 1  # no card of the next hands can take one
    room_for_policies = range(len(spreads) - POLICIES + len(SCRIPTED_POLICIES), len(spreads))
    assert np.flatnonzero(spreads == 0).tolist() == [gain_of_highest_rank, *room_for_policies]
