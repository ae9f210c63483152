import io
import math
import os
import signal
from pathlib import Path

import pytest
import warm_up
from helpers import ROOT
from hypothesis import HealthCheck, settings

from krig_env.cli import main
from krig_env.engine.compiler import kernel

os.environ["KRIG_QUIET"] = "1"  # what a test reads from standard error must not depend on the cache
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
# A background job inherits "ignore Ctrl-C", and would hand that on to the processes under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests use every feature of the engine, so they compile each kernel once with all of them.
# engine/test_default_kernels.py compares those with the narrower kernels that a user gets.
kernel.MOST_NARROW_VARIANTS = 0

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--warm-up", action="store_true", help="let two workers share out the compiling first"
    )


@pytest.fixture(scope="session", autouse=True)
def warm_kernels(pytestconfig):
    if pytestconfig.getoption("--warm-up"):
        warm_up.compile_share_of(os.environ.get("PYTEST_XDIST_WORKER"))


@pytest.fixture(autouse=True)
def shared_kernels(request, monkeypatch):
    """Large batches use the kernels of small ones, but in tests that are marked `constants`.

    A user's large batch compiles a kernel of its own for each kind of env, which takes seconds.
    """
    if not request.node.get_closest_marker("constants"):
        monkeypatch.setattr("krig_env.engine.games.LARGE_BATCH", math.inf)


@pytest.fixture
def published():
    """The folder of data files that others published. Their licences keep them out of here."""
    folder = Path(os.environ.get("KRIG_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the published data files are absent; KRIG_DATA names their folder")
    return folder


@pytest.fixture
def krig(capsys, monkeypatch):
    """Runs the command in this process, and returns its exit code, output and errors."""

    def run(*words, keys=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(keys))
        try:
            code = main([str(word) for word in words])
        except SystemExit as exit:
            code = exit.code
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(krig):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*words):
        code, out, err = krig(*words)
        assert (code, out, err.count("\n")) == (2, "", 1), (out, err)
        return err

    return run
