"""`evaluate(model, make_env=...)` with the models and the wrappers of Stable-Baselines3."""

from dataclasses import asdict
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecCheckNan,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import krig_env
from krig_env import KrigError, Rules, evaluate, from_sb3

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
THREE_SEATS = Rules(variant="choose", players=3, ranks=4, suits=3, max_rounds=25)


def native(rules=SMALL, **keywords):
    return krig_env.sb3_env(16, id="KrigChoose-v0", **asdict(rules), **keywords)


def single(rules=SMALL, **keywords):
    return gymnasium.make("krig_env:KrigChoose-v0", **asdict(rules), **keywords)


def dummy(rules=SMALL, **keywords):
    return DummyVecEnv([partial(single, rules, **keywords)] * 3)


def untrained(algorithm, env, policy="MlpPolicy", **keywords):
    """Return a model with large random weights, so that its choice depends on what it sees."""
    model = algorithm(policy, env, seed=0, device="cpu", **keywords)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)
    return model


def points(agent, rules=None, make_env=None):
    report = evaluate(agent, rules, games=90, seed=2, opponent="random", make_env=make_env)
    return report.matches, report.deal_scores().tolist()


@pytest.mark.parametrize("make", [native, dummy, single])
@pytest.mark.parametrize("rules", [SMALL, THREE_SEATS], ids=["two seats", "three seats"])
def test_a_model_gets_the_same_figures_by_either_way(make, rules):
    model = untrained(PPO, native(rules))
    assert points(model, make_env=partial(make, rules)) == points(from_sb3(model))


@pytest.mark.parametrize(
    ("algorithm", "keywords"),
    [
        (DQN, {"buffer_size": 100}),
        (MaskablePPO, {}),
        (RecurrentPPO, {"policy": "MlpLstmPolicy", "policy_kwargs": {"lstm_hidden_size": 8}}),
    ],
    ids=["DQN", "MaskablePPO", "RecurrentPPO"],
)
def test_masks_and_recurrent_state_reach_the_models_that_take_them(algorithm, keywords):
    model = untrained(algorithm, native(), **keywords)
    expected = points(from_sb3(model))
    assert points(model, make_env=native) == expected
    assert expected != points("top", SMALL)


@pytest.mark.parametrize("make", [native, dummy])
def test_a_game_that_a_time_limit_ends_early_is_refused(make):
    with pytest.raises(KrigError, match="ended a game early"):
        points(untrained(PPO, native()), make_env=partial(make, max_episode_steps=3))


@pytest.mark.parametrize("through", ["action_masks", "env_method"])
def test_the_masks_are_the_outermost_wrappers(through):
    def only_first(wrapper, *_):
        return np.tile([True, False, False], (wrapper.num_envs, 1))

    def make_env(**keywords):
        masking = type("Masking", (VecCheckNan,), {through: only_first})
        return VecMonitor(masking(native(**keywords)))

    model = untrained(MaskablePPO, native())
    assert points(model, make_env=make_env) == points("top", SMALL)


def test_an_env_that_sorts_the_hand_otherwise_than_the_models_own_is_refused():
    model = untrained(PPO, native(sort_hand=True))
    with pytest.raises(KrigError, match="build it with sort_hand=True"):
        points(model, make_env=native)


@pytest.mark.parametrize("frames", [1, 2])
def test_an_env_without_the_normalizer_that_the_model_learned_behind_is_refused(frames, tmp_path):
    def make_env(**keywords):
        return VecFrameStack(native(**keywords), frames)

    model = untrained(PPO, VecNormalize(make_env()), n_steps=8, batch_size=128, n_epochs=1)
    model.learn(128).save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    for agent in (model, loaded, PPO.load(tmp_path / "model", env=make_env())):
        with pytest.raises(KrigError, match="learned behind VecNormalize"):
            points(agent, make_env=make_env)


def test_a_frame_stack_starts_empty_in_each_game():
    """The policy keeps the same three frames in its state, which is 0 at each deal."""

    def make_env(**keywords):
        return VecFrameStack(native(**keywords), 3)

    model = untrained(PPO, make_env())
    width = native().observation_space.shape[0]

    def stacking(observations, masks, frames):
        frames[:, :-width] = frames[:, width:]
        frames[:, -width:] = observations
        return model.predict(frames, deterministic=True)[0]

    stacking.state_size = 3 * width
    assert points(model, make_env=make_env) == points(stacking, SMALL)


def test_vec_normalize_must_be_loaded_and_frozen(tmp_path):
    model = untrained(PPO, VecNormalize(native()), n_steps=8, batch_size=128, n_epochs=1)
    model.learn(128)
    model.get_env().save(tmp_path / "statistics.pkl")

    def loaded(training, **keywords):
        env = VecNormalize.load(tmp_path / "statistics.pkl", native(**keywords))
        env.training = training
        return env

    assert points(model, make_env=partial(loaded, False)) == points(from_sb3(model))
    with pytest.raises(KrigError, match="still learning"):
        points(model, make_env=partial(loaded, True))
    with pytest.raises(KrigError, match="lacks the statistics"):
        points(model, make_env=lambda **keywords: VecNormalize(native(**keywords)))


def test_normalizing_the_reward_alone_changes_nothing():
    def make_env(**keywords):
        return VecNormalize(native(**keywords), norm_obs=False)

    model = untrained(PPO, native())
    assert points(model, make_env=make_env) == points(from_sb3(model))
