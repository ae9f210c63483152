"""`simple_policy`, and the `View` that it is given."""

import pickle

import generate
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

from krig_env import KrigError, Rules, play, simple_policy, simulate, solve
from krig_env.engine import Games, fields
from krig_env.policies.view import views_of

RULES = Rules(variant="choose", ranks=5, max_rounds=60)
TINY = Rules(variant="choose", ranks=3, suits=2)
GAMES = {"games": 200, "seed": 0}


@simple_policy
def saver(view):
    card = max(view.hand) if view.wars_in_round and not view.face_down else min(view.hand)
    return view.hand.index(card)


@simple_policy()
def anything(view):
    return [1 / len(view.hand)] * len(view.hand)


def assert_is_what_seat_1_knows(view, games):
    rules = games.rules
    scene = games.scene(seat=1, reveal=True)
    seats = scene.seats[1:] + scene.seats[:1]
    piles = games.piles()[1:] + games.piles()[:1]
    table = scene.table if scene.taker is None else ()
    assert view.hand == seats[0].hand
    assert view.hand[view.lowest] == min(view.hand)
    assert view.hand[view.highest] == max(view.hand)
    assert view.pile_sizes == tuple(len(pile) for pile in piles)
    assert view.hand_sizes == tuple(len(seat.hand) for seat in seats)
    assert view.side_sizes == tuple(len(seat.side) for seat in seats)
    assert view.face_down == (view.downs_left > 0) == scene.next_is_down
    assert view.table_size == len(table)
    assert (view.wars_in_round > 0) == bool(table)
    assert view.in_fight[0] is True
    assert view.next_cards[0][: len(view.hand)] == view.hand
    assert set(view.hand) <= set(view.known[0]) <= set(piles[0])
    if not table:
        assert sorted(sum(view.known, view.unseen)) == rules.deck
    assert np.shape(view.matchups) == (rules.players - 1, rules.hand, rules.hand)
    lacking = [name for name in fields(rules, "memory") if not hasattr(view, name)]
    assert lacking == ["war_depth"]  # which it calls `wars_in_round`
    assert len(repr(view)) < 500


@pytest.mark.parametrize(("policy", "twin"), [(saver, "saver"), (anything, "random")])
def test_a_simple_policy_plays_and_solves_as_its_scripted_twin(policy, twin):
    policy = pickle.loads(pickle.dumps(policy))
    assert simulate(RULES, policies=policy, **GAMES) == simulate(RULES, policies=twin, **GAMES)
    exact = solve(TINY, policies=[twin, "top"]).wins
    assert solve(TINY, policies=[policy, "top"]).wins == pytest.approx(exact, abs=1e-9)


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), generate.seeds)
def test_the_view_has_every_field_in_real_cards(rules, seed):
    @simple_policy(memory=True)
    def look(view):
        assert_is_what_seat_1_knows(view, env.core.games)
        return 1

    opponents = [look] + ["top"] * (rules.players - 2)
    env = gym.make("Krig-v0", rules=rules, opponent=opponents).unwrapped
    env.reset(seed=seed)
    for _ in range(20):
        _, _, terminated, truncated, _ = env.step(0)
        if terminated or truncated:
            break


def test_a_view_of_the_classic_game_has_no_hand_and_nothing_to_choose_by():
    games = Games(Rules())
    games.start(0, 0)
    [view] = views_of(games, seat=1, sort_hand=False)
    assert (view.seat, view.pile_sizes, len(view.unseen)) == (1, (26, 26), 52)
    assert (view.hand, view.hand_sizes, view.lowest, view.highest) == ((), (0, 0), 0, 0)
    assert (view.habits, view.matchups) == ((), ())
    assert [name for name in dir(view) if not hasattr(view, name)] == []


def test_views_are_equal_if_they_tell_the_same():
    def view_of(deal, **keywords):
        env = gym.make("KrigChoose-v0", deal=deal, **keywords)
        env.reset(seed=0)
        return env.get_view()

    view = view_of([[9, 14, 2, 5], [3, 4]])
    other_hidden_cards = view_of([[9, 14, 2, 3], [5, 4]])
    assert view == other_hidden_cards == pickle.loads(pickle.dumps(view))
    assert len({view, other_hidden_cards}) == 1
    assert view != view_of([[9, 14, 5, 2], [3, 4]])
    assert view != view_of([[3, 4], [9, 14, 2, 5]], seat=1)
    assert view != view.hand


def test_the_views_of_a_batch_are_equal_until_it_steps():
    envs = gym.make_vec("KrigChoose-v1", 2)
    envs.reset(seed=0)
    before = envs.get_view()
    assert before == envs.get_view()
    envs.step([0, 0])
    assert before != envs.get_view()


def test_a_view_without_memory_can_key_a_table():
    seen = []

    @simple_policy
    def look(view):
        seen.append(view)
        return 0

    for _ in range(2):
        play(RULES, seed=0, policies=[look, "top"])
    half = len(seen) // 2
    assert seen[:half] == seen[half:]
    assert 1 < len(set(seen)) <= half


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda view: max(view.hand), r"return view.hand.index\(14\)"),
        (lambda _: None, "returned None"),
        (lambda _: [1.0], "a probability for each"),
        (lambda _: [1, 1, 1], "sum to 1"),
        (lambda view: view.unseen, "memory=True"),
    ],
)
def test_a_beginners_mistake_is_explained(function, cause):
    with pytest.raises(KrigError, match=cause):
        play(Rules(variant="choose"), deal=[[9, 14, 2], [3]], policies=simple_policy(function))


def test_a_simple_policy_can_ask_for_a_sorted_hand():
    first = simple_policy(lambda _: 0)
    first.sort_hand = True
    assert simulate(RULES, policies=first, **GAMES) == simulate(RULES, policies="lowest", **GAMES)
