"""The smaller kernels on a batch of games: dealing, replaying, observing and choosing.

Each takes the games, their packed params and, if it needs them, their beliefs. It writes its
results into its last arguments.
"""

from collections.abc import Sequence

from krig_env.engine.compiler import U64, Floats, Ints, Kernel, Records, row
from krig_env.engine.flow import advance, start
from krig_env.engine.game.hands import real_slot, sorted_place
from krig_env.engine.game.rng import policy_bits
from krig_env.engine.game.state import PLAYING, Game, OptionalBeliefs, has, read_params
from krig_env.engine.observations.fields import read_offsets, read_units
from krig_env.engine.observations.observe import observe, write_mask
from krig_env.engine.scripted.policies import choose, scripted_slot, slot_with_die
from krig_env.engine.step import after_layer


@Kernel
def start_games(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, rows: Ints
) -> None:
    """Deal the games in `rows`, each from its own seed and number."""
    params = read_params(packed)
    for k in range(len(rows)):
        start(games[rows[k]], params, row(beliefs, rows[k]))


@Kernel
def lay_slots(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, log: Ints, i: int, slots: Ints
) -> None:
    """Play on in game `i` with given slots, of shape (layers, seats), while it is not over."""
    params = read_params(packed)
    game = games[i]
    for layer in range(len(slots)):
        if game.end != PLAYING:
            return
        for seat in range(params.players):
            game.slot[seat] = slots[layer, seat]
        advance(game, params, row(beliefs, i))
        after_layer(game, params, log, i)


@Kernel
def observe_games(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    rows: Ints,
    seat: int,
    observations: Floats,
    masks: Ints,
) -> None:
    """Write a seat's observation and action mask for each of `rows`."""
    params = read_params(packed)
    offsets = read_offsets(packed)
    units = read_units(packed)
    for k in range(len(rows)):
        i = rows[k]
        observe(games[i], params, row(beliefs, i), seat, offsets, units, observations[k])
        write_mask(games[i], params, seat, masks[k])


@Kernel
def set_slots(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, actions: Ints
) -> None:
    """Set the slots of the agents and the scripted policies, as `step_games` is about to."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        for agent in range(params.num_agents):
            seat = params.first_agent + agent
            action = actions[i * params.num_agents + agent]
            game.slot[seat] = real_slot(game, params, seat, action, params.sort_hand)
        if game.end == PLAYING:
            choose(game, params, row(beliefs, i))


@Kernel
def scripted_slots(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    seat: int,
    policy: int,
    slots: Ints,
) -> None:
    """Write what a scripted policy would lay for a seat in each game."""
    params = read_params(packed)
    for i in range(len(games)):
        slots[i] = scripted_slot(games[i], params, row(beliefs, i), seat, policy)


@Kernel
def count_faces(
    games: Sequence[Game],
    packed: Records,
    beliefs: OptionalBeliefs,
    rows: Ints,
    seat: int,
    policy: int,
    faces: int,
    counts: Floats,
) -> None:
    """Count, for each of `rows` and each slot, the faces of the die on which a policy lays it."""
    params = read_params(packed)
    for k in range(len(rows)):
        i = rows[k]
        for face in range(faces):
            counts[k, slot_with_die(games[i], params, row(beliefs, i), seat, policy, face)] += 1


@Kernel
def find_slots(
    games: Sequence[Game],
    packed: Records,
    rows: Ints,
    seat: int,
    is_sorted: bool,
    probabilities: Floats,
    slots: Ints,
) -> None:
    """Turn a player's slots into those of the hand as it is held, in place.

    If `probabilities` has rows, the slots are first drawn from those, with the seat's own bits.
    """
    params = read_params(packed)
    for k in range(len(probabilities)):
        left = (policy_bits(games[rows[k]], seat) >> U64(11)) * 2.0**-53
        for slot in range(params.hand):
            slots[k] = slot if left >= 0 and probabilities[k, slot] > 0 else slots[k]
            left -= probabilities[k, slot]
    for k in range(len(rows)):
        slots[k] = real_slot(games[rows[k]], params, seat, slots[k], is_sorted)


@Kernel
def show_slots(games: Sequence[Game], packed: Records, seat: int, slots: Ints) -> None:
    """Turn a seat's slots as held into the actions that lay them, in place."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        slot = slots[i] if slots[i] < game.hand[seat] else 0
        action = sorted_place(game, params, seat, slot) if params.sort_hand else slot
        slots[i] = action if has(game.laying, seat) else 0
