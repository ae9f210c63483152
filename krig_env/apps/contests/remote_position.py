"""A searcher's `position` in a contest: the referee draws the worlds, and sends them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

import msgspec
import numpy as np

from krig_env.apps.contests import wire
from krig_env.core.errors import KrigError, KrigRuntimeError
from krig_env.engine import Ints, ObservationSpec
from krig_env.policies.search.position import Position
from krig_env.policies.search.worlds import Worlds


def without_games(position: Position) -> Position:
    """Return a position that can be sent. Only its `draw` leads to the real games."""
    return replace(position, draw=_refuse)


def draw_for(position: Position, request: wire.Draw) -> Worlds | Exception:
    """Answer a request for worlds, in the referee's process.

    Args:
        position: The real position.
        request: What the entry asks for.

    Returns:
        The worlds, or the error to raise in the entry's process.
    """
    try:
        rows, *rest = msgspec.structs.astuple(request)
        return position.draw(np.array(rows, np.int64), *rest)
    except (KrigError, MemoryError, IndexError, TypeError, ValueError, OverflowError) as error:
        return error


@contextmanager
def drawing_through(line: wire.Line, position: Position) -> Iterator[Position]:
    """Let a position that was sent draw its worlds through the referee, for one turn.

    Args:
        line: The entry's end of the line to the referee.
        position: The result of `without_games`.

    Yields:
        The position to give to the policy.
    """
    one_at_a_time = Lock()  # the policy may search on several threads
    is_over = False

    def draw(
        rows: Ints,
        each: int,
        seed: int,
        public: bool,
        obs_spec: ObservationSpec,
        gamma: float | None,
        merge: int,
    ) -> Worlds:
        request = wire.Draw(rows.tolist(), int(each), int(seed), public, obs_spec, gamma, merge)
        with one_at_a_time:
            if is_over:
                return _refuse()
            wire.to_referee(line, request)
            answer = wire.from_referee(line)
        if isinstance(answer, Exception):
            raise answer
        return answer

    try:
        yield replace(position, draw=draw)
    finally:
        with one_at_a_time:
            is_over = True


def _refuse(*_: object) -> Worlds:
    raise KrigRuntimeError("a position can be forked only in the turn that it is given in")
