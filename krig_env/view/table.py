"""Results as short tables, in a terminal and in a notebook."""

import html
import reprlib
from collections.abc import Sequence
from dataclasses import fields

from krig_env.core.checks import printable

LONGEST_REPR = 500
Rows = Sequence[Sequence[str]]


class Tabulated:
    """The base of every result: a dataclass that states its `_title` and its `_rows`.

    `print` and a notebook show these as a table, and `repr` stays under 500 characters.
    """

    def __init_subclass__(cls) -> None:
        # @dataclass writes a repr of its own unless it finds one in the class itself.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def _title(self) -> str:
        raise NotImplementedError

    def _rows(self) -> Rows:
        """The cells. A first row that begins with an empty cell heads the columns."""
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{printable(self._title())}\n\n{as_text(self._rows())}"

    def _repr_html_(self) -> str:
        return as_html(self._title(), self._rows())

    def __repr__(self) -> str:
        shown = [field.name for field in fields(self) if field.repr]  # type: ignore[arg-type]
        return fields_repr(self, shown)


def fields_repr(thing: object, names: Sequence[str]) -> str:
    """A dataclass's repr of these attributes, with long ones cut as far as they must be."""
    cut = reprlib.Repr()
    for most in (LONGEST_REPR // 3, 8, 4, 2, 1, 0):  # items of each list
        cut.maxlist = cut.maxtuple = cut.maxdict = most
        cut.maxstring = cut.maxother = 30 + 3 * most
        inside = ", ".join(f"{name}={cut.repr(getattr(thing, name))}" for name in names)
        if len(text := f"{type(thing).__name__}({inside})") <= LONGEST_REPR:
            return text
    return text[: LONGEST_REPR - 4] + "...)"


def as_text(rows: Rows, left: int = 1) -> str:
    """Rows in columns. The first `left` columns are flush left, and the others right."""
    cells = [[*map(printable, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        sized = enumerate(zip(row, widths, strict=True))
        padded = [
            cell.ljust(width) if i < left else cell.rjust(width) for i, (cell, width) in sized
        ]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def as_html(title: str, rows: Rows) -> str:
    lines = []
    for number, (label, *cells) in enumerate(rows):
        tag = "th" if number == 0 and not label else "td"
        rest = "".join(f'<{tag} style="text-align:right">{_escaped(c)}</{tag}>' for c in cells)
        lines.append(f'<tr><th style="text-align:left">{_escaped(label)}</th>{rest}</tr>')
    # The classes keep a notebook from taking dollar signs in a name for a formula.
    opening = f'<div class="tex2jax_ignore mathjax_ignore"><p>{_escaped(title)}</p>'
    return f"{opening}<table>{''.join(lines)}</table></div>"


def _escaped(text: str) -> str:
    return html.escape(printable(text))
