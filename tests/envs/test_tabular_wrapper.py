"""`Tabular`: an env whose observation is one number, and a table of values as a policy."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from krig_env import Rules, Tabular, play, simulate, solve

RULES = Rules(variant="choose", ranks=5, max_rounds=60)
TINY = Rules(variant="choose", ranks=3, suits=2)


@pytest.mark.filterwarnings("ignore:.*unwrapped")
@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0", "KrigChoose-v1"])
def test_tabular_numbers_every_hand_and_layer_and_gives_the_cards_back(name):
    env = Tabular(gym.make(name))
    check_env(env, skip_render_check=True)
    size = env.observation_space.n
    assert len({env.decode(state) for state in range(size)}) == size < 5000
    games = env.unwrapped.core.games
    state, _ = env.reset(seed=0)
    layers = set()
    for step in range(100):
        scene = games.scene()
        hand, layer = env.decode(state)
        assert hand == tuple(sorted(scene.seats[0].hand))
        assert (layer == "opening") == (scene.taker is not None or not scene.table)
        assert (layer == "war, face down") == scene.next_is_down
        layers.add(layer)
        if not hand:
            state, *_ = env.step(0)
            continue
        assert hand[env.suggest("highest")] == max(hand)
        slot = step % 3
        state, *_ = env.step(slot)
        laid = [one.card for one in games.scene().table if one.seat == 0]
        assert laid[-1] == hand[slot if slot < len(hand) else 0]
    assert len(layers) == 3


def test_a_table_becomes_a_policy():
    env = Tabular(gym.make("Krig-v0", rules=RULES))
    layers = [env.decode(state)[1] for state in range(env.observation_space.n)]
    values = [[0, 1, 2] if layer == "war, face up" else [2, 1, 0] for layer in layers]
    summary = simulate(RULES, policies=[env.policy(values), "top"], games=200, seed=0)
    assert summary == simulate(RULES, policies=["saver", "top"], games=200, seed=0)
    first = Tabular(gym.make("Krig-v0", rules=TINY)).policy(np.zeros((60, 3)))
    assert solve(TINY, policies=first).draws == pytest.approx(solve(TINY, policies="lowest").draws)
    with pytest.raises(ValueError, match="shape"):
        env.policy(values[1:])
    with pytest.raises(ValueError, match="other rules"):
        play(TINY, policies=env.policy(values))


def test_tabular_refuses_what_it_cannot_number():
    with pytest.raises(ValueError, match="limit"):
        Tabular(gym.make("KrigChoose-v1", ranks=60, hand=8))
    with pytest.raises(TypeError, match="one env"):
        Tabular(gym.make_vec("KrigChoose-v1", 2))
