"""What a notebook shows: short tables, pictures, and no long repr."""

import base64
import dataclasses
import io
import re
import sys

import gymnasium as gym
import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel
from PIL import Image

import krig_env
from krig_env import Rules
from krig_env.view.table import Tabulated

TINY = Rules(variant="choose", ranks=2, suits=2)
NAMES = ["<b>$1 or $2</b>\x1b[2J\n" + "x" * 600, *(f"entrant {i}" for i in range(7))]
RESULTS = {
    "Result": lambda: krig_env.play(Rules(players=8, ranks=52, suits=8, max_rounds=1), seed=0),
    "Summary": lambda: krig_env.simulate(Rules(), games=1000, seed=2**64 - 1),
    "Standings": lambda: krig_env.tournament(TINY, dict.fromkeys(NAMES, "top"), games=2, seed=0),
    "Solution": lambda: krig_env.solve(TINY, policies=["best", "top"]),
    "Equilibrium": lambda: krig_env.equilibrium(TINY),
    "Report": lambda: krig_env.evaluate("top", TINY, games=2),
    "Advice": lambda: krig_env.env_at(recorded(), 0).advise(),
    "Review": lambda: krig_env.review(recorded()),
}


def recorded():
    rules = Rules(variant="choose", max_rounds=40)
    krig_env.play(rules, seed=0, policies="random", record="game.json")
    return "game.json"


def picture_in(html):
    data = re.search(r'src="data:image/png;base64,([^"]+)"', html)[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(data))))


def test_every_public_result_is_tried_here():
    public = {name: getattr(krig_env, name) for name in krig_env.__all__}
    classes = {name for name, one in public.items() if dataclasses.is_dataclass(one)}
    assert classes - {"Position", "Rules", "TrainConfig"} == set(RESULTS)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_shows_as_a_table_and_its_repr_is_short(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = RESULTS[name]()
    assert isinstance(result, Tabulated)
    assert repr(result).startswith(f"{name}(")
    assert len(repr(result)) <= 500
    html, lines = result._repr_html_(), str(result).splitlines()
    first_table = Tabulated._repr_html_(result)
    assert 2 <= first_table.count("<tr>") == len(lines) - 2 <= 20
    assert ("<iframe" if name == "Review" else first_table) in html
    assert ("<b>" in html, "\x1b" in html + str(result) + repr(result)) == (False, False)


def test_a_short_repr_is_whole():
    config = krig_env.TrainConfig(opponent="self", rules=TINY, width=8)
    for thing in (krig_env.play(Rules(), seed=0), config):
        assert eval(repr(thing), {**vars(krig_env)}) == thing


def test_nothing_else_of_ours_has_a_long_repr():
    deal = [Rules().deck[::2], Rules().deck[1::2]]
    views = []
    looks = krig_env.simple_policy(memory=True)(lambda view: views.append(view) or 0)
    rules = Rules(variant="choose", hand=8, max_rounds=20)
    krig_env.play(rules, policies=looks, seed=0)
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
    assert max(len(repr(thing)) for thing in things) <= 500


def test_a_game_shows_as_its_picture(monkeypatch):
    for wrap in (lambda env: env, krig_env.RecordGame, krig_env.Tabular):
        env = wrap(gym.make("KrigChoose-v1", render_mode="rgb_array"))
        assert env._repr_html_() is None
        env.reset(seed=0)
        env.step(0)
        assert np.array_equal(picture_in(env._repr_html_()), env.render())
    env = gym.make("Krig-v0", deal=[[9, 2, 14], [9, 3, 5]], render_mode="rgb_array", reveal=True)
    env.reset(seed=0)
    result = krig_env.play(Rules(), deal=[[9, 2, 14], [9, 3, 5]], seed=0)
    while not env.step(0)[2]:
        pass
    assert np.array_equal(picture_in(result._repr_html_()), env.render())
    monkeypatch.setitem(sys.modules, "PIL", None)  # as if it were not installed
    assert result._repr_html_().startswith("<pre>Round 1, 1 war")


def test_a_person_plays_in_a_real_kernel():
    manager, client = start_new_kernel()
    prompts, shown = [], []

    def answer(message):
        prompts.append(message["content"]["prompt"])
        client.input("1")

    try:
        reply = client.execute_interactive(
            "import krig_env; rules = krig_env.Rules(variant='choose')\n"
            "krig_env.play(rules, policies=['human', 'top'], deal=[[14, 13], [2, 3]])",
            allow_stdin=True,
            stdin_hook=answer,
            output_hook=lambda message: shown.append(message["content"].get("data")),
            timeout=300,
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    *scenes, result = (data["text/html"] for data in shown if data)
    assert reply["content"]["status"] == "ok"
    assert [prompt[:9] for prompt in prompts] == ["Lay which", "Enter = l"]
    assert [picture_in(html).shape for html in (*scenes, result)] == [(352, 800, 3)] * 4
    assert "Seat 0 won" in result
