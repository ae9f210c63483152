"""How large a game the solvers take, and what they say to a larger one."""

import math
from collections import Counter
from dataclasses import replace
from decimal import Decimal

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Piles, Rules, named_cards

MAX_STATES = 10_000_000
MAX_MOVES = 80_000_000
MAX_KEY_BYTES = 600_000_000
FACTORS = {"hand": 1, "table": 2, "full": 3}  # more states, when a policy depends on more


def estimate(rules: Rules, deal: Piles | None = None, obs_spec: str = "hand") -> int:
    """About how many states a game may have, erring on the high side."""
    size, orders = rules.deck_size, _orders(rules.deck, rules.deck_size)
    if deal is not None:
        size, named = sum(map(len, deal)), named_cards(deal)
        given = _orders(named, size) * rules.all_ranks ** (size - len(named))
        orders = given if size == len(named) else min(given, orders)
    splits = math.comb(size + rules.players - 1, rules.players - 1)
    # The factors for wars, shuffles and hands are from counts on decks of 7 to 10 cards.
    return orders * splits * 2 * math.ceil(rules.slots**1.5) * FACTORS[obs_spec]


def _orders(cards: list[int], places: int) -> int:
    return math.perm(places, len(cards)) // math.prod(map(math.factorial, Counter(cards).values()))


def room(rules: Rules, deal: Piles | None, obs_spec: str) -> int:
    """How many nodes to explore before giving up. A game that cannot fit is refused at once."""
    states = estimate(rules, deal, obs_spec)
    given = deal is not None and 2 * len(named_cards(deal)) >= sum(map(len, deal))
    if states > MAX_STATES and not given:
        raise too_large(rules, deal, obs_spec)
    # A deal of far too many cards fits only if it ends soon or has no chance in it: give up early.
    return MAX_STATES // (20 if states > MAX_STATES**2 else 1)


def too_large(rules: Rules, deal: Piles | None, obs_spec: str) -> KrigValueError:
    size = sum(map(len, deal or ())) or rules.deck_size
    decks = [
        replace(rules, ranks=ranks, suits=suits)
        for suits in range(1, min(rules.suits, 4) + 1)
        for ranks in range(2, min(rules.ranks, 12) + 1)
        if rules.players <= ranks * suits + rules.jokers < size
    ]
    fitting = [deck for deck in decks if estimate(deck, None, obs_spec) <= MAX_STATES / 4]
    best = max(fitting, key=lambda deck: (deck.suits == 2, deck.deck_size), default=None)
    fewer = "try fewer players" + " or jokers" * bool(rules.jokers)
    advice = f"ranks={best.ranks}, suits={best.suits} would fit" if best else fewer
    return KrigValueError(
        f"this game is too large to solve: its {size} cards make up to about "
        f"{Decimal(estimate(rules, deal, obs_spec)):.1e} states, and the limit is {MAX_STATES:,} "
        f"states or {MAX_MOVES:,} moves; {advice}"
    )
