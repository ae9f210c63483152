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


def _number(low: int, high: int, meaning: str) -> dict[str, object]:
    return {"limits": (low, high), "meaning": meaning}


def _word(words: tuple[str, ...], meaning: str) -> dict[str, object]:
    return {"words": words, "meaning": meaning}


@dataclass(frozen=True)
class Rules:
    """The rules of one game. The defaults are the Norwegian game.

    Args:
        players: The number of seats, from 2 to 8.
        ranks: How many different cards there are, from 1 to 64. They run from 2 to `ranks + 1`,
            so with 13 ranks the jack is 11 and the ace 14.
        suits: The copies of each rank, from 1 to 32. The deck has at most 416 cards.
        face_down: The cards that each seat lays face down in a war before the one face up, 0 to 16.
        pickup: The order in which won cards go back: "shuffled", "winner_first", "loser_first",
            "newest_first", "seat", "winner_stack", "loser_stack", "high_first" or "side_pile".
        short: What running out of cards in a war means: "lose", "last_card" or "draw".
        war: Who fights a war: "all", or only the seats that are "tied".
        variant: "classic", or "choose", in which a seat picks which card of its hand to lay.
        hand: How many top cards a seat chooses from, from 1 to 8.
        refill: Whether a hand is drawn when it is "empty", or before "each" layer.
        max_rounds: The number of rounds after which a game is stopped.
        jokers: Extra cards, from 0 to 8, which beat the highest rank and tie with each other.

    Raises:
        KrigError: If a value is not allowed. It is a `ValueError` or a `TypeError` too.

    Examples:
        >>> krig_env.Rules(face_down=3, jokers=2).deck_size
        54
    """

    players: int = field(
        default=2, metadata=_number(2, MAX_PLAYERS, "seats, numbered clockwise from 0")
    )
    ranks: int = field(
        default=13, metadata=_number(1, 64, "different cards, counted from 2 upwards")
    )
    suits: int = field(default=4, metadata=_number(1, 32, "copies of each rank"))
    face_down: int = field(
        default=1, metadata=_number(0, 16, "cards laid down before each up card of a war")
    )
    pickup: str = field(
        default="shuffled", metadata=_word(tuple(PICKUPS), "order in which won cards go back")
    )
    short: str = field(default="lose", metadata=_word(SHORTS, "what running out in a war means"))
    war: str = field(default="all", metadata=_word(WARS, "who fights a war"))
    variant: str = field(
        default="classic", metadata=_word(VARIANTS, "whether a seat chooses its card")
    )
    hand: int = field(
        default=3, metadata=_number(1, MAX_HAND, "top cards that a seat chooses from")
    )
    refill: str = field(default="empty", metadata=_word(REFILLS, "when a hand is drawn"))
    max_rounds: int = field(
        default=10_000, metadata=_number(1, 10**9, "rounds after which a game is stopped")
    )
    jokers: int = field(default=0, metadata=_number(0, 8, "extra cards that beat the highest rank"))

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if "words" in rule.metadata:
                value = one_of(rule.name, value, rule.metadata["words"])
            else:
                value = check_int(rule.name, value, *rule.metadata["limits"])
            object.__setattr__(self, rule.name, value)
        if not self.players <= self.deck_size <= MAX_CARDS:
            jokers = f" and jokers={self.jokers}" if self.jokers else ""
            raise KrigValueError(
                f"the deck must have {self.players} (one for each of the players) to {MAX_CARDS} "
                f"cards, but ranks={self.ranks} and suits={self.suits}{jokers} make "
                f"{self.deck_size}"
            )

    @property
    def deck_size(self) -> int:
        """The number of cards in the deck."""
        return self.ranks * self.suits + self.jokers

    @property
    def joker(self) -> int | None:
        """A joker's value, if the deck has any."""
        return self.ranks + 2 if self.jokers else None

    @property
    def all_ranks(self) -> int:
        """The number of different cards: jokers are one more rank."""
        return self.ranks + 1 if self.jokers else self.ranks

    @property
    def deck(self) -> list[int]:
        """Every card, lowest first."""
        cards = [card for card in range(2, self.ranks + 2) for _ in range(self.suits)]
        return cards + [self.ranks + 2] * self.jokers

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
CHOOSE = Rules(variant="choose")  # the game that a policy plays unless it is told another


def check_keywords(keywords: Mapping[str, object], allowed: Sequence[str]) -> None:
    """Refuse an unknown keyword. TorchRL probes with some, and knows only Python's own words."""
    for name in keywords:
        if name not in allowed:
            raise KrigTypeError(
                f"got an unexpected keyword argument {short_repr(name)}; use {', '.join(allowed)}"
            )


def rules_from(keywords: Mapping[str, Any]) -> Rules:
    """Return `Rules(**keywords)`, with one of our errors for an unknown keyword."""
    check_keywords(keywords, RULE_NAMES)
    return Rules(**keywords)


def check_rules(rules: object) -> Rules:
    """Return `rules`, if it is a `Rules`."""
    if not isinstance(rules, Rules):
        raise KrigTypeError(
            f"rules must be a Rules, such as Rules(players=3), not {short_repr(rules)}"
        )
    return rules


def check_same_game(own: Rules, other: Rules, what: str) -> None:
    """Refuse other rules than those that a policy was made for, `max_rounds` aside."""
    differences = [
        f"{name}={getattr(own, name)} (here {getattr(other, name)})"
        for name in RULE_NAMES
        if name != "max_rounds" and getattr(own, name) != getattr(other, name)
    ]
    if differences:
        raise KrigValueError(f"{what} other rules: {', '.join(differences)}")


def check_deal(rules: Rules, deal: Any, *, from_deck: bool = False) -> Piles:
    """Check a given deal.

    Args:
        rules: The rules that it is for.
        deal: What the user gave as a `Deal`.
        from_deck: Whether to allow the deck's cards only. That always holds for a partial deal,
            which leaves cards to chance.

    Returns:
        A copy as lists, in which `...` has become as many None as it stands for.
    """
    if is_list(deal) and len(deal) != rules.players:
        raise KrigValueError(
            f"deal must have one pile for each of {rules.players} players, not {len(deal)}"
        )
    if not is_list(deal) or not all(is_list(pile) for pile in deal):
        raise KrigTypeError(
            f"deal must be a list of piles, like [[14, 2], [9, 9]], not {short_repr(deal)}"
        )
    open_piles = sum(_is_open(pile) for pile in deal)
    given = sum(len(pile) for pile in deal)
    if given - open_piles > MAX_CARDS:
        raise KrigValueError(f"deal must have at most {MAX_CARDS} cards, not {given:,}")
    piles = [_check_pile(rules, seat, pile) for seat, pile in enumerate(deal)]
    is_partial = open_piles > 0 or any(None in pile for pile in piles)
    if from_deck or is_partial:
        _check_from_deck(rules, piles)
    size = sum(len(pile) for pile in piles)
    if is_partial and size > rules.deck_size:
        raise KrigValueError(f"deal asks for {size} cards, but the deck has {rules.deck_size}")
    return piles


def _check_from_deck(rules: Rules, piles: Piles) -> None:
    extra = beyond_deck(rules, piles)
    if not extra:
        return
    if extra[0] == rules.ranks + 2:
        raise KrigValueError(
            f"deal has more jokers (card {extra[0]}) than the deck, which has {rules.jokers}: "
            "set jokers, or --jokers"
        )
    jokers = f" and {rules.jokers} of {rules.joker}, the joker" if rules.jokers else ""
    raise KrigValueError(
        f"deal has more of card {extra[0]} than the deck, which has {rules.suits} each of "
        f"2 to {rules.ranks + 1}{jokers}; change the deal, or ranks, suits and jokers"
    )


def _is_open(pile: Sequence[object]) -> bool:
    """Return whether a pile ends with `...`."""
    return len(pile) > 0 and next(iter(reversed(pile))) is ...


def _check_pile(rules: Rules, seat: int, pile: Sequence[object]) -> list[int | None]:
    if len(pile) == 0:
        raise KrigValueError(f"deal has an empty pile for seat {seat}; each needs a card or more")
    named = list(pile)[:-1] if _is_open(pile) else list(pile)
    if any(card is ... for card in named):
        raise KrigValueError(f"in the deal of seat {seat}, ... must come last in the pile")
    name = f"a card in the deal of seat {seat}"
    cards = [None if card is None else check_int(name, card, 1, HIGHEST_CARD) for card in named]
    if not _is_open(pile):
        return cards
    share = rules.deck_size // rules.players
    if len(cards) > share:
        raise KrigValueError(
            f"in the deal of seat {seat}, ... fills the pile to {share} cards, "
            f"but it has {len(cards)} already"
        )
    return cards + [None] * (share - len(cards))


def named_cards(deal: Sequence[Sequence[int | None]]) -> list[int]:
    """Return the cards of a deal that are not left to chance."""
    return [card for pile in deal for card in pile if card is not None]


def beyond_deck(rules: Rules, deal: Sequence[Sequence[int | None]]) -> list[int]:
    """Return the cards of a deal that the deck lacks, or has too few of."""
    return sorted(Counter(named_cards(deal)) - Counter(rules.deck))
