"""What the commands write: tables, JSON, notes and progress bars."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import Any, TextIO

from tqdm import tqdm

from krig_env.core.checks import printable
from krig_env.view.table import Rows, as_text


class Outlet:
    """Standard output or error, whose loss does not stop the work: the rest goes nowhere.

    A fault of another kind than `harmless`, such as a full disk, is raised once. After any
    fault it has the attribute `lost`, for work that is only there to be read.
    """

    def __init__(self, stream: TextIO, harmless: type[OSError]) -> None:
        self.stream, self.harmless = stream, harmless

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self._try(self.stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self.stream.flush)

    def _try(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            self.lost = True
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
            # On Windows a closed pipe is EINVAL.
            if not isinstance(error, self.harmless) and error.errno != errno.EINVAL:
                raise OSError(error.errno, error.strerror, "standard output") from None


def note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


def print_table(rows: Rows, left: int = 1) -> None:
    """Print rows in columns. The first `left` columns are flush left, and the others right."""
    print(as_text(rows, left))


def print_json(content: Any) -> None:
    print(json.dumps(content), file=getattr(sys.stdout, "for_json", sys.stdout), flush=True)


def only_json() -> AbstractContextManager:
    """Whatever else is printed, as by a user's policy, goes to standard error."""
    aside: Any = Outlet(sys.stderr, OSError)
    aside.for_json = sys.stdout
    return redirect_stdout(aside)


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for work in stages, which tell their unit, what is done and their total."""
    with progress_bar(None) as bar:

        def progress(unit: str, done: int, total: int) -> None:
            if done < bar.n or total != bar.total:
                bar.unit = unit
                bar.reset(total)
            bar.update(done - bar.n)

        yield progress


def progress_bar(total: int | None, unit: str = "game") -> tqdm:
    """A bar on standard error that shows only on a long run, and only in a terminal."""
    hidden = not sys.stderr.isatty()
    return tqdm(total=total, unit=unit, unit_scale=True, delay=1, leave=False, disable=hidden)
