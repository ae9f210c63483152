"""Going on with a saved game, against the same players."""

import json
import shlex
import shutil

import pytest
from helpers import STORED

from krig_env import load_policy
from krig_env.formats.records import load_record

DEAL = ("--deal", "9 2 A K / 9 3 5 4", "--seed", 0)


def rewrite(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


@pytest.fixture
def unfinished(krig, tmp_path):
    """The record of a game that was left after one layer."""
    path = tmp_path / "game.json"
    krig("play", *DEAL, "--record", path, keys="3\n")
    return path


@pytest.mark.parametrize("opponent", ["counter", "random"])
def test_a_resumed_game_is_the_game_without_the_break(opponent, krig, tmp_path):
    words = ("play", "--opponent", opponent, "--seed", 4, "--max-rounds", 200, "--record")
    whole = tmp_path / "whole.json"
    halves = tmp_path / "my game.json"
    krig(*words, whole, keys="1\n" * 50 + "a\n")

    _, out, _ = krig(*words, halves, keys="1\n" * 40)
    assert load_record(halves)["layers"] == 60  # every third card was a hand's last
    printed_command = shlex.split(out.partition("To go on: krig")[2].replace("\\", "/"))
    code, _, _ = krig(*printed_command, keys="1\n" * 10 + "a\n")

    assert code == 0
    assert load_record(halves) == load_record(whole)
    assert load_record(whole)["final"]["end"] is not None


def test_a_record_without_players_can_be_resumed_into_another_file(unfinished, krig, tmp_path):
    record = load_record(unfinished)
    del record["players"]
    rewrite(unfinished, record)

    other = tmp_path / "other.json"
    code, out, err = krig("play", "--resume", unfinished, "--watch", "--json", "--record", other)

    assert code == 0
    assert "top does" in err
    assert load_record(unfinished)["layers"] == 1
    assert json.loads(out)["piles"] == load_record(other)["final"]["piles"]


def test_a_flag_may_repeat_what_the_record_says_but_not_change_it(krig, refused, tmp_path):
    game = tmp_path / "game.json"
    krig("play", "--ranks", 5, "--seed", 3, "--game", 2, "--record", game, keys="1\n")

    code, _, err = krig("play", "--resume", game, "--ranks", 5, "--seed", 3)
    assert (code, err) == (0, "")
    for flag, value in (("--ranks", 6), ("--ranks", 13), ("--game", 0), ("--deal", "2 / 3")):
        assert f"{flag} cannot change" in refused("play", "--resume", game, flag, value)


def test_a_finished_game_cannot_be_resumed(unfinished, krig, refused):
    krig("play", "--resume", unfinished, keys="a\n")
    assert "is over" in refused("play", "--resume", unfinished)


@pytest.mark.parametrize("name", ["mine.py", "MINE.PY", "mine.py:policy"])
def test_a_record_cannot_make_a_python_file_run(name, unfinished, refused, tmp_path):
    trace = tmp_path / "ran"
    script = tmp_path / name.partition(":")[0]
    script.write_text(f"open({str(trace)!r}, 'w').close()", encoding="utf-8")
    rewrite(unfinished, load_record(unfinished) | {"players": ["human", name]})

    assert "may run its code" in refused("play", "--resume", unfinished)
    assert not trace.exists()


def test_an_agent_is_found_from_another_folder_unless_it_has_changed(
    krig, refused, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    home.mkdir()
    load_policy("champion").save(home / "agent.safetensors")
    game = tmp_path / "game.json"
    monkeypatch.chdir(home)
    krig("play", "--opponent", "agent.safetensors", "--seed", 0, "--record", game, keys="1\n")

    monkeypatch.chdir(tmp_path)
    code, out, err = krig("play", "--resume", game)
    assert (code, err) == (0, "")
    assert "1: agent" in out

    shutil.copy(STORED / "weights-1.safetensors", home / "agent.safetensors")
    assert "gone, changed" in refused("play", "--resume", game)


def test_another_agent_of_the_same_name_is_not_taken_for_it(krig, refused, tmp_path, monkeypatch):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
    load_policy("champion").save(tmp_path / "a" / "bo.safetensors")
    load_policy(STORED / "run-1-ppo").save(tmp_path / "b" / "bo.safetensors")
    words = ("play", "--opponent", "bo.safetensors", "--seed", 1, "--max-rounds", 30, "--record")
    monkeypatch.chdir(tmp_path / "a")
    krig(*words, "whole.json", keys="1\na\n")
    krig(*words, "half.json", keys="1\nq\n")

    monkeypatch.chdir(tmp_path / "b")
    krig("play", "--resume", "../a/half.json", "--record", "rest.json", keys="a\n")
    assert load_record("rest.json") == load_record("../a/whole.json")

    without_digest = load_record("../a/half.json")
    del without_digest["sources"]
    rewrite(tmp_path / "a" / "half.json", without_digest)
    assert "one of several" in refused("play", "--resume", "../a/half.json")


def test_an_agent_without_a_digest_plays_with_a_note(unfinished, krig, tmp_path):
    load_policy("champion").save(tmp_path / "agent.safetensors")
    record = load_record(unfinished) | {"players": ["human", "agent.safetensors"]}
    del record["sources"]
    rewrite(unfinished, record)

    code, _, err = krig("play", "--resume", unfinished)
    assert code == 0
    assert "has no digest of agent.safetensors" in err


def test_a_game_against_a_run_of_format_1_is_resumed(krig, tmp_path):
    game = tmp_path / "game.json"
    krig("play", "--opponent", STORED / "run-1-ppo", "--seed", 0, "--record", game, keys="1\n")

    code, _, err = krig("play", "--resume", game, keys="1\n")
    assert (code, err) == (0, "")
    assert load_record(game)["layers"] == 3
