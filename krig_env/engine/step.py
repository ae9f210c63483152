"""`step_games`: the one step. It takes actions for any number of seats, so it serves every env."""

from collections.abc import Sequence
from typing import NamedTuple

from krig_env.engine.compiler import U64, Floats, Ints, Kernel, Records, inline, row
from krig_env.engine.flow import advance, start
from krig_env.engine.game.hands import real_slot
from krig_env.engine.game.rewards import end_reward, ending, move_worth, potential
from krig_env.engine.game.state import (
    CAP,
    PLAYING,
    Game,
    OptionalBeliefs,
    Params,
    SeatBeliefs,
    has,
    read_params,
)
from krig_env.engine.observations.fields import Offsets, Units, read_offsets, read_units
from krig_env.engine.observations.observe import observe, write_mask
from krig_env.engine.scripted.policies import choose
from krig_env.engine.slot_log import log_layer

FLAGS = 4
TERMINATED, TRUNCATED, ACTIVE, ENDING = range(FLAGS)  # the parts of `flags`, in this order


class Outputs(NamedTuple):
    """The flat arrays that `step_games` fills, and the width of an observation."""

    observations: Floats
    masks: Ints
    rewards: Floats
    flags: Ints
    totals: Ints
    width: int


@Kernel
def step_games(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    log: Ints,
    actions: Ints,
    observations: Floats,
    masks: Ints,
    rewards: Floats,
    flags: Ints,
    totals: Ints,
    first_game: int,
    stop_game: int,
) -> int:
    """Lay a layer in some games, and report on their agents.

    A game whose agents have all ended their episodes is dealt anew instead. With no agent, a game
    that is over stays so. The arrays from `actions` on are flat, with a row for each agent of each
    game of the batch.

    Args:
        games: The batch.
        packed: Its params.
        beliefs: Its beliefs, or None.
        log: The ring of its log of slots.
        actions: The slots that the agents lay, as they are shown them.
        observations: Gets their observations.
        masks: Gets their action masks.
        rewards: Gets their rewards.
        flags: Gets all the rows of each of the `FLAGS` in turn.
        totals: Gets each game's rounds, and then each game's wars.
        first_game: The first game to step.
        stop_game: The game after the last. Threads step different games at the same time.

    Returns:
        How many episodes ended, or -1 if any action is no slot. Then nothing has moved.
    """
    params = read_params(packed)
    if not all_below(actions, params.hand):
        return -1
    offsets = read_offsets(packed)
    units = read_units(packed)
    out = as_outputs(observations, masks, rewards, flags, totals)
    ended = 0
    for i in range(first_game, stop_game):
        was_active = move(games[i], params, row(beliefs, i), log, actions, out, i)
        ended += report(games[i], params, row(beliefs, i), offsets, units, was_active, out, i)
    return ended


@inline
def as_outputs(
    observations: Floats, masks: Ints, rewards: Floats, flags: Ints, totals: Ints
) -> Outputs:
    """Return the arrays that a step fills as one value."""
    width = len(observations) // max(1, len(rewards))
    return Outputs(observations, masks, rewards, flags, totals, width)


@inline
def move(
    game: Game, params: Params, beliefs: SeatBeliefs, log: Ints, actions: Ints, out: Outputs, i: int
) -> int:
    """Lay a layer in game `i`, or deal the next game. Return the agents that were active before.

    It leaves each agent's potential before the layer in place of its reward, for `report`.
    """
    first_seat = params.first_agent
    base = i * params.num_agents - first_seat  # a seat's row is this plus its number
    was_active = active(game, params)
    if was_active or (not params.num_agents and game.end == PLAYING):
        for seat in range(first_seat, first_seat + params.num_agents):
            game.slot[seat] = real_slot(game, params, seat, actions[base + seat], params.sort_hand)
            out.rewards[base + seat] = potential(game, params, seat) if params.shaped else 0.0
        choose(game, params, beliefs)
        advance(game, params, beliefs)
        after_layer(game, params, log, i)
    elif params.num_agents and not params.stays_ended:
        deal_next(game, params, beliefs)
    return was_active


@inline
def deal_next(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Deal the game that follows this one in its seed's sequence."""
    game.number += U64(1)
    start(game, params, beliefs)


@inline
def report(
    game: Game,
    params: Params,
    beliefs: SeatBeliefs,
    offsets: Offsets,
    units: Units,
    was_active: int,
    out: Outputs,
    i: int,
) -> int:
    """Write the rows of game `i`, and return how many of the agents in `was_active` have ended."""
    rows = len(out.rewards)
    flags = out.flags
    first_seat = params.first_agent
    is_active = active(game, params)
    ended = 0
    for seat in range(first_seat, first_seat + params.num_agents):
        at = i * params.num_agents + seat - first_seat
        end = ending(game, seat)
        reward = 0.0
        if params.shaped and has(was_active, seat):
            reward = params.deck.gamma * potential(game, params, seat) - out.rewards[at]
        flags[TERMINATED * rows + at] = False
        flags[TRUNCATED * rows + at] = False
        if has(was_active & ~is_active, seat):
            flags[TERMINATED * rows + at] = end != PLAYING and end != CAP
            flags[TRUNCATED * rows + at] = end == CAP or out_of_time(game, params)
            reward += end_reward(game, params, seat)
            ended += 1
        flags[ACTIVE * rows + at] = has(is_active, seat)
        flags[ENDING * rows + at] = end
        out.rewards[at] = reward
        observe(game, params, beliefs, seat, offsets, units, out.observations[at * out.width :])
        write_mask(game, params, seat, out.masks[at * params.hand :])
    out.totals[i] = game.rounds
    out.totals[len(out.totals) // 2 + i] = game.wars
    return ended


@inline
def all_below(numbers: Ints, limit: int) -> bool:
    """Return whether all numbers are from 0 to `limit` - 1. As unsigned, a negative one is huge."""
    is_beyond = False
    for i in range(len(numbers)):
        is_beyond |= U64(numbers[i]) >= U64(limit)
    return not is_beyond


@inline
def after_layer(game: Game, params: Params, log: Ints, i: int) -> None:
    """Bring the log and the worth for shaping up to date."""
    if params.bits_per_slot:
        log_layer(game, params, log, i)
    if params.shaped:
        move_worth(game, params)


@inline
def out_of_time(game: Game, params: Params) -> bool:
    """Return whether a game has reached the limit on an episode's steps."""
    return params.max_layers > 0 and game.layers >= params.max_layers


@inline
def active(game: Game, params: Params) -> int:
    """Return the agents whose episodes are running, as a set of seats."""
    if game.end != PLAYING or out_of_time(game, params):
        return 0
    agents = ((1 << params.num_agents) - 1) << params.first_agent
    return game.alive & agents
