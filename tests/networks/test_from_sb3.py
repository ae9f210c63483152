"""Stable-Baselines3 models as policies, each against its own `predict`."""

import copy
import pickle
import random
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import ROOT, posix
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

import krig_env
from krig_env import Network, Rules, from_sb3, load_policy, simulate
from krig_env.core.errors import KrigError

SMALL = {"ranks": 5, "suits": 2, "max_rounds": 40}
RULES = Rules(variant="choose", **SMALL)
STORED = ROOT / "tests" / "stored"


class Squared(FlattenExtractor):
    def forward(self, observations):
        return observations**2


class Halved(gym.ObservationWrapper):
    def observation(self, seen):
        return seen / 2


def trained(kind=PPO, normalized=False, **policy):
    env = krig_env.sb3_env(4, id="KrigChoose-v1", **SMALL)
    env = VecNormalize(env, clip_obs=2) if normalized else env
    more = {"buffer_size": 200, "learning_starts": 32} if kind in (DQN, QRDQN) else {"n_steps": 16}
    more |= {"n_epochs": 1, "batch_size": 64} if "PPO" in kind.__name__ else {}
    name, policy = "MlpPolicy", {"net_arch": [16, 16]} | policy
    if kind is RecurrentPPO:
        name, policy = "MlpLstmPolicy", policy | {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    model = kind(name, env, seed=0, policy_kwargs=policy, device="cpu", **more).learn(64)
    for weights in model.policy.parameters():  # so that its choice depends on what it sees
        torch.nn.init.normal_(weights, std=0.5)
    return model


def predicted_games(model, games):
    """The winners when `predict` itself plays seat 0, and how often it took each slot."""
    env, scaling = gym.make("KrigChoose-v1", **SMALL), model.get_vec_normalize_env()
    results, slots = [], []
    for game in range(games):
        (seen, info), state, over = env.reset(seed=None if game else 3), None, False
        while not over:
            more = {"action_masks": info["action_mask"]} if isinstance(model, MaskablePPO) else {}
            seen = scaling.normalize_obs(seen) if scaling else seen
            slot, state = model.predict(seen, state, deterministic=True, **more)
            seen, _, *flags, info = env.step(slot)
            over, slots = any(flags), [*slots, int(slot)]
        results.append((bool(info["is_success"]), int(info["rounds"])))
    return results, slots


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("kind", [PPO, A2C, DQN, MaskablePPO, QRDQN, RecurrentPPO])
def test_a_policy_plays_the_games_that_predict_plays(kind, normalized, tmp_path):
    model = trained(kind, normalized)
    policy, (expected, slots) = from_sb3(model), predicted_games(model, 12)
    assert len(set(slots)) > 1
    model.learn(64)  # the policy is a snapshot
    assert isinstance(policy, Network) == (kind is not RecurrentPPO)
    if isinstance(policy, Network):
        policy.save(tmp_path / "mine.safetensors")
        policy = tmp_path / "mine.safetensors"
    games = [krig_env.play(RULES, seed=3, game=n, policies=[policy, "top"]) for n in range(12)]
    assert [(game.winner == 0, game.rounds) for game in games] == expected


@pytest.mark.parametrize("extractor", [FlattenExtractor, Squared])
@pytest.mark.parametrize("kind", [PPO, MaskablePPO, DQN, QRDQN])
def test_sampling_has_the_chances_that_predict_has(kind, extractor):
    """1,000 draws have a standard error of at most 1.6 points, and we allow four."""
    model = trained(kind, features_extractor_class=extractor)
    model.exploration_rate = 0.6 if kind in (DQN, QRDQN) else None
    seen, mask = model.get_env().reset()[0], np.array([True, True, False])
    more = {"action_masks": mask} if kind is MaskablePPO else {}
    slots = np.array([model.predict(seen, **more)[0] for _ in range(1000)])
    chances = from_sb3(model, deterministic=False)(seen[None], mask[None])[0]
    assert chances.tolist() == pytest.approx(
        [np.mean(slots != 1), np.mean(slots == 1), 0], abs=0.064
    )


@pytest.mark.parametrize(
    ("kind", "policy", "cause"),
    [
        (RecurrentPPO, {}, "recurrent"),
        (DQN, {"features_extractor_class": Squared}, "its own extractor, Squared"),
        (PPO, {"activation_fn": torch.nn.Softsign}, "Softsign"),
    ],
)
def test_any_other_model_plays_on_threads_and_says_why_it_cannot_be_saved(
    kind, policy, cause, tmp_path
):
    model = trained(kind, **policy)
    policy = from_sb3(model)
    wins = sum(won for won, _ in predicted_games(model, 12)[0])
    assert simulate(RULES, games=12, seed=3, policies=[policy, "top"]).wins[0] == wins
    policy = from_sb3(model, deterministic=False)
    one, two = (
        simulate(RULES, games=4000, seed=1, policies=[same, "top"], workers=workers)
        for same, workers in ((policy, 1), (pickle.loads(pickle.dumps(policy)), 2))
    )
    assert one == two
    with pytest.raises(KrigError, match=cause):
        policy.save(tmp_path / "mine.safetensors")
    assert not [*tmp_path.iterdir()]


def test_a_loaded_model_needs_its_env_and_must_fit_it(tmp_path):
    model = trained(normalized=True)
    model.save(tmp_path / "model.zip")
    loaded, env = PPO.load(tmp_path / "model.zip"), model.get_env()
    seen = env.venv.reset(), np.ones((4, 3), bool)
    assert from_sb3(loaded, env)(*seen).tolist() == from_sb3(model)(*seen).tolist()
    shapes = rf"shape \({seen[0].shape[1]},\).* shape \(18,\)"
    for given, cause in (
        (None, "name its own"),
        ("KrigChoose-v0", shapes),
        (env.venv, "VecNormalize"),
    ):
        with pytest.raises(KrigError, match=cause):
            from_sb3(loaded, given)


def test_a_model_behind_a_wrapper_that_changes_what_it_sees_is_refused():
    def single():
        return gym.make("KrigChoose-v1", **SMALL)

    assert from_sb3(PPO("MlpPolicy", single())).rules == RULES
    refusals = {
        "Halved": PPO("MlpPolicy", Halved(single())),
        "VecFrameStack": PPO("MlpPolicy", VecFrameStack(DummyVecEnv([single]), 1)),
        "does not fit": PPO("MlpPolicy", VecFrameStack(DummyVecEnv([single]), 2)),
        "env of krig-env": PPO("MlpPolicy", "CartPole-v1"),
        "Stable-Baselines3 model": "model.zip",
    }
    for cause, model in refusals.items():
        with pytest.raises(KrigError, match=cause):
            from_sb3(model)


def test_a_model_that_has_lost_its_statistics_is_refused(tmp_path):
    (model := trained(normalized=True)).save(tmp_path / "model.zip")
    plain = model.get_env().venv
    for env in (plain, VecNormalize(plain)):
        with pytest.raises(KrigError, match=r"VecNormalize\.load"):
            from_sb3(PPO.load(tmp_path / "model.zip", env=env))
    trained().save(tmp_path / "model.zip")
    assert from_sb3(PPO.load(tmp_path / "model.zip", env=plain)).normalization is None


@pytest.mark.parametrize(
    "batch",
    [
        lambda makers: SubprocVecEnv(makers, "fork"),
        gym.vector.AsyncVectorEnv,
        gym.vector.SyncVectorEnv,
    ],
)
@posix
def test_wrappers_are_found_in_any_batch(batch):
    network = from_sb3(trained())
    for wrap, scaled in (
        (Monitor, False),
        (gym.wrappers.NormalizeObservation, True),
        (Halved, None),
    ):
        with closing(
            batch([lambda wrap=wrap: wrap(gym.make("KrigChoose-v1", **SMALL))] * 2)
        ) as env:
            env.reset()
            if scaled is None:
                with pytest.raises(KrigError, match="wrapper Halved"):
                    Network(network.layers, "tanh", env)
            else:
                assert bool(Network(network.layers, "tanh", env).normalization) is scaled


def test_a_network_takes_over_the_normalization_of_its_env():
    single = gym.wrappers.NormalizeObservation(gym.make("KrigChoose-v1", **SMALL))
    vector = gym.wrappers.vector.NormalizeObservation(gym.make_vec("KrigChoose-v1", 3, **SMALL))
    model = trained(normalized=True)
    raw, layers = model.get_env().venv.reset(), from_sb3(model).layers
    for env in (single, vector):
        for seed in range(9):
            env.reset(seed=seed)
        env.update_running_mean = False
    for env, scale in (
        (single, single.observation),
        (vector, vector.observations),
        (model.get_env(), model.get_env().normalize_obs),
    ):
        assert Network(layers, "tanh", env).inputs(raw) == pytest.approx(
            scale(raw), rel=1e-4, abs=1e-4
        )


def test_a_bare_policy_plays_and_saves(tmp_path):
    class Cloned(ActorCriticPolicy):
        def __init__(self, *arguments):
            super().__init__(*arguments, net_arch=[32, 32])

    env = krig_env.sb3_env(50, id="KrigChoose-v1", seed=0, **SMALL)
    bare, seen = Cloned(env.observation_space, env.action_space, lambda _: 0.1), env.reset()
    from_sb3(bare, env).save(tmp_path / "bare.safetensors")
    slots = load_policy(tmp_path / "bare.safetensors")(seen, env.action_masks())
    assert slots.tolist() == bare.predict(seen, deterministic=True)[0].tolist()


def test_a_format_1_run_gives_one_result_on_any_number_of_threads():
    policy = load_policy(STORED / "run-1-selfplay")
    one, three = (
        simulate(policy.rules, games=8000, seed=1, policies=[same, "top"], workers=workers)
        for same, workers in ((policy, 1), (copy.deepcopy(policy), 3))
    )
    assert one == three


def test_nothing_of_ours_moves_a_global_generator(tmp_path):
    def states():
        return pickle.dumps(
            (random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())
        )

    models, before = [trained(kind) for kind in (PPO, DQN, RecurrentPPO)], states()
    policies = [from_sb3(model, deterministic=False) for model in models]
    policies.append(krig_env.train(krig_env.TrainConfig(rules=RULES, steps=1, n_envs=16)).policy)
    policies.append(load_policy(STORED / "run-1-selfplay", deterministic=False))
    for policy in policies:
        simulate(policy.rules, games=10, seed=0, policies=policy)
    load_policy(STORED / "run-1-ppo").save(tmp_path / "old.safetensors")
    load_policy(tmp_path / "old.safetensors")
    assert states() == before
