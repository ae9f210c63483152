"""What the commands write: tables, JSON, notes and progress bars."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, TextIO

from krig_env.core.checks import printable
from krig_env.core.intervals import score_text as score_text
from krig_env.core.intervals import share_text as share_text
from krig_env.view.table import Rows, as_text

if TYPE_CHECKING:
    from tqdm import tqdm


class Outlet:
    """Standard output or error, whose loss does not stop the work: the rest goes nowhere.

    Args:
        stream: The real stream.
        harmless: The kind of fault to keep quiet about. Any other, such as a full disk, is raised
            once.
    """

    def __init__(self, stream: TextIO, harmless: type[OSError]) -> None:
        self.stream = stream
        self.harmless = harmless
        self._failed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    @property
    def lost(self) -> bool:
        """Whether a write has failed. Work that is only there to be read can then stop."""
        return self._failed or getattr(self.stream, "lost", False)

    def write(self, text: str) -> int:
        """Write `text`, and return its length."""
        with self._surviving():
            self.stream.write(text)
        return len(text)

    def flush(self) -> None:
        """Flush the stream."""
        with self._surviving():
            self.stream.flush()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failed = True
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.stream.fileno())
            is_closed_pipe_on_windows = error.errno == errno.EINVAL
            if not isinstance(error, self.harmless) and not is_closed_pipe_on_windows:
                raise OSError(error.errno, error.strerror, "standard output") from None


class _Aside(Outlet):
    """Stands in for standard output and writes to standard error, but keeps the way for JSON."""

    def __init__(self) -> None:
        super().__init__(sys.stderr, harmless=OSError)
        self.for_json = sys.stdout


def only_json() -> AbstractContextManager:
    """Return a block in which only `print_json` reaches standard output.

    Whatever else is printed, as by a user's policy, goes to standard error.
    """
    return redirect_stdout(_Aside())


def print_json(content: object) -> None:
    """Print `content` as one line of JSON on standard output."""
    print(json.dumps(content), file=getattr(sys.stdout, "for_json", sys.stdout), flush=True)


def print_table(rows: Rows, left: int = 1) -> None:
    """Print rows in columns.

    Args:
        rows: The cells, as text.
        left: How many columns are flush left. The others are flush right.
    """
    print(as_text(rows, left))


def note(text: str) -> None:
    """Tell the user `text` on standard error, in one line that begins with "note:"."""
    print(f"note: {printable(text)}", file=sys.stderr)


def progress_bar(total: int | None, unit: str = "game") -> "tqdm":
    """Make a bar on standard error that shows only after a second, and only in a terminal.

    Args:
        total: The units of work in all, or None if that is not known yet.
        unit: What the bar calls one of them.

    Returns:
        The bar, for use in a `with` block.
    """
    from tqdm import tqdm  # slow to import, and `krig play` shows no bar

    hidden = not sys.stderr.isatty()
    return tqdm(total=total, unit=unit, unit_scale=True, delay=1, leave=False, disable=hidden)


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """Show one bar for work in stages. It starts again with each stage.

    Yields:
        A function that the work calls with its stage's unit, what is done, and the total.
    """
    with progress_bar(None) as bar:

        def progress(unit: str, done: int, total: int) -> None:
            if done < bar.n or total != bar.total:
                bar.unit = unit
                bar.reset(total)
            bar.update(done - bar.n)

        yield progress
