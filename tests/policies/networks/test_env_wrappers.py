"""Which envs and wrappers a network may have learned in."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from helpers import QUICKEST_START
from pettingzoo.utils import BaseParallelWrapper
from small_networks import LAYERS, OBSERVATIONS, RULES, SMALL, small_env
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecCheckNan,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import krig_env
from krig_env import KrigError, Network, from_sb3
from krig_env.envs.single import KrigEnv


class Halved(gym.ObservationWrapper):
    def observation(self, observation):
        return observation / 2


class Reversed(gym.Wrapper):
    def step(self, action):
        return self.env.step(2 - action)


class ReversedMonitor(Monitor):
    def step(self, action):
        return super().step(2 - action)


class ReversedEnv(KrigEnv):
    def step(self, action):
        return super().step(2 - action)


class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class TwoStepsInOne(Doubled):
    def step(self, action):
        super().step(action)
        return super().step(action)


def vector_env():
    return gym.make_vec("KrigChoose-v1", 2, **SMALL)


def sb3_env():
    return krig_env.sb3_env(2, id="KrigChoose-v1", **SMALL)


def refusal(name):
    return pytest.raises(KrigError, match=rf"wrapper {name},.*evaluate\(agent, make_env=\.\.\.\)")


@pytest.mark.parametrize("env", ["CartPole-v1", "Nothing-v0", None, 3])
def test_the_env_must_be_ours(env):
    with pytest.raises(KrigError, match="env must be an env of krig-env"):
        Network(LAYERS, "tanh", env)


@pytest.mark.parametrize(
    "make",
    [
        small_env,
        vector_env,
        sb3_env,
        lambda: gym.make_vec("KrigChoose-v1", 2, vectorization_mode="sync", **SMALL),
        lambda: krig_env.seats_env(2, id="KrigChoose-v1", **SMALL),
        lambda: krig_env.parallel_env(id="KrigChoose-v1", **SMALL),
        lambda: gym.make("KrigChoose-v1", max_episode_steps=50, disable_env_checker=False, **SMALL),
        lambda: wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(small_env())),
        lambda: wrappers.NormalizeReward(wrappers.ClipReward(small_env(), -1, 1)),
        lambda: Doubled(krig_env.RecordGame(small_env())),
        lambda: wrappers.vector.RecordEpisodeStatistics(vector_env()),
        lambda: wrappers.vector.NormalizeReward(wrappers.vector.ClipReward(vector_env(), -1, 1)),
        lambda: VecCheckNan(VecMonitor(DummyVecEnv([small_env]))),
        lambda: VecNormalize(sb3_env(), norm_obs=False),
    ],
)
def test_an_env_whose_wrappers_change_nothing_gives_its_setting(make):
    policy = Network(LAYERS, "tanh", make())
    assert (policy.rules, policy.observation, policy.sort_hand) == (RULES, "odds", True)
    assert policy.normalization is None


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        ("MaxAndSkipObservation", wrappers.MaxAndSkipObservation),
        ("StickyAction", lambda env: wrappers.StickyAction(env, 0.5)),
        ("DelayObservation", lambda env: wrappers.DelayObservation(env, 1)),
        ("Halved", Halved),
        ("Reversed", Reversed),
        ("Reversed", lambda env: Monitor(Reversed(env))),
        ("ReversedMonitor", ReversedMonitor),
        ("TwoStepsInOne", TwoStepsInOne),
        ("ReversedEnv", lambda env: ReversedEnv(**env.spec.kwargs)),
        ("VecFrameStack", lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 1)),
        ("VecFrameStack", lambda _: VecNormalize(VecFrameStack(sb3_env(), 4))),
    ],
)
def test_any_other_wrapper_is_refused_by_name(name, wrap):
    with refusal(name):
        Network(LAYERS, "tanh", wrap(small_env()))
    with refusal(name):
        from_sb3(PPO("MlpPolicy", wrap(small_env())))


@pytest.mark.skipif(not hasattr(wrappers, "RepeatAction"), reason="needs a newer Gymnasium")
def test_repeated_actions_are_refused():
    with refusal("RepeatAction"):
        from_sb3(PPO("MlpPolicy", wrappers.RepeatAction(small_env(), 2)))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("FrameStackObservation", lambda: wrappers.FrameStackObservation(small_env(), 2)),
        ("TransformAction", lambda: wrappers.vector.TransformAction(vector_env(), np.flip)),
        (
            "BaseParallelWrapper",
            lambda: BaseParallelWrapper(krig_env.parallel_env(id="KrigChoose-v1", **SMALL)),
        ),
    ],
)
def test_wrappers_of_the_other_kinds_of_env_are_refused_too(name, make):
    with refusal(name):
        Network(LAYERS, "tanh", make())


def test_a_wrapper_that_an_id_adds_is_refused(monkeypatch):
    spec = wrappers.MaxAndSkipObservation(small_env()).spec
    monkeypatch.setitem(gym.registry, "Skipping-v0", spec)
    with refusal("MaxAndSkipObservation"):
        Network(LAYERS, "tanh", "Skipping-v0")


def test_naming_a_plain_env_vouches_for_a_wrapper():
    model = PPO("MlpPolicy", VecNormalize(DummyVecEnv([lambda: Reversed(small_env())])))
    assert from_sb3(model, env=small_env()).normalization is not None


@pytest.mark.parametrize(
    "batch",
    [
        lambda makers: SubprocVecEnv(makers, QUICKEST_START),
        gym.vector.AsyncVectorEnv,
        gym.vector.SyncVectorEnv,
    ],
)
def test_wrappers_are_found_in_any_batch(batch):
    def network_behind(*each):
        with closing(batch([lambda wrap=wrap: wrap(small_env()) for wrap in each])) as env:
            env.reset()
            return Network(LAYERS, "tanh", env)

    small_env().reset()  # so that the workers inherit its machine code
    assert network_behind(Monitor, Doubled).normalization is None
    normalized = network_behind(wrappers.NormalizeObservation, wrappers.NormalizeObservation)
    assert normalized.normalization is not None
    for wrapper in (Halved, Reversed):
        with refusal(wrapper.__name__):
            network_behind(Monitor, wrapper)


def test_a_network_repeats_the_normalization_of_its_env():
    single = wrappers.NormalizeObservation(small_env())
    vector = wrappers.vector.NormalizeObservation(vector_env())
    sb3s = VecNormalize(sb3_env(), clip_obs=2)
    for seed in range(9):
        single.reset(seed=seed)
        vector.reset(seed=seed)
        sb3s.seed(seed)
        sb3s.reset()
    single.update_running_mean = False
    vector.update_running_mean = False
    for env, normalize in (
        (single, single.observation),
        (vector, vector.observations),
        (sb3s, sb3s.normalize_obs),
    ):
        inputs = Network(LAYERS, "tanh", env).inputs(OBSERVATIONS)
        assert inputs == pytest.approx(normalize(OBSERVATIONS), rel=1e-4, abs=1e-4)


def test_two_normalizations_are_refused():
    env = VecNormalize(DummyVecEnv([lambda: wrappers.NormalizeObservation(small_env())]))
    with pytest.raises(KrigError, match="twice"):
        Network(LAYERS, "tanh", env)
