"""Solving a layer: a zero-sum game in which each seat knows its own *type*, which is its hand.

The method is predictive regret matching (Farina, Kroer and Sandholm, arXiv 2007.14358), with the
seats taking turns and later rounds weighing more in the mean.
"""

from typing import NamedTuple

import numpy as np

from krig_env.engine import Games
from krig_env.engine.compiler import Bools, Floats, Ints, Kernel, Records, Variant, inline
from krig_env.engine.game.state import read_params
from krig_env.engine.params import constants

NO_REGRET = 1e-30  # below this sum of regrets, a type keeps the probabilities that it has


class Layer(NamedTuple):
    """Any number of such games at once. Those that share no type do not disturb each other.

    Attributes:
        payoffs: (worlds, slots, slots): what the first seat gets from the second.
        weights: (worlds,): how likely each world is.
        types: (2, worlds): each seat's type. All of the first's are below all of the second's.
        held: (types, slots): which slots hold a card.
        prior: (types, slots): the probabilities that each type is pulled toward.
    """

    payoffs: Floats
    weights: Floats
    types: Ints
    held: Bools
    prior: Floats


class _Work(NamedTuple):
    """The kernel's arrays, each of shape (types, slots)."""

    current: Floats  # the probabilities of this round
    regrets: Floats
    gains: Floats  # what each slot gains in this round
    total: Floats  # the weighted sum of every round's probabilities


def solve_layer(games: Games, layer: Layer, pull: float, rounds: int) -> Floats:
    """Find an equilibrium of a layer.

    Args:
        games: Any batch with the layer's rules.
        layer: The payoffs and the types.
        pull: A type loses `pull` / 2 times the squared distance from its prior.
        rounds: How many times each seat updates its probabilities.

    Returns:
        Each type's probabilities, of shape (types, slots).
    """
    type_weights = np.bincount(layer.types.ravel(), np.tile(layer.weights, 2))
    first_seats_types = int(layer.types[1].min())
    work = _Work(
        current=np.array(layer.prior, float, order="C"),
        regrets=np.zeros(layer.prior.shape),
        gains=np.zeros(layer.prior.shape),
        total=np.zeros(layer.prior.shape),
    )
    variant = Variant(constants=constants(games.params, ["hand"]))
    match_regrets(
        games.params, layer, type_weights, first_seats_types, pull, rounds, work, variant=variant
    )
    return work.total / work.total.sum(axis=1, keepdims=True)


@Kernel
def match_regrets(
    packed: Records,
    layer: Layer,
    type_weights: Floats,
    first_seats_types: int,
    pull: float,
    rounds: int,
    work: _Work,
) -> None:
    """Let the seats take turns to update all their types, and sum the probabilities."""
    slots = read_params(packed).hand
    current, regrets, gains, total = work
    for turn in range(2 * rounds):
        seat = turn % 2
        add_gains(slots, layer, seat, current, gains)
        start = first_seats_types if seat else 0
        stop = len(current) if seat else first_seats_types
        for own in range(start, stop):
            for slot in range(slots):
                away = current[own, slot] - layer.prior[own, slot]
                gains[own, slot] = gains[own, slot] / type_weights[own] - pull * away
            update(slots, layer.held[own], gains[own], regrets[own], current[own])
            for slot in range(slots):
                total[own, slot] += (turn + 1) ** 2 * current[own, slot]
                gains[own, slot] = 0.0


@inline
def add_gains(slots: int, layer: Layer, seat: int, current: Floats, gains: Floats) -> None:
    """Add what each slot of a seat's types gains in each world, against the other's play."""
    for world in range(len(layer.weights)):
        own = layer.types[seat, world]
        other = layer.types[1 - seat, world]
        for slot in range(slots):
            gain = 0.0
            for answer in range(slots):
                if seat == 0:
                    gain += layer.payoffs[world, slot, answer] * current[other, answer]
                else:
                    gain -= layer.payoffs[world, answer, slot] * current[other, answer]
            gains[own, slot] += layer.weights[world] * gain


@inline
def update(slots: int, held: Bools, gains: Floats, regrets: Floats, current: Floats) -> None:
    """Add a round's regrets to one type, and play as if the next round's will be the same."""
    expected = 0.0
    for slot in range(slots):
        expected += gains[slot] * current[slot]
    total = 0.0
    for slot in range(slots):
        regret = (gains[slot] - expected) * held[slot]
        regrets[slot] = max(regrets[slot] + regret, 0.0)
        gains[slot] = max(regrets[slot] + regret, 0.0)  # now the predicted regret
        total += gains[slot]
    if total > NO_REGRET:
        for slot in range(slots):
            current[slot] = gains[slot] * (1 / total)
