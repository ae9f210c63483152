"""An env's game as text, as a picture and in a window."""

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import data_equivalence

from krig_env.core.scene import Scene, Seat
from krig_env.view.picture import paint
from krig_env.view.text import describe

WAR = [[9, 2, 14, 13, 12], [9, 3, 5, 7]]


def renderings(deal, steps, **keywords):
    """Returns what an env renders at the deal and after each step."""
    env = gym.make("KrigChoose-v0", deal=deal, **keywords)
    env.reset(seed=0)
    frames = [env.render()]
    for _ in range(steps):
        env.step(0)
        frames.append(env.render())
    return frames


def test_text_shows_a_war_as_seat_0_sees_it():
    assert renderings(WAR, 2, render_mode="ansi")[-1].splitlines() == [
        "Round 1, 1 war this game",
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


@pytest.mark.parametrize("reveal", [False, True])
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_hidden_cards_show_only_when_revealed(mode, reveal):
    same_but_for_hidden_cards = [[9, 2, 14, 12, 13], [9, 7, 5, 3]]
    ours = renderings(WAR, 2, render_mode=mode, reveal=reveal)
    theirs = renderings(same_but_for_hidden_cards, 2, render_mode=mode, reveal=reveal)
    for one, other in zip(ours, theirs, strict=True):
        assert np.array_equal(one, other) != reveal


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"players": 8, "pickup": "side_pile", "hand": 8},
        {"ranks": 64, "suits": 1, "reveal": True},
        {"ranks": 1, "suits": 32, "face_down": 0},
        {"players": 3, "ranks": 2, "suits": 32, "face_down": 16},
    ],
)
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_rendering_suits_any_game_and_never_changes_it(keywords, mode):
    rendered = gym.make("KrigChoose-v0", opponent="random", render_mode=mode, **keywords)
    plain = gym.make("KrigChoose-v0", opponent="random", **keywords)
    _, info = rendered.reset(seed=1)
    plain.reset(seed=1)

    frames = []
    while "end" not in info and len(frames) < 20:
        step = rendered.step(1)
        frames.append(rendered.render())
        assert data_equivalence(step, plain.step(1), exact=True)
        info = step[-1]

    assert not np.array_equal(frames[0], frames[-1])
    if mode == "rgb_array":
        height = 96 + 128 * keywords.get("players", 2)
        assert {frame.shape for frame in frames} == {(height, 800, 3)}
        assert {frame.dtype.name for frame in frames} == {"uint8"}


def test_the_window_shows_the_picture_until_it_is_closed():
    env = gym.make("KrigChoose-v0", deal=WAR, render_mode="human")
    env.reset(seed=0)
    on_screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(on_screen, renderings(WAR, 0, render_mode="rgb_array")[0])

    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(0)
    env.step(0)
    assert not pygame.display.get_init()
    env.close()


@pytest.mark.parametrize("opened_by_user", [False, True])
def test_closing_an_env_closes_only_a_display_of_its_own(opened_by_user):
    pygame.display.quit()
    if opened_by_user:
        pygame.display.set_mode((50, 50))
    env = gym.make("Krig-v0", render_mode="human")
    env.reset(seed=0)
    env.close()
    assert (pygame.display.get_surface() is not None) is opened_by_user
    pygame.display.quit()


def test_record_video_writes_a_film(tmp_path):
    env = gym.make("Krig-v0", deal=WAR, render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(env, str(tmp_path / "films"))
    env.reset(seed=0)
    for _ in range(4):
        env.step(0)
    env.close()

    (film,) = tmp_path.glob("films/*.mp4")
    assert film.stat().st_size > 5000


def test_a_name_on_the_screen_stays_text():
    seat = Seat(hand=(), pile=(None,), side=(), out=False, lays=True)
    scene = Scene(
        seats=(seat, seat),
        table=(),
        taker=None,
        rounds=0,
        wars=0,
        next_is_down=False,
        end=None,
        court_cards=True,
    )
    text = describe(scene, ["a\x1b[2J\nb", "<b>"])
    assert "\x1b" not in text
    assert "a\\x1b[2J\\nb" in text
    assert paint(scene, ["a\x1b[2J\nb" * 99, "<b>"]).size == paint(scene).size
