"""People at the table: in a terminal, in a window and in a notebook."""

import io
import json
import shlex

import numpy as np
import pygame
import pytest
from helpers import ROOT

from krig_env import Rules, play
from krig_env.formats.records import load_record
from krig_env.view import window

DEAL = "--deal", "9 2 A K / 9 3 5 4", "--seed", 0
PILES = [[9, 2, 14, 13], [9, 3, 5, 4]]
CHOOSE = Rules(variant="choose")


def test_the_first_line_offers_a_short_game_and_the_prompt_offers_help(krig):
    first, _, rest = krig("play", "--seed", 1, "--face-down", 3, keys="?\nq\n")[1].partition("\n")
    assert "all lay 3 face down and then one more face up" in " ".join(rest.split())
    assert (rest.count("? = help"), "no choice" in rest) == (2, False)
    short = first.partition("add ")[2].rstrip(".").split()
    means = json.loads(krig("simulate", "--games", 1000, "--seed", 0, "--json", *short)[1])
    assert means["mean_rounds"] < 30
    assert "short" not in krig("play", *short)[1]


def test_a_card_looks_the_same_wherever_it_lies(krig):
    out = krig("play", "--watch", "top", "top", "--seed", 3, "--max-rounds", 9)[1]
    assert ("│ A │" in out, set(out) & set("♠♥♣♦")) == (True, set())


def test_a_joker_is_typed_and_shown_as_one(krig):
    out = krig("play", "--jokers", 1, "--deal", "joker A / ? ...", "--reveal", keys="1\n")[1]
    assert ("│JKR││ A │" in out, "You took 2 cards" in out, "15" in out.partition("\n")[2]) == (
        True,
        True,
        False,
    )


def test_key_1_lays_slot_0_and_two_people_can_play(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO("3\n1\n1\n2\n"))
    result = play(CHOOSE, deal=PILES, policies="human", seed=0, record=tmp_path / "game.json")
    assert (result.end, result.winner, result.rounds) == (None, None, 2)
    assert load_record(tmp_path / "game.json")["slots"] == ["20", "01"]
    out = capsys.readouterr().out
    assert "Seat 1: lay which card face up? 1 to 3" in out
    assert "  key                 1    2    3" in out


def test_a_person_in_any_seat_sees_that_seats_cards_alone(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "1")  # as a notebook does
    result = play(CHOOSE, deal=PILES, policies=["striker", "human"], seed=0)
    assert result == play(CHOOSE, deal=PILES, policies=["striker", "top"], seed=0)
    first = capsys.readouterr().out.partition("Round")[0]
    assert ("│ 9 ││ 3 ││ 5 │" in first, " A " in first) == (True, False)


def test_one_persons_hand_is_gone_before_the_next_looks(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("sys.stdin", io.StringIO("\n1\n\n1\n\n1\n\nq\n"))
    play(CHOOSE, deal=PILES, policies="human", seed=0)
    pages = capsys.readouterr().out.split("\x1b[2J")
    before = [page.partition("show the hand")[0] for page in pages[:4]]
    assert not any("Hand" in page for page in before)
    assert [" A " in page for page in pages[:4]] == [True, False, True, False]
    assert [" 5 " in page for page in pages[:4]] == [False, True, False, True]


def test_an_opponent_keeps_its_state_when_a_person_lets_the_rest_be_played(monkeypatch):
    def counting(_, masks, state):
        state += 1
        return state[:, 0].astype(int) % 3

    counting.state_size = 1
    rules = Rules(variant="choose", max_rounds=30)
    deal = [[14, *Rules().deck[:25]], Rules().deck[25:-1]]  # striker would begin with slot 0 too
    monkeypatch.setattr("sys.stdin", io.StringIO("1\na\n"))
    left = play(rules, deal=deal, policies=["human", counting], seed=1)
    assert left == play(rules, deal=deal, policies=["striker", counting], seed=1)


@pytest.mark.parametrize("opponent", ["counter", "random"])
def test_a_resumed_game_is_the_game_without_the_break(opponent, krig, tmp_path):
    words = "play", "--opponent", opponent, "--seed", 4, "--max-rounds", 200, "--record"
    whole, halves = tmp_path / "whole.json", tmp_path / "my game.json"
    krig(*words, whole, keys="1\n" * 70 + "a\n")
    out = krig(*words, halves, keys="1\n" * 60)[1]
    assert load_record(halves)["layers"] == 60
    again = shlex.split(out.partition("To go on: krig")[2])
    assert krig(*again, keys="1\n" * 10 + "a\n")[0] == 0
    assert load_record(halves) == load_record(whole)
    assert load_record(whole)["final"]["end"] is not None


def test_a_record_without_players_can_be_resumed_into_another_file(krig, tmp_path):
    start = tmp_path / "start.json"
    krig("play", *DEAL, "--record", start, keys="3\n")
    start.write_text(json.dumps({k: v for k, v in load_record(start).items() if k != "players"}))
    code, out, err = krig(
        "play", "--resume", start, "--watch", "--json", "--record", tmp_path / "b"
    )
    assert (code, "top does" in err, load_record(start)["layers"]) == (0, True, 1)
    assert json.loads(out)["piles"] == load_record(tmp_path / "b")["final"]["piles"]


def test_what_cannot_be_resumed_is_refused(krig, refused, tmp_path):
    game = tmp_path / "game.json"
    krig("play", *DEAL, "--record", game, keys="1\n")
    record = load_record(game)
    assert "--ranks cannot change" in refused("play", "--resume", game, "--ranks", 5)
    assert "--deal cannot change" in refused("play", "--resume", game, *DEAL)
    run = str(ROOT / "tests" / "stored" / "run-1-ppo")
    for players, cause in ((["human", run], "may run its code"), (["human", 7], "is damaged")):
        game.write_text(json.dumps(record | {"players": players}))
        assert cause in refused("play", "--resume", game)
    krig("play", *DEAL, "--record", game, keys="a\n")
    assert "is over" in refused("play", "--resume", game)


def click(x, y):
    return pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=(x, y), button=1)


def press(text):
    return pygame.event.Event(pygame.KEYDOWN, key=ord(text), unicode=text)


@pytest.fixture
def in_window(krig, monkeypatch, tmp_path):
    """Plays with these events, and returns the record and the frames."""

    def run(*events, words=DEAL):
        frames, draw = [], window._draw

        def look(picture):
            place = draw(picture)
            frames.append(pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1))
            return place

        monkeypatch.setattr(window, "_draw", look)
        pygame.display.init()
        for event in (*events, pygame.event.Event(pygame.QUIT)):
            pygame.event.post(event)
        assert krig("play", "--window", "--record", tmp_path / "game.json", *words)[0] == 0
        assert not pygame.display.get_init()
        return load_record(tmp_path / "game.json"), frames

    return run


def test_in_the_window_a_click_or_a_key_lays_a_card(in_window):
    felt, their_card, third_card = click(700, 260), click(250, 130), click(390, 260)
    record, frames = in_window(felt, their_card, press("7"), third_card, press("2"))
    assert record["slots"] == ["21", "00"]
    # The ace took the first round and the 2 lost the second: the gold frame is round the taker.
    gold = [[tuple(frame[y, 400]) == (226, 177, 60) for y in (80, 208)] for frame in frames[-3:]]
    assert gold == [[False, False], [False, True], [True, False]]


def test_the_window_explains_plays_out_and_waits_to_be_closed(in_window):
    record, frames = in_window(press("?"), press("1"), press("a"), click(250, 260))
    assert record["final"]["end"] == "won"
    assert record["slots"][0][0] == "2"  # striker's ace: the 1 only closed the help
    assert [np.array_equal(frame, frames[0]) for frame in frames[:4]] == [True, False, True, False]


def test_a_click_finds_its_card_in_a_window_that_had_to_shrink(in_window):
    # Eight seats make a picture 1,136 high, and the dummy desktop has room for 691.
    words = "--players", 8, "--seed", 0
    record, frames = in_window(click(195, 625), words=words)
    assert (frames[0].shape[0] < 700, record["slots"][0]) == (True, "1")


def test_two_people_pass_the_window_between_them(in_window):
    events = click(9, 9), click(390, 260), press("\r"), click(320, 130)
    assert in_window(*events, words=(*DEAL, "--opponent", "human"))[0]["slots"] == ["2", "1"]


def test_without_a_display_the_window_is_refused(refused, monkeypatch):
    pygame.display.init()
    monkeypatch.delenv("SDL_VIDEODRIVER")
    assert "no display" in refused("play", "--window")
    pygame.display.quit()
