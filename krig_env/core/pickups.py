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

from krig_env.core.errors import KrigValueError

Order: TypeAlias = Callable[..., int]
PICKUPS: dict[str, Order] = {}
BY_CHANCE = ("shuffled", "side_pile")  # the engine shuffles these, at once or later


def pickup(order: Order) -> Order:
    """Declare a pickup, under its function's name.

    Raises:
        KrigValueError: If the function is in another file. `Rules` and the compiled engine read
            the pickups once, when they are imported, and so would never have it.
    """
    if order.__module__ != __name__:
        raise KrigValueError(
            f"@pickup belongs in {__file__}, which the engine compiles: move {order.__name__} "
            "there, in a clone that you have installed with pip install --editable"
        )
    PICKUPS[order.__name__] = order
    return order


def reads(name: str) -> frozenset[str]:
    """Return what a pickup's order depends on."""
    return frozenset(inspect.signature(PICKUPS[name]).parameters)


@pickup
def shuffled() -> int:
    """Uniformly random: the engine shuffles the cards."""
    return 0


@pickup
def winner_first(layer: int, turn: int) -> int:
    """Layers oldest first; in each the winner's card, then clockwise."""
    return 8 * layer + turn


@pickup
def loser_first(layer: int, turn: int) -> int:
    """Layers oldest first; in each clockwise, with the winner's card last."""
    return 8 * layer + (turn - 1) % 8


@pickup
def newest_first(layer: int, turn: int) -> int:
    """Layers newest first; in each the winner's card, then clockwise."""
    return -8 * layer + turn


@pickup
def seat(seat: int) -> int:
    """All of seat 0's cards in the order laid, then seat 1's, and so on."""
    return seat


@pickup
def winner_stack(turn: int) -> int:
    """All of the winner's cards in the order laid, then each other seat's, clockwise."""
    return turn


@pickup
def loser_stack(turn: int) -> int:
    """Each seat's cards in the order laid, clockwise, with the winner's last."""
    return (turn - 1) % 8


@pickup
def high_first(card: int) -> int:
    """The highest card first."""
    return -card


@pickup
def side_pile() -> int:
    """Won cards wait in a side pile, which the engine shuffles when the seat needs it."""
    return 0
