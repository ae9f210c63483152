"""What tests in several folders share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's shell, signals or limits")
QUICKEST_START = "fork" if os.name == "posix" else "spawn"  # of a worker process


def python(*words, check=True, **keywords):
    """Runs Python in a new process."""
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **keywords)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
