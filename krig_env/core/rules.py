"""`Rules`: the fields of a game, their limits, and the deals that fit them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import EllipsisType
from typing import Any, TypeAlias, TypedDict

from krig_env.core.checks import Numbers, check_int, is_list, one_of, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.pickups import BY_CHANCE, PICKUPS

MAX_PLAYERS = 8
MAX_HAND = 8
MAX_CARDS = 416
HIGHEST_CARD = 127

SHORTS = ("lose", "last_card", "draw")
WARS = ("all", "tied")
VARIANTS = ("classic", "choose")
REFILLS = ("empty", "each")

Deal: TypeAlias = Sequence[Sequence[int | EllipsisType | None] | Numbers] | Numbers
"""A pile for each seat, top card first. None is a card left to chance, and `...` fills a pile."""
Piles: TypeAlias = list[list[int | None]]  # a checked deal, with no `...`


def _number(default: int, low: int, high: int, meaning: str) -> int:
    return field(default=default, metadata={"limits": (low, high), "meaning": meaning})


def _word(words: tuple[str, ...], meaning: str) -> str:
    return field(default=words[0], metadata={"words": words, "meaning": meaning})


@dataclass(frozen=True)
class Rules:
    """The rules of one game. The defaults are the Norwegian game; docs/rules.md has the rest."""

    players: int = _number(2, 2, MAX_PLAYERS, "seats, numbered clockwise from 0")
    ranks: int = _number(13, 1, 64, "different cards, counted from 2 upwards")
    suits: int = _number(4, 1, 32, "copies of each rank")
    face_down: int = _number(1, 0, 16, "cards laid down before each up card of a war")
    pickup: str = _word(tuple(PICKUPS), "order in which won cards go back")
    short: str = _word(SHORTS, "what running out in a war means")
    war: str = _word(WARS, "who fights a war")
    variant: str = _word(VARIANTS, "whether a seat chooses its card")
    hand: int = _number(3, 1, MAX_HAND, "top cards that a seat chooses from")
    refill: str = _word(REFILLS, "when a hand is drawn")
    max_rounds: int = _number(10_000, 1, 10**9, "rounds after which a game is stopped")
    jokers: int = _number(0, 0, 8, "extra cards that beat the highest rank")

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if "words" in rule.metadata:
                value = one_of(rule.name, value, rule.metadata["words"])
            else:
                value = check_int(rule.name, value, *rule.metadata["limits"])
            object.__setattr__(self, rule.name, value)
        if not self.players <= self.deck_size <= MAX_CARDS:
            jokers = f" and jokers={self.jokers}" * bool(self.jokers)
            raise KrigValueError(
                f"the deck must have {self.players} (one for each of the players) to {MAX_CARDS} "
                f"cards, but ranks={self.ranks} and suits={self.suits}{jokers} make "
                f"{self.deck_size}"
            )

    @property
    def deck_size(self) -> int:
        return self.ranks * self.suits + self.jokers

    @property
    def joker(self) -> int | None:
        """A joker's value, if the deck has any."""
        return self.ranks + 2 if self.jokers else None

    @property
    def all_ranks(self) -> int:
        """The number of different cards: jokers are one more rank."""
        return self.ranks + bool(self.jokers)

    @property
    def deck(self) -> list[int]:
        """Every card, lowest first."""
        return sorted([*range(2, self.ranks + 2)] * self.suits) + [self.ranks + 2] * self.jokers

    @property
    def slots(self) -> int:
        """The number of actions: 1 where there is nothing to decide."""
        return self.hand if self.variant == "choose" else 1

    @property
    def can_cycle(self) -> bool:
        """Whether the piles alone decide the rest of the game."""
        return self.variant == "classic" and self.pickup not in BY_CHANCE


class RuleKeywords(TypedDict, total=False):
    """The fields of `Rules`, as every env takes them."""

    players: int
    ranks: int
    suits: int
    face_down: int
    pickup: str
    short: str
    war: str
    variant: str
    hand: int
    refill: str
    max_rounds: int
    jokers: int


RULE_NAMES = tuple(rule.name for rule in fields(Rules))


def check_keywords(keywords: Mapping[str, object], allowed: Sequence[str]) -> None:
    """TorchRL probes with keywords of its own, and knows a refusal only by Python's words."""
    for name in keywords:
        if name not in allowed:
            raise KrigTypeError(
                f"got an unexpected keyword argument {short_repr(name)}; use {', '.join(allowed)}"
            )


def rules_from(keywords: Mapping[str, Any]) -> Rules:
    """`Rules(**keywords)`, with one of our errors for an unknown keyword."""
    check_keywords(keywords, RULE_NAMES)
    return Rules(**keywords)


def check_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules):
        raise KrigTypeError(
            f"rules must be a Rules, such as Rules(players=3), not {short_repr(rules)}"
        )
    return rules


def check_same_game(own: Rules, other: Rules, what: str) -> None:
    """Refuse other rules than those that a policy was made for, `max_rounds` aside."""
    pairs = {k: (getattr(own, k), getattr(other, k)) for k in RULE_NAMES if k != "max_rounds"}
    if differ := [f"{name}={a} (here {b})" for name, (a, b) in pairs.items() if a != b]:
        raise KrigValueError(f"{what} other rules: {', '.join(differ)}")


def check_deal(rules: Rules, deal: Any, *, from_deck: bool = False) -> Piles:
    """Return a copy of a given deal as lists. `from_deck` allows the deck's cards only."""
    if is_list(deal) and len(deal) != rules.players:
        raise KrigValueError(
            f"deal must have one pile for each of {rules.players} players, not {len(deal)}"
        )
    if not is_list(deal) or not all(map(is_list, deal)):
        raise KrigTypeError(
            f"deal must be a list of piles, like [[14, 2], [9, 9]], not {short_repr(deal)}"
        )
    if (size := sum(map(len, deal))) > MAX_CARDS + sum(_is_open(pile) for pile in deal):
        raise KrigValueError(f"deal must have at most {MAX_CARDS} cards, not {size:,}")
    piles = [_check_pile(rules, seat, pile) for seat, pile in enumerate(deal)]
    partial = any(None in pile for pile in piles) or any(map(_is_open, deal))
    if (from_deck or partial) and (extra := beyond_deck(rules, piles)):
        if extra[0] == rules.ranks + 2:
            raise KrigValueError(
                f"deal has more jokers (card {extra[0]}) than the deck, which has {rules.jokers}: "
                "set jokers, or --jokers"
            )
        jokers = f" and {rules.jokers} of {rules.joker}, the joker" * bool(rules.jokers)
        raise KrigValueError(
            f"deal has more of card {extra[0]} than the deck, which has {rules.suits} each of "
            f"2 to {rules.ranks + 1}{jokers}; change the deal, or ranks, suits and jokers"
        )
    if partial and (size := sum(map(len, piles))) > rules.deck_size:
        raise KrigValueError(f"deal asks for {size} cards, but the deck has {rules.deck_size}")
    return piles


def _is_open(pile: Any) -> bool:
    return len(pile) > 0 and next(iter(reversed(pile))) is ...


def _check_pile(rules: Rules, seat: int, pile: Any) -> list[int | None]:
    if len(pile) == 0:
        raise KrigValueError(f"deal has an empty pile for seat {seat}; each needs a card or more")
    named = [*pile][: len(pile) - _is_open(pile)]
    if any(card is ... for card in named):
        raise KrigValueError(f"in the deal of seat {seat}, ... must come last in the pile")
    name = f"a card in the deal of seat {seat}"
    cards = [None if card is None else check_int(name, card, 1, HIGHEST_CARD) for card in named]
    if not _is_open(pile):
        return cards
    if len(cards) > (share := rules.deck_size // rules.players):
        raise KrigValueError(
            f"in the deal of seat {seat}, ... fills the pile to {share} cards, "
            f"but it has {len(cards)} already"
        )
    return cards + [None] * (share - len(cards))


def named_cards(deal: Sequence[Sequence[int | None]]) -> list[int]:
    return [card for pile in deal for card in pile if card is not None]


def beyond_deck(rules: Rules, deal: Sequence[Sequence[int | None]]) -> list[int]:
    """The cards of a deal that the deck lacks, or has too few of."""
    return sorted(Counter(named_cards(deal)) - Counter(rules.deck))
