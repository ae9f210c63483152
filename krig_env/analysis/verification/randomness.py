"""Checks that chance is fair: to the seats, in the deal and in the pickup.

Each check takes a seed and yields claims.
"""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from krig_env.analysis.simulation.simulate import simulate
from krig_env.analysis.verification.claims import GAMES, Claim, equally_often
from krig_env.core.rules import Piles, Rules
from krig_env.engine import Games, Stepper

SHUFFLES = 36_000


def fair_seats(seed: int) -> Iterator[Claim]:
    """Check that no seat has an edge."""
    for players, games in ((2, GAMES), (3, GAMES // 5), (4, GAMES // 5)):
        wins = np.array(simulate(Rules(players=players), games=games, seed=seed).wins)
        yield equally_often(f"{players} seats win equally often", wins, degrees=players - 1)


def uniform_shuffles(seed: int) -> Iterator[Claim]:
    """Check that a deal, and a shuffled pickup, put the cards in every order equally often."""
    deals = np.array(_cards_after(0, Rules(), None, seed))
    counts = np.array([np.bincount(place, minlength=15)[2:] for place in deals.T])
    # A deal fixes each rank's total, which makes the sum 52/51 times a chi-squared variable.
    claim = "uniform deal: each rank in each place"
    yield equally_often(claim, counts, degrees=51 * 12, scale=51 / 52)

    orders = _cards_after(0, Rules(ranks=4, suits=1), None, seed)
    yield _all_orders("uniform deal: all orders of 4 cards", orders, math.factorial(4))

    orders = _cards_after(1, Rules(), [[3], [2]], seed)
    yield _all_orders("uniform pickup of 2 cards", orders, 2)

    orders = _cards_after(3, Rules(), [[9, 2, 14], [9, 3, 5]], seed)  # a war of two 9s
    yield _all_orders("uniform pickup of 6 cards", orders, math.factorial(6) // 2)


def _cards_after(layers: int, rules: Rules, deal: Piles | None, seed: int) -> list[tuple[int, ...]]:
    """Return the cards of both seats, end to end, after so many layers of each of many games."""
    games = Games(rules, SHUFFLES, deal=deal, keeps_log=False)
    games.start(seed, np.arange(SHUFFLES))
    stepper = Stepper(games)
    for _ in range(layers):
        stepper.step_without_agents()
    return [(*first, *second) for first, second in map(games.piles, range(SHUFFLES))]


def _all_orders(claim: str, orders: list[tuple[int, ...]], possible: int) -> Claim:
    counts = [*Counter(orders).values()]
    missing = [0] * (possible - len(counts))
    return equally_often(claim, np.array(counts + missing), degrees=possible - 1)
