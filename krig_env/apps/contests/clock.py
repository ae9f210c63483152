"""An entry's time: the CPU time that it may use, and how long the referee waits for it.

The limit is in CPU time, so that neither a busy machine nor a busy opponent can use it up.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

WAITING_FACTOR = 10  # how much longer than its limit the referee waits, and than one second


@dataclass(frozen=True)
class TimeLimit:
    """The CPU time that an entry may use in one match.

    Attributes:
        seconds: What it has from the start. It may be infinite.
        per_choice: The seconds that it gains for each game in which it is asked for a card.
    """

    seconds: float
    per_choice: float = 0


DEFAULT_LIMIT = TimeLimit(seconds=60, per_choice=0.005)


class Clock:
    """Keeps one entry's time. Another thread may ask for `overrun`.

    CPU time counts also between the entry's turns, when its threads may run on. Waiting counts
    only between `start` and `stop`.

    Args:
        cpu_time: Returns the CPU seconds that the entry's processes have used so far.
    """

    def __init__(self, cpu_time: Callable[[], float]) -> None:
        self._cpu_time = cpu_time
        self._lock = threading.Lock()
        self._limit = TimeLimit(math.inf)
        self._choices = 0
        self._cpu_at_zero = 0.0
        self._cpu_at_excuse: float | None = None
        self._waiting_left = math.inf
        self._deadline = math.inf

    def reset(self, limit: TimeLimit) -> None:
        """Count from zero, against a new limit."""
        with self._lock:
            self._limit = limit
            self._choices = 0
            self._cpu_at_zero = self._cpu_time()
            self._waiting_left = self._patience

    @property
    def _patience(self) -> float:
        return WAITING_FACTOR * max(self._limit.seconds, 1)

    def start(self, choices: int = 0) -> None:
        """Begin to wait for the entry, which is asked for this many choices."""
        self._choices += choices
        # Waiting cannot be saved up, so that one which hangs late in a match is ended as soon.
        saved = min(self._waiting_left, self._patience)
        gained = WAITING_FACTOR * self._limit.per_choice * choices
        self._deadline = time.monotonic() + saved + gained

    def stop(self) -> None:
        """End the wait, if there is one."""
        if self._deadline != math.inf:
            self._waiting_left = self._deadline - time.monotonic()
            self._deadline = math.inf

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Do not count a part of the wait, in which the referee compiles."""
        was_waiting = self._deadline != math.inf
        self.stop()
        try:
            yield
        finally:
            if was_waiting:
                self.start()

    def excuse(self, is_excused: bool) -> None:
        """Stop counting any time while the entry compiles our engine, or count again."""
        with self._lock:
            if is_excused:
                self.stop()
                self._cpu_at_excuse = self._cpu_time()
            elif self._cpu_at_excuse is not None:
                self._cpu_at_zero += self._cpu_time() - self._cpu_at_excuse
                self._cpu_at_excuse = None
                self.start()

    def overrun(self) -> str | None:
        """Say how the entry has passed its limit, or return None if it has not."""
        with self._lock:
            if self._cpu_at_excuse is not None:
                return None
            used = self._cpu_time() - self._cpu_at_zero
            earned = self._limit.per_choice * self._choices
            allowed = self._limit.seconds + earned
            if used > allowed:
                choices = f" for {self._choices:,} choices" if earned else ""
                return f"it took more CPU time than its limit of {allowed:g} seconds{choices}"
            if self._waiting_left < 0 or time.monotonic() > self._deadline:
                return f"it hung, or kept the referee waiting for over {self._patience:g} seconds"
            return None
