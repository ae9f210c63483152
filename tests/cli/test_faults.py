"""The `krig` command when its surroundings fail it, and when we do."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import posix, python

from krig_env import Rules, simulate
from krig_env.core.errors import KrigRuntimeError, KrigTypeError, KrigValueError
from krig_env.formats.records import load_record
from krig_env.view.shell import command

KRIG = sys.executable, "-m", "krig_env"
TINY = "--ranks", "3", "--suits", "2", "--seed", "1"


@pytest.mark.parametrize("bug", [TypeError, RuntimeError, ValueError, KeyError])
def test_our_own_bug_is_not_blamed_on_the_user(bug, krig, monkeypatch):
    def broken(*_, **__):
        raise bug("ours")

    monkeypatch.setattr("krig_env.cli.simulate.simulate", broken)
    with pytest.raises(bug, match="ours"):
        krig("simulate")


@pytest.mark.parametrize("error", [KrigTypeError, KrigRuntimeError, KrigValueError])
def test_an_error_that_we_raise_on_purpose_gets_one_plain_line(error, refused, monkeypatch):
    def refuse(*_, **__):
        raise error("no \x1b[2J\nway")

    monkeypatch.setattr("krig_env.cli.simulate.simulate", refuse)
    assert refused("simulate") == "krig simulate: error: no \\x1b[2J\\nway\n"


def with_a_verify_that(body):
    """Runs `krig verify` in a new process, with these lines as the command."""
    lines = "".join(f"    {line}\n" for line in body)
    return python(
        "-c",
        "import ctypes, os, signal, sys, threading, time\n"
        "from krig_env import cli, interrupts\n"
        "def ctrl_c(): os.kill(os.getpid(), signal.SIGINT); time.sleep(60)\n"
        f"def main(flags):\n{lines}"
        "cli.verify.main = main; sys.argv[1:] = ['verify']; cli.run()",
        check=False,
    )


@posix
@pytest.mark.parametrize(
    "body",
    [
        # Compiled code that never returns, and so never lets Python raise anything.
        [
            "import numba",
            "def spin(flag):",
            "    while numba.int64(flag) * flag != 2: flag += 1",
            "    return flag",
            "spin = numba.njit('i8(i8)', nogil=True)(spin)",
            "threading.Timer(0.1, ctrl_c).start(); spin(3)",
        ],
        [
            "class Swallows: __del__ = lambda _: ctrl_c()",
            "Swallows(); time.sleep(600)",
        ],
        ["try: ctrl_c()", "except KeyboardInterrupt: raise ImportError('in a library')"],
    ],
    ids=["compiled code", "finalizer", "import"],
)
def test_ctrl_c_ends_a_command_wherever_it_lands(body):
    done = with_a_verify_that(body)
    assert (done.returncode, done.stderr.split()[-1:]) == (130, ["interrupted"])
    assert "Traceback" not in done.stderr


@posix
def test_ctrl_c_waits_for_what_is_being_saved():
    done = with_a_verify_that(
        [
            "interrupts.GRACE = 0.1",
            "with interrupts.saving():",
            "    try: ctrl_c()",
            "    finally: time.sleep(0.6); print('saved', flush=True)",
        ]
    )
    assert (done.returncode, done.stdout) == (130, "saved\n")


@posix
@pytest.mark.parametrize("program", ["-m", "krig", "mine.py"])
def test_ctrl_c_during_the_imports_ends_the_command_and_no_other_program(program, tmp_path):
    (tmp_path / "gymnasium.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    for name in ("krig", "mine.py"):
        (tmp_path / name).write_text("from krig_env.cli import run; run()")
    words = ["-m", "krig_env"] if program == "-m" else [tmp_path / program]
    done = python(*words, "simulate", "--json", check=False, cwd=tmp_path)
    if program == "mine.py":
        assert done.stderr.endswith("KeyboardInterrupt\n")
    else:
        assert (done.returncode, done.stderr) == (130, "\nkrig: interrupted\n")


@posix
@pytest.mark.parametrize("closed", ["<&- >&- 2>&-", "2>&1 | true"])
def test_the_work_goes_on_without_standard_output_and_error(closed, tmp_path):
    words = *KRIG, "play", "--watch", *TINY, "--shuffle", "--record", tmp_path / "game.json"
    assert subprocess.run(f"{command(*words)} {closed}", shell=True, timeout=400).returncode == 0
    assert load_record(tmp_path / "game.json")["final"]["end"] is not None


@posix
def test_a_game_that_nobody_watches_or_records_any_more_stops():
    endless = "--pickup", "winner_first", "--deal", "3 5 7 / 4 6", "--max-rounds", "1e9"
    line = f"{command(*KRIG, 'play', '--watch', *endless)} | head -1"
    done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=400)
    assert (done.stdout[:4], done.stderr) == ("Krig", "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_gets_one_line():
    with open("/dev/full", "w") as full:
        words = *KRIG, "simulate", "--games", "9"
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, timeout=400)
    line = "krig simulate: error: standard output: No space left on device\n"
    assert (done.returncode, done.stderr) == (2, line)


@posix
def test_a_file_name_may_be_as_long_as_the_system_allows(krig, refused, tmp_path):
    name = "x" * (os.pathconf(tmp_path, "PC_NAME_MAX") - 5) + ".json"
    assert krig("play", "--watch", *TINY, "--record", tmp_path / name)[0] == 0
    assert "too long" in refused("play", "--watch", "--record", tmp_path / f"x{name}")
    assert os.listdir(tmp_path) == [name]


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
def test_a_printed_command_can_be_pasted():
    words = ["my run", "it's $HOME; `id` *", "A ? ... / 2", "new\nline\\'\x1b[2J", "æ\u2028", ""]
    line = command(
        sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))", *words, Path("-x")
    )
    shown = subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
    assert (line.isprintable(), shown.strip()) == (True, ascii([*words, "./-x"]))


def test_compact_lengths_follow_the_number_of_different_lengths(krig):
    compact = json.loads(krig("simulate", "--games", 3, "--seed", 1, "--compact-lengths")[1])
    summary = simulate(Rules(), games=3, seed=1)
    assert compact | {"lengths": summary.lengths} == vars(summary)
    assert [summary.lengths[rounds] for rounds, _ in compact["lengths"]] == [1, 1, 1]
    assert [games for _, games in compact["lengths"]] == [1, 1, 1]
