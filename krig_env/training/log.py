"""A run's log of losses, entropy and KL divergence, through Stable-Baselines3's logger."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import (
    KVWriter,
    Logger,
    TensorBoardOutputFormat,
    filter_excluded_keys,
)

from krig_env.core.files import naming
from krig_env.formats import runs
from krig_env.formats.progress import STEPS, ProgressFile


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
    logger = Logger(str(folder), [])
    with ExitStack() as stack:
        stack.callback(logger.output_formats.clear)
        table = _Table(folder / runs.PROGRESS, steps)
        logger.output_formats.append(stack.enter_context(closing(table)))
        if tensorboard:
            events = _Events(folder / runs.TENSORBOARD)
            logger.output_formats.append(stack.enter_context(closing(events)))
        yield logger


class _Table(KVWriter):
    """Writes `progress.csv`. SB3's own writer empties its file, and rewrites it in place."""

    def __init__(self, path: Path, steps: int) -> None:
        self._file = ProgressFile(path, steps)

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        self._file.add({STEPS: step} | filter_excluded_keys(key_values, key_excluded, "csv"))

    def close(self) -> None:
        self._file.close()


class _Events(KVWriter):
    """SB3's writer for TensorBoard, whose failures name its folder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with naming(path):
            self._writer = TensorBoardOutputFormat(str(path))

    def write(self, key_values: dict[str, Any], key_excluded: Any, step: int = 0) -> None:
        with naming(self._path):
            self._writer.write(key_values, key_excluded, step)

    def close(self) -> None:
        with naming(self._path):
            self._writer.close()
