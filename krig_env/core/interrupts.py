"""Ctrl-C ends the `krig` command within two seconds, whatever it is doing.

Python hears Ctrl-C only between two lines of Python, so not while the engine compiles or runs. A
command first gets the usual `KeyboardInterrupt`, and time to report. If it is still there after
that, a thread ends the process. A program that only imports this package is left as it is.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

INTERRUPTED = 130  # the exit code that shells use for Ctrl-C
GRACE = 1.2  # seconds

heard = threading.Event()
_saving: list[None] = []


@contextmanager
def saving() -> Iterator[None]:
    """Marks work that saves something: the process is not ended by force until it is done."""
    _saving.append(None)
    try:
        yield
    finally:
        _saving.pop()


def watch() -> None:
    """From now on Ctrl-C raises `KeyboardInterrupt`, and ends the process if that does not."""
    if signal.getsignal(signal.SIGINT) not in (signal.default_int_handler, _leave):
        return  # a background job, which is meant to ignore it
    ear, mouth = socket.socketpair()
    mouth.setblocking(False)
    signal.set_wakeup_fd(mouth.detach())  # written to at once, even from inside compiled code
    threading.Thread(target=_wait, args=(ear,), daemon=True).start()
    sys.unraisablehook = _unraisable
    signal.signal(signal.SIGINT, _raise)


def _raise(*_: object) -> NoReturn:
    heard.set()
    raise KeyboardInterrupt


def _unraisable(event: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C may land in a finalizer or a callback of the compiler, where Python only prints it."""
    if not heard.is_set():
        sys.__unraisablehook__(event)


def _wait(ear: socket.socket) -> None:
    while ear.recv(1)[0] != signal.SIGINT:
        pass
    time.sleep(GRACE)
    while _saving:
        while _saving:
            time.sleep(0.02)
        time.sleep(0.3)  # to say what was saved
    _leave()


def _leave(*_: object) -> NoReturn:
    with suppress(OSError):
        os.write(2, b"\nkrig: interrupted\n")
    os._exit(INTERRUPTED)


def _is_the_command() -> bool:
    program, *arguments = getattr(sys, "argv", None) or [""]
    if program == "-m":  # Python is still looking for the module that follows -m
        return sys.orig_argv[-len(arguments) - 1] in ("krig_env", "-mkrig_env")
    return os.path.basename(program) in ("krig", "krig.exe")


# The package imports this module first, as no line of the command runs until all imports are done.
if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    with suppress(ValueError):  # not the main thread
        signal.signal(signal.SIGINT, _leave)
