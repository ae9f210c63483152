"""The `krig` command."""

import json
import os
import shlex
import signal
import subprocess
import sys
from dataclasses import asdict

import pytest
from helpers import posix, python
from PIL import Image

import krig_env
from krig_env import Rules, simulate, solve
from krig_env.formats.records import load_record

TINY = "--ranks", 3, "--suits", 2
DEAL = "--deal", "9 2 A K / 9 3 5 4", "--seed", 0


def test_version(krig):
    assert krig("--version") == (0, f"krig-env {krig_env.__version__}\n", "")


def test_simulate_prints_the_summarys_fields_as_json(krig):
    rules = Rules(players=3, face_down=2, variant="choose", max_rounds=500)
    words = "--players 3 --face-down 2 --variant choose --max-rounds 500 --games 1e3 --seed 1"
    code, out, err = krig("simulate", *words.split(), "--policies", "saver,top", "random", "--json")
    expected = simulate(rules, games=1000, seed=1, policies=["saver", "top", "random"])
    assert (code, json.loads(out), err) == (0, asdict(expected), "")


def test_simulate_names_games_that_play_can_show(krig, tmp_path):
    words = "--games 500 --seed 3 --pickup winner_first --shuffle --plot", tmp_path / "plot.png"
    code, out, _ = krig("simulate", *words[0].split(), words[1], "--deal", "1 3 5 / 2 4")
    longest, endless = (shlex.split(line)[1:] for line in out.splitlines() if "krig play" in line)
    rounds = out.partition("longest game took ")[2].split()[0]
    assert code == 0
    assert krig(*longest)[1].rpartition("Round ")[2].startswith(f"{rounds},")
    assert "Endless: these piles come back every" in krig(*endless)[1]
    assert Image.open(tmp_path / "plot.png").width > 800


def test_solve(krig):
    out = krig("solve", *TINY, "--variant", "choose", "--policies", "best", "top", "--json")[1]
    expected = solve(Rules(ranks=3, suits=2, variant="choose"), policies=["best", "top"])
    assert json.loads(out) | {"policy": expected.policy} == vars(expected)
    assert "seat 0 wins              100.000000%" in krig("solve", "--deal", "4 / 2 3")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "command"),
        ("simulate --games 0", "games"),
        ("simulate --games many", "--games"),
        ("simulate --games 1e30", "games"),
        ("simulate --games 1e999999999", "--games"),
        ("simulate --workers -1", "workers"),
        ("simulate --pickup best", "pickup must be one of"),
        ("simulate --policies strike", "striker"),
        ("simulate --deal 'A x / 2'", "'x' is no card"),
        ("simulate --deal .", "directory"),
        ("simulate --plot no/such/folder.png", "folder"),
        ("simulate --plot plot.txt", ".png"),
        ("solve", "too large"),
        ("play --seed -1", "seed"),
        ("play --watch top top top", "one policy or 2"),
        ("play --record no/such/game.json", "folder"),
        ("play --delay nan", "--delay"),
        ("tournament top", "at least two"),
        ("tournament top runs/none", "runs/none"),
        ("verify --seed -1", "seed"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(words, cause, refused):
    assert cause in refused(*shlex.split(words))


@posix
def test_ctrl_c_prints_a_partial_result():
    simulate(Rules(), games=1)  # compiles
    code = (
        "import os, signal, sys; from krig_env import cli; from tqdm import tqdm;"
        "tqdm.update = lambda *_: os.kill(os.getpid(), signal.SIGINT);"
        "sys.argv[1:] = ['simulate', '--games', '1e12', '--json']; cli.run()"
    )
    done = python("-c", code, check=False)
    summary = json.loads(done.stdout)
    assert (done.returncode, done.stderr, summary["partial"]) == (130, "", True)
    assert 0 < summary["games"] == sum(summary["wins"]) + summary["draws"] + summary["capped"]


def test_a_person_plays_and_a_wrong_key_asks_again(krig):
    code, out, _ = krig("play", *DEAL, keys="7\nx\n\n1\n1\n\n")
    assert (code, out.count("is no choice here"), "\x1b" in out) == (0, 3, False)
    assert "Lay which card face down? 1 to 2" in out
    assert "You took 6 cards" in out


@pytest.mark.parametrize(
    ("keys", "layers", "end"), [("3\nq\n1\n", 1, None), ("3\n", 1, None), ("1\na\n", 4, "won")]
)
def test_every_way_to_leave_keeps_the_record(keys, layers, end, krig, tmp_path):
    assert krig("play", *DEAL, "--record", tmp_path / "game.json", keys=keys)[0] == 0
    record = load_record(tmp_path / "game.json")
    assert (record["layers"], record["final"]["end"]) == (layers, end)


def test_replay_steps_through_or_writes_a_gif(krig, tmp_path):
    game, gif = tmp_path / "game.json", tmp_path / "game.gif"
    assert (
        "0: striker won the game"
        in krig("play", *DEAL, "--watch", "striker", "top", "--record", game)[1]
    )
    layers = load_record(game)["layers"]
    assert krig("replay", game, keys="\nq\n")[1].count("Seat 1") == 2
    assert "Seat 0 won the game" in krig("replay", game)[1]
    krig("replay", game, "--gif", gif)
    assert Image.open(gif).n_frames == layers + 1


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
@posix
def test_in_a_terminal_colour_obeys_no_color_and_ctrl_c_leaves_cleanly(
    variables, coloured, tmp_path
):
    ours, theirs = os.openpty()
    words = [
        sys.executable,
        "-m",
        "krig_env",
        "play",
        "--seed",
        "0",
        "--record",
        tmp_path / "g.json",
    ]
    variables = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen(
        words, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, env=variables
    ) as game:
        os.close(theirs)
        screen = b""
        while b"quit >" not in screen:
            screen += os.read(ours, 4096)
        game.send_signal(signal.SIGINT)
        assert (game.wait(60), game.stderr.read()) == (0, b"")
    os.close(ours)
    assert (b"\x1b[" in screen) == coloured
    assert load_record(tmp_path / "g.json")["layers"] == 0


def test_a_pipe_that_takes_only_ascii_gets_ascii_cards():
    done = python(
        "-m", "krig_env", "play", *DEAL, input="", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "| 9 || 2 || A |" in done.stdout


def test_an_endless_game_is_called_so_in_json_and_in_its_replay(krig, tmp_path):
    words = "--variant", "classic", "--pickup", "winner_first", "--deal", "1 3 5 / 2 4"
    out = krig("play", *words, "--watch", "--json", "--record", tmp_path / "game.json")[1]
    assert (json.loads(out)["end"], json.loads(out)["rounds"]) == ("cycle", 9)
    assert krig("replay", tmp_path / "game.json")[1].endswith("come back every 6 rounds.\n")


def test_flags_that_change_nothing_get_a_note(krig):
    code, _, err = krig("simulate", "--games", 9, "--policies", "striker", "top", "--shuffle")
    assert (code, "--variant choose" in err, "--deal" in err) == (0, True, True)


@posix
def test_a_printed_command_names_a_krig_that_is_not_on_the_path(krig, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["my venv/bin/krig"])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "  'my venv/bin/krig' play --watch" in krig("simulate", "--games", 9)[1]
