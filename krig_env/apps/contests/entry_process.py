"""What runs in an entry's own process: it loads the policy, and answers the referee's turns."""

import faulthandler
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil

from krig_env.apps.contests import wire
from krig_env.apps.contests.processes import kill_descendants, kill_group, lead_group
from krig_env.apps.contests.programs import Program
from krig_env.apps.contests.remote_position import drawing_through
from krig_env.apps.contests.seeding import seed_globals
from krig_env.core.rules import Rules
from krig_env.engine import while_compiling
from krig_env.policies.answers import answer_as_array
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.policies.python_files.errors import cause
from krig_env.policies.simple import SimplePolicy

MAX_PRINTED_BYTES = 100_000  # for each match
WANTED = "it must return a slot or probabilities for each game"

Frame = tuple[str, int]
"""A file and a line."""


@dataclass(frozen=True)
class Assignment:
    """All that an entry's process is told before the match.

    Attributes:
        program: The entry.
        rules: The rules.
        seed: Its own seed, from which the tournament's cannot be worked out.
        folder: Its private copy.
        stack_log: Where its stack goes if it crashes or is stopped.
        printed_log: Where what it prints goes, or None to drop that.
    """

    program: Program
    rules: Rules
    seed: int
    folder: Path
    stack_log: Path
    printed_log: Path | None


def serve(pipe: wire.Pipe, lifeline: wire.Pipe) -> None:
    """Play one match. It is the target of the entry's process, which the referee then kills.

    Args:
        pipe: Carries the messages of `wire`.
        lifeline: Carries nothing. It closes when time is up, or when the referee has died.
    """
    lead_group()
    try:
        wire.send(pipe, wire.READY)
        _, assignment = wire.receive(pipe)
    except (EOFError, OSError):  # the referee has died
        return
    _redirect_output(assignment.printed_log)
    with ExitStack() as stack:
        stack_log = stack.enter_context(assignment.stack_log.open("wb"))
        faulthandler.enable(stack_log, all_threads=False)
        threading.Thread(target=_end_with, args=(lifeline, stack_log), daemon=True).start()
        while_compiling.append(lambda: _telling_of_compilation(pipe))
        wire.send(pipe, wire.STARTED)
        try:
            seed_globals(assignment.seed)
            policy = assignment.program.load(assignment.folder, stack)
            _play(player_for(policy, assignment.rules, "it"), pipe)
        except BaseException as error:  # sys.exit() too
            with suppress(OSError):
                wire.send(pipe, wire.FAILED, _without_folder(cause(error), assignment.folder))


def _without_folder(reason: str, folder: Path) -> str:
    """Drop the copy's path, which is new in each run, since the standings must repeat."""
    prefix = f"{folder}{os.sep}"
    quoted = prefix.replace("\\", "\\\\")  # as an OSError shows a Windows path
    return reason.replace(quoted, "").replace(prefix, "")


def _play(player: Player, pipe: wire.Pipe) -> None:
    if player.scripted:
        wire.send(pipe, wire.LOADED, player, None, False)
        return
    # The referee gets what the policy asks for, and none of its code.
    description = replace(player, function=NotImplemented, source=None)
    is_simple = type(player.function) is SimplePolicy and not (player.searches or player.state_size)
    wire.send(pipe, wire.LOADED, description, _definition_of(player), is_simple)
    while True:
        _take_turn(player, pipe)


def _take_turn(player: Player, pipe: wire.Pipe) -> None:
    _, sent_position, *packed = wire.receive(pipe)
    arrays = [wire.unpack(one) for one in packed]
    _, masks, *state = arrays
    shape = masks.shape
    if player.searches:
        with drawing_through(pipe, sent_position) as position:
            returned = player.function(*arrays, position=position)
    else:
        returned = player.function(*arrays)
    answer = answer_as_array(returned, shape, WANTED)
    wire.send(pipe, wire.ANSWER, wire.pack(answer), *map(wire.pack, state))


def _definition_of(player: Player) -> Frame | None:
    """Find where a policy is defined, to name for a failure that has no line of its own."""
    function: Any = getattr(player.function, "function", player.function)
    code = getattr(function, "__code__", None)
    return None if code is None else (code.co_filename, code.co_firstlineno)


@contextmanager
def _telling_of_compilation(pipe: wire.Pipe) -> Iterator[None]:
    wire.send(pipe, wire.COMPILING, True)
    try:
        yield
    finally:
        wire.send(pipe, wire.COMPILING, False)


def _end_with(lifeline: wire.Pipe, stack_log: io.BufferedWriter) -> None:
    """Wait until the lifeline closes. Then note where the entry is, and end all its processes."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    with suppress(OSError, ValueError):
        faulthandler.dump_traceback(stack_log)
    if sys.platform == "win32":
        kill_descendants(psutil.Process())
    else:
        kill_group(psutil.Process())
    os._exit(1)


class _CappedFile(io.FileIO):
    """A log that drops what comes after its limit, so that no loop can fill the disk."""

    room = MAX_PRINTED_BYTES

    def write(self, data: Any) -> int:
        if self.room > 0:
            with suppress(OSError):  # a full disk is not the entry's fault
                super().write(data[: self.room])
            self.room -= len(data)
        return len(data)


def _redirect_output(log: Path | None) -> None:
    """Send what Python or a C library prints to the log, unbuffered, since a kill ends us."""
    os.environ["KRIG_QUIET"] = "1"
    file = _CappedFile(log or os.devnull, "a")
    os.dup2(file.fileno(), 1)
    os.dup2(file.fileno(), 2)
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="\n", write_through=True)
    sys.stdout = text
    sys.stderr = text
