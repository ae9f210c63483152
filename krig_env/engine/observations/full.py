"""The fields of "full". This is the one observation that shows hidden cards."""

from krig_env.engine import features
from krig_env.engine.compiler import Floats, inline, optional
from krig_env.engine.game.hands import AS_HELD, slot_at
from krig_env.engine.game.state import Game, Params, card_at, clockwise, players, unpack
from krig_env.engine.observations.fields import Offsets, Units


@optional(features.of_observation("full"), inlined=False)
def write_full(
    game: Game, params: Params, observer: int, order: int, at: Offsets, per: Units, out: Floats
) -> None:
    """Write every card that is held or on the table, and the exact `matchups`."""
    seats = players(game, params)
    for i in range(at.cards, at.edges):
        out[i] = 0
    for i in range(seats):
        seat = clockwise(game, params, observer, i)
        for place in range(game.count[seat]):
            card = card_at(game, seat, slot_at(order if i == 0 else AS_HELD, place))
            out[at.cards + i * params.deck_size + place] = (card - 1) * per.cards
        if i > 0:
            matchups = out[at.matchups + (i - 1) * params.hand * params.hand :]
            write_exact_matchups(game, params, observer, order, seat, matchups)
    for i in range(game.table_size):
        layer, seat, card = unpack(game.table[i])
        out[at.table + i] = (card - 1) * per.table
        out[at.table_seats + i] = ((seat - observer) % seats + 1) * per.table_seats
        out[at.table_layers + i] = (layer + 1) * per.table_layers


@inline
def write_exact_matchups(
    game: Game, params: Params, observer: int, order: int, seat: int, out: Floats
) -> None:
    """Write 1, 0 or -1 for how each of the observer's cards does against each of a seat's."""
    for shown in range(game.hand[observer]):
        own = card_at(game, observer, slot_at(order, shown))
        for slot in range(game.hand[seat]):
            other = card_at(game, seat, slot)
            out[shown * params.hand + slot] = (own > other) - (own < other)
