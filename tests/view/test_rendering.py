"""Text, pictures and plots."""

import weakref

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image, ImageSequence

from krig_env import Rules, play
from krig_env.formats.records import load_record, replay
from krig_env.view import plots
from krig_env.view.picture import paint
from krig_env.view.text import describe

WAR = [[9, 2, 14, 13, 12], [9, 3, 5, 7]]


def frames(deal, steps, **keywords):
    env = gym.make("KrigChoose-v0", deal=deal, **keywords)
    env.reset(seed=0)
    return [env.render()] + [env.step(0) and env.render() for _ in range(steps)]


def test_text_shows_a_war_as_seat_0_sees_it():
    assert frames(WAR, 2, render_mode="ansi")[-1].splitlines() == [
        "Round 1, 1 war",
        "Seat 0              ┌───┐┌───┐",
        "  3 cards           │ 9 │░ 2 ░",
        "                    └───┘└───┘",
        "Seat 1              ┌───┐┌───┐",
        "  2 cards           │ 9 ││░░░│",
        "                    └───┘└───┘",
        "War! The next card goes face up",
        "                    ┌───┐",
        "Hand                │ A │",
        "  Seat 0            └───┘",
        "  slot                0",
    ]


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_cards_show_only_when_revealed(mode):
    other = [[9, 2, 14, 12, 13], [9, 7, 5, 3]]
    for reveal in (False, True):
        shown = [frames(deal, 2, render_mode=mode, reveal=reveal) for deal in (WAR, other)]
        assert [np.array_equal(*pair) for pair in zip(*shown, strict=True)] == [not reveal] * 3


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"players": 8, "pickup": "side_pile", "hand": 8},
        {"ranks": 64, "suits": 1, "reveal": True},
        {"ranks": 1, "suits": 32, "face_down": 0},
        {"players": 3, "ranks": 2, "suits": 32, "face_down": 16},
    ],
)
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_suits_any_game_and_never_changes_it(rules, mode):
    shown, plain = (
        gym.make("KrigChoose-v0", opponent="random", render_mode=m, **rules) for m in (mode, None)
    )
    result, seen = shown.reset(seed=1), []
    plain.reset(seed=1)
    while "end" not in result[-1] and len(seen) < 20:
        result = shown.step(1)
        seen.append(shown.render())
        assert data_equivalence(result, plain.step(1), exact=True)
    assert not np.array_equal(seen[0], seen[-1])
    if mode == "rgb_array":
        height = 96 + 128 * rules.get("players", 2)
        assert {(frame.shape, frame.dtype.name) for frame in seen} == {((height, 800, 3), "uint8")}


def test_the_window_shows_the_picture_until_it_is_closed():
    env = gym.make("KrigChoose-v0", deal=WAR, render_mode="human")
    env.reset(seed=0)
    on_screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(on_screen, frames(WAR, 0, render_mode="rgb_array")[0])
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(0)
    env.step(0)
    assert not pygame.display.get_init()
    env.close()


def test_record_video_writes_a_film(tmp_path):
    env = gym.make("Krig-v0", deal=WAR, render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "films"))
    env.reset(seed=0)
    for _ in range(4):
        env.step(0)
    env.close()
    assert [film.stat().st_size > 5000 for film in tmp_path.glob("films/*.mp4")] == [True]


def test_a_name_in_a_plot_stays_text(tmp_path):
    names = [r"$\broken{$", "<b>&"]
    figure = plots.heat_map(
        names, [[None, 0.6], [0.4, None]], [[None, (0.5, 0.7)], [(0.3, 0.5), None]]
    )
    plots.save(figure, tmp_path / "map.svg")
    assert "&lt;b&gt;&amp;" in (tmp_path / "map.svg").read_text()


def test_a_gif_shows_each_layer_and_keeps_no_frames_in_memory(krig, tmp_path, monkeypatch):
    game, gif, made, alive = tmp_path / "game.json", tmp_path / "game.gif", [], []

    def counted(image, *arguments, quantize=Image.Image.quantize):
        made.append(weakref.ref(frame := quantize(image, *arguments)))
        alive.append(sum(one() is not None for one in made))
        return frame

    monkeypatch.setattr(Image.Image, "quantize", counted)
    krig("play", "--watch", "--seed", 0, "--max-rounds", 12, "--record", game)
    krig("replay", game, "--gif", gif, "--delay", 0.5)
    assert (len(made) > 12, max(alive) <= 2) == (True, True)
    durations = []
    with Image.open(gif) as film:
        for frame, games in zip(
            ImageSequence.Iterator(film), replay(load_record(game)), strict=True
        ):
            error = np.abs(np.array(frame.convert("RGB"), int) - np.array(paint(games.scene())))
            assert error.max() < 64  # its few colours cost a quarter of the range at most
            durations.append(frame.info["duration"])
        assert (film.info["loop"], set(durations[:-1]), durations[-1]) == (0, {500}, 1500)


def test_a_name_on_the_screen_stays_text():
    scene = vars(play(Rules(), deal=WAR, seed=0))["last_scene"]
    text = describe(scene, ["a\x1b[2J\nb", "<b>"])
    assert ("\x1b" in text, "a\\x1b[2J\\nb" in text) == (False, True)
    assert paint(scene, ["a\x1b[2J\nb" * 99, "<b>"]).size == paint(scene).size
