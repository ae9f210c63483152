"""Krig as an OpenSpiel game."""

import pickle
from dataclasses import asdict, replace

import generate
import numpy as np
import pytest
from hypothesis import given, settings
from spiel_games import SMALL, dealt, dealt_at_random, load, load_turn_based, pyspiel

from krig_env import KrigError, Rules, parallel_env


@settings(max_examples=25)
@given(generate.rules())
def test_it_passes_the_random_simulation_test(rules):
    game = load(replace(rules, max_rounds=min(rules.max_rounds, 7)))
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_the_default_game_and_the_longest_load_and_play():
    assert pyspiel.load_game("python_krig").rules == Rules()
    pyspiel.random_sim_test(load(Rules(ranks=4)), num_sims=1, serialize=False, verbose=False)
    pyspiel.random_sim_test(load_turn_based(SMALL), num_sims=3, serialize=False, verbose=False)
    longest = load_turn_based(Rules(players=8, ranks=52, suits=8, max_rounds=10**9))
    assert longest.max_game_length() > 0


def test_games_and_states_can_be_pickled():
    game = pickle.loads(pickle.dumps(load(SMALL)))
    state = dealt(game, [[2, 2, 3], [3, 4, 4]])
    copy = pickle.loads(pickle.dumps(state))
    state.apply_actions([2, 0])
    copy.apply_actions([2, 0])
    assert copy.information_state_string(1) == state.information_state_string(1)


@settings(max_examples=40)
@given(generate.rules(pickups=generate.FIXED_PICKUPS), generate.seeds)
def test_a_game_is_the_envs_but_for_the_payoff_at_the_cap(rules, seed):
    rng = np.random.default_rng(seed)
    each = rules.deck_size // rules.players
    piles = rng.permutation(rules.deck)[: each * rules.players].reshape(-1, each).tolist()
    state = dealt(load(rules), piles)
    env = parallel_env(**asdict(rules))
    observations, _ = env.reset(seed=0, options={"deal": piles})
    seats = {agent: seat for seat, agent in enumerate(env.possible_agents)}
    payoffs = dict.fromkeys(seats, 0)
    while env.agents:
        for agent in env.agents:
            assert state.observation_tensor(seats[agent]) == observations[agent].tolist()
        slots = [rng.choice(state.legal_actions(seat)) for seat in range(rules.players)]
        state.apply_actions(slots)
        actions = {agent: slots[seats[agent]] for agent in env.agents}
        observations, rewards, _, truncated, _ = env.step(actions)
        payoffs |= rewards
    capped = [agent for agent in truncated if truncated[agent]]
    for agent in capped:
        payoffs[agent] = (rules.players / len(capped) - 1) / (rules.players - 1)
    assert state.is_terminal()
    assert state.returns() == pytest.approx(list(payoffs.values()))


def test_chance_draws_the_deal():
    state = dealt(load(Rules(ranks=3, suits=2, jokers=1)), [[4, 2, 2]])
    assert dict(state.chance_outcomes()) == {3: 0.5, 4: 0.25, 5: 0.25}


def test_chance_draws_the_order_of_the_won_cards():
    state = dealt(load(Rules(ranks=4, suits=2, face_down=0)), [[4, 5, 2, 2], [4, 3, 3, 5]])
    for _ in range(2):
        state.apply_actions([0, 0])
    assert dict(state.chance_outcomes()) == {3: 0.25, 4: 0.5, 5: 0.25}
    assert dict(state.child(4).chance_outcomes()) == pytest.approx(dict.fromkeys([3, 4, 5], 1 / 3))


def test_a_seat_knows_its_own_hand_and_the_up_cards_and_forgets_nothing():
    game = load(Rules(ranks=4, suits=2, variant="choose", hand=2, max_rounds=5))

    def known(piles, *layers):
        state = dealt(game, piles)
        for slots in layers:
            state.apply_actions(slots)
        return state.information_state_string(0), state.information_state_tensor(0)

    text, tensor = known([[5, 2, 3, 4], [5, 3, 2, 4]], [0, 0], [0, 0])
    assert "hand=5,2 " in text.splitlines()[1]
    assert "last_up=5,5" in text.splitlines()[3]

    with_other_hidden_cards = known([[5, 2, 3, 4], [4, 5, 3, 2]], [0, 1], [0, 0])
    assert with_other_hidden_cards == (text, tensor)

    with_another_first_hand = known([[2, 5, 3, 4], [5, 3, 2, 4]], [1, 0], [0, 0])
    with_another_hand_now = known([[5, 2, 4, 3], [5, 3, 2, 4]], [0, 0], [0, 0])
    for other_text, other_tensor in (with_another_first_hand, with_another_hand_now):
        assert other_text != text
        assert other_tensor != tensor

    twins = [[5, 5, 2, 2], [3, 3, 4, 4]]
    assert known(twins, [0, 0])[0] != known(twins, [1, 0])[0]


def test_a_simultaneous_node_has_joint_actions():
    state = dealt(load(SMALL), [[2, 2, 3], [3, 4, 4]])
    assert state.legal_actions() == list(range(9))
    assert state.child(5).history()[-2:] == [2, 1]


@pytest.mark.parametrize("seat", [-3, 2])
def test_a_seat_that_does_not_exist_is_refused(seat):
    state = dealt(load(SMALL), [[2, 2, 3], [3, 4, 4]])
    for ask in (state.legal_actions, state.information_state_string, state.observation_tensor):
        with pytest.raises((KrigError, pyspiel.SpielError)):
            ask(seat)


def test_bad_rules_and_actions_are_refused():
    with pytest.raises(ValueError, match="ranks must be"):
        pyspiel.load_game("python_krig(ranks=0)")
    with pytest.raises(ValueError, match="cannot draw a 4"):
        dealt(load(SMALL), [[4, 4, 4]])
    with pytest.raises(ValueError, match="cannot lay"):
        dealt(load(SMALL), [[2, 2, 3], [3, 4, 4]]).apply_actions([0, 3])


@pytest.mark.parametrize(
    "rules", ["variant=choose,ranks=3,suits=2,max_rounds=4", "ranks=2,suits=1"]
)
def test_openspiel_can_write_a_playthrough(rules):
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    assert "IsTerminal() = True" in playthrough(f"python_krig({rules})", None, seed=0)


def test_an_information_state_that_is_too_long_for_a_tensor_is_an_error():
    state = dealt_at_random(load(Rules()), np.random.default_rng(0))
    with pytest.raises((KrigError, pyspiel.SpielError, RuntimeError)):
        state.information_state_tensor(0)
