"""`solve` gives the exact outcome of fixed policies."""

import itertools
import os
import textwrap
from dataclasses import replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from helpers import python
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import play_classic
from solver_checks import SIX_CARDS, assert_same_mean_length, is_near, scrambler

from krig_env import Network, Rules, exploitability, simulate, solve
from krig_env.analysis.solvers import explore, size
from krig_env.analysis.solvers.numbering import Detail
from krig_env.engine import fields, width

GAMES = 4000
OBSERVATIONS = ["table", "cards", "full"]  # those that hold no memory


def test_a_game_worked_by_hand():
    """The 4 takes the 2. Half the time it is on top again, and takes the 3. Otherwise the 3 takes
    the 2, and it is 4 against 2 3 once more, or against 3 2, which is over in two rounds."""
    solution = solve(Rules(), deal=[[4], [2, 3]])
    assert solution.wins == pytest.approx([1, 0])
    assert solution.draws == solution.endless == 0
    assert solution.mean_rounds == pytest.approx(10 / 3)  # m = 2 + (m + 2) / 4


@pytest.mark.parametrize("pickup", generate.FIXED_PICKUPS)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(ranks=3, suits=2, face_down=0),
        Rules(ranks=2, suits=4, players=3, war="tied", short="last_card"),
    ],
)
def test_without_chance_it_is_the_count_over_all_deals(rules, pickup):
    rules = replace(rules, pickup=pickup)
    seats = rules.players
    dealt = rules.deck_size // seats * seats
    results = [
        play_classic(rules, [order[seat:dealt:seats] for seat in range(seats)])
        for order in set(itertools.permutations(rules.deck))
    ]
    winners = [[end == "won" and bool(pile) for pile in piles] for end, *_, piles in results]
    lengths = [rounds for end, rounds, *_ in results if end != "cycle"]
    solution = solve(rules)
    assert solution.wins == pytest.approx(np.mean(winners, axis=0).tolist(), abs=1e-12)
    assert solution.endless == pytest.approx(1 - len(lengths) / len(results), abs=1e-12)
    assert solution.mean_rounds == pytest.approx(np.mean(lengths))


@settings(max_examples=50)
@given(generate.rules(), st.sampled_from([(2, 3), (3, 2), (2, 4), (5, 1)]), st.data())
def test_it_agrees_with_the_simulator_and_its_size_estimate_is_high(rules, deck, data):
    assume(rules.players <= 4)
    ranks, suits = deck
    jokers = min(rules.jokers, 1) if suits == 1 else 0
    rules = replace(rules, ranks=ranks, suits=suits, jokers=jokers, max_rounds=1000)
    policies = [data.draw(st.sampled_from(generate.FORGETFUL)) for _ in range(rules.players)]
    exact = solve(rules, policies=policies)
    sample = simulate(rules, games=GAMES, seed=0, policies=policies)
    counts = [*sample.wins, sample.draws, sample.cycles + sample.capped]
    probabilities = [*exact.wins, exact.draws, exact.endless]
    assert sum(probabilities) == pytest.approx(1)
    for count, probability in zip(counts, probabilities, strict=True):
        assert is_near(count, GAMES, probability)
    assert_same_mean_length(sample, exact)
    assert exact.states <= size.estimate(rules)


@settings(max_examples=30)
@given(generate.rules(variants=["choose"]), st.sampled_from([(3, 2), (2, 3), (5, 1)]), st.data())
def test_any_function_of_an_observation_agrees_with_the_simulator(rules, deck, data):
    assume(rules.players <= 3)
    ranks, suits = deck
    rules = replace(rules, ranks=ranks, suits=suits, jokers=0, max_rounds=300)
    policies = [
        scrambler(
            rules,
            data.draw(st.sampled_from(OBSERVATIONS)),
            sort_hand=data.draw(st.booleans()),
            stochastic=data.draw(st.booleans()),
        )
        for _ in range(rules.players)
    ]
    exact = solve(rules, policies=policies)
    sample = simulate(rules, games=GAMES, seed=0, policies=policies)
    counts = [*sample.wins, sample.draws]
    for count, probability in zip(counts, [*exact.wins, exact.draws], strict=True):
        assert is_near(count, GAMES, probability)
    assert_same_mean_length(sample, exact)


@pytest.mark.parametrize("sort_hand", [False, True])
@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("pickup", ["shuffled", "side_pile", "loser_stack"])
def test_merged_states_hide_nothing_that_a_policy_is_shown(
    pickup, observation, sort_hand, monkeypatch
):
    """The answers are those of a graph that merges no more than "full" does."""
    rules = replace(SIX_CARDS, pickup=pickup, hand=2)
    policy = scrambler(rules, observation, sort_hand=sort_hand, stochastic=True, seed=1)

    def answers():
        return exploitability(rules, policy), solve(rules, policies=policy).mean_rounds

    merged = answers()
    monkeypatch.setattr(explore, "needs_of", lambda players: (Detail.FULL, []))
    assert merged == pytest.approx(answers(), abs=1e-9)


def test_a_weights_file_is_solved_as_the_scripted_policy_that_it_imitates(tmp_path):
    weights = np.zeros((3, width(SIX_CARDS, "table")), np.float32)
    weights[:, fields(SIX_CARDS, "table")["highest"]] = np.eye(3)
    env = gym.make("KrigChoose-v1", ranks=3, suits=2, observation="table")
    path = tmp_path / "mine.safetensors"
    Network([(weights, np.zeros(3))], "tanh", env=env).save(path)
    by_file = solve(SIX_CARDS, policies=[path, "random"])
    by_name = solve(SIX_CARDS, policies=["highest", "random"])
    assert by_file.wins == pytest.approx(by_name.wins, abs=1e-12)


def test_a_partial_deal_is_the_mean_of_its_deals():
    rules = replace(SIX_CARDS, ranks=2, jokers=2)  # 2 2 3 3, and two jokers that are worth 4
    policies = ["random", "saver"]
    deals = [[[4, a, b], [c, 2]] for a, b, c in itertools.permutations([2, 3, 3, 4], 3)]
    mean = np.mean([solve(rules, policies=policies, deal=deal).wins[0] for deal in deals])
    partial = solve(rules, policies=policies, deal=[[4, ...], [None, 2]])
    assert 0 < mean < 1
    assert partial.wins[0] == pytest.approx(mean)


def test_a_deal_that_names_no_card_draws_from_the_whole_deck():
    assert solve(SIX_CARDS, deal=[[...], [...]]).wins == pytest.approx(solve(SIX_CARDS).wins)
    assert solve(Rules(), deal=[[None], [None]]).draws == pytest.approx(3 / 51)


def test_a_given_deal_may_be_endless():
    solution = solve(Rules(pickup="winner_first"), deal=[[1, 3, 5], [2, 4]])
    assert (solution.endless, solution.wins, solution.mean_rounds) == (1, [0, 0], None)


def test_a_given_deal_may_be_a_whole_deck():
    rules = Rules(pickup="loser_first")
    deck = np.random.default_rng(0).permutation(rules.deck).tolist()
    deal = [deck[:26], deck[26:]]
    assert solve(rules, deal=deal).mean_rounds == pytest.approx(play_classic(rules, deal)[1])


def test_the_solvers_give_the_same_answers_as_plain_python():
    program = """
        from krig_env import Rules, equilibrium, exploitability, solve

        rules = Rules(ranks=2, suits=2, variant="choose", hand=2, face_down=0)
        deal = [[2, 3, None], [None]]
        perfect = equilibrium(rules)
        solution = solve(rules, policies=["best", "random"], deal=deal)
        answers = [perfect.states, exploitability(rules, perfect.policy), solution.mean_rounds]
        print(answers)
        """
    program = textwrap.dedent(program)
    plain = python("-c", program, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    compiled = {}
    exec(program, compiled)
    assert plain.stdout.strip() == str(compiled["answers"])
