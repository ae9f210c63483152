"""Tables, JSON and progress bars for the commands."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm


def print_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """Print rows in columns. The first `left` columns are flush left, and the others right."""
    cells = [["".join(c if c.isprintable() else "?" for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        sized = zip(row, widths, strict=True)
        padded = [cell.ljust(w) if i < left else cell.rjust(w) for i, (cell, w) in enumerate(sized)]
        print("  ".join(padded).rstrip())


def print_json(content: Any) -> None:
    print(json.dumps(content))


def progress_bar(total: int | None, unit: str = "game") -> tqdm:
    """A bar on standard error that shows only on a long run, and only in a terminal."""
    hidden = not sys.stderr.isatty()
    return tqdm(total=total, unit=unit, unit_scale=True, delay=1, leave=False, disable=hidden)
