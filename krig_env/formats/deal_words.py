"""The words of a typed deal: what separates them, and which card or count each stands for."""

import re
from collections.abc import Iterable
from types import EllipsisType

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import HIGHEST_CARD, MAX_CARDS

Card = int | EllipsisType | None  # None is one card left to chance, and ... the rest of a pile
TypedDeal = list[list[Card]]

JOKER = -1  # until the deck, and so a joker's value, is known
SIGNS: dict[str, Card] = {"joker": JOKER, "?": None, "...": ...}

_ENGLISH = "two three four five six seven eight nine ten jack queen king ace"
_RANK_NAMES = {
    **{word: card for card, word in enumerate(_ENGLISH.split(), 2)},
    **{letter: card for card, letter in enumerate("tjqka", 10)},
    **{word: card for card, word in enumerate(["knekt", "dame", "konge", "ess"], 11)},
}

_SYMBOL = "[♠♥♦♣♤♡♢♧]"
_SUIT = rf"(?:[shdc]|{_SYMBOL})"
_NUMBER = r"0*(?P<number>[0-9]{1,3})(?:\.0+)?"  # a spreadsheet may write 4 as 04 or 4.0
_CARD = re.compile(rf"{_SYMBOL}?(?:{_NUMBER}|(?P<name>{'|'.join(_RANK_NAMES)})){_SUIT}?")
# No ? here: "A?K?" is what is left of suits in a file that was saved in the wrong encoding.
_CARD_IN_A_RUN = re.compile(rf"joker|\.\.\.|{_SYMBOL}?(?:10|[2-9tjqka]){_SUIT}?")
_SEPARATORS = re.compile(r"""[\s,;()\[\]{}"'`‘’‚“”„«»]+""")


def split_words(text: str) -> list[str]:
    """Return the words of a text. A suit that stands apart from its rank is left out."""
    return [word for word in _SEPARATORS.split(text) if word and not re.fullmatch(_SYMBOL, word)]


def is_named_card(word: str) -> bool:
    """Return whether a word is a rank, with or without a suit."""
    return _CARD.fullmatch(word.lower()) is not None


def is_card(word: str) -> bool:
    """Return whether a word is a named card, or one of `SIGNS`."""
    return all(is_named_card(part) or part.lower() in SIGNS for part in _detach_dots([word]))


def is_card_or_run(word: str) -> bool:
    """Return whether a word is one card, or several that run together."""
    return is_card(word) or bool(split_run(word))


def has_suit(word: str) -> bool:
    """Return whether a card is written with its suit."""
    return re.search(rf"[0-9tjqka][shdc]$|{_SYMBOL}", word.lower()) is not None


def split_run(word: str) -> list[str]:
    """Return the cards of a word such as AT2 or AD10H2C, or none if it is no such word."""
    cards = _CARD_IN_A_RUN.findall(word.lower())
    return cards if "".join(cards) == word.lower() else []


def stated_count(word: str) -> int:
    """Return the number of cards that a word states, or 0 if it is no number."""
    match = re.fullmatch(_NUMBER, word)
    return int(match["number"]) if match else 0


def parse_pile(words: list[str], where: str) -> list[Card]:
    """Read a pile in which each word is a card.

    Args:
        words: The words, top card first.
        where: The file and line, which an error begins with.

    Returns:
        The cards, with `JOKER` for a joker.

    Raises:
        KrigValueError: If the words make no pile.
    """
    pile = [_parse_card(word, where) for word in _detach_dots(words)]
    if not 1 <= len(pile) <= MAX_CARDS:
        raise KrigValueError(f"{where}: a pile has 1 to {MAX_CARDS} cards, not {len(pile):,}")
    if ... in pile[:-1]:
        raise KrigValueError(f"{where}: '...' fills the rest of a pile, so it must stand last")
    return pile


def _parse_card(word: str, where: str) -> Card:
    if word.lower() in SIGNS:
        return SIGNS[word.lower()]
    if match := _CARD.fullmatch(word.lower()):
        card = int(match["number"]) if match["number"] else _RANK_NAMES[match["name"]]
        if 1 <= card <= HIGHEST_CARD:
            return card
    raise KrigValueError(
        f"{where}: {short_repr(word)} is no card; use 1 to {HIGHEST_CARD}, T, J, Q, K or A, "
        "with or without a suit, or joker, ? or ..."
    )


def _detach_dots(words: list[str]) -> list[str]:
    """Split "K..." in two: the dots that fill a pile may touch the card before them."""
    return [part for word in words for part in re.split(r"(\.\.\.)$", word) if part]


def spell_pile(pile: Iterable[Card]) -> str:
    """Return a pile as it can be typed."""
    signs = {card: sign for sign, card in SIGNS.items()}
    return " ".join(signs.get(card, str(card)) for card in pile)
