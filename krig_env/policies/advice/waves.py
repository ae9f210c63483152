"""How much is played out for one position: waves of worlds, until a budget of layers is spent.

Layers are counted and not seconds, so that advice is the same on every machine. The budgets come to
about two seconds of one core.
"""

from typing import NamedTuple

import numpy as np

from krig_env.core.rules import Rules
from krig_env.engine import Floats, ObservationSpec
from krig_env.policies.player import Player
from krig_env.policies.search.playouts import play_out
from krig_env.policies.search.position import Position

MOST_WORLDS = 1024
GROWTH = 3  # a wave has at most so many worlds for each that has been played

SCRIPTED_WORLDS = 8
SCRIPTED_WORK = 24_000_000  # layers, times the square of the cards in all hands
SIDE_PILE_COST = 2  # counter imagines every order of a pile that was turned over

PYTHON_PLAYOUTS = 192  # more at once, as each wave waits in Python for its longest game
PYTHON_LAYERS = 200_000

SHORTEST_HORIZON = 1500  # layers


class Budget(NamedTuple):
    """The limits for one position.

    Attributes:
        first_wave: How many worlds are played in any case.
        layers: For all playouts together. A wave is begun if those before it say that it will fit.
        horizon: The most layers of one playout.
    """

    first_wave: int
    layers: int
    horizon: int


def budget_for(player: Player, rules: Rules) -> Budget:
    """Return limits whose first wave takes a few seconds even if none of its games ever ends."""
    if not player.scripted:
        return Budget(PYTHON_PLAYOUTS // rules.slots, PYTHON_LAYERS, SHORTEST_HORIZON)
    cost = (rules.players * rules.hand) ** 2
    if rules.pickup == "side_pile":
        cost *= SIDE_PILE_COST
    layers = SCRIPTED_WORK // cost
    horizon = max(layers // (SCRIPTED_WORLDS * rules.slots), SHORTEST_HORIZON)
    return Budget(SCRIPTED_WORLDS, layers, horizon)


def played_out_scores(
    position: Position, player: Player, slots: int, most_worlds: int, seed: int
) -> Floats:
    """Play out as many worlds of one game as the budget allows.

    Args:
        position: The game, and the seat.
        player: It plays every seat.
        slots: How many slots the seat can choose from.
        most_worlds: A limit on the worlds.
        seed: Another number gives other worlds.

    Returns:
        The seat's scores, of shape (worlds, slots).
    """
    budget = budget_for(player, position.rules)
    smallest = min(budget.first_wave, most_worlds)
    size = smallest
    waves: list[Floats] = []
    played = 0
    layers = 0
    while size >= smallest:
        worlds = position.worlds(size, seed + len(waves), public=False, obs_spec=ObservationSpec())
        playouts = play_out(worlds.games, player, position.seat, slots, budget.horizon)
        waves.append(playouts.scores)
        played += size
        layers += playouts.layers
        affordable = (budget.layers - layers) * played // layers
        size = min(affordable, GROWTH * played, most_worlds - played)
    return np.concatenate(waves)
