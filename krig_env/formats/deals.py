"""Reading a deal as people type or save it. docs/cli.md lists the forms."""

import os
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate, pairwise, product
from types import EllipsisType

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigFileNotFoundError, KrigValueError
from krig_env.core.files import read_text
from krig_env.core.rules import HIGHEST_CARD, MAX_CARDS

MAX_BYTES = 1_000_000
_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_WORDS += ["jack", "queen", "king", "ace"]
NAMES = {word: card for card, word in enumerate(_WORDS, 2)}
NAMES |= {letter: card for card, letter in enumerate("tjqka", 10)}
NAMES |= {"knekt": 11, "dame": 12, "konge": 13, "ess": 14}

_SYMBOL = "[♠♥♦♣♤♡♢♧]"
_NUMBER = r"0*([0-9]{1,3})(?:\.0+)?"
_RANK = rf"{_NUMBER}|({'|'.join(NAMES)})"
_CARD = re.compile(rf"{_SYMBOL}?(?:{_RANK})(?:[shdc]|{_SYMBOL})?")
# No ? here: "A?K?" is what is left of suits in a file that was saved in the wrong encoding.
_IN_A_RUN = re.compile(rf"joker|\.\.\.|{_SYMBOL}?(?:10|[2-9tjqka])(?:[shdc]|{_SYMBOL})?")
_SEPARATORS = re.compile(r"""[\s,;()\[\]{}"'`‘’‚“”„«»]+""")
_INVISIBLE = dict.fromkeys([0x1A, 0x200B, 0x200E, 0x200F, 0x2060, 0xFE0E, 0xFE0F, 0xFEFF])
_NUMBERED_LABEL = re.compile(r"^([^:#]*[^\W\d_] ?)#(?=\d+ ?:)")  # "Player #1:" starts no comment
_COMMENT = re.compile(r"#(?!N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!).*")  # no spreadsheet error
_BETWEEN_BRACKETS = re.compile(r"(?<=[\])])[\s,;]*(?=[\[(])")

Line = tuple[str, str]  # where it stands, and its text
Card = int | EllipsisType | None
TypedDeal = list[list[Card]]

_JOKER = -1  # until the deck is known
_SIGNS: dict[str, Card] = {"joker": _JOKER, "?": None, "...": ...}

# Where exercises put their counts: what stands at the top, and whether each pile has its own.
_TOTAL, _SIZE, _SIZES = "the total first", "one count for all piles", "all counts first"
_LAYOUTS = [
    ("", False),
    ("", True),
    (_TOTAL, False),
    (_TOTAL, True),
    (_SIZE, False),
    (_SIZES, False),
]


def read_deal(
    source: str, players: int, notice: Callable[[str], None], ranks: int = 13
) -> TypedDeal:
    """The piles in the file `source`, or in that text itself. `notice` is told what was assumed.

    A form is tried only if those before it fail, so a new form never changes how a text reads.
    """
    if is_file := os.path.exists(source):
        name, lines = source, _lines(read_text(source, MAX_BYTES), source)
    else:
        name, lines = "deal", _lines(source, "deal")
        is_path = re.fullmatch(r"\S*\.[A-Za-z]\w*|(~|\.\.?)?/.*", source)
        if is_path or not _has(_is_card if source.isalnum() else _is_in_any_form, source):
            raise KrigFileNotFoundError(
                f'{short_repr(source)} is no file, and no deal such as "A K 10 / 2 3 4"'
            )
    try:
        piles, titles = _listed(lines, players, name, _is_plain)
    except KrigValueError:
        try:
            piles, titles = _listed(lines, players, name, _is_card)
        except KrigValueError as refusal:
            piles, titles = _as_exercise(lines, players, name, notice, refusal)
    for where, line in titles[:10]:
        notice(f"{where}: skipped {short_repr(line.strip())}, a title with no card in it")
    cards = [card for pile in piles for card in pile]
    if is_file and (None in cards or ... in cards):  # a ? may be what is left of a suit
        parts = (
            f"{cards.count(None)} of its cards (?)" * (None in cards),
            "the rest of each pile that ends in ..." * (... in cards),
        )
        notice(f"{name} leaves {' and '.join(filter(None, parts))} to chance")
    if _JOKER in cards and (high := max(c for c in cards if isinstance(c, int))) > ranks + 1:
        raise KrigValueError(
            f"{name} has a joker and the card {high}, but with --ranks {ranks} a joker beats only "
            f"2 to {ranks + 1}: raise --ranks, or use those cards"
        )
    return [[ranks + 2 if card == _JOKER else card for card in pile] for pile in piles]


def deal_text(deal: Iterable[Iterable[Card]]) -> str:
    """A deal as it can be typed."""
    signs: dict[Card, str] = {None: "?", ...: "..."}
    return " / ".join(" ".join(signs.get(card, str(card)) for card in pile) for pile in deal)


def _lines(text: str, name: str) -> list[Line]:
    """The lines that say something, without their comments."""
    text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    bare = (_COMMENT.sub("", _NUMBERED_LABEL.sub(r"\1", raw)) for raw in text.splitlines())
    return [(f"{name}, line {i}", line) for i, line in enumerate(bare, 1) if _words(line)]


def _sort(lines: list[Line], counts: Callable[[str], bool]) -> tuple[list[Line], list[Line]]:
    """The rows of cards, and the titles: lines without a word that `counts` as a card."""
    rows: list[Line] = []
    titles: list[Line] = []
    for where, line in lines:
        mistyped = rows and any(map(str.isdigit, _split_label(line)[1]))
        words = {word.lower() for word in _words(_split_label(line)[1])}
        signs = words <= _SIGNS.keys() and words - {"..."}  # dots alone may stand for a gap
        (rows if mistyped or signs or _has(counts, line) else titles).append((where, line))
    if len(rows) == 1:  # all the piles on one line
        where, line = rows[0]
        parts = line.rstrip("/,; \t").split("/") if "/" in line else _BETWEEN_BRACKETS.split(line)
        rows = [(where, part) for part in parts]
    return rows, titles


def _listed(
    lines: list[Line], players: int, name: str, counts: Callable[[str], bool]
) -> tuple[TypedDeal, list[Line]]:
    """The usual form, in which each row is a pile and each word a card. Also returns the titles."""
    rows, titles = _sort(lines, counts)
    piles = [_pile(_row_words(row), row[0]) for row in rows]
    if len(piles) != players:
        hint = (
            f"; {titles[-1][0]}: {short_repr(_words(titles[-1][1])[0])} is no card"
            if titles
            else ""
        )
        if len(piles) > players and _count(_row_words(rows[0])[0]):
            hint += "; if some numbers are counts of cards, they do not match the piles"
        for (where, line), pile in zip(rows, piles, strict=True):
            if len(piles) > players and {*pile} <= {*_SIGNS.values()}:
                hint += f"; {where}: {short_repr(line.strip())} is a pile too"
        raise KrigValueError(
            f"{name} must have a pile for each of {players} players (--players), one on each line "
            f"or with / between, but has {len(piles)}{hint}"
        )
    return piles, titles


def _as_exercise(
    lines: list[Line], players: int, name: str, notice: Callable[[str], None], refusal: Exception
) -> tuple[TypedDeal, list[Line]]:
    """The one form with counts, or with cards that run together, that fits."""
    rows, titles = _sort(lines, _is_in_any_form)
    words = [_row_words(row) for row in rows]
    readings: dict[str, tuple[str, TypedDeal]] = {}
    if all(words) and sum(map(len, words)) <= MAX_CARDS + 2 * players + 1:
        for together, (header, each) in product((False, True), _LAYOUTS):
            if piles := _fit(words, players, header, each, together):
                parts = header, "a count before each pile" * each, "cards run together" * together
                readings.setdefault(deal_text(piles), (" and ".join(filter(None, parts)), piles))
    told = [
        f'"{textwrap.shorten(text.replace(str(_JOKER), "joker"), 70, placeholder=" etc.")}" ({how})'
        for text, (how, _) in readings.items()
    ]
    if not readings:
        raise refusal from None
    if len(readings) > 1:
        raise KrigValueError(
            f"{name} can be read as {' or as '.join(told)}: "
            "write each pile on a line of its own, without counts"
        ) from None
    notice(f"read {name} as {told[0]}")
    return readings.popitem()[1][1], titles


def _fit(rows: list[list[str]], players: int, header: str, each: bool, together: bool) -> TypedDeal:
    """The piles, if the rows have this header, and with `each` a count before each pile."""
    words, ends = [word for row in rows for word in row], [*accumulate(map(len, rows))]
    at = {"": 0, _SIZES: players}.get(header, 1)
    stated = [*map(_count, words[:at])]
    if len(rows) == 1 and each and not header:  # only the counts tell where a pile ends
        ends = [*range(len(words) + 1)]
    if header and (at not in ends or 0 in stated):
        return []
    piles: TypedDeal = []
    for size in {_SIZES: stated, _SIZE: stated * players}.get(header, [None] * players):
        if each and at < len(words):
            size, at = _count(words[at]), at + 1
        if at == len(words):
            return []
        row_end = next(end for end in ends if end > at)
        stop = at + 1 if together else row_end if size is None else at + size
        cards = _run(words[at]) if together else words[at:stop]
        if stop not in ends or not (pile := _cards(cards)) or size not in (None, len(pile)):
            return []
        # A count is no card: not among cards with suits, nor alone above a longer line of cards.
        widths = [b - a for a, b in pairwise([at, *(end for end in ends if at < end <= stop)])]
        has_suits = any(re.search(rf"[0-9tjqka][shdc]$|{_SYMBOL}", c.lower()) for c in cards)
        if widths != sorted(widths, reverse=True) or (has_suits and any(map(_count, cards))):
            return []
        piles.append(pile)
        at = stop
    wrong_total = header == _TOTAL and stated != [sum(map(len, piles))]
    return [] if at < len(words) or wrong_total else piles


def _words(text: str) -> list[str]:
    """A suit that stands apart from its rank is no word."""
    return [word for word in _SEPARATORS.split(text) if word and not re.fullmatch(_SYMBOL, word)]


def _row_words(row: Line) -> list[str]:
    where, text = row
    label, rest = _split_label(text.rstrip("/ \t"))
    if len(labels := _words(label)) > 1 and all(map(_is_plain, labels)):
        raise KrigValueError(
            f"{where}: the label {short_repr(label.strip())} before ':' looks like cards"
        )
    return _words(rest)


def _split_label(text: str) -> tuple[str, str]:
    label, colon, rest = text.partition(":")
    return (label, rest) if colon else ("", text)


def _has(counts: Callable[[str], bool], line: str) -> bool:
    """Whether a line is meant as piles, and not as a title."""
    return any(counts(word) for part in line.split("/") for word in _words(_split_label(part)[1]))


def _is_plain(word: str) -> bool:
    return _CARD.fullmatch(word.lower()) is not None


def _is_card(word: str) -> bool:
    return all(_is_plain(part) or part.lower() in _SIGNS for part in _parts([word]))


def _is_in_any_form(word: str) -> bool:
    return _is_card(word) or bool(_run(word))


def _parts(words: list[str]) -> list[str]:
    """The dots that fill a pile may touch the card before them."""
    return [part for word in words for part in re.split(r"(\.\.\.)$", word) if part]


def _run(word: str) -> list[str]:
    """The cards of a word such as AT2 or AD10H2C, or none if it is not such a word."""
    cards = _IN_A_RUN.findall(word.lower())
    return cards if "".join(cards) == word.lower() else []


def _count(word: str) -> int:
    """The number of cards that a word states, or 0."""
    return int(match[1]) if (match := re.fullmatch(_NUMBER, word)) else 0


def _cards(words: list[str]) -> list[Card]:
    """The pile of these words, or an empty one if they make none."""
    with suppress(KrigValueError):
        return _pile(words, "")
    return []


def _pile(words: list[str], where: str) -> list[Card]:
    pile = [_card(word, where) for word in _parts(words)]
    if not 1 <= len(pile) <= MAX_CARDS:
        raise KrigValueError(f"{where}: a pile has 1 to {MAX_CARDS} cards, not {len(pile):,}")
    if ... in pile[:-1]:
        raise KrigValueError(f"{where}: '...' fills the rest of a pile, so it must stand last")
    return pile


def _card(word: str, where: str) -> Card:
    if word.lower() in _SIGNS:
        return _SIGNS[word.lower()]
    match = _CARD.fullmatch(word.lower())
    if match and 1 <= (card := int(match[1]) if match[1] else NAMES[match[2]]) <= HIGHEST_CARD:
        return card
    raise KrigValueError(
        f"{where}: {short_repr(word)} is no card; use 1 to {HIGHEST_CARD}, T, J, Q, K or A, "
        "with or without a suit, or joker, ? or ..."
    )
