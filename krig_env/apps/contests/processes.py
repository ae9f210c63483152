"""A process together with all that it has started: their CPU time, and ending them."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 5  # seconds to wait for a process that has been killed
SEARCH_EVERY = 1.0  # seconds. Finding descendants takes a list of all the machine's processes
_REMOVER = """
import shutil, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
sys.stdin.buffer.read(1)
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


def start_apart(arguments: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    """Start Python with pipes to and from it. Ctrl-C is for this process, and does not reach it."""
    if sys.platform == "win32":
        creation_flags = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        creation_flags = 0
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | environment,
        start_new_session=True,
        creationflags=creation_flags,
    )


@contextmanager
def folder_that_ends_with_us() -> Iterator[str]:
    """Make a temporary folder that is removed even if a signal ends this process.

    A small process waits to remove it, on a pipe that closes however this one ends.
    """
    with tempfile.TemporaryDirectory(prefix="krig-", ignore_cleanup_errors=True) as folder:
        remover = start_apart(["-I", "-S", "-c", _REMOVER, folder], {})
        try:
            yield folder
        finally:
            remover.communicate(b"\n")


class Family:
    """A process and its live descendants.

    Args:
        root: The process, which has not started any other yet.
    """

    def __init__(self, root: psutil.Process) -> None:
        self._root = root
        self._descendants: list[psutil.Process] = []
        self._next_search = time.monotonic() + SEARCH_EVERY

    def cpu_seconds(self) -> float:
        """Return their CPU time, with that of the ended children that they have waited for."""
        if time.monotonic() > self._next_search:
            self._next_search = time.monotonic() + SEARCH_EVERY
            with suppress(psutil.Error):
                self._descendants = self._root.children(recursive=True)
        seconds = 0.0
        for member in (self._root, *self._descendants):
            with suppress(psutil.Error):
                times = member.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds


def kill_descendants(process: psutil.Process) -> None:
    """Kill every process that this one has started, directly or not.

    Args:
        process: The ancestor, which is left running. It may have ended already.
    """
    with suppress(psutil.Error):
        _kill(process.children(recursive=True))


def kill_tree(process: psutil.Process) -> None:
    """Kill a process and all its descendants.

    Args:
        process: The root of the tree. It may have ended already.
    """
    with suppress(psutil.Error):
        _kill([process, *process.children(recursive=True)])


def kill_group(leader: psutil.Process) -> None:
    """Kill a process and what it has started, without a search through all processes.

    Args:
        leader: A process that has called `lead_group`. It may have ended already.
    """
    if sys.platform == "win32":
        kill_tree(leader)
    elif leader.is_running() or not psutil.pid_exists(leader.pid):  # else its number is reused
        _kill([leader])


def lead_group() -> None:
    """Give this process a process group of its own, where the system has those."""
    if sys.platform != "win32":
        os.setpgid(0, 0)


def _kill(processes: list[psutil.Process]) -> None:
    """Kill these processes, and the groups that they lead, in which orphans stay."""
    for process in processes:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        with suppress(psutil.Error):
            process.kill()
    if sys.platform == "win32":  # there a folder cannot be removed until its users are gone
        psutil.wait_procs(processes, timeout=PATIENCE)
