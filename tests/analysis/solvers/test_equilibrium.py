"""Perfect play with open cards."""

import pickle
from dataclasses import asdict, replace

import generate
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from solver_checks import SIX_CARDS, precise_exploitability

from krig_env import Rules, equilibrium, exploitability, play, seats_env, simulate
from krig_env.analysis.solvers.matrix import solve_matrices
from krig_env.core.pickups import reads

EIGHT_CARDS = replace(SIX_CARDS, ranks=4)
# Here the seat that leads must take a risk to win, and the rarer it does so the safer it is.
WAITING = replace(SIX_CARDS, pickup="loser_first", refill="each")


def disguised(policy):
    """Return a solved policy as any user's function, for which the solver merges no states."""

    def function(observations, masks):
        return policy(observations)

    function.observation = "full"
    return function


@pytest.mark.parametrize("shape", [(1, 3), (2, 2), (3, 2), (3, 3), (4, 5)])
def test_matrix_games_agree_with_linear_programming(shape):
    rng = np.random.default_rng(0)
    height, width = shape
    games = np.concatenate([rng.normal(size=(15, *shape)), rng.integers(-1, 2, (15, *shape))])
    for payoffs, row_mix, column_mix in zip(games, *solve_matrices(games, 1e-15), strict=True):
        value = -1 / linprog(-np.ones(width), payoffs + 10, np.ones(height)).fun - 10
        assert (row_mix @ payoffs).min() == pytest.approx(value, abs=1e-9)
        assert (payoffs @ column_mix).max() == pytest.approx(value, abs=1e-9)
        for mix in (row_mix, column_mix):
            assert mix.sum() == pytest.approx(1)
            assert mix.min() >= 0


@pytest.mark.parametrize(
    ("rules", "states", "random", "striker"),
    [(SIX_CARDS, 647, 0.3655498, 0.6), (EIGHT_CARDS, 45_738, 0.4988305, 0.5357143)],
)
def test_the_figures_of_an_independent_solver(rules, states, random, striker):
    perfect = equilibrium(rules)
    assert perfect.value == 0
    assert perfect.states == states
    assert perfect.gap < 1e-8
    assert exploitability(rules, perfect.policy) == pytest.approx(0, abs=1e-7)
    assert exploitability(rules, "random") == pytest.approx(random, abs=1e-7)
    assert exploitability(rules, "striker") == pytest.approx(striker, abs=1e-7)


def test_a_deal_of_four_ranks_has_its_value_from_either_seat():
    deal = [[5, 2, 3, 4], [4, 3, 5, 2]]
    perfect = equilibrium(EIGHT_CARDS, deal)
    assert perfect.value == pytest.approx(-0.1531286, abs=1e-7)
    found = exploitability(EIGHT_CARDS, perfect.policy, deal)
    assert found == pytest.approx(perfect.value, abs=1e-7)
    games = 10_000
    sample = simulate(EIGHT_CARDS, games=games, seed=0, deal=deal, policies=perfect.policy)
    # A game pays -1 to 1, so this is over five standard errors.
    assert (sample.wins[0] - sample.wins[1]) / games == pytest.approx(perfect.value, abs=0.05)


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), st.sampled_from([(3, 2), (2, 3), (4, 1)]), st.data())
def test_nothing_exploits_an_equilibrium_in_either_seat(rules, deck, data):
    assume(rules.pickup != "seat")
    ranks, suits = deck
    jokers = data.draw(st.integers(0, 2)) if suits == 1 else 0
    rules = replace(rules, players=2, ranks=ranks, suits=suits, jokers=jokers)
    cards = data.draw(st.permutations(rules.deck))
    cut = data.draw(st.integers(1, 3))
    second_pile = [None if place < 2 else card for place, card in enumerate(cards[cut:])]
    deal = [cards[:cut], second_pile]
    perfect = equilibrium(rules, deal)
    policy = disguised(perfect.policy)
    assert exploitability(rules, policy, deal) == pytest.approx(perfect.value, abs=1e-7)
    assert exploitability(rules, policy, deal[::-1]) == pytest.approx(-perfect.value, abs=1e-7)


@pytest.mark.parametrize(
    "rules",
    [
        WAITING,
        replace(SIX_CARDS, pickup="winner_first", face_down=0),
        replace(SIX_CARDS, pickup="high_first", refill="each", hand=2),
        replace(SIX_CARDS, ranks=2, suits=4, pickup="newest_first", refill="each", face_down=0),
        replace(SIX_CARDS, refill="each"),
    ],
)
def test_endless_games_agree_with_a_method_that_has_one_answer(rules):
    for name in ("striker", "lowest", "random"):
        expected = precise_exploitability(rules, name)
        assert exploitability(rules, name) == pytest.approx(expected, abs=1e-9)
    perfect = equilibrium(rules)
    assert 0 <= precise_exploitability(rules, perfect.policy) + 1e-12 <= perfect.gap + 1e-9 < 1e-7


def test_a_game_with_no_best_strategy_gets_its_value_and_a_strategy_near_enough():
    deal = [[3, 3, 4], [2, 2, 4]]
    perfect = equilibrium(WAITING, deal)
    assert perfect.value == pytest.approx(1, abs=1e-10)
    assert -1 < precise_exploitability(WAITING, perfect.policy, deal[::-1]) < -1 + 1e-7


@pytest.mark.parametrize(
    "rules",
    [
        replace(EIGHT_CARDS, pickup="loser_first", short="draw"),  # full Newton steps go in circles
        replace(EIGHT_CARDS, face_down=2, pickup="high_first", short="draw", hand=2, refill="each"),
    ],
)
def test_hard_games_are_solved(rules):
    perfect = equilibrium(rules)
    assert perfect.value == 0
    assert perfect.gap < 1e-7
    assert exploitability(rules, perfect.policy) == pytest.approx(0, abs=1e-7)


def test_where_floats_cannot_hold_a_perfect_strategy_the_value_is_right_and_the_gap_says_so():
    """The winner needs probabilities like e, e² and e³, for an e as small as the error."""
    rules = replace(WAITING, jokers=1, face_down=2, pickup="loser_stack", short="draw")
    deal = [[3, 3, 5], [2, 2, 4]]
    perfect = equilibrium(rules, deal)
    shortfall = 1 + precise_exploitability(rules, perfect.policy, deal[::-1])
    assert perfect.value == pytest.approx(1, abs=1e-8)
    assert 1e-7 < shortfall <= perfect.gap * 1.001 < 1e-3


def test_the_policy_takes_one_observation_or_a_batch_under_its_own_rules():
    deal = [[2, 6, 4], [5, 3]]
    rules = Rules(ranks=5, suits=1, variant="choose")
    policy = equilibrium(rules, deal).policy
    env = seats_env(1, **asdict(rules), observation="full")
    (both_seats,), _ = env.reset(seed=0, options={"deal": deal})
    assert policy(both_seats).sum(axis=1) == pytest.approx([1, 1])
    assert policy(both_seats[1]).shape == (3,)
    assert policy(both_seats[1])[2] == 0  # that slot is empty
    assert len(repr(policy)) < 500
    with pytest.raises(ValueError, match=r"solved for other rules: pickup=shuffled \(here seat"):
        exploitability(replace(rules, pickup="seat"), policy)


def test_the_policy_survives_a_clusters_pickling():
    buffers = []
    head = pickle.dumps(equilibrium(SIX_CARDS).policy, 5, buffer_callback=buffers.append)
    policy = pickle.loads(head, buffers=map(bytes, buffers))  # its arrays are now read-only
    assert exploitability(SIX_CARDS, policy) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("pickup", generate.FIXED_PICKUPS)
def test_only_a_pickup_that_reads_the_seat_depends_on_who_sits_where(pickup):
    """`equilibrium` rests on this. The deal has a war, and then the other seat wins a round."""
    deal = [[3, 2, 5, 2, 6], [3, 4, 4, 7, 7]]
    rules = Rules(pickup=pickup, max_rounds=2)
    piles = play(rules, deal=deal).piles
    swapped = play(rules, deal=deal[::-1]).piles
    assert (piles == swapped[::-1]) == ("seat" not in reads(pickup))
