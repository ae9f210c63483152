"""What an entry prints. It goes through a pipe to the referee, so that no loop can fill a disk."""

import io
import os
import sys
import threading
from multiprocessing import connection, reduction

from krig_env.apps.contests.wire import Pipe

if sys.platform == "win32":
    import msvcrt

MAX_BYTES = 100_000  # that are kept, for each match
PATIENCE = 5  # seconds to wait for a process that has escaped its kill, and holds the pipe


class Printed:
    """Reads an entry's output as it comes, and keeps the beginning.

    Attributes:
        sink: The end of the pipe to send to the entry's process, and then to close.
    """

    def __init__(self) -> None:
        source, sink = os.pipe()
        self.sink: Pipe
        if sys.platform == "win32":
            handle = reduction.duplicate(msvcrt.get_osfhandle(sink))
            os.close(sink)
            self.sink = connection.PipeConnection(handle, readable=False)
        else:
            self.sink = connection.Connection(sink, readable=False)
        self._kept = bytearray()
        self._reader = threading.Thread(target=self._read, args=(source,), daemon=True)
        self._reader.start()

    def _read(self, source: int) -> None:
        with open(source, "rb", buffering=0) as pipe:
            while data := pipe.read(MAX_BYTES):
                if len(self._kept) <= MAX_BYTES:
                    self._kept += data

    def text(self) -> str:
        """Return what was kept. Call it when the entry's processes have been ended."""
        self._reader.join(PATIENCE)
        text = self._kept[:MAX_BYTES].decode("utf-8", "replace")
        return text + "\n[the rest is cut]\n" if len(self._kept) > MAX_BYTES else text


def print_into(sink: Pipe | None) -> None:
    """Send all that this process prints, from Python or from C, to a `Printed.sink` or nowhere."""
    if sink is None:
        descriptor = os.open(os.devnull, os.O_WRONLY)
    elif sys.platform == "win32":
        descriptor = msvcrt.open_osfhandle(sink.fileno(), os.O_WRONLY)
    else:
        descriptor = sink.fileno()
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    file = io.FileIO(1, "w", closefd=False)  # unbuffered, since a kill ends this process
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="\n", write_through=True)
    sys.stdout = text
    sys.stderr = text
