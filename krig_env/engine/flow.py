"""A game's course: the deal, and a whole layer with the beliefs that follow it."""

from krig_env.engine.beliefs.tracking import forget, track_hand, track_layer, track_pickup
from krig_env.engine.compiler import Ints, compiled, inline
from krig_env.engine.game.layer import judge, lay, ready, settle, shuffle_loose
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.rng import seed_game, shuffle, shuffle_held
from krig_env.engine.game.state import NOBODY, PLAYING, Game, Params, SeatBeliefs, has, players, put


@compiled
def start(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Deal game `game.number` of `game.seed`."""
    seed_game(game, game.seed, game.number)
    rest = game.table[: params.deck.rest_size]  # the empty table lends its room
    for i in range(len(rest)):
        rest[i] = params.deck.rest[i]
    shuffle(game.rng_state, rest)
    deal(game, params, rest)
    if params.deck.shuffle:
        for seat in range(players(game, params)):
            shuffle_held(game, seat, 0, game.count[seat])
    game.is_logged = True
    game.archived = 0
    game.recent_slots = 0
    if beliefs is not None:
        begin_beliefs(game, params, beliefs, params.remembering)
    if params.shaped:
        count_worth(game, params)


@inline
def begin_beliefs(game: Game, params: Params, beliefs: SeatBeliefs, observers: int) -> None:
    """Let a set of observers know their own hands and nothing else."""
    if beliefs is not None:
        for observer in range(len(beliefs)):
            if has(observers, observer):
                forget(game, params, beliefs[observer], observer)


@inline
def deal(game: Game, params: Params, rest: Ints) -> None:
    """Begin a game. `rest` has the cards that are left to chance, in the order drawn."""
    dealt = 0
    for seat in range(players(game, params)):
        game.top[seat] = 0
        game.count[seat] = params.deck.pile_sizes[seat]
        game.hand[seat] = game.side[seat] = game.up[seat] = game.slot[seat] = 0
        for place in range(game.count[seat]):
            card = params.deck.deal[dealt + place]
            put(game, seat, place, card if card > 0 else rest[-card])
        dealt += game.count[seat]
    game.rounds = game.wars = game.layers = game.ran_out = game.shuffling = 0
    game.layer = game.table_size = game.downs = game.depth = game.taken = 0
    game.alive = game.fight = (1 << players(game, params)) - 1
    game.end = PLAYING
    game.taker = NOBODY
    ready(game, params)


@inline
def advance(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Play one layer with the slots that are chosen."""
    if beliefs is None and len(game.top) == 2 and game.layer == 0:
        open_round(game, params)
    else:
        play_layer(game, params, beliefs)


@inline
def open_round(game: Game, params: Params) -> None:
    """Play the first layer of a round of two seats, which most layers are.

    The stores change nothing. They tell the compiler what the fields hold, and it then makes a copy
    of the layer that is free of loops.
    """
    game.layer = game.table_size = game.downs = game.shuffling = game.end = 0
    game.laying = game.fight = 0b11
    play_layer(game, params, None)


@inline
def play_layer(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Play any layer."""
    lay_and_settle(game, params, beliefs)
    shuffle_loose(game)
    if beliefs is not None:
        look_at_hands(game, params, beliefs)


@inline
def lay_and_settle(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Play all of a layer that comes before chance."""
    if beliefs is not None:
        for observer in range(len(beliefs)):
            if has(params.remembering, observer):
                track_layer(game, params, beliefs[observer], observer)
    lay(game, params)
    taker = judge(game, params)
    if beliefs is not None and taker != NOBODY:
        for observer in range(len(beliefs)):
            if has(params.remembering, observer):
                track_pickup(game, params, beliefs[observer], taker)
    settle(game, params, taker)


@inline
def look_at_hands(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Let each observer see the cards that it has drawn."""
    if beliefs is not None:
        for observer in range(len(beliefs)):
            if has(params.remembering, observer):
                track_hand(game, params, beliefs[observer], observer)
