"""Asking about a layer of a recorded game, through `env_at`."""

import numpy as np
import pytest

from krig_env import KrigError, Rules, env_at, play


@pytest.mark.parametrize(("players", "seat"), [(2, 0), (2, 1), (3, 1)])
def test_the_env_at_a_layer_remembers_and_plays_on_as_the_game_did(players, seat, tmp_path):
    rules = Rules(variant="choose", players=players, ranks=6, max_rounds=30, pickup="seat")
    shown = []

    def watcher(observations, masks):
        shown.append(observations[0].tolist())
        return np.zeros(1, int)

    watcher.observation = "odds"
    watcher.sort_hand = True
    policies = [watcher if one == seat else "counter" for one in range(players)]
    result = play(rules, seed=4, policies=policies, record=tmp_path / "game.json")

    env = env_at(tmp_path / "game.json", layer=9, seat=seat, opponent="counter", reward="shaped")
    assert env.fork(2, 0).step([0, 0])[0].shape == (2, len(shown[0]))
    assert 0 <= env.advise().values[0] <= 1
    observation, _ = env.observe()
    for expected in shown[9:]:
        assert observation.tolist() == expected
        observation, _, terminated, truncated, _ = env.step(0)
        if terminated or truncated:
            break
    assert terminated or truncated
    assert env.core.games.piles()[seat] == result.piles[seat]
    assert env.reset()[1]["rounds"] == 0
    with pytest.raises(KrigError, match="layer must"):
        env_at(tmp_path / "game.json", layer=10**6)
