"""Solving a layer: a zero-sum game in which each seat knows its own *type*, which is its hand.

The method is predictive regret matching (Farina, Kroer and Sandholm, arXiv 2007.14358), with the
seats taking turns and later rounds weighing more in the mean.
"""

from typing import NamedTuple

import numpy as np

from krig_env.engine.compiler import Bools, Floats, Ints, Kernel, Records, Variant, inline
from krig_env.engine.game.state import read_params
from krig_env.engine.games import Games
from krig_env.engine.params import constants


class Layer(NamedTuple):
    """Any number of such games at once: those that share no type do not disturb each other."""

    pays: Floats  # (worlds, slots, slots): what the first seat gets from the second
    weights: Floats  # (worlds,): how likely each is
    types: Ints  # (2, worlds): each seat's; all of the first's are below all of the second's
    held: Bools  # (types, slots)
    prior: Floats  # (types, slots): the probabilities that it is pulled toward


def solve_layer(games: Games, layer: Layer, pull: float, rounds: int) -> Floats:
    """Each type's probabilities. It pays `pull` / 2 times their squared distance to its prior."""
    totals = np.bincount(layer.types.ravel(), np.tile(layer.weights, 2))
    mixes, _, _, mean = work = np.zeros((4, *layer.prior.shape))
    mixes += layer.prior
    arrays = layer, totals, int(layer.types[1].min()), pull, rounds, *work
    match_regrets(
        games.params, *arrays, variant=Variant(constants=constants(games.params, ["hand"]))
    )
    return mean / mean.sum(axis=1, keepdims=True)


@Kernel
def match_regrets(
    packed: Records,
    layer: Layer,
    totals: Floats,
    second: int,
    pull: float,
    rounds: int,
    mixes: Floats,
    regrets: Floats,
    gains: Floats,
    mean: Floats,
) -> None:
    slots = read_params(packed).hand
    for turn in range(2 * rounds):
        side = turn % 2
        for world in range(len(layer.weights)):
            own, other = layer.types[side, world], layer.types[1 - side, world]
            for a in range(slots):
                gain = 0.0
                for b in range(slots):
                    end_reward = -layer.pays[world, b, a] if side else layer.pays[world, a, b]
                    gain += end_reward * mixes[other, b]
                gains[own, a] += layer.weights[world] * gain
        for own in range(second * side, len(mixes) if side else second):
            for a in range(slots):
                away = mixes[own, a] - layer.prior[own, a]
                gains[own, a] = gains[own, a] / totals[own] - pull * away
            update(slots, layer.held[own], gains[own], regrets[own], mixes[own])
            for a in range(slots):
                mean[own, a], gains[own, a] = mean[own, a] + (turn + 1) ** 2 * mixes[own, a], 0.0


@inline
def update(slots: int, held: Bools, gains: Floats, regrets: Floats, mix: Floats) -> None:
    """Add a round's regrets, and play as if the next round's will be the same."""
    expected = total = 0.0
    for a in range(slots):
        expected += gains[a] * mix[a]
    for a in range(slots):
        regret = (gains[a] - expected) * held[a]
        regrets[a] = max(regrets[a] + regret, 0.0)
        gains[a] = max(regrets[a] + regret, 0.0)
        total += gains[a]
    if total > 1e-30:
        for a in range(slots):
            mix[a] = gains[a] * (1 / total)
