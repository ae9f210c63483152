"""The messages between a referee and an entry's process.

The referee sends pickles: the `Assignment`, and then turns and worlds. An entry sends only the
plain data that is declared here, as MessagePack, so none of its classes or code can reach the
referee. It sends `Ready`, `Started`, `Opened` and `Loaded`, and then an `Answer` for each turn.
"""

import io
import os
import pickle
import sys
from typing import Any, Protocol, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from krig_env.core.checks import check_int, one_of
from krig_env.core.rules import Rules
from krig_env.engine import MAX_GAMES, OBSERVATIONS, SCRIPTED_POLICIES, ObservationSpec
from krig_env.policies.contract import MAX_STATE_SIZE
from krig_env.policies.search.worlds import BY_SORTED_HANDS, NEVER

MAX_BYTES = 10_000_000  # of a message from an entry, besides the arrays that it is asked for
LENGTH_BYTES = 6  # before each message

PackedArray = tuple[tuple[int, ...], str, bytearray]


class Pipe(Protocol):
    """One end of a `multiprocessing.Pipe`, whose class differs from system to system."""

    def send_bytes(self, buf: bytes, /) -> None:
        """Send one message."""

    def recv_bytes(self, maxlength: int | None = None) -> bytes:
        """Wait for one message."""

    def fileno(self) -> int:
        """Return its file descriptor, or on Windows its handle."""

    def close(self) -> None:
        """Close this end."""


class Line:
    """Carries messages over two one-way pipes, since a two-way pipe is a socket and is slower.

    A match has thousands of turns, so where a pipe is a plain file this reads and writes it
    directly. That makes a contest a few percent faster.

    Args:
        incoming: This process's end of the pipe to it.
        outgoing: Its end of the pipe from it.
    """

    def __init__(self, incoming: Pipe, outgoing: Pipe) -> None:
        self.incoming = incoming
        self._outgoing = outgoing
        if sys.platform != "win32":
            self._reader = io.BufferedReader(io.FileIO(incoming.fileno(), closefd=False))

    def send(self, data: bytes) -> None:
        """Send one message. It raises OSError if the other process has ended."""
        if sys.platform == "win32":
            self._outgoing.send_bytes(data)
            return
        data = len(data).to_bytes(LENGTH_BYTES) + data
        while data:
            written = os.write(self._outgoing.fileno(), data)
            data = data[written:]

    def receive(self, limit: int = sys.maxsize) -> bytes:
        """Wait for a message of at most `limit` bytes. If none comes, raise EOFError or OSError."""
        if sys.platform == "win32":
            return self.incoming.recv_bytes(limit)
        length = int.from_bytes(self._reader.read(LENGTH_BYTES))
        data = self._reader.read(length) if length <= limit else b""
        if not data or len(data) < length:
            raise EOFError
        return data


class _Message(msgspec.Struct, tag=True, array_like=True):
    pass


class Ready(_Message):
    """The process has imported this package, and waits for its assignment."""


class Started(_Message):
    """The entry's own code is about to run."""


class Opened(_Message):
    """It has found its policy: the one of this name in its file, and made for these rules."""

    policy_name: str
    own_rules: Rules | None


class Loaded(_Message):
    """Its policy plays the contest's rules. The first five fields are those of `Player`.

    Attributes:
        is_simple: Whether it is a `simple_policy` with no state and no search.
        definition: The file and the line where its function is defined, if that is known.
        has_torch: Whether it has imported PyTorch.
    """

    scripted: str | None
    obs_spec: ObservationSpec
    state_size: int
    searches: bool
    only_to_choose: bool
    is_simple: bool
    definition: tuple[bytes, int] | None
    has_torch: bool

    def __post_init__(self) -> None:
        if self.scripted is not None:
            one_of("scripted", self.scripted, SCRIPTED_POLICIES)
        one_of("observation", self.obs_spec.observation, OBSERVATIONS)
        check_int("state_size", self.state_size, 0, MAX_STATE_SIZE)


class Answer(_Message):
    """It has chosen.

    Attributes:
        values: A slot for each row as int64, or a probability for each slot as float64.
        are_slots: Which of those it is.
        state: Its memory after the turn, if it has any.
        has_torch: Whether it has imported PyTorch by now.
    """

    values: bytes
    are_slots: bool
    state: bytes
    has_torch: bool


class Draw(_Message):
    """A searcher wants worlds. The fields are the arguments of `Position.draw`."""

    rows: list[int]
    each: int
    seed: int
    public: bool
    obs_spec: ObservationSpec
    gamma: float | None
    merge: int

    def __post_init__(self) -> None:
        check_int("each", self.each, 1, MAX_GAMES)
        one_of("observation", self.obs_spec.observation, OBSERVATIONS)
        check_int("merge", self.merge, NEVER, BY_SORTED_HANDS)


class Compiling(_Message):
    """Our engine begins or ends a compilation in the entry's process, which is off the clock."""

    has_begun: bool


class Failed(_Message):
    """It has raised an error."""

    reason: str


Message: TypeAlias = Ready | Started | Opened | Loaded | Answer | Draw | Compiling | Failed
_DECODER = msgspec.msgpack.Decoder(Message)


def to_referee(line: Line, message: Message) -> None:
    """Send a message from an entry's process."""
    line.send(msgspec.msgpack.encode(message))


def from_entry(line: Line, array_bytes: int = 0) -> Message:
    """Wait for an entry's message.

    Args:
        line: The referee's end.
        array_bytes: The most that the arrays of an answer can take.

    Raises:
        EOFError: If the process has ended, or the message is too long. It may be an OSError too.
        ValueError: If it is none of the messages above.
    """
    try:
        return _DECODER.decode(line.receive(MAX_BYTES + array_bytes))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None


def to_entry(line: Line, message: object) -> None:
    """Send anything from the referee."""
    line.send(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))


def from_referee(line: Line) -> Any:
    """Wait for the referee's message. It raises EOFError or OSError if the referee has ended."""
    return pickle.loads(line.receive())


def pack(array: NDArray[Any]) -> PackedArray:
    """Turn an array into plain values. Pickling it would take longer than most turns do."""
    return array.shape, array.dtype.str, bytearray(array.tobytes())


def unpack(packed: PackedArray) -> NDArray[Any]:
    """Return the array that `pack` was given. It can be written to."""
    shape, dtype, data = packed
    return np.ndarray(shape, dtype, data)
