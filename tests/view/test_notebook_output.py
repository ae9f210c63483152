"""What a notebook shows: short tables, pictures, and no long repr."""

import base64
import dataclasses
import io
import re
import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import krig_env
from krig_env import Rules
from krig_env.view.table import Tabulated

TINY = Rules(variant="choose", ranks=2, suits=2)
HOSTILE_NAME = "<b>$1 or $2</b>\x1b[2J\n" + "x" * 600
ENTRANTS = [HOSTILE_NAME, *(f"entrant {number}" for number in range(7))]
LONGEST_REPR = 500
NOT_RESULTS = {"GameState", "Position", "Rules", "TrainConfig", "View"}


def recorded_game():
    rules = Rules(variant="choose")
    krig_env.play(rules, seed=1, policies=["striker", "counter"], record="game.json")
    return "game.json"


RESULTS = {
    "Result": lambda: krig_env.play(Rules(players=8, ranks=52, suits=8, max_rounds=1), seed=0),
    "Summary": lambda: krig_env.simulate(Rules(), games=1000, seed=2**64 - 1),
    "Standings": lambda: krig_env.tournament(TINY, dict.fromkeys(ENTRANTS, "top"), games=2, seed=0),
    "Solution": lambda: krig_env.solve(TINY, policies=["best", "top"]),
    "Equilibrium": lambda: krig_env.equilibrium(TINY),
    "Report": lambda: krig_env.evaluate("top", TINY, games=2),
    "Advice": lambda: krig_env.env_at(recorded_game(), 0).advise(),
    "Review": lambda: krig_env.review(recorded_game()),
}


def picture_in(html):
    data = re.search(r'src="data:image/png;base64,([^"]+)"', html)[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(data))))


def test_every_public_result_is_tried_here():
    public = {name: getattr(krig_env, name) for name in krig_env.__all__}
    classes = {name for name, thing in public.items() if dataclasses.is_dataclass(thing)}
    assert classes - NOT_RESULTS == set(RESULTS)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_shows_as_a_table_and_its_repr_is_short(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = RESULTS[name]()
    assert isinstance(result, Tabulated)
    assert repr(result).startswith(f"{name}(")
    assert len(repr(result)) <= LONGEST_REPR

    table = Tabulated._repr_html_(result)
    printed_rows = str(result).splitlines()[2:]
    assert 2 <= table.count("<tr>") == len(printed_rows) <= 20

    html = result._repr_html_()
    assert ("<iframe" if name == "Review" else table) in html
    assert "<b>" not in html
    assert "\x1b" not in html + str(result) + repr(result)


def test_a_short_repr_is_whole():
    names = {name: getattr(krig_env, name) for name in krig_env.__all__}
    config = krig_env.TrainConfig(opponent="self", rules=TINY, width=8)
    for thing in (krig_env.play(Rules(), seed=0), config):
        assert eval(repr(thing), names) == thing


def test_nothing_else_of_ours_has_a_long_repr():
    views = []

    @krig_env.simple_policy(memory=True)
    def looks(view):
        views.append(view)
        return 0

    krig_env.play(Rules(variant="choose", hand=8, max_rounds=20), policies=looks, seed=0)
    deal = [Rules().deck[::2], Rules().deck[1::2]]
    things = [
        looks,
        views[-1],
        krig_env.Tabular(gym.make("KrigChoose-v1", deal=deal)),
        Rules(players=8, pickup="winner_stack", max_rounds=10**9),
        krig_env.RecordGame(gym.make("KrigChoose-v1", deal=deal)),
        gym.make_vec("KrigChoose-v1", 64, deal=deal),
        krig_env.seats_env(64, deal=deal),
        krig_env.parallel_env(deal=deal),
        krig_env.TrainConfig(opponent="x" * 600, rules=TINY, start="y" * 600, steps=1),
        krig_env.load_policy("champion"),
        RESULTS["Solution"]().policy,
        RESULTS["Equilibrium"]().policy,
    ]
    assert max(len(repr(thing)) for thing in things) <= LONGEST_REPR


@pytest.mark.parametrize("wrap", [lambda env: env, krig_env.RecordGame, krig_env.Tabular])
def test_an_env_shows_as_its_picture_once_it_is_dealt(wrap):
    env = wrap(gym.make("KrigChoose-v1", render_mode="rgb_array"))
    assert env._repr_html_() is None
    env.reset(seed=0)
    env.step(0)
    assert np.array_equal(picture_in(env._repr_html_()), env.render())


def test_a_games_result_shows_its_last_picture_or_without_pillow_its_text(monkeypatch):
    deal = [[9, 2, 14], [9, 3, 5]]
    env = gym.make("Krig-v0", deal=deal, render_mode="rgb_array", reveal=True)
    env.reset(seed=0)
    terminated = False
    while not terminated:
        _, _, terminated, _, _ = env.step(0)
    result = krig_env.play(Rules(), deal=deal, seed=0)
    assert np.array_equal(picture_in(result._repr_html_()), env.render())

    monkeypatch.setitem(sys.modules, "PIL", None)  # as if it were not installed
    assert result._repr_html_().startswith("<pre>Round 1, 1 war")
