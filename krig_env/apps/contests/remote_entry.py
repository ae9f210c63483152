"""`RemoteEntry`: an entry's process, as its referee sees it."""

import math
import multiprocessing
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path
from types import TracebackType
from typing import Any

import psutil

from krig_env.apps.contests import wire
from krig_env.apps.contests.entry_process import MAX_PRINTED_BYTES, Assignment, Frame, serve
from krig_env.apps.contests.processes import kill_group
from krig_env.apps.contests.programs import Program
from krig_env.apps.contests.remote_position import draw_for, without_games
from krig_env.apps.contests.tasks import Settings
from krig_env.core.errors import KrigError, KrigRuntimeError
from krig_env.engine import Bools, Floats
from krig_env.policies.player import Player
from krig_env.policies.python_files.errors import users_line
from krig_env.policies.search.position import Position

HAS_FORK_SERVER = "forkserver" in multiprocessing.get_all_start_methods()
START_UP = 15  # seconds that loading may take beyond the limit, as importing PyTorch is slow
TICK = 0.05  # seconds between two looks at the clock
LAST_WORDS = 1.0  # seconds that an entry whose time is up gets to say where it is


class EntryFailedError(Exception):
    """An entrant has done something that ends its match.

    Args:
        name: The entrant.
        reason: What it did, in one line.
    """

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.name = name
        self.reason = reason


class Clock:
    """An entrant's time, which runs only between `start` and `stop`, like a chess clock."""

    def __init__(self) -> None:
        self.left = math.inf
        self._deadline = math.inf

    @property
    def is_overdue(self) -> bool:
        """Whether it is running, and has run out. Another thread may ask."""
        return time.monotonic() > self._deadline

    def start(self) -> None:
        """Let the time run."""
        self._deadline = time.monotonic() + self.left

    def stop(self) -> None:
        """Stop the time, if it is running."""
        if self._deadline != math.inf:
            self.left = self._deadline - time.monotonic()
            self._deadline = math.inf

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the time for a while, if it is running."""
        was_running = self._deadline != math.inf
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start()


class RemoteEntry(AbstractContextManager["RemoteEntry"]):
    """Starts an entry in a new process and a private copy. Leaving its `with` removes both.

    Args:
        name: The entrant's name.
        program: The entry.
        seed: Its seed for this match.
        settings: The contest's settings.

    Attributes:
        clock: Its time.
        is_simple: Once it has loaded, whether it is a `simple_policy` that does not search.
    """

    def __init__(self, name: str, program: Program, seed: int, settings: Settings) -> None:
        self.name = name
        self.clock = Clock()
        self.is_simple = False
        self._seconds = settings.seconds
        self._definition: Frame | None = None
        self._is_late = False
        self._is_over = threading.Event()
        with ExitStack() as stack:
            room = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(room)).resolve()
            self._assignment = Assignment(
                program=program,
                rules=settings.rules,
                seed=seed,
                folder=folder / "entry",
                stack_log=folder / "stack",
                printed_log=folder / "printed" if settings.keeps_output else None,
            )
            self._assignment.folder.mkdir()
            program.copy_to(self._assignment.folder)
            self._start_process(stack)
            self._cleanup = stack.pop_all()

    def _start_process(self, stack: ExitStack) -> None:
        context: Any = multiprocessing.get_context("forkserver" if HAS_FORK_SERVER else "spawn")
        self._pipe, their_pipe = context.Pipe()
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        stack.callback(self._pipe.close)
        stack.callback(self._lifeline.close)
        process = context.Process(target=serve, args=(their_pipe, their_lifeline))
        with their_pipe, their_lifeline:
            process.start()
        self._sentinel = process.sentinel
        stack.callback(process.close)
        stack.callback(process.join)
        try:
            self._process = psutil.Process(process.pid)
        except psutil.NoSuchProcess:
            raise _could_not_start() from None
        stack.callback(kill_group, self._process)
        watchdog = threading.Thread(target=self._keep_time, daemon=True)
        watchdog.start()
        stack.callback(watchdog.join)
        stack.callback(self._is_over.set)

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def load(self) -> Player:
        """Wait until the entry has loaded.

        Returns:
            A player for the engine to seat, whose turns are taken in the entry's process.

        Raises:
            EntryFailedError: If it fails to load. Its turns raise the same.
        """
        self._hand_over_assignment()
        self.clock.left = self._seconds + START_UP
        player, self._definition, self.is_simple = self._exchange(None, None)
        self.clock.left = self._seconds
        if player.scripted:
            return player
        blame = _Blame(self.name, self._where_defined())
        return replace(
            player,
            function=self._take_turn,
            source=self,
            all_seats_at_once=self.is_simple,
            around=lambda: blame,
        )

    def _hand_over_assignment(self) -> None:
        """Wait until the process is ready, and tell it what to play.

        On Windows we hold both ends of every pipe until the process has taken its own. If it dies
        before that, a read would wait for ever, and so would `Process.start` with large arguments.
        """
        wait([self._pipe, self._sentinel])
        try:
            if not self._pipe.poll():
                raise _could_not_start()
            wire.receive(self._pipe)  # READY
            wire.send(self._pipe, wire.ASSIGNMENT, self._assignment)
            wire.receive(self._pipe)  # STARTED
        except (EOFError, OSError):
            raise _could_not_start() from None

    def printed(self) -> str:
        """Return what the entry has printed so far, if the settings keep that."""
        log = self._assignment.printed_log
        if log is None or not log.exists():
            return ""
        with log.open("rb") as file:
            data = file.read(MAX_PRINTED_BYTES)
        text = data.decode("utf-8", "replace")
        return text + "\n[the rest is cut]\n" if len(data) == MAX_PRINTED_BYTES else text

    def _take_turn(
        self, observations: Floats, masks: Bools, *state: Floats, position: Position | None = None
    ) -> Any:
        """Stand in for the entry's function."""
        sent_position = None if position is None else without_games(position)
        arrays = map(wire.pack, (observations, masks, *state))
        answer, *new_state = self._exchange((wire.TURN, sent_position, *arrays), position)
        if state:
            state[0][:] = wire.unpack(new_state[0])
        return wire.unpack(answer)

    def _exchange(self, message: tuple[object, ...] | None, position: Position | None) -> list[Any]:
        """Send a message, if there is one, and serve the entry on its own time until it is done."""
        self.clock.start()
        try:
            if message is not None:
                wire.send(self._pipe, *message)
            kind, *parts = wire.receive(self._pipe)
            while kind in (wire.DRAW, wire.COMPILING):
                self._serve(kind, parts[0], position)
                kind, *parts = wire.receive(self._pipe)
        except (EOFError, OSError):
            reason = self._too_slow() if self._is_late else "its process crashed or exited"
            raise EntryFailedError(self.name, reason + self._where_stopped()) from None
        finally:
            self.clock.stop()
        if kind == wire.FAILED:
            has_line = re.search(r", line \d+\)", parts[0])
            reason = parts[0] if has_line else parts[0] + self._where_defined()
            raise EntryFailedError(self.name, reason)
        if self.clock.left < 0 or self._is_late:
            raise EntryFailedError(self.name, self._too_slow() + self._where_defined())
        return parts

    def _serve(self, kind: int, request: Any, position: Position | None) -> None:
        if kind == wire.DRAW:
            assert position is not None  # a position asks only during its own turn
            wire.send(self._pipe, wire.WORLDS, draw_for(position, request))
        elif request:
            self.clock.stop()
        else:
            self.clock.start()

    def _keep_time(self) -> None:
        """End the process when its time is up, which wakes the thread that waits for it."""
        while not self.clock.is_overdue:
            if self._is_over.wait(TICK):
                return
            if not self._process.is_running():
                kill_group(self._process)  # a process that it forked would keep the pipe open
                return
        self._is_late = True
        self._lifeline.close()
        if not self._is_over.wait(LAST_WORDS):
            kill_group(self._process)

    def _too_slow(self) -> str:
        return f"it took more than its time limit of {self._seconds:g} seconds"

    def _where_defined(self) -> str:
        return "" if self._definition is None else users_line([self._definition])

    def _where_stopped(self) -> str:
        """Name the user's line that was running when the process ended, or else the policy's."""
        files = [str(path) for path in self._assignment.folder.rglob("*")]
        if self._definition is not None:
            files.append(self._definition[0])
        with suppress(OSError):
            stack = self._assignment.stack_log.read_text("ascii", "replace")
            return users_line(frames_in(stack, files)) or self._where_defined()
        return self._where_defined()


def frames_in(stack: str, files: list[str]) -> list[Frame]:
    r"""Read the frames of some known files from what `faulthandler` has written.

    It writes "ø" as `\xf8` but leaves a backslash as it is, so its text cannot be decoded: a
    Windows path would be garbled. The known paths are encoded in the same way, and looked up.

    Args:
        stack: The text, innermost frame first.
        files: The paths to look for.

    Returns:
        The frames in those files, in the same order.
    """
    by_escaped = {file.encode("ascii", "backslashreplace").decode(): file for file in files}
    found = re.findall(r'File "(.*)", line (\d+)', stack)
    return [(by_escaped[path], int(line)) for path, line in found if path in by_escaped]


class _Blame(AbstractContextManager[None]):
    """Entered round each turn, it makes the engine's refusal of an answer the entrant's failure."""

    def __init__(self, name: str, where: str) -> None:
        self.name = name
        self.where = where

    def __enter__(self) -> None:
        pass

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, KrigError):
            raise EntryFailedError(self.name, f"{error}{self.where}") from error


def _could_not_start() -> KrigRuntimeError:
    return KrigRuntimeError("a process for an entry died before it had run any of the entry's code")
