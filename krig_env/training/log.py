"""A run's log of losses, entropy and KL, through SB3's logger."""

import csv
from pathlib import Path

from stable_baselines3.common.logger import (
    CSVOutputFormat,
    KVWriter,
    Logger,
    TensorBoardOutputFormat,
)

from krig_env.core.interrupts import saving
from krig_env.formats import runs

STEPS = "time/total_timesteps"


def open_log(folder: Path, steps: int, tensorboard: bool) -> Logger:
    """It goes on after the rows up to `steps`. Later ones are of updates that a kill has undone."""
    path = folder / runs.PROGRESS
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    rows = [row for row in csv.DictReader(lines) if None not in (*row, *row.values())]
    with saving():
        formats: list[KVWriter] = [CSVOutputFormat(str(path))]  # which empties the file
        for row in rows:
            if row.get(STEPS, "").isdecimal() and int(row[STEPS]) <= steps:
                formats[0].write({name: _number(text) for name, text in row.items()}, {})
    if tensorboard:
        formats.append(TensorBoardOutputFormat(str(folder / runs.TENSORBOARD)))
    return Logger(str(folder), formats)


def _number(text: str) -> object:
    """SB3 would put quotes around text."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text or None
