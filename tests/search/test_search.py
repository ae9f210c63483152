"""Worlds, and the policies that search in them."""

import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, permutations

import generate
import gymnasium as gym
import numpy as np
import pytest
from belief_checks import assert_beliefs_are_true
from hypothesis import given, settings
from hypothesis import strategies as st
from krig_env.engine.search import position as position_module
from scipy import optimize, stats

import krig_env
from krig_env import KrigError, Rules, Search, simulate
from krig_env.engine import Games, ObservationSpec
from krig_env.networks.silu import quick_silu
from krig_env.policies.contract import player_for
from krig_env.search.position import Position
from krig_env.search.regret_matching import Layer, solve_layer

CHOOSE = Rules(variant="choose")
SHORT = replace(CHOOSE, max_rounds=12)


def searching(function, **attributes):
    vars(function).update(searches=True, **attributes)
    return function


def position_in(games, seat, rows=None):
    return Position(
        seat, games, np.arange(len(games)) if rows is None else rows, ObservationSpec("odds")
    )


def as_bytes(worlds):
    """Field by field, as the padding between them means nothing."""
    return [
        part[name].tobytes() for part in (worlds._state, worlds._notes) for name in part.dtype.names
    ]


def leaks(rules, seed, size=40):
    """Games with one seat's dice, but other hidden cards, seeds, generators and opponents' slots.

    Returns whether two that have looked alike to the seat gave it different worlds.
    """
    games, dice, seat = Games(rules, size), np.random.default_rng(seed), seed % rules.players
    games.seat([None] * rules.players)
    games.remember(spectator=True)
    games.start(seed, 0)
    state, histories, found = games._state, [()] * size, {}
    state["chance"], state["seed"] = dice.integers(1, 2**63, (size, 2)), np.arange(size)
    for row in range(size):
        seats, places = (
            dice.integers(rules.players, size=2),
            dice.integers(state["count"][0, 0], size=2),
        )
        if not ((seats == seat) & (places < rules.slots)).any():
            state["cards"][row, seats, places] = state["cards"][row, seats[::-1], places[::-1]]
    for _ in islice(games.run_to_end(), 7):
        state["slot"][:, : rules.players] = dice.integers(rules.slots, size=(size, rules.players))
        state["slot"][:, seat] = 0
        for row in np.flatnonzero(state["end"] == 0):
            histories[row] += (games.scene(row, seat=seat),)
            position = position_in(games, seat, np.array([row]))
            drawn = [
                as_bytes(position.worlds(3, 0, public, ObservationSpec(), 1.0).games)
                for public in (False, True)
            ]
            if found.setdefault(histories[row], drawn) != drawn:
                return True
    return False


@settings(max_examples=40)
@given(generate.rules(), st.integers(0, 2**32))
def test_games_that_a_seat_cannot_tell_apart_give_it_the_same_worlds(rules, seed):
    assert not leaks(replace(rules, ranks=3, suits=rules.players + 1), seed)


@pytest.mark.parametrize("field", ["slot", "seed", "chance", "cards"])
def test_a_planted_leak_turns_that_test_red(field, monkeypatch):
    def leaky(games, setup, notes, rows, *more, right=position_module.draw_worlds):
        size, worlds = right(games, setup, notes, rows, *more), more[-5]
        worlds[field][0] = games[field][rows[0]]
        return size

    monkeypatch.setattr(position_module, "draw_worlds", leaky)
    assert leaks(replace(CHOOSE, ranks=3, suits=3), 0)


@settings(max_examples=100)
@given(generate.rules(), generate.seeds, st.booleans())
def test_the_spectators_notes_are_never_wrong_and_nor_are_those_in_a_world(rules, seed, public):
    games, seat = Games(rules), seed % rules.players
    games.seat(["random"] * rules.players)
    games.remember(spectator=True)
    games.start(seed, 0)
    for layer, _ in enumerate(islice(games.run_to_end(), 40)):
        assert_beliefs_are_true(games, rules.players)
        if layer % 5 == 0 and games.read("end", 0) == 0:
            world = position_in(games, seat).worlds(1, seed, public, ObservationSpec()).games
            for observer in {0, seat, rules.players - 1, rules.players}:
                assert_beliefs_are_true(world, observer)
            (twin := copy.deepcopy(games)).redeal(seat, seed)
            assert_beliefs_are_true(twin, rules.players)
            if not public:
                own = (
                    one.observe(seat, ObservationSpec("outlook"))[0].tolist()
                    for one in (games, world)
                )
                assert next(own) == next(own)


def test_worlds_are_spread_as_an_exact_count_says():
    """Pearson's chi-squared, which a right spread fails once in a thousand."""
    rules, size = replace(CHOOSE, ranks=4, suits=2, hand=2), 6000
    games = Games(rules, deal=[[2, 5, 3, 4], [3, 4, 5, 2]])
    games.seat(["top", "top"])
    games.remember(spectator=True)
    games.start(0, 0)
    next(islice(games.run_to_end(), 1, None))  # the 3 has taken the 2
    exact = Counter(
        (5, *rest[:2], *rest[2:], *won)
        for rest in permutations([2, 3, 4, 4, 5])
        for won in ((2, 3), (3, 2))
    )
    worlds = position_in(games, 0).worlds(size, 0, False, ObservationSpec()).games
    drawn = Counter(tuple(sum(worlds.piles(row), [])) for row in range(size))
    assert drawn.keys() == exact.keys()
    expected = np.array([*exact.values()]) * size / exact.total()
    assert stats.chisquare([drawn[one] for one in exact], expected).pvalue > 0.001


@pytest.mark.parametrize("players", [2, 3, 8])
def test_a_fork_is_a_seats_env_whose_games_stay_ended(players):
    rules, asked = replace(CHOOSE, players=players, ranks=8, suits=2, max_rounds=3), []

    @searching
    def searcher(seen, masks, *, position):
        worlds, shown, info = position.fork(4, reward="shaped")
        assert (shown[:, position.seat] == seen.repeat(4, axis=0)).all()
        assert (shown == position.fork(4)[1]).all()
        assert position.fork(2, rows=[0], observation="odds")[1].shape[:2] == (2, players)
        while info["active"].any():
            info = worlds.step(worlds.suggest("counter"))[4]
        _, rewards, *_, info = worlds.step(worlds.suggest("top"))
        assert not rewards.any()
        assert not info["active"].any()
        asked.append(position)
        return np.zeros(len(seen), int)

    mixed = simulate(rules, games=5, seed=0, policies=["top"] * (players - 1) + [searcher])
    assert mixed == simulate(rules, games=5, seed=0)
    with pytest.raises(KrigError, match="only in the turn"):
        asked[0].fork(1)


def test_a_view_forks_its_own_game_and_finds_the_only_card_that_wins():
    @krig_env.simple_policy(searches=True)
    def mine(view):
        def pay(slot):
            worlds, _, info = view.fork(20)
            slots, total = worlds.suggest("top"), 0
            slots[:, view.seat] = slot
            while info["active"].any():
                _, rewards, *_, info = worlds.step(slots)
                slots, total = worlds.suggest("top"), total + rewards[:, view.seat].sum()
            return total

        return max(range(len(view.hand)), key=pay)

    rules = replace(CHOOSE, ranks=3, suits=1, max_rounds=1)
    assert krig_env.play(rules, deal=[[3], [2, 4]], policies=["top", mine]).winner == 1
    with pytest.raises(KrigError, match="searches=True"):
        krig_env.play(rules, deal=[[3], [2, 4]], policies=krig_env.simple_policy(lambda v: v.seat))


def test_a_fork_that_cannot_fit_is_refused_at_once():
    greedy = searching(lambda seen, masks, *, position: position.fork(10**8))
    with pytest.raises(KrigError, match="GB"):
        simulate(CHOOSE, games=1000, policies=greedy)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 3), st.integers(1, 3), st.integers(2, 4))
def test_the_layers_solver_agrees_with_a_linear_program(seed, own, other, slots):
    """Pays lie within 1, and 4,000 rounds leave a gap of far under 0.01."""
    dice, size = np.random.default_rng(seed), own * other
    pays, weights = dice.uniform(-1, 1, (size, slots, slots)), dice.dirichlet(np.ones(size))
    types = np.indices((own, other)).reshape(2, -1) + np.array([[0], [own]])
    held = np.arange(slots) < dice.integers(1, slots + 1, (own + other, 1))
    layer = Layer(pays.astype(np.float32), weights, types, held, held / held.sum(1, keepdims=True))
    mixes = solve_layer(Games(replace(CHOOSE, hand=slots)), layer, 0.0, 4000)

    matrix = (pays * weights[:, None, None]).reshape(own, other, slots, slots).transpose(0, 2, 1, 3)
    matrix, columns = matrix.reshape(own * slots, -1), held[own:].ravel()
    below = np.hstack([-matrix.T, np.eye(other).repeat(slots, 0)])[columns]
    sums = np.hstack([np.eye(own).repeat(slots, 1), np.zeros((own, other))])
    bounds = [(0, int(one)) for one in held[:own].ravel()] + [(None, None)] * other
    costs = np.r_[np.zeros(own * slots), -np.ones(other)]
    value = -optimize.linprog(costs, below, np.zeros(len(below)), sums, np.ones(own), bounds).fun
    replies = np.where(columns, mixes[:own].ravel() @ matrix, np.inf).reshape(other, slots)
    assert replies.min(axis=1).sum() == pytest.approx(value, abs=0.01)
    assert not mixes[~held].any()


def test_the_quick_activation_is_silu():
    values = np.linspace(-30, 30, 1001, dtype=np.float32)
    assert (
        abs(quick_silu(values.copy()) - values / (1 + np.exp(-values))) <= 1e-4 * abs(values)
    ).all()


def test_a_search_gives_one_result_on_threads_in_a_pickle_and_one_game_at_a_time():
    policies = [Search("champion", against="master", worlds=4), "master"]
    alone = simulate(SHORT, games=12, seed=3, policies=policies, workers=1)
    with ThreadPoolExecutor(2) as pool:
        again = pickle.loads(pickle.dumps(policies))
        assert simulate(SHORT, games=12, seed=3, policies=again, executor=pool) == alone
    batch = Games(SHORT, 12)
    batch.seat([player_for(one, SHORT) for one in policies])
    batch.start(3, np.arange(12))
    list(batch.run_to_end())
    assert krig_env.play(SHORT, seed=3, game=7, policies=policies).piles == batch.piles(7)


def test_suggest_takes_any_policy_but_one_with_state_and_changes_nothing():
    env = gym.make("KrigChoose-v1", opponent="master").unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    for _ in range(12):
        slot = env.suggest("master")
        env.suggest(Search("champion", against="counter"))
        assert env.step(slot)[0].tolist() == twin.step(slot)[0].tolist()
    with pytest.raises(KrigError, match="state_size"):
        env.suggest(searching(lambda *_, position: 0, state_size=1))


def test_a_search_beats_the_champion_where_the_champion_only_draws_level():
    """The reply scores about 76%; 60% is four standard errors of 120 games below that."""
    reply = Search("champion", against="champion", worlds=16)
    assert krig_env.tournament(CHOOSE, [reply, "champion"], games=120, seed=0).scores[0][1] > 0.6


@pytest.mark.parametrize("both_sides", [True, False])
def test_with_both_sides_what_one_seat_expects_to_win_the_other_expects_to_lose(both_sides):
    search, env = Search("champion", both_sides=both_sides), gym.make_vec("KrigChoose-v1", 20)
    env.reset(seed=0)
    (games := env.unwrapped._games).remember(spectator=True)
    worlds = position_in(games, 0).worlds(1, 0, False, ObservationSpec("table", True)).games
    own, other = (search._pays(worlds, seat, np.ones((20, 3)), True) for seat in (0, 1))
    assert np.allclose(own, -other.transpose(0, 2, 1), atol=1e-5) == both_sides


def test_the_lean_moves_master_toward_the_slots_that_pay_more():
    """By a sign test, as a few gains dwarf the rest. Blind moves pass it once in a thousand."""
    games, master = Games(CHOOSE, 200), player_for("master", CHOOSE)
    games.seat(["counter", "counter"])
    games.remember(spectator=True)
    games.start(0, np.arange(200))
    next(islice(games.run_to_end(), 90, None))
    (level := copy.copy(master.function)).lean = 0
    moved = games.chances(master, 0)[0] - games.chances(player_for(level, CHOOSE), 0)[0]
    rows = np.flatnonzero(moved.any(axis=1))
    values = master.function.values(Position(0, games, rows, master.obs_spec), master)
    gains = (moved[rows] * values.clip(-1)).sum(axis=1)
    assert stats.binomtest((gains > 0).sum(), len(rows), alternative="greater").pvalue < 0.001


def test_a_training_against_a_search_says_at_once_how_long_its_scoring_takes(krig, tmp_path):
    words = "--steps", 1, "--n-envs", 16, "--eval-games", 2, "--max-rounds", 3, "--out", tmp_path
    err = krig("train", "--opponent", "master", *words)[2]
    assert err.index("will take up to about") < err.index("training:")


def test_master_v0_keeps_its_settings_and_its_network():
    master, champion = map(krig_env.load_policy, ("master-v0", "champion-v0"))
    assert (master.worlds, master.pull, master.rounds, master.against) == (64, 0.001, 40, None)
    assert (master.lean, master.habit) == (30, 0.85)
    np.testing.assert_equal(master.network.seeing_critic, champion.seeing_critic)


@pytest.mark.parametrize("players", [3, 4])
def test_the_champion_of_more_seats_beats_counter(players):
    """It scores 18 and 10 points over an even game, and 600 games have a standard error of 2."""
    rules = replace(CHOOSE, players=players)
    assert krig_env.load_policy("champion", players=players).rules == rules
    policies = ["champion"] + ["counter"] * (players - 1)
    assert simulate(rules, games=600, seed=0, policies=policies).wins[0] / 600 > 1 / players + 0.06


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Search("top"), "takes a Network"),
        (lambda: Search(krig_env.load_policy("champion", players=3)), "two seats"),
        (lambda: Search("champion", worlds=0), "worlds"),
        (lambda: Search("champion", against=searching(lambda *_: 0, state_size=1)), "state"),
        (lambda: krig_env.load_policy("master", players=3), "master 2"),
        (lambda: krig_env.solve(TINY, policies=searching(lambda *_, position: 0)), "search"),
        (lambda: krig_env.exploitability(TINY, searching(lambda *_, position: 0)), "search"),
    ],
)
def test_what_cannot_search_is_refused(call, cause):
    with pytest.raises(KrigError, match=cause):
        call()


TINY = replace(CHOOSE, ranks=2, suits=2)
