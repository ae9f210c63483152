"""A game's course: the deal, and a whole layer with its notes."""

from krig_env.engine.chance import seed_game, shuffle, shuffle_held
from krig_env.engine.jit import compiled, inline
from krig_env.engine.layer import judge, lay, ready, settle, shuffle_loose
from krig_env.engine.notes import forget, note_hand, note_layer, note_pickup
from krig_env.engine.state import (
    FROM_DECK,
    NOBODY,
    PLAYING,
    SHUFFLE_GIVEN,
    Array,
    Game,
    Setup,
    players,
    put,
)


@compiled
def start(game: Game, rules: Setup, notes: Array) -> None:
    """Deal game `game.number` of `game.seed`."""
    seed_game(game, game.seed, game.number)
    if rules.dealing == FROM_DECK:
        deck = game.table[: rules.ranks * rules.suits]
        for i in range(len(deck)):
            deck[i] = rules.deal[i]
        shuffle(game.chance, deck)
        deal_deck(game, rules, deck)
    else:
        deal_given(game, rules)
    if notes is not None:
        start_notes(game, rules, notes)


@compiled
def deal_deck(game: Game, rules: Setup, deck: Array) -> None:
    seats = players(game, rules)
    each = len(deck) // seats
    for seat in range(seats):
        game.top[seat], game.count[seat] = 0, each
        for place in range(each):
            put(game, seat, place, deck[place * seats + seat])
    begin(game, rules)


@compiled
def deal_given(game: Game, rules: Setup) -> None:
    dealt = 0
    for seat in range(players(game, rules)):
        size = rules.pile_sizes[seat]
        game.top[seat], game.count[seat] = 0, size
        for place in range(size):
            put(game, seat, place, rules.deal[dealt + place])
        dealt += size
        if rules.dealing == SHUFFLE_GIVEN:
            shuffle_held(game, seat, 0, size)
    begin(game, rules)


@compiled
def begin(game: Game, rules: Setup) -> None:
    for seat in range(players(game, rules)):
        game.hand[seat] = game.side[seat] = game.up[seat] = game.slot[seat] = 0
    game.rounds = game.wars = game.layers = game.ran_out = game.shuffling = 0
    game.layer = game.table_size = game.downs = game.depth = game.taken = 0
    game.alive = game.fight = (1 << players(game, rules)) - 1
    game.end, game.taker = PLAYING, NOBODY
    ready(game, rules)


@compiled
def start_notes(game: Game, rules: Setup, notes: Array) -> None:
    for seat in range(players(game, rules)):
        forget(notes[seat])
        note_hand(game, notes[seat], seat)


@inline
def advance(game: Game, rules: Setup, notes: Array) -> None:
    """Play one layer with the slots that are chosen. `notes` holds each seat's, or is None."""
    if notes is None and len(game.top) == 2 and game.layer == 0:
        # Most layers open a round of two seats. These stores change nothing, but they tell the
        # compiler so, and it makes a copy of the layer that is free of loops.
        game.layer = game.table_size = game.downs = game.shuffling = game.end = 0
        game.laying = game.fight = 0b11
        play_layer(game, rules, notes)
    else:
        play_layer(game, rules, notes)


@inline
def play_layer(game: Game, rules: Setup, notes: Array) -> None:
    seats = players(game, rules)
    if notes is not None:
        for seat in range(seats):
            note_layer(game, rules, notes[seat], seat)
    lay(game, rules)
    taker = judge(game, rules)
    if notes is not None and taker != NOBODY:
        for seat in range(seats):
            note_pickup(game, rules, notes[seat], taker)
    settle(game, rules, taker)
    shuffle_loose(game)
    if notes is not None:
        for seat in range(seats):
            note_hand(game, notes[seat], seat)
