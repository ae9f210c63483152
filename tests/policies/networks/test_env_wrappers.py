"""Which envs and wrappers a network may have learned in."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from helpers import QUICKEST_START
from pettingzoo.utils import BaseParallelWrapper
from small_networks import LAYERS, OBSERVATIONS, RULES, SMALL, WIDTH, small_env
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
from krig_env.policies.networks.wrappers import normalizers_of, setting_of

BATCHES = [
    lambda makers: SubprocVecEnv(makers, QUICKEST_START),
    gym.vector.AsyncVectorEnv,
    gym.vector.SyncVectorEnv,
]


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


@pytest.mark.parametrize("batch", BATCHES)
def test_wrappers_are_found_in_any_batch(batch):
    def network_behind(*each):
        with closing(batch([lambda wrap=wrap: wrap(small_env()) for wrap in each])) as env:
            env.reset()
            env.reset()  # the statistics of a single one would count as new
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


def restore(wrapper):
    """Give a normalizing wrapper a mean and a variance by hand, and freeze it."""
    wrapper.obs_rms.mean = np.full(WIDTH, 0.25)
    wrapper.obs_rms.var = np.full(WIDTH, 0.03)
    wrapper.update_running_mean = False
    wrapper.training = False
    return wrapper


def behind_two_epsilons():
    normalizing = restore(wrappers.NormalizeObservation(small_env(), epsilon=0.01))
    outermost = wrappers.NormalizeReward(normalizing)
    outermost.rules = lambda: "a namesake, which cannot be pickled"
    return outermost


@pytest.mark.parametrize("batch", BATCHES)
def test_a_normalizer_is_read_from_its_own_wrapper_in_any_batch(batch):
    with closing(batch([behind_two_epsilons] * 2)) as env:
        env.reset()
        policy = Network(LAYERS, "tanh", env)
        assert [one.epsilon for one in normalizers_of(env)] == [0.01, 0.01]
    assert policy.rules == RULES
    assert policy.inputs(OBSERVATIONS) == pytest.approx((OBSERVATIONS - 0.25) / 0.2, abs=1e-6)


def test_a_model_behind_two_epsilons_keeps_its_moves():
    env = behind_two_epsilons()
    model = PPO("MlpPolicy", env, seed=0)
    moves, _ = model.predict(env.env.observation(OBSERVATIONS), deterministic=True)
    assert (from_sb3(model)(OBSERVATIONS, np.ones((len(moves), 3), bool)) == moves).all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: wrappers.NormalizeObservation(small_env()),
        lambda: wrappers.vector.NormalizeObservation(vector_env()),
        lambda: VecNormalize(sb3_env()),
    ],
)
def test_statistics_are_new_until_they_are_learned_or_restored(make):
    env = make()
    for _ in range(2):
        with pytest.raises(KrigError, match="is new, and lacks the statistics"):
            Network(LAYERS, "tanh", env)
        env.reset()
    assert Network(LAYERS, "tanh", env).normalization is not None

    restored = restore(make())
    restored.reset()
    assert Network(LAYERS, "tanh", restored).normalization.mean == pytest.approx(0.25)
    restored.obs_rms.count = 2
    assert not normalizers_of(restored)[0].is_new


def test_a_vec_normalize_that_was_switched_off_is_no_normalizer():
    env = VecNormalize(sb3_env())
    env.norm_obs = False
    assert normalizers_of(VecCheckNan(env)) == []


def test_the_setting_is_found_behind_any_wrapper():
    env = VecFrameStack(DummyVecEnv([lambda: Halved(small_env())]), 4)
    assert setting_of(env) == (RULES, ("odds", True))


def twice_normalized():
    return wrappers.NormalizeObservation(behind_two_epsilons())


@pytest.mark.parametrize(
    ("makers", "message"),
    [
        ([twice_normalized], "twice"),
        ([behind_two_epsilons, small_env], "only some envs"),
        ([small_env, lambda: small_env(sort_hand=False)], "same rules and observation"),
    ],
)
def test_a_batch_that_no_one_policy_can_repeat_is_refused(makers, message):
    with pytest.raises(KrigError, match=message):
        Network(LAYERS, "tanh", DummyVecEnv(makers))


def test_a_closed_batch_of_workers_is_refused():
    env = gym.vector.AsyncVectorEnv([small_env])
    env.close()
    with pytest.raises(KrigError, match="AsyncVectorEnv is closed"):
        Network(LAYERS, "tanh", env)


def test_a_model_is_not_shown_another_hand_than_in_its_own_env():
    model = PPO("MlpPolicy", small_env(sort_hand=False))
    with pytest.raises(KrigError, match="build it with sort_hand=False"):
        from_sb3(model, env=small_env())
