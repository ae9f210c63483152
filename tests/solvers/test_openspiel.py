"""Krig as an OpenSpiel game."""

import pickle
from dataclasses import asdict, replace
from itertools import islice

import generate
import numpy as np
import pytest
from hypothesis import given, settings

from krig_env import KrigError, Rules, exploitability, parallel_env
from krig_env.engine import Games
from krig_env.openspiel import resample
from krig_env.policies.contract import player_for

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.algorithms import exploitability as theirs  # noqa: E402

from krig_env.openspiel import KrigPolicy  # noqa: E402

SMALL = Rules(ranks=3, suits=2, variant="choose", max_rounds=3)


def load(rules):
    return pyspiel.load_game("python_krig", asdict(rules))


def dealt(game, piles):
    state = game.new_initial_state()
    for card in sum(piles, []):
        state.apply_action(card)
    return state


@settings(max_examples=25)
@given(generate.rules())
def test_it_passes_the_random_simulation_test(rules):
    game = load(replace(rules, max_rounds=min(rules.max_rounds, 7)))
    pyspiel.random_sim_test(game, num_sims=1, serialize=True, verbose=False)


def test_the_default_game_and_the_longest_load_and_play():
    assert pyspiel.load_game("python_krig").rules == Rules()
    pyspiel.random_sim_test(load(Rules(ranks=4)), num_sims=1, serialize=False, verbose=False)
    longest = load(Rules(players=8, ranks=52, suits=8, max_rounds=10**9))
    assert pyspiel.convert_to_turn_based(longest).max_game_length() > 0
    turns = pyspiel.convert_to_turn_based(load(SMALL))
    pyspiel.random_sim_test(turns, num_sims=3, serialize=False, verbose=False)


def test_games_and_states_can_be_pickled():
    state = dealt(pickle.loads(pickle.dumps(load(SMALL))), [[2, 2, 3], [3, 4, 4]])
    for one in (copy := pickle.loads(pickle.dumps(state)), state):
        one.apply_actions([2, 0])
    assert copy.information_state_string(1) == state.information_state_string(1)


@settings(max_examples=40)
@given(generate.rules(pickups=generate.FIXED_PICKUPS), generate.seeds)
def test_a_game_is_the_envs_but_for_the_pay_at_the_cap(rules, seed):
    dice, each = np.random.default_rng(seed), rules.deck_size // rules.players
    piles = dice.permutation(rules.deck)[: each * rules.players].reshape(-1, each).tolist()
    env, state = parallel_env(**asdict(rules)), dealt(load(rules), piles)
    seen, seats = env.reset(seed=0, options={"deal": piles})[0], env.possible_agents
    paid, capped = dict.fromkeys(seats, 0), []
    while env.agents:
        for agent in env.agents:
            assert state.observation_tensor(seats.index(agent)) == seen[agent].tolist()
        slots = [dice.choice(state.legal_actions(seat)) for seat in range(rules.players)]
        state.apply_actions(slots)
        seen, rewards, _, cut, _ = env.step({one: slots[seats.index(one)] for one in env.agents})
        paid, capped = paid | rewards, [agent for agent in cut if cut[agent]]
    for agent in capped:
        paid[agent] = (rules.players / len(capped) - 1) / (rules.players - 1)
    assert state.is_terminal()
    assert state.returns() == pytest.approx([*paid.values()])


def test_chance_draws_the_deal_and_then_the_won_cards():
    game = load(Rules(ranks=3, suits=2, jokers=1))
    assert dict(dealt(game, [[4, 2, 2]]).chance_outcomes()) == {3: 0.5, 4: 0.25, 5: 0.25}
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

    war = known([[5, 2, 3, 4], [5, 3, 2, 4]], [0, 0], [0, 0])
    assert (
        known([[5, 2, 3, 4], [4, 5, 3, 2]], [0, 1], [0, 0]) == war
    )  # other hidden cards and slots
    others = [
        known([[2, 5, 3, 4], [5, 3, 2, 4]], [1, 0], [0, 0]),  # its own first hand
        known([[5, 2, 4, 3], [5, 3, 2, 4]], [0, 0], [0, 0]),  # its hand now
    ]
    assert all(text != war[0] and tensor != war[1] for text, tensor in others)
    assert "hand=5,2 " in war[0].splitlines()[1]
    assert "last_up=5,5" in war[0].splitlines()[3]
    twins = [known([[5, 5, 2, 2], [3, 3, 4, 4]], [slot, 0])[0] for slot in (0, 1)]
    assert twins[0] != twins[1]


def test_their_exploitability_is_ours_where_nothing_stays_hidden():
    """A seat's own three cards tell it the other's, and `highest` ignores their order."""
    rules = Rules(ranks=2, suits=3, variant="choose", pickup="high_first", max_rounds=4)
    game = pyspiel.load_game_as_turn_based("python_krig", asdict(rules))
    found = theirs.exploitability(game, KrigPolicy(game, "highest"))
    assert 0 < found == pytest.approx(exploitability(rules, "highest"))


def stubborn(observations, masks, state):
    """Its choice turns on every observation so far."""
    state[:, 0] += observations.sum(axis=1)
    return (10 * state[:, 0]).astype(int) % 3


stubborn.state_size = 1


def sorted_odds(observations, masks):
    return (100 * observations[:, 18:].sum(axis=1)).astype(int) % 3


sorted_odds.observation, sorted_odds.sort_hand = "odds", True


@pytest.mark.parametrize("policy", ["saver", "counter", stubborn, sorted_odds])
def test_our_policies_play_there_as_they_do_here(policy):
    """One game with shuffles, layer by layer, with both seats played by the policy."""
    rules = Rules(variant="choose", max_rounds=60)
    games, player = Games(rules), player_for(policy, rules)
    games.seat([player, player])
    games.start(3, 0)
    game = pyspiel.load_game_as_turn_based("python_krig", asdict(rules))
    state, wrapped, before = dealt(game, games.piles()), KrigPolicy(game, policy), games.piles()
    for _ in islice(games.run_to_end(), 1, None):
        for seat, slot in enumerate(games.read("slot", 0)):
            slot *= slot in state.legal_actions()
            assert wrapped.action_probabilities(state, seat)[slot] == 1
            state.apply_action(slot)
        for pile, old in zip(games.piles(), before, strict=True):
            for card in pile[len(old) - 1 : -1] * state.is_chance_node():
                state.apply_action(card)
        before = games.piles()
    assert (state.is_terminal(), games.read("layers", 0) > 20) == (True, True)


def test_mistakes_are_refused():
    game = load(SMALL)
    with pytest.raises(ValueError, match="ranks must be"):
        pyspiel.load_game("python_krig(ranks=0)")
    with pytest.raises(ValueError, match="cannot draw a 4"):
        dealt(game, [[4, 4, 4]])
    state = dealt(game, [[2, 2, 3], [3, 4, 4]])
    with pytest.raises(ValueError, match="cannot lay"):
        state.apply_actions([0, 3])
    assert KrigPolicy(game, "random").action_probabilities(state, 0) == dict.fromkeys(
        range(3), 1 / 3
    )

    def cheat(observations, masks):
        return masks.argmax(axis=1)

    cheat.observation = "full"
    with pytest.raises(ValueError, match="hides cards"):
        KrigPolicy(game, cheat)
    with pytest.raises(TypeError, match="must be python_krig"):
        KrigPolicy(pyspiel.load_game("kuhn_poker"), "top")


def test_the_experiment_scores_both_methods_and_bounds_the_trained_reply(
    tmp_path, monkeypatch, capsys
):
    pytest.importorskip("stable_baselines3")
    import exact

    flags = [
        "--max-rounds",
        "2",
        "--iterations",
        "8",
        "--steps",
        "1",
        "--exploit-steps",
        "1",
        "--plot",
    ]
    monkeypatch.setattr("sys.argv", ["exact.py", *flags, str(tmp_path / "exact.png")])
    monkeypatch.setattr(exact, "GAMES", 2000)
    assert exact.main() == 0
    cfr, *ppo, reply = (float(line.split()[-1]) for line in capsys.readouterr().out.split("\n")[:4])
    assert max(cfr, reply) < min(ppo)
    assert (tmp_path / "exact.png").stat().st_size > 0


def after_the_deal(game, dice):
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(dice.choice(state.legal_actions()))
    return state


SIX = {"variant": "choose", "ranks": 3, "suits": 2, "max_rounds": 4}


def test_a_simultaneous_node_has_joint_actions_and_no_other_seats():
    state = after_the_deal(pyspiel.load_game("python_krig", SIX), np.random.default_rng(0))
    assert state.legal_actions() == [*range(9)]
    assert state.child(5).history()[-2:] == [2, 1]
    for seat in (-3, 2):
        for ask in (state.legal_actions, state.information_state_string, state.observation_tensor):
            with pytest.raises((KrigError, pyspiel.SpielError)):
                ask(seat)


def test_a_resampled_state_looks_the_same_to_its_seat_and_ismcts_plays():
    from open_spiel.python.algorithms import ismcts, mcts

    game, dice = (
        pyspiel.load_game("python_krig", SIX | {"ranks": 5}),
        np.random.RandomState(0),
    )
    state = after_the_deal(game, dice)
    worlds = [state.resample_from_infostate(1, dice.rand) for _ in range(20)]
    assert {world.information_state_string(1) for world in worlds} == {
        state.information_state_string(1)
    }
    assert len({world.observation_string(0) for world in worlds}) > 5
    assert KrigPolicy(game, "counter").action_probabilities(worlds[0], 0).keys() == {0, 1, 2}

    turns = pyspiel.convert_to_turn_based(game)
    bot = ismcts.ISMCTSBot(turns, mcts.RandomRolloutEvaluator(1, dice), 2, 10, random_state=dice)
    bot.set_resampler(resample)
    state = after_the_deal(turns, dice)
    while not state.is_terminal():
        state.apply_action(
            dice.choice(state.legal_actions()) if state.is_chance_node() else bot.step(state)
        )
    assert sum(state.returns()) == 0


def test_a_playthrough_runs_and_a_missing_tensor_is_an_error():
    from open_spiel.python.algorithms.generate_playthrough import playthrough

    for rules in ("variant=choose,ranks=3,suits=2,max_rounds=4", "ranks=2,suits=1"):
        assert "IsTerminal() = True" in playthrough(f"python_krig({rules})", None, seed=0)
    state = after_the_deal(pyspiel.load_game("python_krig"), np.random.default_rng(0))
    with pytest.raises((KrigError, pyspiel.SpielError, RuntimeError)):
        state.information_state_tensor(0)
