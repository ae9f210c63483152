"""Worlds hold what a seat knows and nothing more, and policies can fork them."""

import copy
from collections import Counter
from dataclasses import replace
from itertools import islice, permutations

import generate
import numpy as np
import pytest
from belief_checks import assert_beliefs_are_true
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import krig_env
from krig_env import KrigError, Position, Rules, simulate
from krig_env.engine import PLAYING, Games, ObservationSpec
from krig_env.policies.players import player_for
from krig_env.policies.search import worlds as worlds_module
from krig_env.policies.seating import Seating
from krig_env.policies.turn import Turn

CHOOSE = Rules(variant="choose")
TABLE = ObservationSpec()


def searching(function):
    function.searches = True
    return function


def dealt(games, players, seed):
    """Deal game 0 of a seed in every row, and return the layers of its play."""
    seating = Seating(games)
    seating.assign([player and player_for(player) for player in players])
    games.remember(spectator=True)
    games.start(seed, 0)
    return seating.run_to_end()


def position_in(games, seat, row=0):
    return Position.of_turn(Turn(games, seat, np.array([row]), TABLE))


def as_bytes(worlds):
    """Return all that some worlds hold, field by field, as the padding between means nothing."""
    parts = worlds.state, worlds.beliefs
    return [part[name].tobytes() for part in parts for name in part.dtype.names]


def vary_what_is_hidden(games, seat, rng):
    """Give each game its own seed and generator, and swap two cards that the seat has not seen."""
    state = games.state
    state["rng_state"] = rng.integers(1, 2**63, (len(games), 2))
    state["seed"] = np.arange(len(games))
    for row in range(len(games)):
        seats = rng.integers(games.rules.players, size=2)
        places = rng.integers(state["count"][0, 0], size=2)
        is_in_own_hand = (seats == seat) & (places < games.rules.slots)
        if not is_in_own_hand.any():
            state["cards"][row, seats, places] = state["cards"][row, seats[::-1], places[::-1]]


def leaks(rules, seed, size=40):
    """Return whether two games that have looked alike to a seat give it different worlds."""
    games = Games(rules, size)
    rng = np.random.default_rng(seed)
    seat = seed % rules.players
    layers = dealt(games, [None] * rules.players, seed)
    vary_what_is_hidden(games, seat, rng)
    histories = [()] * size
    worlds_after = {}
    for _ in islice(layers, 7):
        slots = rng.integers(rules.slots, size=(size, rules.players))
        slots[:, seat] = 0
        games.state["slot"][:, : rules.players] = slots
        for row in np.flatnonzero(games.read("end") == PLAYING):
            histories[row] += (games.scene(row, seat=seat),)
            position = position_in(games, seat, row)
            drawn = [
                as_bytes(position.worlds(3, 0, public, TABLE, gamma=1.0).games)
                for public in (False, True)
            ]
            if worlds_after.setdefault(histories[row], drawn) != drawn:
                return True
    return False


@settings(max_examples=40)
@given(generate.rules(), st.integers(0, 2**32))
def test_games_that_a_seat_cannot_tell_apart_give_it_the_same_worlds(rules, seed):
    assert not leaks(replace(rules, ranks=3, suits=rules.players + 1), seed)


@pytest.mark.parametrize("field", ["slot", "seed", "rng_state", "cards"])
def test_a_planted_leak_is_found(field, monkeypatch):
    draw_worlds = worlds_module.draw_worlds

    def leaky(state, params, beliefs, draw, out):
        size = draw_worlds(state, params, beliefs, draw, out)
        out.state[field][0] = state[field][draw.rows[0]]
        return size

    monkeypatch.setattr(worlds_module, "draw_worlds", leaky)
    assert leaks(replace(CHOOSE, ranks=3, suits=3), 0)


@settings(max_examples=100)
@given(generate.rules(), generate.seeds, st.booleans())
def test_a_spectators_belief_is_true_and_so_are_those_in_a_world(rules, seed, public):
    games = Games(rules)
    seat = seed % rules.players
    spectator = rules.players
    for layer, _ in enumerate(islice(dealt(games, ["random"] * rules.players, seed), 40)):
        assert_beliefs_are_true(games, spectator)
        if layer % 5 or games.read("end", 0) != PLAYING:
            continue
        world = position_in(games, seat).worlds(1, seed, public, TABLE).games
        for observer in {0, seat, rules.players - 1, spectator}:
            assert_beliefs_are_true(world, observer)
        resampled = copy.deepcopy(games)
        resampled.replace_contents(worlds_module.forked(games, seat, 1, seed))
        assert_beliefs_are_true(resampled, spectator)
        if not public:
            outlook = ObservationSpec("outlook")
            np.testing.assert_equal(world.observe(seat, outlook), games.observe(seat, outlook))


def test_worlds_are_spread_as_an_exact_count_says():
    """By Pearson's chi-squared, which a right spread fails once in a thousand."""
    size = 6000
    games = Games(replace(CHOOSE, ranks=4, suits=2, hand=2), deal=[[2, 5, 3, 4], [3, 4, 5, 2]])
    next(islice(dealt(games, ["top", "top"], 0), 1, None))  # the 3 has taken the 2
    exact = Counter(
        (5, *unseen, *won) for unseen in permutations([2, 3, 4, 4, 5]) for won in ((2, 3), (3, 2))
    )
    worlds = position_in(games, 0).worlds(size, 0, False, TABLE).games
    drawn = Counter(tuple(sum(worlds.piles(row), [])) for row in range(size))
    assert drawn.keys() == exact.keys()
    expected = np.array(list(exact.values())) * size / exact.total()
    assert stats.chisquare([drawn[cards] for cards in exact], expected).pvalue > 0.001


@pytest.mark.parametrize("players", [2, 3, 8])
def test_a_fork_is_a_seats_env_whose_games_stay_ended(players):
    rules = replace(CHOOSE, players=players, ranks=8, suits=2, max_rounds=3)
    positions = []

    @searching
    def searcher(observations, masks, *, position):
        worlds, shown, info = position.fork(4, reward="shaped")
        assert (shown[:, position.seat] == observations.repeat(4, axis=0)).all()
        assert (shown == position.fork(4)[1]).all()
        assert position.fork(2, rows=[0], observation="odds")[1].shape[:2] == (2, players)
        while info["active"].any():
            *_, info = worlds.step(worlds.suggest("counter"))
        _, rewards, *_, info = worlds.step(worlds.suggest("top"))
        assert not rewards.any()
        assert not info["active"].any()
        positions.append(position)
        return np.zeros(len(observations), int)

    mixed = simulate(rules, games=5, seed=0, policies=["top"] * (players - 1) + [searcher])
    assert mixed == simulate(rules, games=5, seed=0)
    with pytest.raises(KrigError, match="only in the turn"):
        positions[0].fork(1)


def test_a_view_forks_its_own_game_and_finds_the_only_card_that_wins():
    def total_reward(view, slot):
        worlds, _, info = view.fork(20)
        slots = worlds.suggest("top")
        slots[:, view.seat] = slot
        total = 0
        while info["active"].any():
            _, rewards, *_, info = worlds.step(slots)
            total += rewards[:, view.seat].sum()
            slots = worlds.suggest("top")
        return total

    @krig_env.simple_policy(searches=True)
    def mine(view):
        return max(range(len(view.hand)), key=lambda slot: total_reward(view, slot))

    rules = replace(CHOOSE, ranks=3, suits=1, max_rounds=1)
    assert krig_env.play(rules, deal=[[3], [2, 4]], policies=["top", mine]).winner == 1


@pytest.mark.parametrize("function", [lambda view: view.seat, lambda view: view.fork(1)])
def test_a_view_has_no_seat_and_no_fork_unless_its_policy_searches(function):
    with pytest.raises(KrigError, match="searches=True"):
        krig_env.play(CHOOSE, policies=krig_env.simple_policy(function))


def test_a_fork_that_cannot_fit_is_refused_at_once():
    greedy = searching(lambda observations, masks, *, position: position.fork(10**8))
    with pytest.raises(KrigError, match="GB"):
        simulate(CHOOSE, games=1000, policies=greedy)
