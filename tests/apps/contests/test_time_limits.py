"""An entry answers for its own CPU time, and for nobody else's."""

import pytest
from hand_ins import SMALL, entry, write

from krig_env.apps.contests import clock as clocks
from krig_env.apps.contests import remote_entry
from krig_env.apps.contests.clock import DEFAULT_LIMIT, Clock, TimeLimit
from krig_env.apps.contests.contest import open_contest
from krig_env.apps.contests.programs import programs_for
from krig_env.apps.contests.referee import judge
from krig_env.apps.contests.tasks import Settings, Task
from krig_env.policies.names import TrustedPath


class Machine:
    """Stands in for the wall clock and for an entry's CPU time."""

    def __init__(self):
        self.wall = 0.0
        self.cpu = 0.0
        self.clock = Clock(lambda: self.cpu)

    def monotonic(self):
        return self.wall

    def turn(self, choices, cpu, wall):
        self.clock.start(choices)
        self.cpu += cpu
        self.wall += wall
        self.clock.stop()
        return self.clock.overrun()


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(clocks, "time", machine)
    return machine


def test_half_a_millisecond_for_each_choice_is_in_time_however_long_the_games_are(machine):
    machine.clock.reset(DEFAULT_LIMIT)
    assert not any(machine.turn(2000, cpu=1, wall=3) for _ in range(5000))
    assert "seconds for 10,002,000 choices" in machine.turn(2000, cpu=46_000, wall=0)


def test_a_limit_that_is_given_does_not_grow(machine):
    machine.cpu = 100  # what it took to load
    machine.clock.reset(TimeLimit(2))
    assert machine.turn(2000, cpu=2, wall=19) is None
    assert (
        machine.turn(2000, cpu=0.1, wall=0) == "it took more CPU time than its limit of 2 seconds"
    )


def test_an_entry_that_hangs_late_in_a_match_is_ended_as_soon_as_early(machine):
    machine.clock.reset(DEFAULT_LIMIT)
    for _ in range(1000):
        machine.turn(2000, cpu=0, wall=0)
    machine.clock.start(1)
    machine.wall += 600
    assert machine.clock.overrun() is None
    machine.wall += 1
    assert "it hung" in machine.clock.overrun()


def test_neither_the_opponents_turns_nor_the_compiling_of_our_engine_count(machine):
    clock = machine.clock
    clock.reset(TimeLimit(1))
    machine.wall += 100
    clock.start()
    with clock.paused():
        machine.wall += 100
    clock.excuse(True)
    machine.wall += 100
    machine.cpu += 100
    assert clock.overrun() is None
    clock.excuse(False)
    assert clock.overrun() is None
    machine.cpu += 2
    assert "CPU time" in clock.overrun()


BURN = """
    def _burn(seconds):
        until = time.process_time() + seconds
        while time.process_time() < until:
            pass
"""
THREADS = """
    import hashlib, threading
    def _spin():
        while True:
            hashlib.sha256(bytes(100_000))  # which lets the other threads run
    _threads = [threading.Thread(target=_spin, daemon=True) for _ in range(16)]
"""
CHILD = "subprocess.run([sys.executable, '-Sc', 'while True: pass'])"
ENTRIES = {
    "steady": entry("_burn(0.002)", "return 0", above=BURN),
    "threads": entry("while _threads: _threads.pop().start()", "return 0", above=THREADS),
    "parent": entry(CHILD, above="import subprocess"),
    "sleeps": entry("time.sleep(600)"),
}


def settings_with(limit):
    return Settings(SMALL, 20, 0, limit, keeps_games=False, keeps_output=False)


def task_of(folder, *names):
    write(folder, {f"{name}.py": text for name, text in ENTRIES.items()})
    paths = {name: TrustedPath(str(folder / f"{name}.py")) for name in ENTRIES}
    return Task(programs_for({name: paths.get(name, name) for name in names}, pytest.fail))


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """Plays a match under a small limit that grows, and returns who fails and why."""
    folder = tmp_path_factory.mktemp("entries")
    with open_contest(settings_with(TimeLimit(0.2, per_choice=0.005)), workers=1) as contest:

        def play(*names):
            [(_, verdict)] = contest.verdicts([task_of(folder, *names)], is_out=())
            return verdict.failures

        yield play


def test_an_entry_earns_time_for_each_choice(failures):
    """Its 400 or so choices take four times what it has from the start."""
    assert failures("steady", "top") == {}


def test_an_entry_with_sixteen_busy_threads_forfeits_and_its_opponent_does_not(failures):
    failed = failures("steady", "threads")
    assert list(failed) == ["threads"]
    assert "CPU time" in failed["threads"]


def test_the_time_of_a_process_that_it_has_started_counts(failures):
    """That process never ends, so without its time the entry would count as hung."""
    assert "CPU time" in failures("parent", "top")["parent"]


def test_an_entry_that_hangs_is_ended_where_it_is(tmp_path, monkeypatch):
    """This process is the referee, so that its patience can be cut short."""
    monkeypatch.setattr(clocks, "WAITING_FACTOR", 0.5)
    monkeypatch.setattr(remote_entry, "START_UP", 1000)
    monkeypatch.setattr(remote_entry, "HAS_FORK_SERVER", False)
    verdict = judge(settings_with(TimeLimit(1)), task_of(tmp_path, "sleeps", "top"))
    assert verdict.failures["sleeps"].startswith("it hung")
    assert verdict.failures["sleeps"].endswith("(sleeps.py, line 4)")
