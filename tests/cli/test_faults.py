"""The `krig` command when its surroundings fail it, and when we do."""

import errno
import io
import os
import subprocess
import sys

import pytest
from helpers import posix, python

from krig_env.cli.output import Outlet
from krig_env.core.errors import KrigRuntimeError, KrigTypeError, KrigValueError
from krig_env.view.shell import command

KRIG = (sys.executable, "-m", "krig_env")
TINY = ("--ranks", "3", "--suits", "2", "--seed", "1")


def raising(error):
    def main(flags):
        raise error

    return main


@pytest.mark.parametrize("bug", [TypeError, RuntimeError, ValueError, KeyError])
def test_our_own_bug_is_not_blamed_on_the_user(bug, krig, monkeypatch):
    monkeypatch.setattr("krig_env.cli.solve.main", raising(bug("ours")))
    with pytest.raises(bug, match="ours"):
        krig("solve")


@pytest.mark.parametrize("error", [KrigTypeError, KrigRuntimeError, KrigValueError])
def test_an_error_that_we_raise_on_purpose_gets_one_plain_line(error, refused, monkeypatch):
    monkeypatch.setattr("krig_env.cli.solve.main", raising(error("no \x1b[2J\nway")))
    assert refused("solve") == "krig solve: error: no \\x1b[2J\\nway\n"


@posix
@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", "2>&1 | true"])
def test_the_work_goes_on_without_standard_output_and_error(closing, tmp_path, krig):
    record = tmp_path / "game.json"
    line = command(*KRIG, "play", "--watch", *TINY, "--shuffle", "--record", record)
    assert subprocess.run(f"{line} {closing}", shell=True, timeout=400).returncode == 0
    krig("play", "--watch", *TINY, "--shuffle", "--record", tmp_path / "expected.json")
    assert record.read_bytes() == (tmp_path / "expected.json").read_bytes()


def test_a_game_that_nobody_watches_or_records_any_more_stops():
    endless = ["--pickup", "winner_first", "--deal", "3 5 7 / 4 6", "--max-rounds", "1e9"]
    words = [*KRIG, "play", "--watch", *endless]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as game:
        try:
            assert game.stdout.readline().startswith(b"Krig")
            game.stdout.close()  # as `head -1` does
            game.wait(400)
        finally:
            game.kill()
        assert game.stderr.read() == b""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_gets_one_line(refused, monkeypatch):
    with open("/dev/full", "w", encoding="utf-8") as full, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", full)
        line = refused("simulate", "--games", 9)
    assert line == "krig simulate: error: standard output: No space left on device\n"


@posix
def test_a_file_name_may_be_as_long_as_the_system_allows(krig, refused, tmp_path):
    name = "x" * (os.pathconf(tmp_path, "PC_NAME_MAX") - len(".json")) + ".json"
    assert krig("play", "--watch", *TINY, "--record", tmp_path / name)[0] == 0
    assert "too long" in refused("play", "--watch", "--record", tmp_path / f"x{name}")
    assert os.listdir(tmp_path) == [name]


def test_a_file_in_the_working_folder_shadows_no_library_of_the_command(tmp_path):
    for name in ("decimal", "psutil"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(99)", encoding="utf-8")
    assert python("-m", "krig_env", "--version", cwd=tmp_path).stdout.startswith("krig-env ")


def test_a_closed_pipe_on_windows_is_harmless(tmp_path):
    class ClosedPipe(io.FileIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with ClosedPipe(tmp_path / "out", "w") as stream:
        outlet = Outlet(stream, harmless=BrokenPipeError)
        assert not outlet.lost
        outlet.write("x")
    assert outlet.lost
