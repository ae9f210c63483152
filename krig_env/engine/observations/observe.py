"""Writing an observation. Only "full" shows hidden cards, and only it is written here."""

from krig_env.engine.compiler.arrays import Floats, Ints
from krig_env.engine.compiler.jit import compiled, inline
from krig_env.engine.game.hands import AS_HELD, shown_order, slot_at
from krig_env.engine.game.state import (
    Game,
    Params,
    SeatBeliefs,
    card_at,
    clockwise,
    has,
    players,
    unpack,
)
from krig_env.engine.observations.fields import CARDS, FULL, MEMORY, ODDS, OUTLOOK, Places, Units
from krig_env.engine.observations.odds import write_memory, write_odds
from krig_env.engine.observations.outlook import write_outlook
from krig_env.engine.observations.visible import write_cards, write_table


@inline
def observe(
    game: Game, params: Params, beliefs: SeatBeliefs, seat: int, at: Places, per: Units, out: Floats
) -> None:
    order = shown_order(game, params, seat, params.sort_hand)
    write_table(game, params, seat, order, at, per, out)
    if beliefs is not None and params.observation in (ODDS, OUTLOOK):
        write_odds(game, params, beliefs[seat], seat, order, at, out)
        if params.observation == OUTLOOK:
            write_outlook(game, params, beliefs[seat], seat, order, at, out)
    elif beliefs is not None and params.observation == MEMORY:
        write_memory(game, params, beliefs[seat], seat, order, at, out)
    elif params.observation == CARDS:
        write_cards(game, params, seat, order, at, out)
    elif params.observation == FULL:
        write_full(game, params, seat, order, at, per, out)


@inline
def write_mask(game: Game, params: Params, seat: int, out: Ints) -> None:
    legal = game.hand[seat] * has(game.laying, seat)
    out[0] = 1
    for slot in range(1, params.hand):
        out[slot] = slot < legal


@compiled
def write_full(
    game: Game, params: Params, observer: int, order: int, at: Places, per: Units, out: Floats
) -> None:
    seats, hand = players(game, params), params.hand
    for i in range(at.cards, at.edges):
        out[i] = 0
    for i in range(seats):
        seat = clockwise(game, params, observer, i)
        for place in range(game.count[seat]):
            card = card_at(game, seat, slot_at(AS_HELD if i else order, place))
            out[at.cards + i * params.deck_size + place] = (card - 1) * per.cards
            for slot in range(game.hand[observer] * (i > 0) * (place < game.hand[seat])):
                own, row = card_at(game, observer, slot_at(order, slot)), (i - 1) * hand + slot
                out[at.matchups + row * hand + place] = (own > card) - (own < card)
    for i in range(game.table_size):
        layer, seat, card = unpack(game.table[i])
        out[at.table + i] = (card - 1) * per.table
        out[at.table_seats + i] = ((seat - observer) % seats + 1) * per.table_seats
        out[at.table_layers + i] = (layer + 1) * per.table_layers
