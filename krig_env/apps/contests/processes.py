"""Ending a process together with all that it has started."""

import os
import signal
import sys
from contextlib import suppress

import psutil

PATIENCE = 5  # seconds to wait for a process that has been killed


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
