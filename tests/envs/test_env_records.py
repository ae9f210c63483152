"""`RecordGame` and `env_at`."""

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import V1
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence

from krig_env import KrigError, RecordGame, Rules, Tabular, env_at
from krig_env.formats.records import load_record


class Thrice(gym.Wrapper):
    """Repeats each action, as a frame skip does."""

    def step(self, action):
        self.env.step(action)
        self.env.step(action)
        return self.env.step(action)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.json"


def at_the_end_of(path, **keywords):
    return env_at(path, load_record(path)["layers"], **keywords)


def recorded(path, steps, **keywords):
    env = RecordGame(gym.make(V1, **keywords))
    env.reset(seed=2)
    for number in range(steps):
        env.step(number % 3)
    env.save(path)
    return env.unwrapped


def test_a_game_is_recorded_outside_a_wrapper_that_skips_steps(path):
    env = RecordGame(Thrice(gym.make(V1, opponent="random")))
    env.reset(seed=0)
    for number in range(10):
        env.step(number % 3)
    env.save(path)
    assert load_record(path)["layers"] == 30
    assert at_the_end_of(path).get_state() == env.unwrapped.get_state()


def test_a_game_is_recorded_outside_a_wrapper_that_resets_by_itself(path):
    env = RecordGame(gym.wrappers.Autoreset(gym.make(V1, max_episode_steps=7)))
    env.reset(seed=0, options={"deal": [Rules().deck[::2], Rules().deck[1::2]]})
    for _ in range(2 * 8 + 3):
        env.step(2)
    env.save(path)
    record = load_record(path)
    assert (record["game"], record["layers"], record["deal"]) == (2, 3, None)
    assert at_the_end_of(path).get_state() == env.unwrapped.get_state()


def test_only_a_game_that_was_dealt_is_recorded(path):
    env = RecordGame(gym.make(V1))
    with pytest.raises(ResetNeeded):
        env.save(path)
    env.reset(seed=0)
    env.unwrapped.resample(0)
    with pytest.raises(ValueError, match="resample"):
        env.save(path)
    assert not path.exists()
    env.reset()
    env.step(0)
    env.save(path)
    assert load_record(path)["layers"] == 1


@pytest.mark.parametrize("seat", [0, 1])
def test_env_at_plays_on_as_the_recorded_env_does(path, seat):
    keywords = {"opponent": "counter", "reward": "shaped", "seat": seat}
    original = recorded(path, 30, **keywords)
    env = env_at(path, 30, **keywords)
    assert data_equivalence(env.observe(), original.observe(), exact=True)
    for _ in range(20):
        assert data_equivalence(env.step(1), original.step(1), exact=True)
    assert data_equivalence(env.reset(), original.reset(), exact=True)
    assert gym.make(env.spec).seat == seat


def test_env_at_takes_over_the_slots_of_its_record(path):
    recorded(path, 30)
    first_slots = load_record(path)["slots"]
    env = RecordGame(env_at(path, 10))
    env.step(0)
    env.save(path)
    record = load_record(path)
    assert record["layers"] == 11
    assert [slots[:10] for slots in record["slots"]] == [slots[:10] for slots in first_slots]


def test_env_at_the_end_of_a_game_needs_a_reset(path):
    recorded(path, 1, deal=[[9], [2]])
    with pytest.raises(ResetNeeded):
        at_the_end_of(path).step(0)


def test_tabular_knows_the_hand_of_an_env_in_mid_game(path):
    recorded(path, 0, deal=[[9, 14, 2], [3, 4, 5]])
    env = Tabular(env_at(path, 0, sort_hand=False))
    env.step(2)
    assert np.array_equal(env.unwrapped.get_state().hands[0], [9, 2])


@pytest.mark.parametrize("keywords", [{"rules": Rules()}, {"ranks": 5}, {"deal": [[2], [3]]}])
def test_env_at_refuses_another_game(path, keywords):
    recorded(path, 1)
    with pytest.raises(KrigError, match=f"{next(iter(keywords))} cannot change the game"):
        env_at(path, 0, **keywords)
