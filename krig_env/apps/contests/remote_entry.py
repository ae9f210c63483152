"""`RemoteEntry`: an entry's process, as its referee sees it."""

import multiprocessing
import os
import re
import tempfile
import threading
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from multiprocessing.connection import wait
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

import numpy as np
import psutil

from krig_env.apps.contests import wire
from krig_env.apps.contests.clock import Clock, TimeLimit
from krig_env.apps.contests.entry_process import Assignment, serve
from krig_env.apps.contests.printed import Printed
from krig_env.apps.contests.processes import Family, kill_group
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
TICK = 0.25  # seconds between two looks at the clock
LAST_WORDS = 1.0  # seconds that an entry whose time is up gets to say where it is
GARBLED = "it wrote to the pipe that is kept for its answers"

Expected = TypeVar("Expected")
Frame = tuple[str, int]
"""A file and a line."""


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


class RemoteEntry(AbstractContextManager["RemoteEntry"]):
    """Starts an entry in a new process and a private copy. Leaving its `with` removes both.

    Args:
        name: The entrant's name.
        program: The entry.
        seed: Its seed for this match.
        settings: The contest's settings.

    Attributes:
        clock: Its time.
        opened: What it has said of its policy, once it has found that.
        has_torch: Whether it has imported PyTorch.
    """

    def __init__(self, name: str, program: Program, seed: int, settings: Settings) -> None:
        self.name = name
        self.opened: wire.Opened | None = None
        self.has_torch = False
        self._limit = settings.limit
        self._definition: Frame | None = None
        self._overrun: str | None = None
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
            )
            self._assignment.folder.mkdir()
            program.copy_to(self._assignment.folder)
            self._printed = Printed() if settings.keeps_output else None
            self._start_process(stack)
            self._cleanup = stack.pop_all()

    def _start_process(self, stack: ExitStack) -> None:
        context: Any = multiprocessing.get_context("forkserver" if HAS_FORK_SERVER else "spawn")
        incoming, their_outgoing = context.Pipe(duplex=False)
        their_incoming, outgoing = context.Pipe(duplex=False)
        self._line = wire.Line(stack.enter_context(incoming), stack.enter_context(outgoing))
        their_lifeline, self._lifeline = context.Pipe(duplex=False)
        stack.callback(self._lifeline.close)
        sink: Any = None if self._printed is None else self._printed.sink
        their_ends = (their_incoming, their_outgoing, their_lifeline, sink)
        process = context.Process(target=serve, args=their_ends)
        with their_incoming, their_outgoing, their_lifeline, sink or nullcontext():
            process.start()
        self._sentinel = process.sentinel
        stack.callback(process.close)
        stack.callback(process.join)
        try:
            self._process = psutil.Process(process.pid)
        except psutil.NoSuchProcess:
            raise _could_not_start() from None
        stack.callback(kill_group, self._process)
        self.clock = Clock(Family(self._process).cpu_seconds)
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
        self.clock.reset(TimeLimit(self._limit.seconds + START_UP))
        self.opened = self._exchange(wire.Opened)
        loaded = self._exchange(wire.Loaded)
        self.clock.reset(self._limit)
        self.has_torch = loaded.has_torch
        if loaded.scripted:
            return Player(self.name, self._assignment.rules, loaded.scripted)
        if loaded.definition is not None:
            file, line = loaded.definition
            self._definition = (os.fsdecode(file), line)
        blame = _Blame(self.name, self._where_defined())
        return Player(
            self.name,
            self._assignment.rules,
            function=self._take_turn,
            obs_spec=loaded.obs_spec,
            state_size=loaded.state_size,
            searches=loaded.searches,
            only_to_choose=loaded.only_to_choose,
            all_seats_at_once=loaded.is_simple,
            thread_safe=False,
            source=self,
            around=lambda: blame,
        )

    def _hand_over_assignment(self) -> None:
        """Wait until the process is ready, and tell it what to play.

        On Windows we hold both ends of every pipe until the process has taken its own. If it dies
        before that, a read would wait for ever, and so would `Process.start` with large arguments.
        """
        incoming: Any = self._line.incoming
        wait([incoming, self._sentinel])
        try:
            if not incoming.poll():
                raise _could_not_start()
            wire.from_entry(self._line)  # Ready
            wire.to_entry(self._line, self._assignment)
            wire.from_entry(self._line)  # Started
        except (EOFError, OSError):
            raise _could_not_start() from None

    def check_time(self) -> None:
        """Raise `EntryFailedError` if it has passed its limit. Call it after its last turn."""
        overrun = self._overrun or self.clock.overrun()
        if overrun is not None:
            raise EntryFailedError(self.name, overrun + self._where_defined())

    def printed(self) -> str:
        """Return what the entry printed, if the settings keep that. Call it after the `with`."""
        return "" if self._printed is None else self._printed.text()

    def _take_turn(
        self, observations: Floats, masks: Bools, *state: Floats, position: Position | None = None
    ) -> Any:
        """Stand in for the entry's function."""
        sent_position = None if position is None else without_games(position)
        turn = (sent_position, *map(wire.pack, (observations, masks, *state)))
        array_bytes = 8 * masks.size + sum(one.nbytes for one in state)
        answer = self._exchange(wire.Answer, turn, len(masks), array_bytes, position)
        self.has_torch = answer.has_torch
        try:
            for one in state:
                one[:] = np.frombuffer(answer.state, one.dtype).reshape(one.shape)
            if answer.are_slots:
                return np.frombuffer(answer.values, np.int64)
            return np.frombuffer(answer.values, np.float64).reshape(masks.shape)
        except ValueError:
            raise EntryFailedError(self.name, GARBLED) from None

    def _exchange(
        self,
        expected: type[Expected],
        turn: object = None,
        choices: int = 0,
        array_bytes: int = 0,
        position: Position | None = None,
    ) -> Expected:
        """Send a turn, if there is one, and serve the entry until it sends what is expected."""
        self.clock.start(choices)
        try:
            if turn is not None:
                wire.to_entry(self._line, turn)
            message = wire.from_entry(self._line, array_bytes)
            while self._has_served(message, position):
                message = wire.from_entry(self._line, array_bytes)
        except (EOFError, OSError):
            reason = self._overrun or "its process crashed or exited"
            raise EntryFailedError(self.name, reason + self._where_stopped()) from None
        except ValueError as error:
            raise EntryFailedError(self.name, f"{GARBLED}: {error}") from None
        finally:
            self.clock.stop()
        if isinstance(message, wire.Failed):
            has_line = re.search(r", line \d+\)", message.reason)
            where = "" if has_line else self._where_defined()
            raise EntryFailedError(self.name, message.reason + where)
        if not isinstance(message, expected):
            raise EntryFailedError(self.name, GARBLED)
        return message

    def _has_served(self, message: wire.Message, position: Position | None) -> bool:
        """Deal with a message that may come in the middle of a turn, if it is one."""
        if isinstance(message, wire.Compiling):
            self.clock.excuse(message.has_begun)
        elif isinstance(message, wire.Draw) and position is not None:
            wire.to_entry(self._line, draw_for(position, message))
        else:
            return False
        return True

    def _keep_time(self) -> None:
        """End the process when its time is up, which wakes the thread that waits for it."""
        while self._overrun is None:
            if self._is_over.wait(TICK):
                return
            if not self._process.is_running():
                kill_group(self._process)  # a process that it forked would keep the pipe open
                return
            self._overrun = self.clock.overrun()
        self._lifeline.close()
        if not self._is_over.wait(LAST_WORDS):
            kill_group(self._process)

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
