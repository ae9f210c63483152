"""`counter`'s arrays, which are sized by the layout."""

import gymnasium as gym
import pytest

from krig_env.core.rules import MAX_CARDS, MAX_PLAYERS
from krig_env.engine.game.state import layout

pytestmark = pytest.mark.plain_python  # where an index past an array's end is an error


@pytest.mark.parametrize(("players", "steps"), [(2, 14), (MAX_PLAYERS, 1)])
def test_it_chooses_in_a_layouts_fullest_game_as_with_more_room(players, steps, monkeypatch):
    def states():
        # The largest hands, and long wars that leave large lots of unseen cards.
        deck = {"ranks": 2, "suits": 32, "pickup": "side_pile", "face_down": 3, "hand": 8}
        env = gym.make("KrigChoose-v1", players=players, opponent="counter", **deck)
        env.reset(seed=0)
        found = []
        for _ in range(steps):
            env.step(0)
            found.append(env.get_state())
        return found

    in_own_layout = states()
    monkeypatch.setattr("krig_env.engine.games.layout", lambda *_: layout(MAX_PLAYERS, MAX_CARDS))
    assert states() == in_own_layout
