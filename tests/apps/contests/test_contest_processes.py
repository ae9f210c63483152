"""A contest starts and ends cleanly, however it is run and however it is stopped."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time

import psutil
import pytest
from hand_ins import LOWEST, SMALL, SMALL_FLAGS, entry, write, zipped
from helpers import ROOT, posix, python

from krig_env import KrigError, tournament
from krig_env.apps.contests import remote_entry
from krig_env.apps.contests.clock import DEFAULT_LIMIT
from krig_env.apps.contests.programs import programs_for
from krig_env.apps.contests.referee import judge
from krig_env.apps.contests.tasks import Settings, Task
from krig_env.policies.names import TrustedPath

PATIENCE = 120  # seconds; only a failing test waits so long
SETTINGS = Settings(SMALL, 2, seed=0, limit=DEFAULT_LIMIT, keeps_games=False, keeps_output=True)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_contest_runs_beside_random_py_and_exits_without_pgrep(tmp_path):
    uses_random = entry("return random.Random(0).randrange(2)", above="import random")
    files = {"random.py": LOWEST, "numpy.py": LOWEST, "bo.py": uses_random, "cy.py": entry("1 / 0")}
    # With -P, Python starts as it does for the installed `krig`.
    words = "-P", "-m", "krig_env", "tournament", ".", *SMALL_FLAGS, "--json", "--workers", 1
    no_programs = os.environ | {"PATH": ""} if os.name == "posix" else None
    done = python(*words, cwd=write(tmp_path, files), env=no_programs)
    result = json.loads(done.stdout)
    assert (result["names"], list(result["forfeits"])) == (["bo", "numpy", "random"], ["cy"])
    assert done.stderr == ""


def test_a_script_needs_no_main_guard_and_runs_once(tmp_path):
    script = """
        import krig_env, helper
        print("started")
        rules = krig_env.Rules(variant="choose", ranks=5, suits=2, max_rounds=30)
        print(krig_env.tournament(rules, ["top", helper.mine], games=2, forfeit=True).names)
    """
    write(tmp_path, {"grade.py": script, "helper.py": LOWEST})
    assert python(tmp_path / "grade.py").stdout.splitlines() == ["started", "['top', 'mine']"]


@pytest.mark.parametrize(
    ("flag", "stop", "code"),
    [
        pytest.param("--forfeit", signal.SIGINT, 130, marks=posix),
        pytest.param("--no-forfeit", signal.SIGINT, 130, marks=posix),
        pytest.param("--forfeit", signal.SIGTERM, -signal.SIGTERM, marks=posix),
        ("--forfeit", "kill", None),
    ],
)
def test_all_processes_end_when_the_command_is_stopped(flag, stop, code, tmp_path):
    mark = tmp_path / "looping"
    turn = [f"open({str(mark)!r}, 'w').close()", "while True: pass"]
    if flag == "--forfeit":  # it starts a process, and its loop never lets another thread run
        sleeper = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"
        turn = [sleeper, turn[0], "sum(range(10**15))"]
    text = entry(*turn, above="import subprocess")
    write(tmp_path / "in", {"bo.zip": zipped({"agent.py": text})})
    words = "-m", "krig_env", "tournament", "top", tmp_path / "in", flag, *SMALL_FLAGS
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, *map(str, words)],
        stderr=subprocess.DEVNULL,
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as command:
        try:
            wait_until(lambda: mark.exists() or command.poll() is not None)
            started = psutil.Process(command.pid).children(recursive=True)
            folders = [one.cmdline()[-1] for one in started if "referee" in str(one.cmdline())]
            assert list(temporary.glob("*/*/agent.py"))  # the zip, unpacked
            if stop == "kill":
                command.kill()
            else:
                command.send_signal(stop)
                assert command.wait(PATIENCE) == code
        finally:
            command.kill()
    assert bool(folders) == (flag == "--forfeit")
    wait_until(lambda: all(map(has_ended, started)))
    assert not any(map(os.path.exists, folders))
    assert list(temporary.iterdir()) == []


@posix
def test_a_contest_runs_with_a_temporary_folder_that_is_long_in_bytes(monkeypatch):
    """It has 49 letters or fewer, and leaves no room for the name of a socket in it."""
    with tempfile.TemporaryDirectory(prefix="ж" * 35, dir="/tmp") as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        entrants = ["top", lambda observations, masks: [0] * len(masks)]
        standings = tournament(SMALL, entrants, games=2, forfeit=True, workers=1)
    assert standings.scores[0][1] == 0.5


def test_a_contest_leaves_no_process_and_no_file(tmp_path):
    """The entry starts a process in each match, and reports its own and that one's numbers."""
    log = tmp_path / "log"

    def starts_a_process(observations, masks):
        if not os.environ.get("STARTED"):
            os.environ["STARTED"] = "1"
            sleeper = subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(600)"])
            with log.open("a", encoding="utf-8") as file:
                print(os.getpid(), sleeper.pid, file=file)
        return [0] * len(masks)

    def after_each_match(_):
        numbers = [int(word) for word in log.read_text("utf-8").split()]
        wait_until(lambda: all(has_ended_by_number(number) for number in numbers))
        ours.update(set(psutil.Process().children(recursive=True)) - before)
        folders.update(one.cmdline()[-1] for one in ours if "referee" in str(one.cmdline()))

    before = set(psutil.Process().children(recursive=True))
    ours = set()
    folders = set()
    entrants = [starts_a_process, "top", "saver"]
    tournament(SMALL, entrants, games=2, forfeit=True, workers=1, so_far=after_each_match)

    assert len(set(log.read_text("utf-8").split())) == 4  # new processes for each of two matches
    assert ours
    wait_until(lambda: all(map(has_ended, ours)))
    assert [os.path.exists(folder) for folder in folders] == [False]


def has_ended_by_number(number):
    try:
        return has_ended(psutil.Process(number))
    except psutil.NoSuchProcess:
        return True


def test_a_referee_that_dies_is_an_error_and_nobodys_forfeit():
    before = set(psutil.Process().children())

    def kill_our_referee(done, total):
        for referee in set(psutil.Process().children()) - before:
            referee.kill()

    with pytest.raises(KrigError, match="a referee process died"):
        tournament(SMALL, ["top", "saver"], forfeit=True, workers=1, progress=kill_our_referee)


def test_without_a_fork_server_a_crash_is_located_and_leaves_no_file(tmp_path, monkeypatch):
    """As on Windows, where each process starts afresh."""
    monkeypatch.setattr(remote_entry, "HAS_FORK_SERVER", False)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    crashes = entry("import faulthandler; os.write(1, b'bye')", "faulthandler._sigsegv()")
    write(tmp_path / "in", {"bjørn.py": crashes})
    policies = {"top": "top", "bjørn": TrustedPath(str(tmp_path / "in/bjørn.py"))}

    verdict = judge(SETTINGS, Task(programs_for(policies, pytest.fail)))

    assert verdict.failures == {"bjørn": "its process crashed or exited (bjørn.py, line 5)"}
    assert verdict.printed == {"bjørn": "bye"}
    assert list((tmp_path / "temporary").iterdir()) == []


def test_a_process_that_dies_as_it_starts_is_an_error_and_no_endless_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(remote_entry, "HAS_FORK_SERVER", False)
    dies = "import os, sys\nif '--multiprocessing-fork' in sys.orig_argv: os._exit(1)"
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path, {"sitecustomize.py": dies})))
    # `multiprocessing` sends these two itself, and a referee's are short.
    monkeypatch.setattr(sys, "argv", ["-c"])
    monkeypatch.setattr(sys, "path", [one for one in sys.path if not one.startswith(str(ROOT))])
    more_than_a_pipe_holds = bytes(1_000_000)
    programs = programs_for({"bo": lambda observations, masks: more_than_a_pipe_holds}, pytest.fail)
    with pytest.raises(KrigError, match="died before it had run any of the entry's code"):
        judge(SETTINGS, Task(programs))
