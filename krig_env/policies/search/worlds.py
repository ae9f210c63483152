"""Worlds, or determinizations: copies of a game in which all that a seat cannot know is dealt anew.

One kernel deals them, for a search, for `env.fork` and for the game tree. It wipes a copy of all
but what everybody has seen, and then places cards by one observer's belief alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import Contents, Games, ObservationSpec
from krig_env.engine.beliefs.redeal import redeal
from krig_env.engine.beliefs.tracking import (
    believed_card,
    join,
    lose_track,
    lot_end,
    lot_start,
    track_hand,
)
from krig_env.engine.compiler import (
    I64,
    U64,
    Ints,
    Kernel,
    Records,
    compiled,
    copy_record,
    inline,
    stack_zeros,
)
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.rng import mix, policy_bits, seed_game
from krig_env.engine.game.state import (
    CARD_VALUES,
    FROM_PYTHON,
    NOBODY,
    AllBeliefs,
    Belief,
    Game,
    Params,
    card_at,
    entry,
    players,
    put,
    read_params,
    unpack,
)
from krig_env.engine.params import make_params
from krig_env.policies.turn import Turn

APART = U64(0x5851F42D4C957F2D)  # any constant: it parts the worlds from the seat's own die
NEVER, BY_HANDS, BY_SORTED_HANDS = range(3)  # when two worlds count as one
OWN_BELIEF, PUBLIC_BELIEF, REAL_CARDS = range(3)  # what a world's cards are placed by
SEATS_OWN_KEY = -1
FORK_KEY = 255  # a policy key of its own, so that a fork depends on its seed and not on the game's


class Worlds(NamedTuple):
    """The worlds of some games.

    Attributes:
        games: A batch of them, in which every seat is an agent.
        owners: For each, the row of the position that it is a world of. They rise.
        counts: For each, how many of those that were drawn it stands for.
    """

    games: Games
    owners: Ints
    counts: Ints


class Draw(NamedTuple):
    """Which worlds the kernel is to deal.

    Attributes:
        rows: The games to make worlds of.
        seeds: A number for each of those. Another number gives other worlds.
        seat: The seat whose knowledge they agree with.
        source: What their cards are placed by: `OWN_BELIEF`, `PUBLIC_BELIEF` or `REAL_CARDS`.
        policy_key: Mixed into the seeds, or `SEATS_OWN_KEY` for the seat's random numbers.
        each: How many worlds for each row.
        merge: When two of them count as one.
    """

    rows: Ints
    seeds: Ints
    seat: int
    source: int
    policy_key: int
    each: int = 1
    merge: int = NEVER


class _Drawn(NamedTuple):
    """What the kernel fills. `state` has one record to spare, and `keys` is its scratch space."""

    state: Records
    beliefs: Records
    owners: Ints
    counts: Ints
    keys: Ints


def worlds_of_turn(
    turn: Turn,
    rows: Ints,
    each: int,
    seed: int,
    public: bool,
    obs_spec: ObservationSpec,
    gamma: float | None,
    merge: int,
) -> Worlds:
    """Draw worlds for a policy that searches. They know the rules, and nothing of a given deal.

    Args:
        turn: The games in which it is being asked.
        rows: Which rows of the turn.
        each: How many worlds for each of those.
        seed: Another number gives other worlds.
        public: Whether to draw from what a spectator knows, so that the seat's hand varies too.
        obs_spec: What the worlds show their seats.
        gamma: The discount that their reward is shaped for, or None.
        merge: When two worlds count as one.

    Returns:
        The worlds. A game that has ended stays so in them.
    """
    if turn.is_over:
        raise KrigRuntimeError("a position can be forked only in the turn that it is given in")
    real = turn.games
    real.check_room(each * len(rows))
    real.remember(spectator=True)
    params = make_params(real.rules)
    params["shaped"] = gamma is not None
    draw = Draw(
        rows=turn.rows[rows],
        seeds=np.full(len(rows), seed, np.uint64),
        seat=turn.seat,
        source=PUBLIC_BELIEF if public else OWN_BELIEF,
        policy_key=SEATS_OWN_KEY if turn.policy_key is None else turn.policy_key,
        each=each,
        merge=merge,
    )
    with real.lock:
        contents, owners, counts = deal_worlds(real.state, params, real.beliefs, draw)
    agents = range(real.rules.players)
    worlds = Games(
        real.rules,
        agents=agents,
        obs_spec=obs_spec,
        gamma=gamma,
        stays_ended=True,
        contents=contents,
    )
    return Worlds(worlds, owners, counts)


def forked(games: Games, seat: int, n: int, seed: int) -> Contents:
    """Deal worlds of the one game of an env, for another batch to hold.

    Args:
        games: The env's batch.
        seat: Its agent. If that is shown every card, only the chance to come is new.
        n: How many worlds.
        seed: World i is drawn from `seed + i`, and that seed's games follow it.

    Returns:
        The worlds, with no players.
    """
    games.check_room(n)
    games.remember(spectator=True)
    seeds = np.uint64(seed) + np.arange(n, dtype=np.uint64)
    source = REAL_CARDS if games.obs_spec.observation == "full" else OWN_BELIEF
    with games.lock:
        draw = Draw(np.zeros(n, np.int64), seeds, seat, source, FORK_KEY)
        contents, _, _ = deal_worlds(*games.arrays, draw)
    contents.state["seed"] = seeds
    contents.state["number"] = 2**64 - 1  # the next game is number 0
    return contents


def deal_worlds(
    state: Records, params: Records, beliefs: Records | None, draw: Draw
) -> tuple[Contents, Ints, Ints]:
    """Run the kernel on games in which all seats and a spectator remember.

    Returns:
        The worlds, and their owners and counts as in `Worlds`.
    """
    assert beliefs is not None
    most = draw.each * len(draw.rows)
    observers = beliefs.shape[1]
    drawn = _Drawn(
        state=np.empty(most + 1, state.dtype),
        beliefs=np.empty((most, observers), beliefs.dtype),
        owners=np.empty(most, np.int64),
        counts=np.empty(most, np.int64),
        keys=np.empty(most, np.int64),
    )
    size = draw_worlds(state, params, beliefs, draw, drawn)
    contents = Contents(drawn.state[:size], drawn.beliefs[:size], remembering=2**observers - 1)
    return contents, drawn.owners[:size], drawn.counts[:size]


@Kernel
def draw_worlds(
    games: Sequence[Game], packed: Records, beliefs: AllBeliefs, draw: Draw, out: _Drawn
) -> int:
    """Draw worlds, and return how many are left after any merging.

    Worlds merge if they agree in every hand and next hand. The first stands for them all, with
    their number in `counts`: it is a fair draw from among them, so no mean is biased.
    """
    params = read_params(packed)
    blank = out.state[len(out.state) - 1]
    size = 0
    for k in range(len(draw.rows)):
        real = games[draw.rows[k]]
        own = beliefs[draw.rows[k]][draw.seat]
        spectator = beliefs[draw.rows[k]][players(real, params)]
        key = world_key(real, draw.seat, draw.policy_key) ^ U64(draw.seeds[k])
        copy_record(blank, real)
        wipe(blank, params, draw.source != REAL_CARDS)
        first_of_row = size
        for j in range(draw.each):
            world = out.state[size]
            copy_record(world, blank)
            seed_game(world, key, j)
            if draw.source != REAL_CARDS:
                redeal(world, params, spectator if draw.source == PUBLIC_BELIEF else own)
            if draw.merge != NEVER:
                out.keys[size] = hands_key(world, params, draw.merge)
                twin = first_of_row
                while out.keys[twin] != out.keys[size]:
                    twin += 1
                if twin < size:
                    out.counts[twin] += 1
                    continue
            count_worth(world, params)
            give_beliefs(world, params, out.beliefs[size], spectator, draw.source == OWN_BELIEF)
            if draw.source != PUBLIC_BELIEF:
                copy_record(out.beliefs[size][draw.seat], own)
            out.owners[size] = k
            out.counts[size] = 1
            size += 1
    return size


@inline
def world_key(game: Game, seat: int, policy_key: int) -> int:
    """Return the bits that a game's worlds are drawn from. They do not give its own away."""
    if policy_key == SEATS_OWN_KEY:
        bits = policy_bits(game, seat)
    else:
        bits = mix(game.layers << 8 | policy_key)
    return mix(mix(bits ^ APART) + bits)


@inline
def wipe(game: Game, params: Params, with_cards: bool) -> None:
    """Leave only what all have seen: no choice, player, log or seed, and if so asked no card."""
    for seat in range(players(game, params)):
        game.slot[seat] = 0
        game.policy[seat] = FROM_PYTHON
        game.worth[seat] = 0.0
    game.seed = game.number = game.taken = 0
    game.is_logged = game.archived = game.recent_slots = 0
    game.per_worth = 0.0
    game.taker = NOBODY
    if not with_cards:
        return
    for place in range(len(game.table)):
        layer, seat, _ = unpack(game.table[place])
        game.table[place] = entry(layer, seat, 0) if place < game.table_size else 0
    for seat in range(players(game, params)):
        for place in range(len(game.table)):
            put(game, seat, place, 0)


@inline
def hands_key(game: Game, params: Params, merge: int) -> int:
    """Return a hash of every hand and next hand. Only `BY_HANDS` minds the order in a hand."""
    key = U64(0)
    for seat in range(players(game, params)):
        held = game.hand[seat]
        for place in range(min(held + params.hand, game.count[seat])):
            part = 8 if place >= held else place * (merge == BY_HANDS)
            key += mix(card_at(game, seat, place) | (16 * seat + part) << 8)
    return I64(key)


@compiled
def give_beliefs(
    world: Game, params: Params, beliefs: Sequence[Belief], spectator: Belief, check: bool
) -> None:
    """Let each seat know what a spectator would, and its own hand."""
    seats = players(world, params)
    copy_record(beliefs[seats], spectator)
    if check:
        keep_true(world, params, beliefs[seats])
    for seat in range(seats):
        belief = beliefs[seat]
        copy_record(belief, beliefs[seats])
        if world.hand[seat]:  # a spectator does not know the order of a hand
            join(world, belief, seat, 0, lot_end(world, belief, seat, world.hand[seat] - 1))
            track_hand(world, params, belief, seat)


@compiled
def keep_true(world: Game, params: Params, belief: Belief) -> None:
    """Forget what this world belies. It is rare, but a seat may forget what a spectator keeps."""
    copies = stack_zeros(CARD_VALUES, np.int16)  # of each card in the lot at hand
    for seat in range(players(world, params)):
        surely_in_hand = lot_start(world, belief, seat, world.hand[seat])
        start = 0
        while start < world.count[seat]:
            end = max(lot_end(world, belief, seat, start), surely_in_hand)
            for place in range(start, end):
                copies[card_at(world, seat, place)] += 1
            for place in range(start, end):
                card = believed_card(world, belief, seat, place)
                if copies[card]:
                    copies[card] -= 1
                elif card:
                    lose_track(world, params, belief, seat, place)
            for place in range(start, end):
                copies[card_at(world, seat, place)] = 0
            start = end
    track_hand(world, params, belief, players(world, params))
