"""Stable-Baselines3 models as policies, each against its own `predict`."""

import pickle
import random

import numpy as np
import pytest
import torch
from helpers import STORED
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from small_networks import RULES, SMALL, WIDTH, small_env
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

import krig_env
from krig_env import KrigError, Network, from_sb3, load_policy, simulate

GAMES = 12
SEED = 3
QUICK_PPO = {"n_steps": 16, "n_epochs": 1, "batch_size": 64}
QUICK_DQN = {"buffer_size": 200, "learning_starts": 32}
QUICK = {A2C: {"n_steps": 16}, DQN: QUICK_DQN, QRDQN: QUICK_DQN}


class Squared(FlattenExtractor):
    def forward(self, observations):
        return observations**2


def trained(kind=PPO, normalized=False, **policy_keywords):
    """Returns a model that has taken a few steps, and then got large random weights."""
    env = krig_env.sb3_env(4, id="KrigChoose-v1", **SMALL)
    if normalized:
        env = VecNormalize(env, clip_obs=2)
    policy = "MlpPolicy"
    policy_keywords["net_arch"] = [16, 16]
    if kind is RecurrentPPO:
        policy = "MlpLstmPolicy"
        policy_keywords |= {"lstm_hidden_size": 8, "n_lstm_layers": 2}
    keywords = QUICK.get(kind, QUICK_PPO)
    model = kind(policy, env, seed=0, policy_kwargs=policy_keywords, device="cpu", **keywords)
    model.learn(64)
    for weights in model.policy.parameters():  # so that its choice depends on what it sees
        torch.nn.init.normal_(weights, std=0.5)
    return model


def mask_keywords(model, mask):
    return {"action_masks": mask} if isinstance(model, MaskablePPO) else {}


def predicted_games(model):
    """Lets `predict` itself play seat 0. Returns (won, rounds) for each game, and the slots."""
    env = small_env()
    normalization = model.get_vec_normalize_env()
    results = []
    slots = set()
    for game in range(GAMES):
        observation, info = env.reset(seed=SEED if game == 0 else None)
        state = None
        terminated = truncated = False
        while not (terminated or truncated):
            if normalization:
                observation = normalization.normalize_obs(observation)
            masks = mask_keywords(model, info["action_mask"])
            slot, state = model.predict(observation, state, deterministic=True, **masks)
            observation, _, terminated, truncated, info = env.step(slot)
            slots.add(int(slot))
        results.append((bool(info["is_success"]), int(info["rounds"])))
    return results, slots


def played_games(policy):
    """Seats a policy in the same games. Returns (won, rounds) for each."""
    games = [
        krig_env.play(RULES, seed=SEED, game=number, policies=[policy, "top"])
        for number in range(GAMES)
    ]
    return [(game.winner == 0, game.rounds) for game in games]


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("kind", [PPO, A2C, DQN, MaskablePPO, QRDQN, RecurrentPPO])
def test_a_policy_plays_the_games_that_predict_plays(kind, normalized, tmp_path):
    model = trained(kind, normalized)
    policy = from_sb3(model)
    expected, slots = predicted_games(model)
    assert len(slots) > 1
    model.learn(64)  # the policy is a snapshot
    assert isinstance(policy, Network) == (kind is not RecurrentPPO)
    if isinstance(policy, Network):
        policy.save(tmp_path / "mine.safetensors")
        policy = tmp_path / "mine.safetensors"
    assert played_games(policy) == expected


@pytest.mark.parametrize("extractor", [FlattenExtractor, Squared])
@pytest.mark.parametrize("kind", [PPO, MaskablePPO, DQN, QRDQN])
def test_sampling_has_the_probabilities_that_predict_has(kind, extractor):
    """1,000 draws have a standard error of at most 1.6 points, and we allow four."""
    model = trained(kind, features_extractor_class=extractor)
    observation = model.get_env().reset()[0]
    mask = np.array([True, True, False])
    if kind in (DQN, QRDQN):  # these decide once for a whole batch whether to explore
        model.exploration_rate = 0.6
        slots = np.array([model.predict(observation)[0] for _ in range(1000)])
    else:
        masks = mask_keywords(model, np.tile(mask, (1000, 1)))
        slots, _ = model.predict(np.tile(observation, (1000, 1)), **masks)
    [probabilities] = from_sb3(model, deterministic=False)(observation[None], mask[None])
    expected = [np.mean(slots != 1), np.mean(slots == 1), 0]  # the empty slot means slot 0
    assert probabilities.tolist() == pytest.approx(expected, abs=0.064)


@pytest.mark.parametrize(
    ("kind", "policy_keywords", "cause"),
    [
        (RecurrentPPO, {"normalized": True}, "recurrent"),
        (DQN, {"features_extractor_class": Squared}, "its own extractor, Squared"),
        (PPO, {"activation_fn": torch.nn.Softsign}, "Softsign"),
    ],
)
def test_any_other_model_plays_on_threads_and_is_saved_as_an_onnx_file(
    kind, policy_keywords, cause, tmp_path
):
    model = trained(kind, **policy_keywords)
    results, _ = predicted_games(model)
    summary = simulate(RULES, games=GAMES, seed=SEED, policies=[from_sb3(model), "top"])
    assert summary.wins[0] == sum(won for won, _ in results)

    policy = from_sb3(model, deterministic=False)
    unpickled = pickle.loads(pickle.dumps(policy))
    one_thread = simulate(RULES, games=4000, seed=1, policies=[policy, "top"], workers=1)
    assert simulate(RULES, games=4000, seed=1, policies=[unpickled, "top"], workers=2) == one_thread
    with pytest.raises(KrigError, match=rf"{cause}.*mine\.onnx"):
        policy.save(tmp_path / "mine.safetensors")
    assert not list(tmp_path.iterdir())

    from_sb3(model).save(tmp_path / "mine.onnx")
    assert played_games(tmp_path / "mine.onnx") == results


def test_a_model_whose_own_code_the_export_would_miss_is_not_saved(tmp_path):
    class Contrary(ActorCriticPolicy):
        def get_distribution(self, observations):
            return super().get_distribution(1 - observations)

    model = PPO(Contrary, small_env(), seed=0)
    with pytest.raises(KrigError, match="gives other outputs than the module"):
        from_sb3(model).save(tmp_path / "mine.onnx")
    assert not list(tmp_path.iterdir())


def test_a_recurrent_models_fingerprint_follows_its_actor_alone():
    model = trained(RecurrentPPO)
    first = from_sb3(model).fingerprint
    torch.nn.init.zeros_(model.policy.lstm_critic.weight_hh_l0)
    torch.nn.init.zeros_(model.policy.value_net.weight)
    assert from_sb3(model).fingerprint == first
    torch.nn.init.zeros_(model.policy.lstm_actor.weight_hh_l0)
    assert from_sb3(model).fingerprint != first


def test_a_loaded_model_needs_its_env_and_must_fit_it(tmp_path):
    model = trained(normalized=True)
    model.save(tmp_path / "model.zip")
    loaded = PPO.load(tmp_path / "model.zip")
    env = model.get_env()
    observations = env.venv.reset()
    masks = np.ones((4, 3), bool)
    expected = from_sb3(model)(observations, masks)
    assert from_sb3(loaded, env)(observations, masks).tolist() == expected.tolist()
    for wrong_env, cause in (
        (None, "name its own"),
        ("KrigChoose-v0", rf"does not fit.* shape \({WIDTH},\).* shape \(18,\)"),
        (env.venv, "VecNormalize"),
    ):
        with pytest.raises(KrigError, match=cause):
            from_sb3(loaded, wrong_env)


def test_what_is_no_model_of_our_game_is_refused():
    assert from_sb3(PPO("MlpPolicy", small_env())).rules == RULES
    with pytest.raises(KrigError, match="env of krig-env"):
        from_sb3(PPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(KrigError, match="Stable-Baselines3 model"):
        from_sb3("model.zip")


def test_a_model_that_has_lost_its_statistics_is_refused(tmp_path):
    model = trained(normalized=True)
    model.save(tmp_path / "model.zip")
    plain = model.get_env().venv
    for env in (plain, VecNormalize(plain)):
        with pytest.raises(KrigError, match=r"VecNormalize\.load"):
            from_sb3(PPO.load(tmp_path / "model.zip", env=env))
    trained().save(tmp_path / "model.zip")
    assert from_sb3(PPO.load(tmp_path / "model.zip", env=plain)).normalization is None


def test_a_bare_policy_plays_and_saves(tmp_path):
    class Cloned(ActorCriticPolicy):
        def __init__(self, *arguments):
            super().__init__(*arguments, net_arch=[32, 32])

    env = krig_env.sb3_env(50, id="KrigChoose-v1", seed=0, **SMALL)
    bare = Cloned(env.observation_space, env.action_space, lambda _: 0.1)
    observations = env.reset()
    from_sb3(bare, env).save(tmp_path / "bare.safetensors")
    slots = load_policy(tmp_path / "bare.safetensors")(observations, env.action_masks())
    assert slots.tolist() == bare.predict(observations, deterministic=True)[0].tolist()


def test_nothing_of_ours_moves_a_global_generator(tmp_path):
    def states():
        each = random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()
        return pickle.dumps(each)

    models = [trained(kind) for kind in (PPO, DQN, RecurrentPPO)]
    before = states()
    policies = [from_sb3(model, deterministic=False) for model in models]
    for lookahead in (False, True):
        config = krig_env.TrainConfig(rules=RULES, steps=1, n_envs=16, lookahead=lookahead)
        policies.append(krig_env.train(config).policy)
    policies.append(load_policy(STORED / "run-1-selfplay", deterministic=False))
    for policy in policies:
        simulate(policy.rules, games=10, seed=0, policies=policy)
    load_policy(STORED / "run-1-ppo").save(tmp_path / "old.safetensors")
    load_policy(tmp_path / "old.safetensors")
    assert states() == before
