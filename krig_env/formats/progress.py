"""A run's `progress.csv`: a row for each update, under a header that names the columns.

People open it in spreadsheets and save it again, so it is read back in more forms than we write.
"""

import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from krig_env.core.errors import KrigValueError
from krig_env.core.files import naming, read_text, replacing

STEPS = "time/total_timesteps"  # the one column that every row fills
MAX_BYTES = 200_000_000  # about a million updates
DELIMITERS = ",;\t"
WHOLE_NUMBER = re.compile(r"(\d{1,19})([.,]00?)?")  # three zeros may be thousands
DECIMAL_COMMA = re.compile(r"-?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)

Row: TypeAlias = list[str]


class ProgressFile:
    """Adds rows to a `progress.csv`. A write that fails leaves the file as it was.

    A file that a spreadsheet has saved gets commas and decimal points again. One that cannot be
    read for sure is kept under another name, with a warning, and a new one is begun.

    Args:
        path: The file, which need not exist.
        steps: The steps at the checkpoint. Later rows are of updates that a kill has undone, and
            are dropped.
    """

    _header: Row
    _file: io.FileIO
    _size: int  # as we left it

    def __init__(self, path: Path, steps: int) -> None:
        self._path = path
        self._open(columns=[STEPS], up_to=steps)

    def add(self, values: Mapping[str, object]) -> None:
        """Add a row, with a value for `STEPS` and for any other columns, old or new."""
        if not values.keys() <= set(self._header) or self._was_saved_by_another():
            self.close()
            self._open(columns=values)
        line = _encoded([[str(values.get(name, "")) for name in self._header]])
        with naming(self._path):
            try:
                while line:  # a disk that fills up takes a part, and fails at the next try
                    line = line[self._file.write(line) :]
            except OSError:
                self._file.truncate(self._size)
                raise
        self._size = self._file.tell()

    def close(self) -> None:
        """Close the file."""
        with naming(self._path):
            self._file.close()

    def _open(self, columns: Iterable[str], up_to: float = math.inf) -> None:
        """Bring the file into our form, with at least these columns, and open it to add rows."""
        header, *rows = _read_or_set_aside(self._path)
        place = header.index(STEPS)
        header += [name for name in columns if name not in header]
        kept = [row for row in rows if int(row[place]) <= up_to]
        content = _encoded([header, *(row + [""] * (len(header) - len(row)) for row in kept)])
        if not self._path.is_file() or self._path.read_bytes() != content:
            with replacing(self._path) as draft:
                draft.write_bytes(content)
        self._header = header
        self._size = len(content)
        # While it is open, a spreadsheet on Windows cannot lock us out.
        self._file = self._path.open("ab", buffering=0)

    def _was_saved_by_another(self) -> bool:
        return not self._path.is_file() or self._path.stat().st_size != self._size


def _encoded(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _read_or_set_aside(path: Path) -> list[Row]:
    """Return the file's header and its rows, or those of a new file."""
    if not path.is_file():
        return [[STEPS]]
    try:
        return _table_in(read_text(path, MAX_BYTES))
    except (KrigValueError, csv.Error) as error:
        names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        warnings.warn(
            f"{path} is begun anew, and the old log is kept as {kept.name}: {error}", stacklevel=1
        )
        return [[STEPS]]


def _table_in(text: str) -> list[Row]:
    """Return a log's header and its rows, each of which has a whole number of steps."""
    if not text.strip():
        return [[STEPS]]
    header, *rows = _split(text)
    if rows and len(rows[-1]) < len(header) and not text.endswith(("\n", "\r")):
        rows.pop()  # a kill has cut it short
    place = header.index(STEPS)
    for number, row in enumerate(rows, 1):
        if len(row) not in range(place + 1, len(header) + 1):
            raise KrigValueError(f"row {number} does not fit the header")
        whole = WHOLE_NUMBER.fullmatch(row[place])
        if whole is None:
            raise KrigValueError(f"row {number} has no plain whole number under {STEPS}")
        row[place] = whole[1]
    return [header, *([_with_decimal_point(cell) for cell in row] for row in rows)]


def _split(text: str) -> list[Row]:
    """Return the rows that are not empty, split by the delimiter that the header has."""
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        rows = (row for row in reader if "".join(row).strip())
        header = next(rows, [])
        if STEPS in header:
            return [header, *rows]
    raise KrigValueError(f"its first line does not name the column {STEPS}")


def _with_decimal_point(cell: str) -> str:
    return cell.replace(",", ".") if DECIMAL_COMMA.fullmatch(cell) else cell
