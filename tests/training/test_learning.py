"""Both trainers learn, and a seed names what they learn."""

import enum
from dataclasses import replace

import numpy as np
import pytest

import krig_env
from krig_env import Rules, TrainConfig, exploitability, train

RULES = Rules(ranks=4, suits=2, variant="choose", max_rounds=60)
TINY = TrainConfig(rules=RULES, steps=1, n_envs=32, width=8)
# Small enough to solve. With two seats "tied" is the default game.
SIX_CARDS = Rules(variant="choose", ranks=3, suits=2, max_rounds=100, war="tied")
LOOKAHEAD = TrainConfig(
    lookahead=True,
    rules=SIX_CARDS,
    observation="full",
    n_envs=256,
    batch_size=512,
    width=32,
    ent_coef=0.05,
    learning_rate=0.01,
)


@pytest.mark.parametrize("lookahead", [False, True])
def test_a_seed_names_the_agent(lookahead):
    first, again, other = (
        train(replace(TINY, seed=seed, lookahead=lookahead)).policy for seed in (5, 5, 6)
    )
    np.testing.assert_equal(first.layers, again.layers)
    np.testing.assert_equal(first.seeing_critic, again.seeing_critic)
    assert not np.allclose(first.layers[0][0], other.layers[0][0], atol=0.01)


def test_a_function_is_the_same_opponent_in_training_as_in_scoring():
    def first_slot(observations, masks):  # which is `top`, unless its hand is sorted
        return np.zeros(len(observations), int)

    config = replace(TINY, steps=2048)
    against_function = train(replace(config, opponent=first_slot)).policy
    np.testing.assert_equal(against_function.layers, train(config).policy.layers)


@pytest.mark.parametrize("opponent", ["self", "pool", "striker", "champion", "mine.safetensors"])
def test_an_enum_member_is_the_word_that_it_equals(opponent):
    words = {
        "opponent": opponent,
        "start": "champion",
        "algorithm": "MaskablePPO",
        "observation": "outlook",
        "reward": "shaped",
    }
    members = enum.Enum("Word", words, type=str)
    config = TrainConfig(**{name: members[name] for name in words})
    plain = TrainConfig(**words)
    assert {type(getattr(config, name)) for name in words} == {str}
    assert (config.mode, config.curve_title) == (plain.mode, plain.curve_title)
    assert config.settings() == plain.settings()


def test_from_sb3_takes_a_trainings_model():
    training = train(TINY)
    np.testing.assert_equal(krig_env.from_sb3(training.model).layers, training.policy.layers)


@pytest.mark.parametrize("algorithm", ["PPO", "MaskablePPO"])
@pytest.mark.learning
def test_self_play_by_ppo_gets_better_than_chance(algorithm):
    config = TrainConfig(
        opponent="self",
        rules=RULES,
        algorithm=algorithm,
        steps=150_000,
        n_envs=128,
        width=32,
        batch_size=256,
    )
    reported = []
    training = train(config, progress=lambda training: reported.append(training.steps))
    assert reported == list(range(0, training.steps + 1, 128 * 32))
    assert not training.policy.deterministic
    standings = krig_env.tournament(RULES, [training.policy, "random"], seed=0)
    low, _ = standings.score_intervals[0][1]
    assert low > 0.52


@pytest.mark.learning
def test_self_play_with_lookahead_gets_far_harder_to_exploit_than_chance():
    config = replace(
        LOOKAHEAD, opponent="self", steps=400_000, magnet=0.15, magnet_lag=50, deterministic=False
    )
    policy = train(config).policy
    assert exploitability(SIX_CARDS, policy) < exploitability(SIX_CARDS, "random") / 2


@pytest.mark.parametrize("algorithm", ["PPO", "MaskablePPO"])
@pytest.mark.learning
def test_lookahead_gains_most_of_what_the_exact_best_response_does(algorithm):
    policy = train(replace(LOOKAHEAD, steps=200_000, ent_decay=1, algorithm=algorithm)).policy
    wins, losses = krig_env.solve(SIX_CARDS, policies=[policy, "top"]).wins
    assert wins - losses > 0.8 * exploitability(SIX_CARDS, "top")


def test_a_weights_file_keeps_both_critics_for_a_training_to_start_from(tmp_path):
    path = tmp_path / "first.safetensors"
    first = train(replace(LOOKAHEAD, steps=1)).policy
    first.save(path)
    config = TrainConfig(rules=SIX_CARDS, start=path, lookahead=True, steps=1, learning_rate=1e-9)
    begun = train(config).policy
    assert begun.observation == "full"
    for part in ("layers", "critic", "seeing_critic"):
        weight, _ = getattr(begun, part)[1]
        np.testing.assert_allclose(weight, getattr(first, part)[1][0], atol=1e-6)
