"""`Rules`: the fields of a game, their limits, and the deals that fit them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from krig_env.checks import brief, is_list, one_of, whole
from krig_env.errors import KrigTypeError, KrigValueError

MAX_PLAYERS = 8
MAX_HAND = 8
MAX_CARDS = 416
HIGHEST_CARD = 127

PICKUPS = (
    "shuffled",
    "winner_first",
    "loser_first",
    "newest_first",
    "seat",
    "high_first",
    "side_pile",
)
SHORTS = ("lose", "last_card", "draw")
WARS = ("all", "tied")
VARIANTS = ("classic", "choose")
REFILLS = ("empty", "each")

Deal = Sequence[Sequence[int]]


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
    pickup: str = _word(PICKUPS, "order in which won cards go back")
    short: str = _word(SHORTS, "what running out in a war means")
    war: str = _word(WARS, "who fights a war")
    variant: str = _word(VARIANTS, "whether a seat chooses its card")
    hand: int = _number(3, 1, MAX_HAND, "top cards that a seat chooses from")
    refill: str = _word(REFILLS, "when a hand is drawn")
    max_rounds: int = _number(10_000, 1, 10**9, "rounds after which a game is stopped")

    def __post_init__(self) -> None:
        for rule in fields(self):
            value = getattr(self, rule.name)
            if "words" in rule.metadata:
                value = one_of(rule.name, value, rule.metadata["words"])
            else:
                value = whole(rule.name, value, *rule.metadata["limits"])
            object.__setattr__(self, rule.name, value)
        if not self.players <= self.deck_size <= MAX_CARDS:
            raise KrigValueError(
                f"the deck must have {self.players} (one for each of the players) to {MAX_CARDS} "
                f"cards, but ranks={self.ranks} and suits={self.suits} make {self.deck_size}"
            )

    @property
    def deck_size(self) -> int:
        return self.ranks * self.suits

    @property
    def deck(self) -> list[int]:
        """Every card, lowest first."""
        return sorted([*range(2, self.ranks + 2)] * self.suits)

    @property
    def slots(self) -> int:
        """The number of actions: 1 where there is nothing to decide."""
        return self.hand if self.variant == "choose" else 1

    @property
    def can_cycle(self) -> bool:
        """Whether the piles alone decide the rest of the game."""
        return self.variant == "classic" and self.pickup not in ("shuffled", "side_pile")


RULE_NAMES = tuple(rule.name for rule in fields(Rules))


def rules_from(keywords: dict[str, Any], others: str = "") -> Rules:
    """`Rules(**keywords)`, with an error for an unknown one that lists `others` too."""
    for name in keywords:
        if name not in RULE_NAMES:
            raise KrigTypeError(
                f"unknown keyword {brief(name)}; use {others}{', '.join(RULE_NAMES)}"
            )
    return Rules(**keywords)


def check_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise KrigTypeError(f"rules must be a Rules, such as Rules(players=3), not {brief(rules)}")
    return rules


def check_deal(rules: Rules, deal: Any, *, from_deck: bool = False) -> list[list[int]]:
    """Return a copy of a given deal as lists of ints. `from_deck` allows the deck's cards only."""
    if not is_list(deal) or not all(map(is_list, deal[: MAX_PLAYERS + 1])):
        raise KrigTypeError(
            f"deal must be a list of piles, like [[14, 2], [9, 9]], not {brief(deal)}"
        )
    if len(deal) != rules.players:
        raise KrigValueError(f"deal must have one pile for each of {rules.players} players, "
                         f"not {len(deal)}")  # fmt: skip
    if (size := sum(map(len, deal))) > MAX_CARDS:
        raise KrigValueError(f"deal must have at most {MAX_CARDS} cards, not {size:,}")
    piles = []
    for seat, pile in enumerate(deal):
        if len(pile) == 0:
            raise KrigValueError(
                f"deal has an empty pile for seat {seat}; each needs a card or more"
            )
        name = f"a card in the deal of seat {seat}"
        piles.append([whole(name, card, 1, HIGHEST_CARD) for card in pile])
    if from_deck and (extra := beyond_deck(rules, piles)):
        raise KrigValueError(
            f"deal has more of card {extra[0]} than the deck, which has {rules.suits} each of "
            f"2 to {rules.ranks + 1}; change the deal, or ranks and suits"
        )
    return piles


def beyond_deck(rules: Rules, deal: Deal) -> list[int]:
    """The cards of a deal that the deck lacks, or has too few of."""
    return sorted(Counter(card for pile in deal for card in pile) - Counter(rules.deck))
