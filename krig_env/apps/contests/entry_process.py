"""What runs in an entry's own process: it loads the policy, and answers the referee's turns."""

import faulthandler
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from krig_env.apps.contests import wire
from krig_env.apps.contests.printed import print_into
from krig_env.apps.contests.processes import kill_descendants, kill_group, lead_group
from krig_env.apps.contests.programs import Program
from krig_env.apps.contests.remote_position import drawing_through
from krig_env.apps.contests.seeding import seed_globals
from krig_env.core.checks import printable
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules, check_same_game
from krig_env.engine import while_compiling
from krig_env.policies.answers import answer_as_array
from krig_env.policies.names import own_rules
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.policies.python_files.errors import cause
from krig_env.policies.simple import SimplePolicy

OTHER_RULES = "make it for the rules that are played here, since it has"
WANTED = "it must return a slot or probabilities for each game"


@dataclass(frozen=True)
class Assignment:
    """All that an entry's process is told before the match.

    Attributes:
        program: The entry.
        rules: The rules.
        seed: Its own seed, from which the tournament's cannot be worked out.
        folder: Its private copy.
        stack_log: Where its stack goes if it crashes or is stopped.
    """

    program: Program
    rules: Rules
    seed: int
    folder: Path
    stack_log: Path


def serve(
    incoming: wire.Pipe, outgoing: wire.Pipe, lifeline: wire.Pipe, sink: wire.Pipe | None
) -> None:
    """Play one match. It is the target of the entry's process, which the referee then kills.

    Args:
        incoming: Carries the messages of `wire` from the referee.
        outgoing: Carries those to it.
        lifeline: Carries nothing. It closes when time is up, or when the referee has died.
        sink: Takes what the entry prints. None drops that.
    """
    lead_group()
    line = wire.Line(incoming, outgoing)
    try:
        wire.to_referee(line, wire.Ready())
        assignment: Assignment = wire.from_referee(line)
    except (EOFError, OSError):  # the referee has died
        return
    os.environ["KRIG_QUIET"] = "1"
    print_into(sink)
    seed_globals(assignment.seed)
    with ExitStack() as stack:
        stack_log = stack.enter_context(assignment.stack_log.open("wb"))
        faulthandler.enable(stack_log, all_threads=False)
        threading.Thread(target=_end_with, args=(lifeline, stack_log), daemon=True).start()
        while_compiling.append(lambda: _telling_of_compilation(line))
        wire.to_referee(line, wire.Started())
        try:
            player = _load(assignment, line, stack)
            while True:
                _take_turn(player, line)
        except BaseException as error:  # sys.exit() too
            reason = cause(error) + assignment.program.hint_for(error)
            reason = printable(_without_folder(reason, assignment.folder))
            with suppress(OSError):
                wire.to_referee(line, wire.Failed(reason))


def _without_folder(reason: str, folder: Path) -> str:
    """Drop the copy's path, which is new in each run, since the standings must repeat."""
    prefix = f"{folder}{os.sep}"
    quoted = prefix.replace("\\", "\\\\")  # as an OSError shows a Windows path
    return reason.replace(quoted, "").replace(prefix, "")


def _load(assignment: Assignment, line: wire.Line, stack: ExitStack) -> Player:
    """Load the policy, and tell the referee what it asks for."""
    policy: Any
    policy_name, policy = assignment.program.load(assignment.folder, stack)
    own = own_rules(policy)
    wire.to_referee(line, wire.Opened(printable(policy_name), own))
    try:
        player = player_for(policy, assignment.rules, "it")
    except KrigValueError:
        if own is not None:
            check_same_game(own, assignment.rules, OTHER_RULES)
        raise
    is_simple = type(player.function) is SimplePolicy and not (player.searches or player.state_size)
    loaded = wire.Loaded(
        scripted=player.scripted,
        obs_spec=player.obs_spec,
        state_size=player.state_size,
        searches=player.searches,
        only_to_choose=bool(player.only_to_choose),
        is_simple=is_simple,
        definition=_definition_of(player),
        has_torch="torch" in sys.modules,
    )
    wire.to_referee(line, loaded)
    return player


def _take_turn(player: Player, line: wire.Line) -> None:
    sent_position, *packed = wire.from_referee(line)
    arrays = [wire.unpack(one) for one in packed]
    _, masks, *state = arrays
    shape = masks.shape
    if player.searches:
        with drawing_through(line, sent_position) as position:
            returned = player.function(*arrays, position=position)
    else:
        returned = player.function(*arrays)
    answer = answer_as_array(returned, shape, WANTED)
    are_slots = answer.ndim == 1
    values = np.asarray(answer, np.int64 if are_slots else np.float64).tobytes()
    new_state = state[0].tobytes() if state else b""
    wire.to_referee(line, wire.Answer(values, are_slots, new_state, "torch" in sys.modules))


def _definition_of(player: Player) -> tuple[bytes, int] | None:
    """Find where a policy is defined, to name for a failure that has no line of its own."""
    function: Any = getattr(player.function, "function", player.function)
    code = getattr(function, "__code__", None)
    return None if code is None else (os.fsencode(code.co_filename), code.co_firstlineno)


@contextmanager
def _telling_of_compilation(line: wire.Line) -> Iterator[None]:
    wire.to_referee(line, wire.Compiling(has_begun=True))
    try:
        yield
    finally:
        wire.to_referee(line, wire.Compiling(has_begun=False))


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
