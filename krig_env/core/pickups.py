"""The pickups: the orders in which won cards go under the taker's pile.

A pickup is a sort key for one card of the table. The lowest key comes up first, and equal keys go
by layer and then by turn. Its parameters say what the order depends on, and it reads nothing else:

    layer   when the card was laid, from 0
    seat    who laid it
    turn    how far clockwise from the taker that is: 0 for the taker, and always below 8
    card    the card itself, which a seat may not have seen
"""

import inspect
from collections.abc import Callable
from typing import TypeAlias

Order: TypeAlias = Callable[..., int]
PICKUPS: dict[str, Order] = {}
BY_CHANCE = ("shuffled", "side_pile")  # the engine shuffles these, at once or later


def pickup(order: Order) -> Order:
    PICKUPS[order.__name__] = order
    return order


def reads(name: str) -> frozenset[str]:
    """What a pickup's order depends on."""
    return frozenset(inspect.signature(PICKUPS[name]).parameters)


@pickup
def shuffled() -> int:
    return 0


@pickup
def winner_first(layer: int, turn: int) -> int:
    return 8 * layer + turn


@pickup
def loser_first(layer: int, turn: int) -> int:
    return 8 * layer + (turn - 1) % 8


@pickup
def newest_first(layer: int, turn: int) -> int:
    return -8 * layer + turn


@pickup
def seat(seat: int) -> int:
    return seat


@pickup
def winner_stack(turn: int) -> int:
    return turn


@pickup
def loser_stack(turn: int) -> int:
    return (turn - 1) % 8


@pickup
def high_first(card: int) -> int:
    return -card


@pickup
def side_pile() -> int:
    return 0
