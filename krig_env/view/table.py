"""Results as short tables, in a terminal and in a notebook.

A cell is always text: it is never read as a number, as HTML or as a terminal's escape code.
"""

import html
import reprlib
from collections.abc import Sequence
from dataclasses import fields
from typing import NamedTuple

from krig_env.core.checks import printable

LONGEST_REPR = 500
Rows = Sequence[Sequence[str]]


class Table(NamedTuple):
    """A title, and the cells under it. A first row that begins with "" heads the columns."""

    title: str
    rows: Rows


class Tabulated:
    """The base of every result: a dataclass that states its `_title` and its `_rows`.

    `print` and a notebook show these as a table, and `repr` stays under 500 characters.
    """

    def __init_subclass__(cls) -> None:
        # @dataclass writes a repr of its own unless it finds one in the class itself.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def _title(self) -> str:
        """Return the line above the table."""
        raise NotImplementedError

    def _rows(self) -> Rows:
        """Return the cells. A first row that begins with an empty cell heads the columns."""
        raise NotImplementedError

    def as_table(self) -> Table:
        """Return the title and the cells that `print` shows."""
        return Table(self._title(), self._rows())

    def __str__(self) -> str:
        return f"{printable(self._title())}\n\n{as_text(self._rows())}"

    def _repr_html_(self) -> str:
        return as_html(self._title(), self._rows())

    def __repr__(self) -> str:
        shown = [field.name for field in fields(self) if field.repr]  # type: ignore[arg-type]
        return fields_repr(self, shown)


def fields_repr(instance: object, names: Sequence[str]) -> str:
    """Write a repr in the style of a dataclass, with long values cut as far as they must be.

    Args:
        instance: The object.
        names: The attributes to show.

    Returns:
        A text of at most `LONGEST_REPR` characters.
    """
    cutter = reprlib.Repr()
    for items in (LONGEST_REPR // 3, 8, 4, 2, 1, 0):
        cutter.maxlist = cutter.maxtuple = cutter.maxdict = items
        cutter.maxstring = cutter.maxother = 30 + 3 * items
        values = ", ".join(f"{name}={cutter.repr(getattr(instance, name))}" for name in names)
        text = f"{type(instance).__name__}({values})"
        if len(text) <= LONGEST_REPR:
            return text
    return text[: LONGEST_REPR - 4] + "...)"


def as_text(rows: Rows, left: int = 1) -> str:
    """Lay out rows in columns for a terminal.

    Args:
        rows: The cells.
        left: How many columns are flush left. The others are flush right.

    Returns:
        The lines, without a line end after the last.
    """
    return _tabulate(rows, "plain", left)


def as_html(title: str, rows: Rows) -> str:
    """Lay out rows as an HTML table for a notebook.

    Args:
        title: A paragraph above the table.
        rows: The cells. A first row that begins with an empty cell heads the columns.

    Returns:
        One `div` element.
    """
    has_header = len(rows) > 1 and not rows[0][0]
    table = _tabulate(rows, "html", left=1, has_header=has_header)
    # tabulate leaves "left" to the page, and Jupyter's default is right.
    table = table.replace("<td>", '<td style="text-align: left;">')
    paragraph = f"<p>{html.escape(printable(title))}</p>"
    # The classes keep a notebook from taking dollar signs in a name for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{paragraph}{table}</div>'


def _tabulate(rows: Rows, table_format: str, left: int, has_header: bool = False) -> str:
    from tabulate import tabulate  # slow to import, and a game at the terminal prints no table

    if not rows:
        return ""
    return tabulate(
        [[printable(cell) for cell in row] for row in rows],
        headers="firstrow" if has_header else (),
        tablefmt=table_format,
        colalign=["left" if column < left else "right" for column in range(len(rows[0]))],
        disable_numparse=True,
        preserve_whitespace=True,
    )
