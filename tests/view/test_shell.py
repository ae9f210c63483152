"""Commands that we print for a shell."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from krig_env.view.shell import command


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
def test_a_printed_command_can_be_pasted():
    words = ["my run", "it's $HOME; `id` *", "A ? ... / 2", "new\nline\\'\x1b[2J", "æ\u2028", ""]
    echo = [sys.executable, "-c", "import sys; print(ascii(sys.argv[1:]))"]
    line = command(*echo, *words, Path("-x"))
    shown = subprocess.run(["bash", "-c", line], capture_output=True, text=True).stdout
    assert line.isprintable()
    assert shown.strip() == ascii([*words, "./-x"])
