"""Reading a deal as people type or save it. docs/cli.md lists the forms.

In the usual form each row is a pile and each word a card. Only a text that does not fit it is tried
in the layouts of `deal_layouts.py`, so a new form never changes how an old text reads.
"""

import os
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigFileNotFoundError, KrigValueError
from krig_env.core.files import read_text
from krig_env.formats.deal_layouts import Reading, readings_of
from krig_env.formats.deal_words import (
    JOKER,
    SIGNS,
    Card,
    TypedDeal,
    is_card,
    is_card_or_run,
    is_named_card,
    parse_pile,
    spell_pile,
    split_words,
    stated_count,
)

__all__ = ["TypedDeal", "deal_text", "read_deal"]

MAX_BYTES = 1_000_000
MAX_TITLE_NOTICES = 10

# An end-of-file mark, zero-width characters, direction marks, emoji selectors, a byte-order mark.
_INVISIBLE = dict.fromkeys([0x1A, 0x200B, 0x200E, 0x200F, 0x2060, 0xFE0E, 0xFE0F, 0xFEFF])
_NUMBERED_LABEL = re.compile(r"^([^:#]*[^\W\d_] ?)#(?=\d+ ?:)")  # "Player #1:" starts no comment
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!).*")  # no spreadsheet error
_BETWEEN_BRACKETS = re.compile(r"(?<=[\])])[\s,;]*(?=[\[(])")
_PATH = re.compile(r"\S*\.[A-Za-z]\w*|(~|\.\.?)?/.*")

Notice = Callable[[str], None]
CardTest = Callable[[str], bool]  # whether a word counts as a card


class _Line(NamedTuple):
    where: str  # the file and the line's number, for a message
    text: str


def read_deal(source: str, players: int, notice: Notice, ranks: int = 13) -> TypedDeal:
    """Read the piles in a file, or in a text such as "A K 10 / 2 3 4".

    Args:
        source: The path of a file, or else the text itself.
        players: The number of piles that it must have.
        notice: Is called with a line for each thing that was skipped or assumed.
        ranks: The ranks in the deck, which give a joker its value.

    Returns:
        A pile for each seat, top card first. None is a card that is left to chance, and `...`
        fills the rest of a pile. The cards are not checked against a deck.

    Raises:
        KrigFileNotFoundError: If `source` looks like the path of a file that does not exist.
        KrigValueError: If the text is no deal, or can be read in two ways.
    """
    is_file = os.path.exists(source)
    if is_file:
        name = source
        text = read_text(source, MAX_BYTES)
    else:
        _refuse_missing_file(source)
        name = "deal"
        text = source
    piles, titles = _read_any_form(_clean_lines(text, name), players, name, notice)
    for title in titles[:MAX_TITLE_NOTICES]:
        skipped = short_repr(title.text.strip())
        notice(f"{title.where}: skipped {skipped}, a title with no card in it")
    if is_file:
        _note_cards_left_to_chance(piles, name, notice)
    return _with_joker_values(piles, name, ranks)


def deal_text(deal: Iterable[Iterable[Card]]) -> str:
    """Return a deal as it can be typed, such as "14 13 ? / 2 ..."."""
    return " / ".join(spell_pile(pile) for pile in deal)


def _refuse_missing_file(source: str) -> None:
    """Refuse a text that is more likely a mistyped path than piles."""
    # One bare word, such as "task", may spell a run of cards by accident.
    card_test = is_card if source.isalnum() else is_card_or_run
    if _PATH.fullmatch(source) or not _has_card(source, card_test):
        raise KrigFileNotFoundError(
            f'{short_repr(source)} is no file, and no deal such as "A K 10 / 2 3 4"'
        )


def _clean_lines(text: str, name: str) -> list[_Line]:
    """Return the lines that say something, without their comments."""
    text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    lines = []
    for number, raw in enumerate(text.splitlines(), 1):
        bare = _COMMENT.sub("", _NUMBERED_LABEL.sub(r"\1", raw))
        if split_words(bare):
            lines.append(_Line(f"{name}, line {number}", bare))
    return lines


def _read_any_form(
    lines: list[_Line], players: int, name: str, notice: Notice
) -> tuple[TypedDeal, list[_Line]]:
    """Return the piles in the first form that fits, and the lines that were taken for titles."""
    for card_test in (is_named_card, is_card):  # "Joker or not?" is a title if it can be one
        rows, titles = _rows_and_titles(lines, card_test)
        try:
            return _read_usual_form(rows, titles, players, name), titles
        except KrigValueError as error:
            refusal = error
    rows, titles = _rows_and_titles(lines, is_card_or_run)
    readings = readings_of([_row_words(row) for row in rows], players)
    if not readings:
        raise refusal
    described = " or as ".join(_describe(reading) for reading in readings)
    if len(readings) > 1:
        raise KrigValueError(
            f"{name} can be read as {described}: "
            "write each pile on a line of its own, without counts"
        )
    notice(f"read {name} as {described}")
    return readings[0].piles, titles


def _describe(reading: Reading) -> str:
    piles = textwrap.shorten(deal_text(reading.piles), 70, placeholder=" etc.")
    return f'"{piles}" ({reading.layout})'


def _rows_and_titles(lines: list[_Line], card_test: CardTest) -> tuple[list[_Line], list[_Line]]:
    """Sort lines into rows of cards, and titles: those without a word that passes `card_test`."""
    rows: list[_Line] = []
    titles: list[_Line] = []
    for line in lines:
        _, body = _split_label(line.text)
        is_mistyped_row = bool(rows) and any(character.isdigit() for character in body)
        if is_mistyped_row or _has_only_signs(body) or _has_card(line.text, card_test):
            rows.append(line)
        else:
            titles.append(line)
    if len(rows) == 1:
        rows = _split_into_piles(rows[0])
    return rows, titles


def _split_into_piles(line: _Line) -> list[_Line]:
    """Split a line that holds all the piles, at slashes or else between brackets."""
    if "/" in line.text:
        parts = line.text.rstrip("/,; \t").split("/")
    else:
        parts = _BETWEEN_BRACKETS.split(line.text)
    return [_Line(line.where, part) for part in parts]


def _has_only_signs(text: str) -> bool:
    """Return whether a text is a pile such as "? ? joker". Dots alone may stand for a gap."""
    words = {word.lower() for word in split_words(text)}
    return words <= SIGNS.keys() and bool(words - {"..."})


def _has_card(text: str, card_test: CardTest) -> bool:
    """Return whether any word of a line, apart from its labels, passes `card_test`."""
    bodies = [_split_label(part)[1] for part in text.split("/")]
    return any(card_test(word) for body in bodies for word in split_words(body))


def _split_label(text: str) -> tuple[str, str]:
    """Return what stands before the first colon, if there is one, and the rest."""
    label, colon, body = text.partition(":")
    return (label, body) if colon else ("", text)


def _row_words(row: _Line) -> list[str]:
    """Return a row's words without its label."""
    label, body = _split_label(row.text.rstrip("/ \t"))
    label_words = split_words(label)
    if len(label_words) > 1 and all(map(is_named_card, label_words)):
        raise KrigValueError(
            f"{row.where}: the label {short_repr(label.strip())} before ':' looks like cards"
        )
    return split_words(body)


def _read_usual_form(rows: list[_Line], titles: list[_Line], players: int, name: str) -> TypedDeal:
    """Read each row as a pile. If their number is wrong, the error says what may be the cause."""
    piles = [parse_pile(_row_words(row), row.where) for row in rows]
    if len(piles) == players:
        return piles
    parts = [
        f"{name} must have a pile for each of {players} players (--players), one on each line "
        f"or with / between, but has {len(piles)}"
    ]
    if titles:
        first_word = split_words(titles[-1].text)[0]
        parts.append(f"{titles[-1].where}: {short_repr(first_word)} is no card")
    if len(piles) > players:
        if stated_count(_row_words(rows[0])[0]):
            parts.append("if some numbers are counts of cards, they do not match the piles")
        for row, pile in zip(rows, piles, strict=True):
            if set(pile) <= set(SIGNS.values()):
                parts.append(f"{row.where}: {short_repr(row.text.strip())} is a pile too")
    raise KrigValueError("; ".join(parts))


def _note_cards_left_to_chance(piles: TypedDeal, name: str, notice: Notice) -> None:
    """Say what a file leaves to chance, since a ? may be what an editor has left of a suit."""
    cards = [card for pile in piles for card in pile]
    parts = []
    if None in cards:
        parts.append(f"{cards.count(None)} of its cards (?)")
    if ... in cards:
        parts.append("the rest of each pile that ends in ...")
    if parts:
        notice(f"{name} leaves {' and '.join(parts)} to chance")


def _with_joker_values(piles: TypedDeal, name: str, ranks: int) -> TypedDeal:
    """Give each joker the value above the deck's highest rank."""
    named = [card for pile in piles for card in pile if isinstance(card, int)]
    highest_rank = ranks + 1
    if JOKER in named and max(named) > highest_rank:
        raise KrigValueError(
            f"{name} has a joker and the card {max(named)}, but with --ranks {ranks} a joker beats "
            f"only 2 to {highest_rank}: raise --ranks, or use those cards"
        )
    return [[highest_rank + 1 if card == JOKER else card for card in pile] for pile in piles]
