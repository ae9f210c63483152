"""Commands that we print for a shell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from krig_env.view.shell import command, quote_for_windows


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
def test_a_printed_command_can_be_pasted():
    words = ["my run", "it's $HOME; `id` *", "A ? ... / 2", "new\nline\\'\x1b[2J", "æ\u2028", ""]
    echo = [sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))"]
    line = command(*echo, *words, Path("-x"))
    shown = subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
    assert line.isprintable()
    assert shown.strip() == ascii([*words, "./-x"])


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\runs\bjørn-1", r"C:\runs\bjørn-1"),
        ("Bo's run & mine", '"Bo\'s run & mine"'),
        ("", '""'),
        ("Bo's $(run).json", "'Bo''s $(run).json'"),
        ("Bo’s “best”", "'Bo’’s “best”'"),
        ("a\x1b[2J", r'"a\x1b[2J"'),
    ],
)
def test_a_word_stays_text_in_powershell(word, quoted):
    assert quote_for_windows(word) == quoted


@pytest.mark.parametrize(("folder", "way_back"), [(".", "."), ("class", "./..")])
def test_a_krig_that_is_not_on_the_search_path_is_named_from_the_working_folder(
    folder, way_back, tmp_path, monkeypatch
):
    clone = tmp_path / "my clone"
    (clone / folder).mkdir(parents=True)
    monkeypatch.chdir(clone / folder)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "argv", [str(clone / ".venv" / "Scripts" / "krig")])
    assert command("krig", "play") == f"{way_back}/.venv/Scripts/krig play".replace("/", os.sep)
