"""A step for training with lookahead, which first tries every pair of slots on copies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from krig_env.engine import Step, stepping_variant
from krig_env.engine.compiler import Bools, Floats, Ints, Kernel, Records
from krig_env.engine.game.hands import sorted_place
from krig_env.engine.game.layer import chosen
from krig_env.engine.game.rewards import potential
from krig_env.engine.game.state import FROM_PYTHON, PLAYING, AllBeliefs, Game, read_params
from krig_env.engine.observations.global_state import global_state_width, write_global_state
from krig_env.envs.core import EnvCore
from krig_env.policies.answers import as_probabilities
from krig_env.policies.search.branches import Branches, branch


class Asked(NamedTuple):
    """The games in which a step had a choice, from seat 0's side.

    Attributes:
        games: Their rows.
        before: Their global states.
        potentials: Those of the shaped reward.
        probabilities: The other seat's for each slot, or 1 for each card if it is an agent.
        taken: Where the pair of slots that was laid is in the flat payoffs of the branches.
    """

    games: Ints
    before: Floats
    potentials: Floats
    probabilities: Floats
    taken: Ints


def step_with_lookahead(core: EnvCore, actions: Ints) -> tuple[Step, Asked, Branches]:
    """Do `core.lay(actions)` in a batch of two seats, and see where other slots would have led.

    Args:
        core: The games. Their agents are seat 0, or both seats.
        actions: Their slots.

    Returns:
        The step, the games that had a choice, and the branches of those.
    """
    games = core.games
    games.remember()
    slots = games.rules.slots
    probabilities = np.zeros((len(games), slots), np.float32)
    is_sorted = np.full(len(games), games.obs_spec.sort_hand)
    for choice in core.seating.ask_all():
        probabilities[choice.rows] = as_probabilities(choice.answer, slots)
        is_sorted[choice.rows] = choice.is_sorted
    core.stepper.set_slots(actions)

    hands = games.state["hand"]
    has_choice = np.maximum(hands[:, 0], hands[:, 1]) > 1
    rows = np.flatnonzero(has_choice & (games.state["end"] == PLAYING))
    asked = Asked(
        games=rows,
        before=np.empty((len(rows), global_state_width(games.rules)), np.float32),
        potentials=np.empty(len(rows), np.float32),
        probabilities=probabilities[rows],
        taken=np.empty_like(rows),
    )
    describe_choices(*games.arrays, is_sorted[rows], asked, variant=stepping_variant(games))
    branches = branch(games, rows, 0, asked.probabilities, is_sorted[rows])
    return core.stepper.step(actions), asked, branches


@Kernel
def describe_choices(
    games: Sequence[Game], packed: Records, beliefs: AllBeliefs, is_sorted: Bools, asked: Asked
) -> None:
    """Fill `asked`, for games whose slots are set. `is_sorted` is about the other seat's."""
    params = read_params(packed)
    for k in range(len(asked.games)):
        game = games[asked.games[k]]
        asked.potentials[k] = potential(game, params, 0) if params.shaped else 0.0
        write_global_state(game, params, beliefs[asked.games[k]], 0, asked.before[k])
        own = chosen(game, 0)
        other = chosen(game, 1)
        if params.sort_hand:
            own = sorted_place(game, params, 0, own)
        if is_sorted[k]:
            other = sorted_place(game, params, 1, other)
        asked.taken[k] = (k * params.hand + own) * params.hand + other
        for slot in range(params.hand):
            if params.num_agents == 2:
                asked.probabilities[k, slot] = slot < max(1, game.hand[1])
            elif game.policy[1] != FROM_PYTHON:
                asked.probabilities[k, slot] = slot == other
        # An empty slot may have led to it.
        asked.probabilities[k, other] = max(asked.probabilities[k, other], 1e-30)
