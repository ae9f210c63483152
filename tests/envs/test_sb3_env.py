"""Stable-Baselines3, on the native `VecEnv` and on the single env as it is."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import krig_env

SMALL = {"variant": "choose", "ranks": 3, "suits": 3, "max_rounds": 12}
QUICK = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "seed": 0}


def test_it_equals_a_dummy_vec_env_of_monitored_envs():
    keywords = SMALL | {"opponent": "random", "reward": "shaped"}
    envs = [krig_env.sb3_env(4, **keywords), make_vec_env("Krig-v0", 4, env_kwargs=keywords)]
    for env in envs:
        env.seed(3)
        env.set_options([{}, {"deal": [[2, 3], [4]]}, {}, {}])
    assert data_equivalence(envs[0].reset(), envs[1].reset())
    ends = set()
    for actions in np.random.default_rng(0).integers(3, size=(300, 4)):
        native, plain = (env.step(actions) for env in envs)
        for one, other in zip(native[3], plain[3], strict=True):
            if "episode" in one:
                ends.add(one["end"])
                assert one["episode"] | {"t": 0} == pytest.approx(
                    other.pop("episode") | {"t": 0}, abs=1e-6
                )
                del one["episode"]
        assert data_equivalence(native, tuple(plain), exact=True)
        assert data_equivalence(envs[0].reset_infos, envs[1].reset_infos)
        assert data_equivalence(*map(get_action_masks, envs))
    assert ends == {"won", "lost", "draw", "cap"}


def test_the_step_limit_is_a_truncation():
    env = krig_env.sb3_env(2, seed=0, variant="choose", max_episode_steps=3)
    env.reset()
    steps = [env.step(np.zeros(2, int)) for _ in range(3)]
    assert [step[2].tolist() for step in steps] == [[False] * 2, [False] * 2, [True] * 2]
    assert (steps[2][3][0]["TimeLimit.truncated"], steps[2][3][0]["end"]) == (True, "cap")


class Results(gym.Wrapper):
    """Notes who really won each episode, from the cards."""

    def __init__(self, env):
        super().__init__(env)
        self.wins = []

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            state = self.unwrapped.get_state()
            holds_cards = [
                bool(hand + pile) for hand, pile in zip(state.hands, state.piles, strict=True)
            ]
            self.wins.append(terminated and holds_cards == [True, False])
        return observation, reward, terminated, truncated, info


@pytest.mark.parametrize("numeric_info", [False, True])
def test_the_success_rate_under_a_time_limit_is_the_true_one(numeric_info):
    keywords = {"ranks": 4, "suits": 2, "max_episode_steps": 6, "numeric_info": numeric_info}
    env = Results(gym.make("KrigChoose-v0", **keywords))
    model = PPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(256)
    assert list(model.ep_success_buffer) == env.wins
    assert any(env.wins)
    assert any(episode["r"] == 0 and episode["l"] == 6 for episode in model.ep_info_buffer)


def test_the_rest_of_the_protocol():
    env = krig_env.sb3_env(3, seed=0, variant="choose", render_mode="rgb_array")
    env.reset()
    assert env.get_attr("render_mode", [0, 1]) == ["rgb_array"] * 2
    assert (env.has_attr("action_masks"), env.has_attr("nonsense")) == (True, False)
    assert env.env_method("suggest", "highest", indices=2) == [env.suggest("highest")[2]]
    assert env.env_method("set_opponent", "striker", indices=[1]) == [None]
    assert env.get_attr("opponent") == ["top", "striker", "top"]
    assert [image.shape for image in env.get_images()] == [(352, 800, 3)] * 3
    assert env.render().ndim == 3


@pytest.mark.filterwarnings("error:Evaluation environment")
@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_training_logs_episodes_and_evaluation_keeps_to_the_mask(algorithm):
    model = algorithm("MlpPolicy", VecNormalize(krig_env.sb3_env(4, **SMALL)), **QUICK).learn(256)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) > 10
    legal = []

    def check(names, _):
        if "action_masks" in names:
            legal.append(names["action_masks"][names["i"], names["actions"][names["i"]]])

    masked = algorithm is MaskablePPO
    evaluate_policy(model, krig_env.sb3_env(2, seed=0, **SMALL), callback=check, use_masking=masked)
    assert all(legal)
    assert bool(legal) == masked


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, DQN])
def test_the_single_env_trains_as_it_is(algorithm):
    settings = {"learning_starts": 10, "seed": 0} if algorithm is DQN else QUICK
    model = algorithm("MlpPolicy", gym.make("Krig-v0", **SMALL), **settings).learn(128)
    assert len(model.ep_success_buffer) > 3


def test_an_id_alone_trains_and_eval_callback_logs_success():
    callback = EvalCallback(make_vec_env("Krig-v0", env_kwargs={"variant": "choose"}), eval_freq=64)
    model = PPO("MlpPolicy", "KrigChoose-v0", **QUICK)
    logged = {}

    class Spy(KVWriter):
        def write(self, values, *_, **__):
            logged.update(values)

    model.set_logger(Logger(None, [Spy()]))
    model.learn(64, callback)
    assert 0 <= logged["eval/success_rate"] <= 1


def test_masks_and_registration_work_in_spawned_workers():
    spawn = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "spawn"}}
    env = make_vec_env("krig_env:Krig-v0", 2, env_kwargs=SMALL, **spawn)
    try:
        assert len(MaskablePPO("MlpPolicy", env, **QUICK).learn(128).ep_info_buffer) > 3
    finally:
        env.close()
