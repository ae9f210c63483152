"""`krig replay`: on a screen, and as a GIF."""

import weakref

import numpy as np
import pytest
from PIL import Image, ImageSequence

from krig_env import Rules, play
from krig_env.formats.records import load_record, replay
from krig_env.view.picture import paint


@pytest.fixture
def record(tmp_path):
    """A game that seat 0 wins in two rounds, the first with a war."""
    path = tmp_path / "game.json"
    play(Rules(), deal=[[9, 2, 14, 13], [9, 3, 5, 4]], seed=0, record=path)
    return path


def test_enter_shows_the_next_layer_and_q_leaves(record, krig):
    assert krig("replay", record, keys="\nq\n")[1].count("Seat 1") == 2


@pytest.mark.parametrize("keys", ["", "a\n"])
def test_without_more_keys_it_plays_to_the_end(keys, record, krig):
    assert krig("replay", record, keys=keys)[1].endswith("Seat 0 won the game\n")


def test_rounds_picks_a_part_of_the_game(record, krig, refused):
    _, out, _ = krig("replay", record, "--rounds", 1, 1)
    assert out.count("Round 1") == 3
    assert "The deal" not in out
    assert "Round 2" not in out
    assert "this game has 2 rounds" in refused("replay", record, "--rounds", 3, 4)


def test_a_record_without_an_end_says_why_it_stops(krig, tmp_path):
    game = tmp_path / "game.json"
    cycle = ("--variant", "classic", "--pickup", "winner_first", "--deal", "1 3 5 / 2 4")
    krig("play", *cycle, "--watch", "--json", "--record", game)
    assert krig("replay", game)[1].endswith("come back every 6 rounds.\n")

    krig("play", *cycle, "--record", game, keys="\n" * 8)
    assert krig("replay", game)[1].endswith("The record stops here, in mid-game.\n")


def test_a_gif_shows_each_layer_and_rests_on_the_last(record, krig, tmp_path):
    krig("replay", record, "--gif", tmp_path / "game.gif", "--delay", 0.5)

    durations = []
    with Image.open(tmp_path / "game.gif") as film:
        frames = ImageSequence.Iterator(film)
        for frame, games in zip(frames, replay(load_record(record)), strict=True):
            error = np.array(frame.convert("RGB"), int) - np.array(paint(games.scene()))
            assert np.abs(error).max() < 64  # its few colours cost a quarter of the range at most
            durations.append(frame.info["duration"])
        assert film.info["loop"] == 0
    assert durations == [500, 500, 500, 500, 1500]


def test_a_gif_keeps_no_frames_in_memory(record, krig, tmp_path, monkeypatch):
    quantize = Image.Image.quantize
    frames = []
    alive_at_each_frame = []

    def quantize_and_count(image, *arguments):
        frame = quantize(image, *arguments)
        frames.append(weakref.ref(frame))
        alive_at_each_frame.append(sum(reference() is not None for reference in frames))
        return frame

    monkeypatch.setattr(Image.Image, "quantize", quantize_and_count)
    krig("replay", record, "--gif", tmp_path / "game.gif")
    assert len(frames) > 5
    assert max(alive_at_each_frame) <= 2


def test_a_gif_of_too_many_layers_is_refused(record, refused, tmp_path, monkeypatch):
    monkeypatch.setattr("krig_env.cli.replay.MAX_FRAMES", 4)
    assert "at most 4 layers" in refused("replay", record, "--gif", tmp_path / "game.gif")
    assert not (tmp_path / "game.gif").exists()
