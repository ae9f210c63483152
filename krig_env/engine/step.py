"""`step_games`: the one step. It takes actions for any number of seats, so it serves every env."""

from collections.abc import Sequence

from krig_env.engine.compiler import U64, Floats, Ints, Kernel, Records, inline, row
from krig_env.engine.flow import advance, start
from krig_env.engine.game.hands import real_slot
from krig_env.engine.game.rewards import end_reward, ending, move_worth, potential
from krig_env.engine.game.state import CAP, PLAYING, Game, OptionalBeliefs, Params, has, read_params
from krig_env.engine.observations.fields import read_offsets, read_units
from krig_env.engine.observations.observe import observe, write_mask
from krig_env.engine.scripted.policies import choose
from krig_env.engine.slot_log import log_layer

FLAGS = 4
TERMINATED, TRUNCATED, ACTIVE, ENDING = range(FLAGS)  # the parts of `flags`, in this order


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
    rows = len(actions)
    width = len(observations) // max(1, rows)
    first_seat = params.first_agent
    stop_seat = first_seat + params.num_agents
    ended = 0
    for i in range(first_game, stop_game):
        game = games[i]
        seat_beliefs = row(beliefs, i)
        base = i * params.num_agents - first_seat  # a seat's row is this plus its number
        was_active = active(game, params)
        if was_active or (not params.num_agents and game.end == PLAYING):
            for seat in range(first_seat, stop_seat):
                action = actions[base + seat]
                game.slot[seat] = real_slot(game, params, seat, action, params.sort_hand)
                rewards[base + seat] = potential(game, params, seat) if params.shaped else 0.0
            choose(game, params, seat_beliefs)
            advance(game, params, seat_beliefs)
            after_layer(game, params, log, i)
        elif params.num_agents and not params.stays_ended:
            game.number += U64(1)
            start(game, params, seat_beliefs)

        is_active = active(game, params)
        for seat in range(first_seat, stop_seat):
            at = base + seat
            end = ending(game, seat)
            reward = 0.0
            if params.shaped and has(was_active, seat):
                reward = params.deck.gamma * potential(game, params, seat) - rewards[at]
            flags[TERMINATED * rows + at] = False
            flags[TRUNCATED * rows + at] = False
            if has(was_active & ~is_active, seat):
                flags[TERMINATED * rows + at] = end != PLAYING and end != CAP
                flags[TRUNCATED * rows + at] = end == CAP or out_of_time(game, params)
                reward += end_reward(game, params, seat)
                ended += 1
            flags[ACTIVE * rows + at] = has(is_active, seat)
            flags[ENDING * rows + at] = end
            rewards[at] = reward
            observe(game, params, seat_beliefs, seat, offsets, units, observations[at * width :])
            write_mask(game, params, seat, masks[at * params.hand :])
        totals[i] = game.rounds
        totals[len(games) + i] = game.wars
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
