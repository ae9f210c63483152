"""`Search`, and the solver and the branches beneath it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import krig_env
from krig_env import KrigError, Position, Rules, Search, simulate
from krig_env.engine import PLAYING, Games, ObservationSpec, Stepper
from krig_env.policies import asking
from krig_env.policies.networks.silu import quick_silu
from krig_env.policies.players import player_for, players_for
from krig_env.policies.search.branches import branch_plainly
from krig_env.policies.search.regret_matching import Layer, solve_layer
from krig_env.policies.seating import Seating
from krig_env.policies.turn import Turn

CHOOSE = Rules(variant="choose")
CAPPED = replace(CHOOSE, max_rounds=12)
TINY = replace(CHOOSE, ranks=2, suits=2)


def searcher(**attributes):
    def policy(*_, position):
        return 0

    vars(policy).update(searches=True, **attributes)
    return policy


def seated(rules, policies, size, seed):
    """Return the seating of games 0 to `size` - 1 of a seed, which are dealt."""
    seating = Seating(Games(rules, size))
    seating.assign(players_for(policies, 2, rules))
    seating.games.remember(spectator=True)
    seating.games.start(seed, np.arange(size))
    return seating


def value_by_linear_program(matrix, held, own, other):
    """Return the first seat's value. The variables are its probabilities and each type's value."""
    slots = held.shape[1]
    below = np.hstack([-matrix.T, np.eye(other).repeat(slots, axis=0)])[held[own:].ravel()]
    sums = np.hstack([np.eye(own).repeat(slots, axis=1), np.zeros((own, other))])
    bounds = [(0, int(is_held)) for is_held in held[:own].ravel()] + [(None, None)] * other
    costs = np.concatenate([np.zeros(own * slots), -np.ones(other)])
    return -optimize.linprog(costs, below, np.zeros(len(below)), sums, np.ones(own), bounds).fun


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 3), st.integers(2, 4))
def test_the_layers_solver_agrees_with_a_linear_program(seed, own, other, slots):
    """Payoffs lie within 1, and 4,000 rounds leave a gap of far under 0.01."""
    rng = np.random.default_rng(seed)
    payoffs = rng.uniform(-1, 1, (own * other, slots, slots))
    weights = rng.dirichlet(np.ones(own * other))
    types = np.indices((own, other)).reshape(2, -1) + np.array([[0], [own]])
    held = np.arange(slots) < rng.integers(1, slots + 1, (own + other, 1))
    prior = held / held.sum(axis=1, keepdims=True)
    layer = Layer(payoffs.astype(np.float32), weights, types, held, prior)
    mixes = solve_layer(Games(replace(CHOOSE, hand=slots)), layer, pull=0.0, rounds=4000)

    weighted = (payoffs * weights[:, None, None]).reshape(own, other, slots, slots)
    matrix = weighted.transpose(0, 2, 1, 3).reshape(own * slots, other * slots)
    replies = np.where(held[own:].ravel(), mixes[:own].ravel() @ matrix, np.inf)
    worst_case = replies.reshape(other, slots).min(axis=1).sum()
    assert worst_case == pytest.approx(value_by_linear_program(matrix, held, own, other), abs=0.01)
    assert not mixes[~held].any()


def test_the_quick_activation_is_silu():
    values = np.linspace(-30, 30, 1001, dtype=np.float32)
    exact = values / (1 + np.exp(-values))
    assert (abs(quick_silu(values.copy()) - exact) <= 1e-4 * abs(values)).all()


@pytest.mark.parametrize("players", [3, 4])
def test_the_plain_branch_that_was_taken_is_what_the_seat_then_sees(players):
    rules = replace(CHOOSE, ranks=5, players=players)
    games = Games(rules, 20, agents=range(players), obs_spec=ObservationSpec("odds"), gamma=1)
    games.start(0, np.arange(20))
    stepper = Stepper(games)
    rng = np.random.default_rng(0)
    expected = {}
    checked = 0
    for _ in range(60):
        hands = stepper.observe()[1].sum(axis=1).reshape(20, players)
        observations, _ = games.observe(1)
        slots = rng.integers(hands)
        rows = np.flatnonzero((hands.max(axis=1) > 1) & (games.read("end") == PLAYING))
        stepper.set_slots(slots)
        branches = branch_plainly(games, rows, 1)
        after = dict(zip(branches.places, branches.after.tolist(), strict=True))
        for k, row in enumerate(rows):
            if expected.get(row):
                assert expected[row] == observations[row].tolist()
                checked += 1
            expected[row] = after.get(3 * k + slots[row, 1])
        stepper.step(slots)
    assert checked > 400


def test_a_search_gives_one_result_on_threads_in_a_pickle_and_one_game_at_a_time():
    policies = [Search("champion", against="master", worlds=4), "master"]
    alone = simulate(CAPPED, games=12, seed=3, policies=policies, workers=1)
    with ThreadPoolExecutor(2) as pool:
        unpickled = pickle.loads(pickle.dumps(policies))
        assert simulate(CAPPED, games=12, seed=3, policies=unpickled, executor=pool) == alone
    seating = seated(CAPPED, policies, size=12, seed=3)
    list(seating.run_to_end())
    single = krig_env.play(CAPPED, seed=3, game=7, policies=policies)
    assert single.piles == seating.games.piles(7)


def test_suggest_takes_any_policy_but_one_with_state_and_changes_nothing():
    env = gym.make("KrigChoose-v1", opponent="master").unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for _ in range(12):
        slot = env.suggest("master")
        env.suggest(Search("champion", against="counter"))
        assert env.step(slot)[0].tolist() == twin.step(slot)[0].tolist()
    with pytest.raises(KrigError, match="state_size"):
        env.suggest(searcher(observation="table", state_size=1))


def test_a_search_beats_the_champion_where_the_champion_only_draws_level():
    """The reply scores about 76%; 60% is four standard errors of 120 games below that."""
    reply = Search("champion", against="champion", worlds=16)
    assert krig_env.tournament(CHOOSE, [reply, "champion"], games=120, seed=0).scores[0][1] > 0.6


@pytest.mark.parametrize("both_sides", [True, False])
def test_with_both_sides_what_one_seat_expects_to_win_the_other_expects_to_lose(both_sides):
    critic = Search("champion", both_sides=both_sides).critic
    games = seated(CHOOSE, "top", size=20, seed=0).games
    sorted_table = ObservationSpec("table", sort_hand=True)
    position = Position.of_turn(Turn(games, 0, np.arange(20), sorted_table))
    worlds = position.worlds(1, 0, False, sorted_table).games
    own = critic.payoffs(worlds, 0, np.ones((20, 3)), is_sorted=True)
    other = critic.payoffs(worlds, 1, np.ones((20, 3)), is_sorted=True)
    assert np.allclose(own, -other.transpose(0, 2, 1), atol=1e-5) == both_sides


def test_the_lean_moves_master_toward_the_slots_that_gain_more():
    """By a sign test, as a few gains dwarf the rest. Blind moves pass it once in a thousand."""
    seating = seated(CHOOSE, "counter", size=200, seed=0)
    next(islice(seating.run_to_end(), 90, None))
    master = player_for("master", CHOOSE)
    upright = copy.copy(master.function)
    upright.lean = 0
    with_lean, _ = asking.probabilities(seating.games, master, 0)
    without_lean, _ = asking.probabilities(seating.games, player_for(upright, CHOOSE), 0)
    moved = with_lean - without_lean
    rows = np.flatnonzero(moved.any(axis=1))
    position = Position.of_turn(Turn(seating.games, 0, rows, master.obs_spec))
    values = master.function.values(position, master).clip(-1)  # an empty slot has -inf
    gains = (moved[rows] * values).sum(axis=1)
    assert stats.binomtest((gains > 0).sum(), len(rows), alternative="greater").pvalue < 0.001


def test_a_training_against_a_search_says_at_once_how_long_its_scoring_takes(krig, tmp_path):
    flags = "--steps", 1, "--n-envs", 16, "--eval-games", 2, "--max-rounds", 3, "--out", tmp_path
    _, _, errors = krig("train", "--opponent", "master", *flags)
    assert errors.index("will take up to about") < errors.index("training:")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Search("top"), "the critic of a Network"),
        (lambda: Search(krig_env.load_policy("champion", players=3)), "two seats"),
        (lambda: Search("champion", worlds=0), "worlds"),
        (lambda: Search("champion", against=searcher(state_size=1)), "state"),
        (lambda: krig_env.solve(TINY, policies=searcher()), "search"),
        (lambda: krig_env.exploitability(TINY, searcher()), "search"),
    ],
)
def test_what_cannot_search_is_refused(call, cause):
    with pytest.raises(KrigError, match=cause):
        call()
