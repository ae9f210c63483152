"""A run's log of losses, entropy and KL divergence, through Stable-Baselines3's logger."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import (
    CSVOutputFormat,
    KVWriter,
    Logger,
    TensorBoardOutputFormat,
)

from krig_env.core.files import naming
from krig_env.core.interrupts import saving
from krig_env.formats import runs

STEPS = "time/total_timesteps"


@contextmanager
def logging_to(folder: Path, steps: int, tensorboard: bool) -> Iterator[Logger]:
    """Open a run's log, and go on after the rows that it has.

    Args:
        folder: The run's folder.
        steps: The steps at the checkpoint. Later rows are of updates that a kill has undone, and
            are dropped.
        tensorboard: Whether to write for TensorBoard too.

    Yields:
        A logger, which writes nowhere once the block has ended.
    """
    path = folder / runs.PROGRESS
    earlier_rows = _rows_up_to(path, steps)
    logger = Logger(str(folder), [])
    with ExitStack() as stack:
        stack.callback(logger.output_formats.clear)
        with saving():  # opening empties the file
            table = stack.enter_context(closing(_NamedWriter(CSVOutputFormat, path)))
            for row in earlier_rows:
                table.write(row, {})
        logger.output_formats.append(table)
        if tensorboard:
            events = _NamedWriter(TensorBoardOutputFormat, folder / runs.TENSORBOARD)
            logger.output_formats.append(stack.enter_context(closing(events)))
        yield logger


class _NamedWriter(KVWriter):
    """One of SB3's writers, whose failures name its file."""

    def __init__(self, make: Callable[[str], KVWriter], path: Path) -> None:
        self._path = path
        with naming(path):
            self._writer = make(str(path))

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        with naming(self._path):
            self._writer.write(key_values, key_excluded, step)

    def close(self) -> None:
        with naming(self._path):
            self._writer.close()


def _rows_up_to(path: Path, steps: int) -> list[dict[str, object]]:
    if not path.is_file():
        return []
    rows = []
    for row in csv.DictReader(path.read_text("utf-8", "replace").splitlines()):
        is_whole = None not in row and None not in row.values()  # a kill may cut the last short
        if is_whole and row.get(STEPS, "").isdecimal() and int(row[STEPS]) <= steps:
            rows.append({name: _number(text) for name, text in row.items()})
    return rows


def _number(text: str) -> object:
    """Read a cell as a number if it is one, since SB3 would put quotes around text."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text or None
