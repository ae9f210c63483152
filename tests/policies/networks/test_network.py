"""`Network`: what it computes, what it refuses, and which rules it plays."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from small_networks import LAYERS, MASKS, OBSERVATIONS, RULES, WIDTH, network, small_env

from krig_env import KrigError, Network, Rules, load_policy, simulate


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        ("relu", torch.nn.ReLU()),
        ("tanh", torch.nn.Tanh()),
        ("elu", torch.nn.ELU()),
        ("leaky_relu", torch.nn.LeakyReLU()),
        ("silu", torch.nn.SiLU()),
    ],
)
def test_a_network_computes_what_pytorch_does(name, activation):
    torch.manual_seed(0)
    first = torch.nn.Linear(WIDTH, 16)
    last = torch.nn.Linear(16, 3, bias=False)
    logits = last(activation(first(torch.tensor(OBSERVATIONS)))).detach()
    layers = [(first.weight, first.bias), (last.weight, last.bias)]
    full_hands = np.ones_like(MASKS)
    probabilities = network(layers, name, deterministic=False)(OBSERVATIONS, full_hands)
    np.testing.assert_allclose(probabilities, logits.softmax(1), atol=1e-6)
    assert network(layers, name)(OBSERVATIONS, full_hands).tolist() == logits.argmax(1).tolist()


@pytest.mark.parametrize(
    ("masked", "slot", "probabilities"),
    [(False, 0, [5 / 8, 3 / 8, 0]), (True, 1, [1 / 4, 3 / 4, 0])],
)
def test_an_empty_slot_means_slot_0_unless_the_network_is_masked(masked, slot, probabilities):
    layers = [(np.zeros((3, WIDTH)), np.log([1, 3, 4]))]
    two_cards = np.array([[True, True, False]])
    assert network(layers, masked=masked)(OBSERVATIONS[:1], two_cards)[0] == slot
    sampling = network(layers, masked=masked, deterministic=False)
    np.testing.assert_allclose(sampling(OBSERVATIONS[:1], two_cards)[0], probabilities, atol=1e-6)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"layers": []}, "pairs"),
        ({"layers": LAYERS[0]}, "pairs"),
        ({"layers": LAYERS[1:]}, rf"shape \(8,\) .* shape \({WIDTH},\)"),
        ({"layers": LAYERS[:1]}, "8 actions.* 3 actions"),
        ({"layers": [(LAYERS[0][0].T, LAYERS[0][1]), LAYERS[1]]}, "layer 0 must have"),
        ({"layers": [LAYERS[0], LAYERS[0]]}, r"\(outputs, 8\)"),
        ({"layers": [LAYERS[0], (LAYERS[1][0], [0, np.nan, 0])]}, "bias of layer 1 holds NaN"),
        ({"layers": [("a", "b")]}, "array of numbers"),
        ({"activation": "gelu"}, "activation must be one of"),
        ({"critic": LAYERS}, "one output"),
        ({"seeing_critic": LAYERS}, "seeing_critic must have"),
        ({"epsilon": 2}, "epsilon"),
        ({"normalization": (np.zeros(WIDTH), np.zeros(WIDTH), 10)}, "positive"),
    ],
)
def test_a_bad_network_is_refused(keywords, cause):
    with pytest.raises(KrigError, match=cause):
        network(**keywords)


def test_a_networks_own_parts_make_it_again():
    first = network()
    again = Network(
        first.layers, "relu", first.setting, critic=first.critic, epsilon=np.float32(0.5)
    )
    assert again.critic == []
    assert json.dumps(again.epsilon) == "0.5"


def test_threads_and_copies_play_the_same_games():
    def played(policy, workers):
        return simulate(RULES, games=6000, seed=1, policies=[policy, "top"], workers=workers)

    policy = network(deterministic=False)
    assert played(policy, 1) == played(policy, 3) == played(copy.deepcopy(policy), 2)


def test_other_rules_are_refused_with_the_way_to_play_them_on_purpose():
    policy = network()
    other = replace(RULES, short="last_card")
    with pytest.raises(
        KrigError, match=r"short=lose \(here last_card\).*policy\.with_rules\(rules"
    ):
        simulate(other, games=10, seed=0, policies=[policy, "top"])

    def same_function(observations, masks):
        return policy(observations, masks)

    same_function.observation = "odds"
    same_function.sort_hand = True
    moved = policy.with_rules(other)
    summary = simulate(other, games=200, seed=0, policies=[moved, "top"])
    assert summary == simulate(other, games=200, seed=0, policies=[same_function, "top"])
    assert (moved.rules, policy.rules) == (other, RULES)


def test_a_policy_for_other_rules_can_be_saved_for_the_commands(tmp_path):
    rules = Rules(variant="choose", pickup="winner_first")
    load_policy("champion").with_rules(rules).save(tmp_path / "moved.safetensors")
    assert load_policy(tmp_path / "moved.safetensors").rules == rules


@pytest.mark.parametrize("change", [{"pickup": "side_pile"}, {"hand": 2}, {"players": 3}])
def test_rules_with_other_observations_cannot_be_played_even_on_purpose(change):
    rules = replace(RULES, **change)
    with pytest.raises(KrigError, match="train a policy for them"):
        network().check_rules(rules)
    with pytest.raises(KrigError, match="cannot play these rules"):
        network().with_rules(rules)


def test_the_fingerprint_tells_networks_apart_by_what_they_choose(tmp_path):
    same = network(critic=[(np.ones((1, WIDTH)), None)], epsilon=0.5)
    same = same.with_rules(replace(RULES, max_rounds=7))
    same.save(tmp_path / "same.safetensors")
    assert load_policy(tmp_path / "same.safetensors").fingerprint == network().fingerprint

    (weight, bias), last = LAYERS
    different = [
        network(),
        network([(weight, bias + 1e-3), last]),
        network(activation="relu"),
        network(masked=True),
        network(deterministic=False),
        network(deterministic=False, epsilon=0.5),
        network(normalization=(np.zeros(WIDTH), np.ones(WIDTH), 0.5)),
        network().with_rules(replace(RULES, pickup="winner_first")),
        Network(LAYERS, "tanh", small_env(sort_hand=False)),
    ]
    assert len({policy.fingerprint for policy in different}) == len(different)
