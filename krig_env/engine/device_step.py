"""The kernels of a GPU. Each thread does for one game what `step_games` does for many.

Their arguments are those of `step_games`, after the number of the thread's game.
"""

from collections.abc import Sequence

from krig_env.engine.compiler import Bools, Floats, Ints, Records, row
from krig_env.engine.compiler.ptx import DeviceKernel
from krig_env.engine.game.state import Game, OptionalBeliefs, read_params
from krig_env.engine.observations.fields import read_offsets, read_units
from krig_env.engine.step import all_below, as_outputs, deal_next, move, report

NO_GAME = -1
NO_AGENTS = 0  # as a set of seats


@DeviceKernel
def step_game(
    i: int,
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    log: Ints,
    actions: Ints,
    refused: Ints,
    observations: Floats,
    masks: Ints,
    rewards: Floats,
    flags: Ints,
    totals: Ints,
) -> None:
    """Step game `i`. If one of its actions is no slot, leave it be, and write `i` to `refused`."""
    params = read_params(packed)
    offsets = read_offsets(packed)
    units = read_units(packed)
    out = as_outputs(observations, masks, rewards, flags, totals)
    was_active = NO_AGENTS
    if all_below(actions[i * params.num_agents : (i + 1) * params.num_agents], params.hand):
        was_active = move(games[i], params, row(beliefs, i), log, actions, out, i)
    else:
        refused[0] = i
    report(games[i], params, row(beliefs, i), offsets, units, was_active, out, i)


@DeviceKernel
def restart_game(
    i: int,
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    chosen: Bools,
    observations: Floats,
    masks: Ints,
    rewards: Floats,
    flags: Ints,
    totals: Ints,
) -> None:
    """Deal the next game in row `i` if that is `chosen`, and report on it in any case."""
    params = read_params(packed)
    offsets = read_offsets(packed)
    units = read_units(packed)
    out = as_outputs(observations, masks, rewards, flags, totals)
    if chosen[i]:
        deal_next(games[i], params, row(beliefs, i))
    report(games[i], params, row(beliefs, i), offsets, units, NO_AGENTS, out, i)
