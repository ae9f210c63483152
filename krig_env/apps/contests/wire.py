"""The messages between a referee and an entry's process.

A message is a tuple that begins with its kind. A match has thousands of turns, and each takes less
time than NumPy needs to pickle its arrays, so those go as plain bytes.

From the entry:
    READY: It has imported this package.
    STARTED: Its own code is about to run.
    LOADED, player, definition, is_simple: What it asks to be shown, where its function is
        defined, and whether that is a plain `simple_policy`.
    ANSWER, answer[, state]: It has chosen.
    DRAW, request: A searcher wants worlds.
    COMPILING, True or False: The engine begins or ends a compilation, which is off the clock.
    FAILED, reason: It has raised an error.

From the referee:
    ASSIGNMENT, assignment: The answer to READY.
    TURN, position or None, observations, masks[, state]: It must choose.
    WORLDS, worlds or an error: The answer to DRAW.
"""

import pickle
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

READY, ASSIGNMENT, STARTED, LOADED, TURN, ANSWER, DRAW, WORLDS, COMPILING, FAILED = range(10)

PackedArray = tuple[tuple[int, ...], str, bytearray]


class Pipe(Protocol):
    """One end of a `multiprocessing.Pipe`, whose class differs from system to system."""

    def send_bytes(self, buf: bytes, /) -> None:
        """Send one message."""

    def recv_bytes(self) -> bytes:
        """Wait for one message."""

    def close(self) -> None:
        """Close this end."""


def send(pipe: Pipe, *message: object) -> None:
    """Send a message: its kind, and then its parts."""
    pipe.send_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))


def receive(pipe: Pipe) -> tuple[Any, ...]:
    """Wait for a message. It raises EOFError or OSError if the other process has ended."""
    return pickle.loads(pipe.recv_bytes())


def pack(array: NDArray[Any]) -> PackedArray:
    """Turn an array of numbers into plain values."""
    return array.shape, array.dtype.str, bytearray(array.tobytes())


def unpack(packed: PackedArray) -> NDArray[Any]:
    """Return the array that `pack` was given. It can be written to."""
    shape, dtype, data = packed
    return np.ndarray(shape, dtype, data)
