"""What a seat knows: its belief is true, and nothing hidden leaks into what it is shown."""

from dataclasses import replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from belief_checks import assert_beliefs_are_true
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules
from krig_env.core.pickups import PICKUPS, reads
from krig_env.engine import (
    OBSERVATIONS,
    SCRIPTED_POLICIES,
    Games,
    ObservationSpec,
    Stepper,
)
from krig_env.engine import games as games_module
from krig_env.policies import asking
from krig_env.policies.players import player_for, players_for
from krig_env.policies.seating import Seating

FAIR = [kind for kind in OBSERVATIONS if kind != "full"]


@settings(max_examples=200)
@given(generate.rules(), generate.seeds, st.sampled_from([0, 0, 5]))
def test_beliefs_and_their_totals_are_never_wrong_also_if_begun_late(rules, seed, begin):
    games = Games(rules)
    seating = Seating(games)
    seating.assign(players_for("random", rules.players, rules))
    games.start(seed, 0)
    for layer, _ in enumerate(seating.run_to_end()):
        if layer >= begin:
            games.remember()
            for observer in range(min(3, rules.players)):
                assert_beliefs_are_true(games, observer)


def told(seating):
    """All that seat 0 of each game is told, but for its scene."""
    kinds = [ObservationSpec(kind, sort) for kind in FAIR for sort in (False, True)]
    arrays = [array for obs_spec in kinds for array in seating.games.observe(0, obs_spec)]
    slots = [asking.suggest(seating.games, player_for(name)) for name in SCRIPTED_POLICIES]
    return np.hstack([*arrays, *slots]).round(6)


def leaks(rules, seed, size=60):
    """Many games on a small deck differ only in hidden cards: other seats' hands, face-down cards,
    the order of a pickup, the cards set aside. Those that have looked alike must be told alike."""
    games = Games(rules, size, agents=range(1))
    seating = Seating(games)
    seating.assign(players_for("random", rules.players - 1, rules))
    stepper = Stepper(games)
    groups = {}
    rng = np.random.default_rng(seed)
    games.remember()
    games.start(seed, 0)
    state = games.state
    state["rng_state"] = rng.integers(1, 2**63, (size, 2))
    for row in range(size):  # swap two cards that seat 0 has not seen
        seats, places = (
            rng.integers(rules.players, size=2),
            rng.integers(state["count"][0, 0], size=2),
        )
        if not ((seats == 0) & (places < rules.slots)).any():
            state["cards"][row, seats, places] = state["cards"][row, seats[::-1], places[::-1]]
    histories, active = [() for _ in range(size)], np.ones(size, bool)
    for _ in range(10):
        for row, shown in enumerate(told(seating).tolist()):
            histories[row] += (games.scene(row),)
            if active[row] and groups.setdefault(histories[row], shown) != shown:
                return True
        active &= stepper.step(np.zeros(size, int)).active
    return False


def pickup_leaks(pickup):
    both = (Rules(ranks=3, suits=3, pickup=pickup, variant=v) for v in ("classic", "choose"))
    return any(leaks(rules, seed) for rules in both for seed in range(8))


@settings(max_examples=60)
@given(generate.rules(), st.integers(0, 2**32))
def test_games_that_look_alike_give_the_same_observations_and_advice(rules, seed):
    assert not leaks(replace(rules, ranks=3, suits=rules.players + 1), seed)


@pytest.mark.parametrize("pickup", PICKUPS)
def test_no_pickup_leaks_a_hidden_card(pickup):
    assert not pickup_leaks(pickup)


@pytest.mark.parametrize("pickup", [name for name in PICKUPS if "card" in reads(name)])
def test_the_test_for_leaks_fails_if_beliefs_are_not_told_that_a_pickup_reads_cards(
    pickup, monkeypatch
):
    def careless(*arguments, right=games_module.make_params):
        params = right(*arguments)
        params["pickup_reads_cards"] = 0
        return params

    monkeypatch.setattr(games_module, "make_params", careless)
    assert pickup_leaks(pickup)


@pytest.mark.parametrize("observation", FAIR)
@pytest.mark.parametrize("pickup", PICKUPS)
@pytest.mark.parametrize("variant", ["classic", "choose"])
def test_a_face_down_card_stays_unknown_to_the_seat_that_wins_it(observation, pickup, variant):
    def steps(down, last):
        deal = [[9, 2, 14, 8, 8, 8, 7, 7, 7], [9, down, 5, 4, 4, 4, 6, 6, last]]
        env = gym.make("Krig-v0", variant=variant, observation=observation, pickup=pickup)
        return [env.reset(seed=0, options={"deal": deal})] + [env.step(0) for _ in range(8)]

    assert data_equivalence(steps(3, 13), steps(13, 3), exact=True)
