"""A marker for work that Ctrl-C must not cut short. The handling itself is in `cli/ctrl_c.py`."""

from collections.abc import Iterator
from contextlib import contextmanager

_saves: list[None] = []  # an item for each open block; a list's append and pop need no lock


@contextmanager
def saving() -> Iterator[None]:
    """Mark a block that saves something. The `krig` command is not ended by force inside it."""
    _saves.append(None)
    try:
        yield
    finally:
        _saves.pop()


def is_saving() -> bool:
    """Return whether any thread is inside a `saving` block."""
    return bool(_saves)
