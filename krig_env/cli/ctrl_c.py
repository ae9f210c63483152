"""Ctrl-C ends the `krig` command within two seconds, whatever it is doing.

Python hears Ctrl-C only between two lines of Python, so not while the engine compiles or runs. A
command first gets the usual `KeyboardInterrupt`, and time to report. If it is still there after
that, a thread ends the process. Only `krig_env.cli.run` sets this up, so a program that imports the
package keeps its own handling.

This module is imported before anything slow, and so imports only the standard library and a marker.
"""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from krig_env.core.interrupts import is_saving

INTERRUPTED = 130  # the exit code that shells use for Ctrl-C
GRACE = 1.2  # seconds that a command gets to stop by itself
GRACE_AFTER_SAVE = 0.3  # seconds to say what was saved

pressed = threading.Event()  # set once Ctrl-C has raised `KeyboardInterrupt`


def exit_at_once() -> None:
    """Make Ctrl-C end the process on the spot, with one line and no traceback."""
    if _is_ours_to_handle():
        signal.signal(signal.SIGINT, _exit)


def interrupt_then_exit() -> None:
    """Make Ctrl-C raise `KeyboardInterrupt`, and end the process if that does not."""
    if not _is_ours_to_handle():
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())  # written to at once, even from inside compiled code
    threading.Thread(target=_exit_after_grace, args=(receiver,), daemon=True).start()
    sys.unraisablehook = _report_unraisable
    signal.signal(signal.SIGINT, _interrupt)


def _is_ours_to_handle() -> bool:
    """Return False in a background job, which is meant to ignore Ctrl-C."""
    return signal.getsignal(signal.SIGINT) in (signal.default_int_handler, _exit)


def _interrupt(*_: object) -> NoReturn:
    pressed.set()
    raise KeyboardInterrupt


def _report_unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Keep quiet if Ctrl-C lands in a finalizer or a callback, where Python only prints it."""
    if not pressed.is_set():
        sys.__unraisablehook__(event)


def _exit_after_grace(receiver: socket.socket) -> None:
    """Wait for Ctrl-C, then for the command to stop and for its saves, and end the process."""
    while receiver.recv(1)[0] != signal.SIGINT:
        pass
    time.sleep(GRACE)
    while is_saving():  # one save may follow another
        while is_saving():
            time.sleep(0.02)
        time.sleep(GRACE_AFTER_SAVE)
    _exit()


def _exit(*_: object) -> NoReturn:
    with suppress(OSError):
        os.write(2, b"\nkrig: interrupted\n")
    os._exit(INTERRUPTED)
