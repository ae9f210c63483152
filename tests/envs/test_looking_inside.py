"""`get_state` and `get_view`."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import V1, flattened, for_envs, reset, step
from gymnasium.error import ResetNeeded

import krig_env
from krig_env import GameState

DEAL = [[9, 14, 2, 5, 7], [9, 3, 12, 4, 6]]
VIEW_FIELDS = ("hand", "pile_sizes", "last_up", "known", "unseen", "next_cards", "matchups")


def fields_of(view):
    return [getattr(view, name) for name in VIEW_FIELDS]


def test_the_state_follows_a_war_card_by_card():
    env = gym.make("KrigChoose-v0", deal=DEAL)
    env.reset(seed=0)
    dealt = env.get_state()
    env.step(0)
    env.step(1)
    assert dealt == GameState(
        hands=((9, 14, 2), (9, 3, 12)),
        piles=((5, 7), (4, 6)),
        side_piles=((), ()),
        table=(),
        face_down=False,
        rounds=0,
        wars=0,
    )
    assert env.get_state() == dataclasses.replace(
        dealt,
        hands=((14,), (12,)),
        table=((0, 9, True), (1, 9, True), (0, 2, False), (1, 3, False)),
        rounds=1,
        wars=1,
    )


def test_a_sorted_hand_is_in_the_order_of_its_actions():
    env = gym.make(V1, deal=DEAL)
    env.reset(seed=0)
    assert env.get_state().hands == ((2, 9, 14), (9, 3, 12))
    assert env.get_view().hand == (2, 9, 14)
    env.step(1)
    assert env.get_state().table[0] == (0, 9, True)


@for_envs()
def test_each_game_of_an_env_has_the_state_of_the_single_env(make):
    env = make("KrigChoose-v0")
    reset(env, seed=4)
    for _ in range(30):
        step(env, 0)
    for game, state in enumerate(flattened(env.get_state())):
        single = gym.make("KrigChoose-v0")
        single.reset(seed=4 + game)
        for _ in range(30):
            single.step(0)
        assert state == single.get_state()
        table = [laid.card for laid in state.table]
        held = [card for cards in state.hands + state.piles for card in cards]
        assert sorted(table + held) == env.rules.deck


@for_envs()
def test_there_is_nothing_to_look_at_before_the_first_reset(make):
    env = make()
    for look in (env.get_state, env.get_view):
        with pytest.raises(ResetNeeded):
            look()


def test_the_view_is_the_one_that_a_simple_policy_is_given():
    given = []

    @krig_env.simple_policy(memory=True)
    def watcher(view):
        given.append(fields_of(view))
        return 0

    env = gym.make("KrigChoose-v0", seat=1)
    env.reset(seed=0)
    for _ in range(60):
        env.step(0)
    env.suggest(watcher)
    assert given == [fields_of(env.get_view())]


def test_the_view_does_not_change_with_the_hidden_cards():
    env = gym.make(V1)
    env.reset(seed=0)
    for _ in range(10):
        env.step(0)
    view = fields_of(env.get_view())
    state = env.get_state()
    env.resample(seed=1)
    assert env.get_state() != state
    assert fields_of(env.get_view()) == view


def test_where_every_seat_is_an_agent_each_has_its_own_view():
    seats = krig_env.seats_env(2, id="KrigChoose-v0", players=3)
    rows = krig_env.sb3_env(6, id="KrigChoose-v0", players=3, opponent="self")
    table = krig_env.parallel_env(id="KrigChoose-v0", players=3)
    for env in (seats, rows, table):
        reset(env, seed=0)
    hands = [state.hands for state in seats.get_state()]
    assert [tuple(view.hand for view in game) for game in seats.get_view()] == hands
    assert [view.hand for view in rows.get_view()] == [*hands[0], *hands[1]]
    assert [state.hands for state in rows.env_method("get_state", indices=[2, 3])] == hands
    assert table.get_view()["player_2"].hand == hands[0][2]


def test_the_classic_game_has_a_state_and_a_view_without_hands():
    env = gym.make("Krig-v0", deal=DEAL)
    env.reset(seed=0)
    env.step(0)
    assert (env.get_state().hands, env.get_state().face_down) == (((), ()), True)
    assert (env.get_view().hand, env.get_view().last_up) == ((), (9, 9))


def test_observe_after_the_last_step_says_how_the_game_ended():
    env = gym.make(V1, deal=[[9], [2]])
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    np.testing.assert_equal(env.observe(), (observation, info))
