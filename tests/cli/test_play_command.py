"""`krig play`: its greeting, its keys, and the commands that it suggests."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper

import pytest
from helpers import STORED, posix

from krig_env.formats.records import load_record

DEAL = ("--deal", "9 2 A K 6 / 9 3 5 4 6", "--seed", 0)
SHORT_GAME = "For a short game, add --ranks 6."


@pytest.mark.parametrize("opponent", ["top", "human", "champion", "master"])
def test_the_short_game_that_is_suggested_can_be_played_to_its_end(opponent, krig):
    words = ("play", "--opponent", opponent, "--seed", 1)
    assert SHORT_GAME in krig(*words)[1]

    code, out, _ = krig(*words, "--ranks", 6, keys="a\na\n")
    assert code == 0
    assert "For a short game" not in out
    assert "won the game" in out


@pytest.mark.parametrize(
    "flags",
    [
        ("--players", 3, "--opponent", "champion"),
        ("--opponent", STORED / "run-1-ppo"),
        ("--suits", 32),
        ("--ranks", 30, "--suits", 1, "--players", 8),
        DEAL,
    ],
)
def test_no_short_game_is_suggested_that_would_be_refused_or_long(flags, krig):
    code, out, _ = krig("play", *flags)
    assert code == 0
    assert SHORT_GAME not in out


def test_master_is_suggested_only_where_it_plays(krig):
    assert "--opponent master" in krig("play")[1]
    assert "--opponent master" in krig("play", "--ranks", 6)[1]
    assert "--opponent master" not in krig("play", "--ranks", 5)[1]
    assert "--opponent master" not in krig("play", "--players", 3)[1]


def test_the_help_explains_these_very_rules(krig):
    _, out, _ = krig("play", "--seed", 1, "--face-down", 3, keys="?\nq\n")
    assert "all lay 3 face down and then one more face up" in " ".join(out.split())
    assert out.count("? = help") == 2
    assert "no choice" not in out


def test_a_wrong_key_asks_again(krig):
    code, out, _ = krig("play", *DEAL, keys="7\nx\n\n1\n1\n")
    assert code == 0
    assert out.count("is no choice here") == 3
    assert "Lay which card face down? 1 to 2" in out
    assert "You took 6 cards" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("keys", "end", "suggestion"),
    [
        ("3\nq\n1\n", None, "krig play --resume"),
        ("3\n", None, "krig play --resume"),
        ("3\na\n", "won", "krig review"),
    ],
    ids=["quit", "end of input", "play out"],
)
def test_every_way_to_leave_keeps_the_record(keys, end, suggestion, krig, tmp_path):
    code, out, _ = krig("play", *DEAL, "--record", tmp_path / "game.json", keys=keys)
    record = load_record(tmp_path / "game.json")

    assert code == 0
    assert record["final"]["end"] == end
    assert record["slots"][0][0] == "2"
    assert (record["layers"] == 1) == (end is None)
    assert suggestion in out.splitlines()[-1]


def test_the_review_that_is_suggested_works_for_the_short_game(krig, tmp_path):
    words = ("play", "--ranks", 6, "--opponent", "master", "--seed", 1)
    _, out, _ = krig(*words, "--record", tmp_path / "game.json", keys="a\n")

    suggested = out.splitlines()[-1].partition("krig ")[2]
    code, out, err = krig(*shlex.split(suggested.replace("\\", "/")))
    assert code == 0
    assert "The adviser, master, finds" in " ".join(out.split())
    assert "takes a while" not in err


@pytest.mark.parametrize("flags", [("--variant", "classic"), ("--deal", "100 / 2")])
def test_no_review_is_suggested_that_has_nothing_to_say(flags, krig, tmp_path):
    _, out, _ = krig("play", "--watch", "--seed", 1, *flags, "--record", tmp_path / "game.json")
    assert "krig replay" in out
    assert "krig review" not in out


@pytest.mark.parametrize(
    "policies", [("top", "top"), ("random", "counter"), ("top", "champion"), ("saver", "champion")]
)
def test_a_watched_game_is_the_game_that_is_played_unseen(policies, krig, tmp_path):
    words = ("play", "--watch", *policies, "--ranks", 6, "--seed", 2, "--max-rounds", 60)
    krig(*words, "--record", tmp_path / "watched.json")
    krig(*words, "--record", tmp_path / "unseen.json", "--json")
    assert load_record(tmp_path / "watched.json") == load_record(tmp_path / "unseen.json")


def test_an_endless_game_is_called_so(krig):
    words = ("--variant", "classic", "--pickup", "winner_first", "--deal", "1 3 5 / 2 4")
    result = json.loads(krig("play", *words, "--watch", "--json")[1])
    assert (result["end"], result["rounds"], result["cycle_length"]) == ("cycle", 9, 6)
    assert "Endless: these piles come back every 6 rounds." in krig("play", *words, "--watch")[1]


def test_a_card_looks_the_same_wherever_it_lies(krig):
    _, out, _ = krig("play", "--watch", "top", "top", "--seed", 3, "--max-rounds", 9)
    assert "│ A │" in out
    assert not set(out) & set("♠♥♣♦")


def test_a_joker_is_typed_and_shown_as_one(krig):
    _, out, _ = krig("play", "--jokers", 1, "--deal", "joker A / ? ...", "--reveal", keys="1\n")
    assert "│JKR││ A │" in out
    assert "You took 2 cards" in out
    assert "15" not in out.partition("\n")[2]


def test_a_pipe_that_takes_only_ascii_gets_ascii_cards(krig):
    with redirect_stdout(TextIOWrapper(BytesIO(), encoding="ascii")) as pipe:
        krig("play", *DEAL)
    assert b"| 9 || 2 || A |" in pipe.buffer.getvalue()


def test_no_color_turns_the_colours_off(krig, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert "\x1b[31m A " in krig("play", *DEAL)[1]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in krig("play", *DEAL)[1]


@posix
def test_ctrl_c_at_the_prompt_of_a_real_terminal_saves_and_leaves_cleanly(tmp_path):
    record = tmp_path / "game.json"
    command = [sys.executable, "-m", "krig_env", "play", "--seed", "0", "--record", record]
    variables = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    ours, theirs = os.openpty()
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, env=variables
    ) as game:
        os.close(theirs)
        screen = b""
        while b"quit >" not in screen:
            screen += os.read(ours, 4096)
        game.send_signal(signal.SIGINT)
        assert game.wait(60) == 0
        assert game.stderr.read() == b""
    os.close(ours)

    assert b"\x1b[" in screen
    assert load_record(record)["layers"] == 0
