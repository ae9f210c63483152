"""What a first class uses: `simple_policy`, `Tabular` and the lab."""

import pickle
from dataclasses import asdict

import generate
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings

import krig_env
from krig_env import Rules, Tabular, play, simple_policy, simulate, solve
from krig_env.engine import fields

RULES = Rules(variant="choose", ranks=5, max_rounds=60)
TINY = Rules(variant="choose", ranks=3, suits=2)
GAMES = {"games": 200, "seed": 0}


@simple_policy
def saver(view):
    card = max(view.hand) if view.wars_in_round and not view.face_down else min(view.hand)
    return view.hand.index(card)


@simple_policy()
def anything(view):
    return [1 / len(view.hand)] * len(view.hand)


@pytest.mark.parametrize(("policy", "twin"), [(saver, "saver"), (anything, "random")])
def test_a_simple_policy_plays_and_solves_as_its_scripted_twin(policy, twin):
    policy = pickle.loads(pickle.dumps(policy))
    assert simulate(RULES, policies=policy, **GAMES) == simulate(RULES, policies=twin, **GAMES)
    exact = solve(TINY, policies=[twin, "top"]).wins
    assert solve(TINY, policies=[policy, "top"]).wins == pytest.approx(exact, abs=1e-9)


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), generate.seeds)
def test_the_view_has_every_field_in_real_cards(rules, seed):
    @simple_policy(memory=True)
    def look(view):
        scene, piles = env._games.scene(seat=1, reveal=True), env._games.piles()
        seats, table = scene.seats[1:] + scene.seats[:1], scene.table * (scene.taker is None)
        assert view.hand == seats[0].hand
        assert (view.hand[view.lowest], view.hand[view.highest]) == (min(view.hand), max(view.hand))
        assert view.pile_sizes == tuple(map(len, piles[1:] + piles[:1]))
        assert view.hand_sizes == tuple(len(seat.hand) for seat in seats)
        assert view.side_sizes == tuple(len(seat.side) for seat in seats)
        assert (view.face_down, view.downs_left > 0) == (scene.next_is_down,) * 2
        assert (view.table_size, view.wars_in_round > 0) == (len(table), bool(table))
        assert view.in_fight[0] is True
        assert view.next_cards[0][: len(view.hand)] == view.hand
        assert {*view.hand} <= {*view.known[0]} <= {*piles[1]}
        assert sorted(sum(view.known, view.unseen)) == rules.deck or table
        assert np.shape(view.matchups) == (rules.players - 1, rules.hand, rules.hand)
        assert [name for name in fields(rules, "memory") if not hasattr(view, name)] == []
        assert len(repr(view)) < 500
        return 1

    env = gym.make("Krig-v0", **asdict(rules), opponent=[look] + ["top"] * (rules.players - 2))
    env.reset(seed=seed)
    for _ in range(20):
        if any(env.step(0)[2:4]):
            break


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda view: max(view.hand), r"return view.hand.index\(14\)"),
     (lambda _: None, "returned None"),
     (lambda _: [1.0], "a probability for each"), (lambda _: [1, 1, 1], "sum to 1"),
     (lambda view: view.unseen, "memory=True")],
)  # fmt: skip
def test_a_beginners_mistake_is_explained(function, cause):
    with pytest.raises(krig_env.KrigError, match=cause):
        play(Rules(variant="choose"), deal=[[9, 14, 2], [3]], policies=simple_policy(function))


@pytest.mark.filterwarnings("ignore:.*unwrapped")
@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0", "KrigChoose-v1"])
def test_tabular_numbers_every_hand_and_layer_and_gives_the_cards_back(name):
    check_env(env := Tabular(gym.make(name)), skip_render_check=True)
    size, kinds = env.observation_space.n, set()
    assert len({*map(env.decode, range(size))}) == size < 5000
    state, _ = env.reset(seed=0)
    for step in range(100):
        scene, (hand, layer) = env.unwrapped._games.scene(), env.decode(state)
        assert hand == tuple(sorted(scene.seats[0].hand))
        assert (layer == "opening") == (scene.taker is not None or not scene.table)
        assert (layer == "war, face down") == scene.next_is_down
        kinds.add(layer)
        if hand:
            assert hand[env.suggest("highest")] == max(hand)
            state = env.step(step % 3)[0]
            laid = [one.card for one in env.unwrapped._games.scene().table if one.seat == 0]
            assert laid[-1] == hand[step % 3 if step % 3 < len(hand) else 0]
        else:
            state = env.step(0)[0]
    assert len(kinds) == 3


def test_a_table_becomes_a_policy():
    env = Tabular(gym.make("Krig-v0", **asdict(RULES)))
    layers = [env.decode(state)[1] for state in range(env.observation_space.n)]
    values = [[0, 1, 2] if layer == "war, face up" else [2, 1, 0] for layer in layers]
    ours, twin = (
        simulate(RULES, policies=[one, "top"], **GAMES) for one in (env.policy(values), "saver")
    )
    assert ours == twin
    exact = Tabular(gym.make("Krig-v0", **asdict(TINY))).policy(np.zeros((60, 3)))
    assert solve(TINY, policies=exact).draws == pytest.approx(solve(TINY, policies="lowest").draws)
    with pytest.raises(ValueError, match="shape"):
        env.policy(values[1:])
    with pytest.raises(ValueError, match="other rules"):
        play(TINY, policies=env.policy(values))


def test_tabular_refuses_what_it_cannot_number():
    with pytest.raises(ValueError, match="limit"):
        Tabular(gym.make("KrigChoose-v1", ranks=60, hand=8))
    with pytest.raises(TypeError, match="one env"):
        Tabular(gym.make_vec("KrigChoose-v1", 2))


def test_a_simple_policy_can_ask_for_a_sorted_hand():
    first = simple_policy(lambda _: 0)
    first.sort_hand = True
    assert simulate(RULES, policies=first, **GAMES) == simulate(RULES, policies="lowest", **GAMES)
