"""A small game's graph of states: how large it may be, and building it with the engine."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from krig_env.engine.explore import DONE, EDGES, NODES, ROWS, explore, key_size
from krig_env.engine.games import Games
from krig_env.engine.state import Array
from krig_env.errors import KrigValueError
from krig_env.rules import Rules

MAX_STATES = 10_000_000
MAX_EDGES = 80_000_000
MAX_KEY_BYTES = 600_000_000
FIRST_TRY = 50_000  # states; most graphs fit in this, and need no large tables
STRIDE = 100_000  # nodes between two chances for Ctrl-C


@dataclass(frozen=True)
class Graph:
    """Node n has the rows from `first_rows[n]`, one for each choice; row 0 is the deal.

    Row r leads to `targets[row_ends[r]:row_ends[r + 1]]`, all equally likely. The first nodes are
    the endings: a win for each seat, then a draw.
    """

    endings: int
    keys: Array
    index: Array
    first_rows: Array
    row_ends: Array
    targets: Array
    opens_round: Array


def estimate(rules: Rules, cards: list[int] | None = None) -> int:
    """About how many states a game may have, erring on the high side."""
    cards = cards or rules.deck
    size = len(cards)
    orders = math.factorial(size) // math.prod(map(math.factorial, Counter(cards).values()))
    splits = math.comb(size + rules.players - 1, rules.players - 1)
    # The factors for wars, shuffles and hands are from counts on decks of 7 to 10 cards.
    return orders * splits * 2 * math.ceil(rules.slots**1.5)


def build(games: Games) -> Graph:
    """The graph of `games`, which hold the rules, deal and policies. It refuses a large one."""
    rules, cards = games.rules, [card for pile in games.deal or () for card in pile]
    if not cards and estimate(rules) > MAX_STATES:
        raise _too_large(rules, cards)
    width = key_size(rules, len(cards) or rules.deck_size)
    # A deal of far too many cards fits only if it ends soon or has no chance in it: give up early.
    most = MAX_STATES // (20 if estimate(rules, cards) > MAX_STATES**2 else 1)
    for room in (FIRST_TRY, min(most, MAX_KEY_BYTES // width)):
        if graph := _explore(games, room, width):
            return graph
    raise _too_large(rules, cards)


def _explore(games: Games, room: int, width: int) -> Graph | None:
    endings, edges = games.rules.players + 1, min(MAX_EDGES, 64 * room)
    keys, index = np.empty((room, width), np.uint8), np.zeros(2 << room.bit_length(), np.int32)
    first_rows, row_ends = np.ones(room + 1, np.int32), np.zeros(edges + 1, np.int32)
    targets, opens_round = np.empty(edges, np.int32), np.zeros(room, bool)
    counts = np.zeros(4, np.int64)
    counts[[NODES, DONE]] = endings
    arrays = keys, index, first_rows, row_ends, targets, opens_round, counts
    while counts[ROWS] == 0 or counts[DONE] < counts[NODES]:
        if not explore(*games.arrays, arrays, STRIDE):
            return None
    nodes = counts[NODES]
    rows = first_rows[: nodes + 1], row_ends[: counts[ROWS] + 1], targets[: counts[EDGES]]
    return Graph(endings, keys[:nodes], index, *rows, opens_round[:nodes])


def _too_large(rules: Rules, cards: list[int]) -> KrigValueError:
    size = len(cards) or rules.deck_size
    decks = [
        replace(rules, ranks=ranks, suits=suits)
        for suits in range(1, min(rules.suits, 4) + 1)
        for ranks in range(2, min(rules.ranks, 12) + 1)
        if rules.players <= ranks * suits < size
    ]
    fitting = [deck for deck in decks if estimate(deck) <= MAX_STATES / 4]
    best = max(fitting, key=lambda deck: (deck.suits == 2, deck.deck_size), default=None)
    advice = f"ranks={best.ranks}, suits={best.suits} would fit" if best else "try fewer players"
    return KrigValueError(
        f"this game is too large to solve: its {size} cards make up to about "
        f"{Decimal(estimate(rules, cards)):.1e} states, and the limit is {MAX_STATES:,} states or "
        f"{MAX_EDGES:,} moves; {advice}"
    )
