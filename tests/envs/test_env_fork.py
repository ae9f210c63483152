"""`env.fork` and `env.resample`. The engine's tests check which cards a world may hold."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from env_adapters import V1
from gymnasium.utils.env_checker import data_equivalence

from krig_env.envs.single import KrigEnv


def in_mid_game(env):
    env.reset(seed=0)
    for _ in range(40):
        env.step(1)
    return env


@pytest.mark.parametrize("seat", [0, 1])
def test_copy_i_plays_on_as_the_env_resampled_with_seed_plus_i(seat):
    env = in_mid_game(gym.make(V1, opponent="counter", reward="shaped", seat=seat))
    before = env.get_state()
    copies = env.fork(3, seed=7)
    twins = [copy.deepcopy(env) for _ in range(3)]
    for i, twin in enumerate(twins):
        twin.resample(7 + i)
    for _ in range(20):
        observations, rewards, *_ = copies.step([2] * 3)
        for i, twin in enumerate(twins):
            observation, reward, *_ = twin.step(2)
            assert data_equivalence(observation, observations[i], exact=True)
            assert reward == rewards[i]
    assert len(set(copies.get_state())) == 3
    assert env.get_state() == before


def test_the_real_opponent_plays_in_the_copies_and_remembers_what_a_spectator_would():
    shown = []

    def opponent(observations, masks):
        shown.append(observations)
        return np.zeros(len(masks), int)

    opponent.observation = "memory"
    env = gym.make(
        "KrigChoose-v0", opponent=opponent, observation="memory", deal=[[9] * 4, [2] * 4]
    )
    env.reset(seed=0)
    env.step(0)
    env.fork(2, seed=0).step([0, 0])
    known = shown[-1][:, env.observation_fields["known"]].reshape(2, 2, 13)
    agents_cards = known[:, 1]
    assert (agents_cards[:, [2 - 2, 9 - 2]] > 0).all()  # it has seen the agent take a 2 and a 9


def test_a_forks_spec_rebuilds_its_env():
    env = gym.make(V1, opponent="counter", ranks=5, seat=1)
    env.reset(seed=0)
    again = gym.make(env.fork(2, 0).get_attr("spec")[0])
    assert (again.opponent, again.seat) == ("counter", 1)
    assert (again.rules, again.obs_spec) == (env.rules, env.obs_spec)


@pytest.mark.parametrize("name", ["step", "reset", "observe", "action_masks", "resample"])
def test_a_subclass_whose_change_the_copies_would_lose_cannot_be_forked(name):
    def changed(self, *args, **keywords):
        return getattr(KrigEnv, name)(self, *args, **keywords)

    subclass = type("Changed", (KrigEnv,), {name: changed})
    env = in_mid_game(subclass(variant="choose"))
    with pytest.raises(TypeError, match=rf"Changed has its own {name}\(\).*deepcopy"):
        env.fork(2)
    twin = copy.deepcopy(env)
    twin.resample(0)
    assert type(twin) is subclass


def test_an_env_whose_step_was_replaced_cannot_be_forked():
    env = in_mid_game(gym.make(V1))
    env.step = lambda action: KrigEnv.step(env, 0)
    with pytest.raises(TypeError, match="its own step"):
        env.fork(2)


def test_a_subclass_that_only_sets_keywords_can_be_forked():
    class Short(KrigEnv):
        def __init__(self):
            super().__init__(variant="choose", max_rounds=500)

    assert in_mid_game(Short()).fork(2, 0).rules.max_rounds == 500
