"""Reading a deal as people type or save it. docs/cli.md lists the forms."""

import codecs
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

from krig_env.checks import brief
from krig_env.errors import KrigFileNotFoundError, KrigValueError
from krig_env.files import read_limited
from krig_env.rules import HIGHEST_CARD, MAX_CARDS

MAX_BYTES = 1_000_000
_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_WORDS += ["jack", "queen", "king", "ace"]
NAMES = {word: card for card, word in enumerate(_WORDS, 2)}
NAMES |= {letter: card for card, letter in enumerate("tjqka", 10)}
NAMES |= {"knekt": 11, "dame": 12, "konge": 13, "ess": 14}

_SYMBOL = "[♠♥♦♣♤♡♢♧]"
_RANK = rf"0*([0-9]{{1,3}})(?:\.0+)?|({'|'.join(NAMES)})"
_CARD = re.compile(rf"{_SYMBOL}?(?:{_RANK})(?:[shdc]|{_SYMBOL})?")
_SEPARATORS = re.compile(r"""[\s,;()\[\]{}"'`‘’‚“”„«»]+""")
_INVISIBLE = dict.fromkeys([0x1A, 0x200B, 0x200E, 0x200F, 0x2060, 0xFE0E, 0xFE0F, 0xFEFF])
_NUMBERED_LABEL = re.compile(r"^([^:#]*[^\W\d_] ?)#(?=\d+ ?:)")  # "Player #1:" starts no comment
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!).*")  # no spreadsheet error
_BETWEEN_BRACKETS = re.compile(r"(?<=[\])])[\s,;]*(?=[\[(])")

Line = tuple[str, str]  # where it stands, and its text


def read_deal(source: str, players: int, notice: Callable[[str], None]) -> list[list[int]]:
    """The piles in the file `source`, or in that text itself. `notice` is told of skipped lines."""
    if os.path.exists(source):
        text, name = _decode(read_limited(source, MAX_BYTES), source), source
    elif re.fullmatch(r"\S*\.[A-Za-z]\w*|(~|\.\.?)?/.*", source) or not _has_card(source):
        raise KrigFileNotFoundError(
            f'{brief(source)} is no file, and no deal such as "A K 10 / 2 3 4"'
        )
    else:
        text, name = source, "deal"
    lines: list[Line] = []
    titles: list[Line] = []
    text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    for number, raw in enumerate(text.splitlines(), 1):
        line = _COMMENT.sub("", _NUMBERED_LABEL.sub(r"\1", raw))
        if _has_card(line) or (lines and any(map(str.isdigit, _split_label(line)[1]))):
            lines.append((f"{name}, line {number}", line))  # a pile, if perhaps a mistyped one
        elif _words(line):
            titles.append((f"{name}, line {number}", line))
    if len(lines) == 1:  # all the piles on one line
        where, line = lines[0]
        parts = line.rstrip("/,; \t").split("/") if "/" in line else _BETWEEN_BRACKETS.split(line)
        lines = [(where, part) for part in parts]
    piles = [_pile(line) for line in lines]
    if len(piles) != players:
        hint = f"; {titles[-1][0]}: {brief(_words(titles[-1][1])[0])} is no card" if titles else ""
        raise KrigValueError(
            f"{name} must have a pile for each of {players} players (--players), one on each line "
            f"or with / between, but has {len(piles)}{hint}"
        )
    for where, line in titles[:10]:
        notice(f"{where}: skipped {brief(line.strip())}, a title with no card in it")
    return piles


def _decode(data: bytes, name: str) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encodings = ["utf-32"]
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif 0 in data:  # UTF-16 without a mark: the zeros are the high bytes
        encodings = ["utf-16-be" if data[::2].count(0) > data[1::2].count(0) else "utf-16-le"]
    else:
        encodings = ["utf-8", "cp1252"]
    for encoding in encodings:
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := data.decode(encoding)):
                return text
    raise KrigValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")


def _words(text: str) -> list[str]:
    """A suit that stands apart from its rank is no word."""
    return [word for word in _SEPARATORS.split(text) if word and not re.fullmatch(_SYMBOL, word)]


def _card(word: str) -> int | None:
    if (match := _CARD.fullmatch(word.lower())) is None:
        return None
    return int(match[1]) if match[1] else NAMES[match[2]]


def _split_label(text: str) -> tuple[str, str]:
    label, colon, rest = text.partition(":")
    return (label, rest) if colon else ("", text)


def _has_card(line: str) -> bool:
    """Whether a line is meant as piles, and not as a title."""
    words = (word for part in line.split("/") for word in _words(_split_label(part)[1]))
    return any(_card(word) is not None for word in words)


def _pile(line: Line) -> list[int]:
    where, text = line
    label, rest = _split_label(text.rstrip("/ \t"))
    if len(labels := _words(label)) > 1 and None not in map(_card, labels):
        raise KrigValueError(
            f"{where}: the label {brief(label.strip())} before ':' looks like cards"
        )
    pile = []
    for word in _words(rest):
        if (card := _card(word)) is None or not 1 <= card <= HIGHEST_CARD:
            raise KrigValueError(
                f"{where}: {brief(word)} is no card; use 1 to {HIGHEST_CARD}, T, J, Q, K or A, "
                "with or without a suit"
            )
        pile.append(card)
    if not 1 <= len(pile) <= MAX_CARDS:
        raise KrigValueError(f"{where}: a pile has 1 to {MAX_CARDS} cards, not {len(pile):,}")
    return pile
