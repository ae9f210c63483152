"""A game's course: the deal, and a whole layer with its notes."""

from krig_env.engine.compiler.arrays import Ints
from krig_env.engine.compiler.jit import compiled, inline
from krig_env.engine.game.chance import seed_game, shuffle, shuffle_held
from krig_env.engine.game.layer import judge, lay, ready, settle, shuffle_loose
from krig_env.engine.game.rewards import count_worth
from krig_env.engine.game.state import NOBODY, PLAYING, Game, SeatNotes, Setup, has, players, put
from krig_env.engine.knowledge.notes import forget, note_hand, note_layer, note_pickup


@compiled
def start(game: Game, rules: Setup, notes: SeatNotes) -> None:
    """Deal game `game.number` of `game.seed`."""
    seed_game(game, game.seed, game.number)
    rest = game.table[: rules.deck.rest_size]
    for i in range(len(rest)):
        rest[i] = rules.deck.rest[i]
    shuffle(game.chance, rest)
    deal(game, rules, rest)
    for seat in range(players(game, rules)):
        if rules.deck.shuffle:
            shuffle_held(game, seat, 0, game.count[seat])
    begin_notes(game, rules, notes, rules.remembering)
    count_worth(game, rules)


@inline
def begin_notes(game: Game, rules: Setup, notes: SeatNotes, observers: int) -> None:
    if notes is not None:
        for observer in range(len(notes)):
            if has(observers, observer):
                forget(game, rules, notes[observer], observer)


@inline
def deal(game: Game, rules: Setup, rest: Ints) -> None:
    """Begin a game. `rest` has the cards that are left to chance, in the order drawn."""
    dealt = 0
    for seat in range(players(game, rules)):
        game.top[seat], game.count[seat] = 0, rules.deck.pile_sizes[seat]
        game.hand[seat] = game.side[seat] = game.up[seat] = game.slot[seat] = 0
        for place in range(game.count[seat]):
            card = rules.deck.deal[dealt + place]
            put(game, seat, place, card if card > 0 else rest[-card])
        dealt += game.count[seat]
    game.rounds = game.wars = game.layers = game.ran_out = game.shuffling = 0
    game.layer = game.table_size = game.downs = game.depth = game.taken = 0
    game.alive = game.fight = (1 << players(game, rules)) - 1
    game.end, game.taker = PLAYING, NOBODY
    ready(game, rules)


@inline
def advance(game: Game, rules: Setup, notes: SeatNotes) -> None:
    """Play one layer with the slots that are chosen."""
    if notes is None and len(game.top) == 2 and game.layer == 0:
        open_round(game, rules)
    else:
        play_layer(game, rules, notes)


@inline
def open_round(game: Game, rules: Setup) -> None:
    """Most layers open a round of two seats. These stores change nothing, but they tell the
    compiler so, and it makes a copy of the layer that is free of loops."""
    game.layer = game.table_size = game.downs = game.shuffling = game.end = 0
    game.laying = game.fight = 0b11
    play_layer(game, rules, None)


@inline
def play_layer(game: Game, rules: Setup, notes: SeatNotes) -> None:
    lay_and_settle(game, rules, notes)
    shuffle_loose(game)
    look_at_hands(game, rules, notes)


@inline
def lay_and_settle(game: Game, rules: Setup, notes: SeatNotes) -> None:
    """All of a layer that comes before chance."""
    if notes is not None:
        for observer in range(len(notes)):
            if has(rules.remembering, observer):
                note_layer(game, rules, notes[observer], observer)
    lay(game, rules)
    taker = judge(game, rules)
    if notes is not None and taker != NOBODY:
        for observer in range(len(notes)):
            if has(rules.remembering, observer):
                note_pickup(game, rules, notes[observer], taker)
    settle(game, rules, taker)


@inline
def look_at_hands(game: Game, rules: Setup, notes: SeatNotes) -> None:
    if notes is not None:
        for observer in range(len(notes)):
            if has(rules.remembering, observer):
                note_hand(game, rules, notes[observer], observer)
