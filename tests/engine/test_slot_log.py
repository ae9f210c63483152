"""The log of slots, and the beliefs that are replayed from it."""

import copy
import pickle

import generate
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules, batch_policy
from krig_env.engine import Games, ObservationSpec, Stepper, slot_log
from krig_env.policies.players import player_for
from krig_env.policies.seating import Seating

STALLING = Rules(variant="choose", refill="each")


def batch(rules, size=4, seed=0, **keywords):
    """Return a stepper of dealt games in which every seat is an agent."""
    games = Games(rules, size, agents=range(rules.players), **keywords)
    games.start(seed, np.arange(size))
    return Stepper(games)


def assert_same_beliefs(games, other):
    assert games.beliefs.shape == (len(games), games.rules.players + 1)
    for name in games.beliefs.dtype.names:
        np.testing.assert_array_equal(games.beliefs[name], other.beliefs[name], name)


@settings(max_examples=120)
@given(generate.rules(), generate.seeds, st.integers(0, 70))
def test_a_belief_by_replay_is_that_of_an_observer_who_followed_the_game(rules, seed, layers):
    """Also in games that have ended, and in those that were dealt after them."""
    late = batch(rules, seed=seed)
    followed = batch(rules, seed=seed)
    followed.games.remember(spectator=True)
    rng = np.random.default_rng(seed)
    for layer in range(layers + 5):
        if layer == layers // 2:
            late.games.remember([1])
        if layer == layers:
            late.games.remember(spectator=True)
        actions = rng.integers(rules.slots, size=(4, rules.players))
        late.step(actions)
        followed.step(actions)
    assert_same_beliefs(late.games, followed.games)


def test_a_game_with_a_deal_of_its_own_is_replayed_from_that_deal():
    rules = Rules(variant="choose", ranks=4, suits=2)
    late, followed = batch(rules), batch(rules)
    followed.games.remember(spectator=True)
    for stepper in (late, followed):
        stepper.games.start(7, 0, np.array([2]), deal=[[5, None, 3, 2], [4, 4, None]], shuffle=True)
        for _ in range(3):
            stepper.step(np.ones((4, 2), int))
    late.games.remember(spectator=True)
    assert_same_beliefs(late.games, followed.games)
    assert late.games.history.origin(2).shuffle
    late.games.start(7, 0)
    assert late.games.history.origin(2).deal is None


@pytest.mark.parametrize(("players", "hand"), [(2, 2), (2, 3), (3, 3), (8, 8)])
def test_the_log_holds_every_slot_of_games_that_outlast_its_ring(players, hand):
    rules = Rules(players, suits=32, variant="choose", hand=hand)
    stepper = batch(rules, size=2)
    layers = 2 * slot_log.RING_LAYERS + 77
    actions = np.random.default_rng(0).integers(hand, size=(layers, 2, players))
    for one in actions:
        stepper.step(one)
    assert stepper.games.read("layers").tolist() == [layers] * 2
    for games in (stepper.games, pickle.loads(pickle.dumps(stepper.games))):
        np.testing.assert_equal(games.history.slots_laid(1), actions[:, 1])
    assert stepper.games.beliefs is None

    again = Games(rules)
    again.start(0, 1)
    again.lay_slots(actions[:, 1])
    assert again.piles() == stepper.games.piles(1)
    np.testing.assert_equal(again.history.slots_laid(), actions[:, 1])


def test_a_single_envs_quick_step_keeps_the_log_too():
    games = Games(Rules(suits=32, variant="choose"), agents=range(1))
    games.start(0, 0)
    stepper = Stepper(games)
    actions = np.random.default_rng(0).integers(3, size=3000)
    for layer, action in enumerate(actions.tolist()):
        if layer == 1500:
            stepper = copy.deepcopy(stepper)
        stepper.step_one(action)
    np.testing.assert_equal(stepper.games.history.slots_laid()[:, 0], actions)


def test_games_that_outgrow_the_log_go_over_to_live_beliefs(monkeypatch):
    monkeypatch.setattr(slot_log, "ARCHIVE_BYTES", 0)
    monkeypatch.setattr(slot_log, "ARCHIVE_BYTES_PER_GAME", 600)
    rules = Rules(suits=32, variant="choose")
    late, followed = batch(rules), batch(rules)
    followed.games.remember(spectator=True)
    for actions in np.random.default_rng(0).integers(3, size=(2500, 4, 2)):
        late.step(actions)
        followed.step(actions)
    assert not late.games.history.is_logged()
    assert_same_beliefs(late.games, followed.games)
    with_state = player_for(
        batch_policy(observation="table", state_size=1)(lambda *_: pytest.fail("it was asked"))
    )
    with pytest.raises(RuntimeError, match="too long to be played again"):
        Seating(late.games).assign_seat(1, with_state)
    late.games.start(1, 0)
    assert late.games.history.is_logged()
    Seating(late.games).assign_seat(1, with_state)


def test_a_batch_without_a_log_refuses_to_make_up_a_belief():
    stepper = batch(STALLING, keeps_log=False)
    stepper.step(np.zeros((4, 2), int))
    with pytest.raises(RuntimeError, match="log of slots"):
        stepper.games.observe(0, ObservationSpec("odds"))


def test_a_default_game_with_its_log_takes_under_twice_the_room_of_its_record():
    stepper = batch(Rules(variant="choose"), size=256)
    for actions in np.random.default_rng(0).integers(3, size=(1500, 256, 2)):
        stepper.step(actions)
    assert stepper.games.nbytes < 2 * stepper.games.state.nbytes
