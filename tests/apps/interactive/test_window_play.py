"""People who play in a window, with clicks and keys."""

import numpy as np
import pygame
import pytest

from krig_env.formats.records import load_record
from krig_env.view import window

DEAL = ("--deal", "9 2 A K 6 / 9 3 5 4 6", "--seed", 0)
GOLD = (226, 177, 60)
OWN_CARDS = [(250, 260), (320, 260), (390, 260)]
THEIR_CARDS = [(250, 130), (320, 130), (390, 130)]
FELT = (700, 260)


def click(point):
    return pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=point, button=1)


def press(key):
    return pygame.event.Event(pygame.KEYDOWN, key=ord(key), unicode=key)


def takers(frame):
    """Returns the seats whose row has the gold frame."""
    return [seat for seat, y in enumerate((208, 80)) if tuple(frame[y, 400]) == GOLD]


@pytest.fixture
def play_in_window(krig, monkeypatch, tmp_path):
    """Plays with these events and closes the window. Returns the record and the frames shown.

    The events come one at a time, and only when a question is asked: nobody presses a key while a
    layer goes by.
    """

    def run(*events, flags=DEAL):
        waiting = [*events, pygame.event.Event(pygame.QUIT)]
        frames = []
        draw = window.draw
        next_input = window.next_input

        def draw_and_look(picture):
            place = draw(picture)
            frames.append(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1))
            return place

        def answer_when_asked(picture, seconds=None):
            if seconds is None:
                pygame.event.post(waiting.pop(0))
            return next_input(picture, seconds)

        monkeypatch.setattr(window, "draw", draw_and_look)
        monkeypatch.setattr(window, "next_input", answer_when_asked)
        record = tmp_path / "game.json"
        code, _, _ = krig("play", "--window", "--delay", 0, "--record", record, *flags)
        assert code == 0
        assert not pygame.display.get_init()
        return load_record(record), frames

    return run


def test_a_click_on_a_card_or_its_key_lays_it_and_nothing_else_does(play_in_window):
    idle = [click(FELT), click(THEIR_CARDS[0]), press("7")]
    record, frames = play_in_window(*idle, click(OWN_CARDS[2]), press("2"))

    assert record["slots"] == ["210", "000"]
    # The ace beats the 9, the 2 loses to the 3, and the last card, a 9, beats the 5.
    assert [takers(frame) for frame in frames[-4:]] == [[], [0], [1], [0]]


def test_a_layer_that_went_by_is_told_under_the_next_question(play_in_window, monkeypatch):
    captions = []
    with_caption = window.with_caption

    def note_caption(picture, left, right="", notes=()):
        captions.append((left, list(notes)))
        return with_caption(picture, left, right, notes)

    monkeypatch.setattr(window, "with_caption", note_caption)
    play_in_window(press("3"), press("2"), press("1"))

    assert captions[2] == ("The last card in hand is laid face up.", [])
    assert captions[3][0].startswith("Lay which card")
    assert captions[3][1] == ["Before that: the 2 against the 3 (1: top took 2 cards)"]
    assert captions[4][1] == []


def test_the_window_explains_plays_out_and_waits_to_be_closed(play_in_window):
    record, frames = play_in_window(press("?"), press("1"), press("a"), click(OWN_CARDS[0]))

    assert record["final"]["end"] == "won"
    assert record["slots"][0][0] == "2"  # striker's ace: the 1 only closed the help
    assert [np.array_equal(frame, frames[0]) for frame in frames[:4]] == [True, False, True, False]


def test_a_click_finds_its_card_in_a_window_that_had_to_shrink(play_in_window):
    # Eight seats make a picture 1,174 high, and the dummy desktop has room for 691.
    record, frames = play_in_window(click((190, 610)), flags=("--players", 8, "--seed", 0))
    assert frames[0].shape[0] < 700
    assert record["slots"][0] == "1"


def test_two_people_pass_the_window_between_them(play_in_window):
    events = [click(FELT), click(OWN_CARDS[2]), press("\r"), click(THEIR_CARDS[1])]
    record, _ = play_in_window(*events, flags=(*DEAL, "--opponent", "human"))
    assert record["slots"] == ["2", "1"]


def test_without_a_display_the_window_is_refused(refused, monkeypatch):
    pygame.display.init()
    monkeypatch.delenv("SDL_VIDEODRIVER")
    assert "no display" in refused("play", "--window")
    pygame.display.quit()
