"""Determinizations, and OpenSpiel's ISMCTS."""

import random
from dataclasses import replace

import numpy as np
import pytest
from spiel_games import SMALL, dealt_at_random, load, load_turn_based, openspiel

RULES = replace(SMALL, ranks=5, max_rounds=4)


def ismcts_bot(game, seed, simulations, resampler=openspiel.resample):
    from open_spiel.python.algorithms import ismcts, mcts

    rng = np.random.RandomState(seed)
    bot = ismcts.ISMCTSBot(
        game,
        mcts.RandomRolloutEvaluator(1, rng),
        uct_c=2,
        max_simulations=simulations,
        random_state=rng,
        final_policy_type=ismcts.ISMCTSFinalPolicyType.NORMALIZED_VISITED_COUNT,
    )
    bot.set_resampler(resampler)
    return bot


def test_a_resampled_state_looks_the_same_to_its_seat_and_to_no_other():
    game = load(RULES)
    rng = np.random.RandomState(0)
    state = dealt_at_random(game, rng)
    worlds = [state.resample_from_infostate(1, rng.rand) for _ in range(20)]
    for world in worlds:
        assert world.information_state_string(1) == state.information_state_string(1)
    assert len({world.observation_string(0) for world in worlds}) > 5
    counter = openspiel.KrigPolicy(game, "counter")
    assert counter.action_probabilities(worlds[0], 0).keys() == {0, 1, 2}


def test_the_other_seats_secret_choice_is_drawn_anew():
    state = dealt_at_random(load_turn_based(RULES), np.random.RandomState(0))
    state.apply_action(2)
    sampler = random.Random(0).random
    worlds = [openspiel.resample(state, 1, sampler) for _ in range(30)]
    assert {world.history()[-1] for world in worlds} == {0, 1, 2}
    assert {openspiel.resample(state, 0, sampler).history()[-1] for _ in range(5)} == {2}


def test_ismcts_plays_a_game():
    game = load_turn_based(RULES)
    bot = ismcts_bot(game, seed=0, simulations=10)
    rng = np.random.RandomState(0)
    state = game.new_initial_state()
    while not state.is_terminal():
        action = rng.choice(state.legal_actions()) if state.is_chance_node() else bot.step(state)
        state.apply_action(action)
    assert sum(state.returns()) == 0


@pytest.mark.parametrize("seat", [0, 1])
def test_ismcts_with_one_seed_gives_one_policy(seat):
    game = load_turn_based(RULES)
    state = dealt_at_random(game, np.random.RandomState(0))
    if seat == 1:
        state.apply_action(0)
    global_state = random.getstate()

    def search(seed):
        worlds = []

        def watched(state, player):
            world = openspiel.resample(state, player)
            worlds.append(str(world.simultaneous_game_state()))
            return world

        return ismcts_bot(game, seed, 40, watched).get_policy(state), worlds

    policy, worlds = search(seed=1)
    assert len(set(worlds)) > 20
    assert search(seed=1) == (policy, worlds)
    assert search(seed=2)[1] != worlds
    assert ismcts_bot(game, 1, 40).get_policy(state) == policy
    assert random.getstate() == global_state
