"""How large a game the solvers take, and what they say to a larger one."""

import math
from collections import Counter
from dataclasses import replace
from decimal import Decimal

from krig_env.analysis.solvers.numbering import Detail
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Piles, Rules, named_cards

MAX_STATES = 10_000_000
MAX_MOVES = 80_000_000
MAX_KEY_BYTES = 600_000_000
DETAIL_FACTORS = {Detail.HAND: 1, Detail.TABLE: 2, Detail.FULL: 3}


def estimate(rules: Rules, deal: Piles | None = None, detail: Detail = Detail.HAND) -> int:
    """Estimate how many states a game has, erring on the high side.

    Args:
        rules: The rules.
        deal: The given deal, or None for all deals.
        detail: How much the states must keep apart.

    Returns:
        The number of states.
    """
    cards = _card_count(rules, deal)
    orders = _orders(rules.deck, rules.deck_size)
    if deal is not None:
        named = named_cards(deal)
        of_deal = _orders(named, cards) * rules.all_ranks ** (cards - len(named))
        orders = of_deal if cards == len(named) else min(of_deal, orders)
    splits = math.comb(cards + rules.players - 1, rules.players - 1)
    # The factors for wars, shuffles and hands are from counts on decks of 7 to 10 cards.
    return orders * splits * 2 * math.ceil(rules.slots**1.5) * DETAIL_FACTORS[detail]


def node_limit(rules: Rules, deal: Piles | None, detail: Detail) -> int:
    """Return how many nodes to explore before giving up. The arguments are as in `estimate`.

    Raises:
        KrigValueError: At once, if the game cannot fit. A deal that names at least half of its
            cards is always tried, since it may end soon or have no chance in it.
    """
    states = estimate(rules, deal, detail)
    mostly_named = deal is not None and 2 * len(named_cards(deal)) >= _card_count(rules, deal)
    if states > MAX_STATES and not mostly_named:
        raise too_large(rules, deal, detail)
    if states > MAX_STATES**2:
        return MAX_STATES // 20  # with so many cards, a game that does not end soon never fits
    return MAX_STATES


def too_large(rules: Rules, deal: Piles | None, detail: Detail) -> KrigValueError:
    """Return the error for a game past the limits. It names a deck that would fit."""
    cards = _card_count(rules, deal)
    smaller = _largest_deck_that_fits(rules, cards, detail)
    if smaller is not None:
        advice = f"ranks={smaller.ranks}, suits={smaller.suits} would fit"
    elif rules.jokers:
        advice = "try fewer players or jokers"
    else:
        advice = "try fewer players"
    states = Decimal(estimate(rules, deal, detail))  # it may be too large for a float
    return KrigValueError(
        f"this game is too large to solve: its {cards} cards make up to about {states:.1e} states, "
        f"and the limit is {MAX_STATES:,} states or {MAX_MOVES:,} moves; {advice}"
    )


def _largest_deck_that_fits(rules: Rules, cards: int, detail: Detail) -> Rules | None:
    """Return the rules with fewer than `cards` cards, in two suits if that can be."""
    candidates = [
        replace(rules, ranks=ranks, suits=suits)
        for suits in range(1, min(rules.suits, 4) + 1)
        for ranks in range(2, min(rules.ranks, 12) + 1)
        if rules.players <= ranks * suits + rules.jokers < cards
    ]
    fitting = [one for one in candidates if estimate(one, None, detail) <= MAX_STATES / 4]
    return max(fitting, key=lambda one: (one.suits == 2, one.deck_size), default=None)


def _card_count(rules: Rules, deal: Piles | None) -> int:
    return rules.deck_size if deal is None else sum(map(len, deal))


def _orders(cards: list[int], places: int) -> int:
    """Return the number of different ways to put these cards in so many places."""
    swaps_of_equals = math.prod(math.factorial(copies) for copies in Counter(cards).values())
    return math.perm(places, len(cards)) // swaps_of_equals
