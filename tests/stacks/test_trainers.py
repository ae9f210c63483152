"""Other people's libraries, run for real by `make stacks`, with the recipes in the manual."""

import re
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import pytest
import torch
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from torchrl.envs import GymEnv, check_env_specs, default_info_dict_reader

import krig_env

SMALL = {"ranks": 4, "suits": 2, "max_rounds": 12}
NUMERIC = [
    ("KrigChoose-v1", SMALL),
    ("KrigMemoryEasy-v0", SMALL),
    ("Krig-v0", SMALL | {"numeric_info": True}),
]
PAGE = Path(__file__).parents[2] / "docs" / "libraries.md"


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize("name", [name for name in gym.registry if name.startswith("Krig")])
def test_torchrl_builds_every_id_and_rolls_out(name):
    env = GymEnv(name, **SMALL)
    check_env_specs(env)
    env.set_seed(0)
    assert env.rollout(500)["next", "done"][-1]


@pytest.mark.parametrize(("name", "keywords"), NUMERIC)
def test_torchrl_reads_the_action_mask(name, keywords):
    env = GymEnv(name, **keywords).set_info_dict_reader(default_info_dict_reader(["action_mask"]))
    env.set_seed(0)
    assert env.rollout(500)["action_mask"][:, 0].all()


@pytest.mark.parametrize(("name", "keywords"), NUMERIC)
def test_a_tianshou_collector_stacks_the_info(name, keywords):
    from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
    from tianshou.utils.net.common import Net

    envs = DummyVectorEnv([lambda: gym.make(name, **keywords)] * 3)
    space = envs.action_space[0]
    shape = envs.observation_space[0].shape
    policy = DiscreteQLearningPolicy(
        model=Net(state_shape=shape, action_shape=int(space.n)), action_space=space
    )
    buffer = VectorReplayBuffer(900, 3)
    collector = Collector(policy, envs, buffer)
    collector.reset(gym_reset_kwargs={"seed": 0})
    assert collector.collect(n_step=300).n_collected_episodes > 10
    steps = buffer[buffer.sample_indices(0)]
    assert ((steps.info.outcome > 0) == steps.done).all()


@pytest.mark.filterwarnings("ignore:.*is set to None")
@pytest.mark.parametrize(("name", "keywords"), NUMERIC)
def test_minari_stores_episodes_with_their_info_and_rebuilds_the_env(name, keywords):
    env = minari.DataCollector(gym.make(name, **keywords), record_infos=True)
    for seed, options in ((0, None), (None, None), (None, {"minari_autoseed": False})):
        env.reset(seed=seed, options=options)
        while not any(env.step(0)[2:4]):
            pass
    dataset = env.create_dataset("krig/test-v0")
    assert [episode.infos["outcome"][-1] > 0 for episode in dataset] == [True] * 3
    assert np.array_equal(
        dataset.recover_environment().reset(seed=0)[0], dataset[0].observations[0]
    )
    assert isinstance(dataset.recover_environment().unwrapped.rules, krig_env.Rules)


@pytest.mark.parametrize(("name", "keywords"), NUMERIC)
def test_gymnasiums_converters_give_tensors(name, keywords):
    env = gym.wrappers.NumpyToTorch(gym.make(name, **keywords))
    envs = gym.wrappers.vector.NumpyToTorch(gym.make_vec(name, 3, **keywords))
    for one, action in ((env, torch.tensor(0)), (envs, torch.zeros(3, dtype=torch.int64))):
        info = one.reset(seed=0)[1]
        while not info["outcome"].any():
            info = one.step(action)[4]
        assert all(isinstance(value, torch.Tensor) for value in info.values())


@pytest.mark.filterwarnings("ignore:.*is set to None")
def test_the_manuals_recipes_run():
    blocks = re.findall(r"```py\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    assert len(blocks) >= 2
    for block in blocks:
        exec(block, names)
