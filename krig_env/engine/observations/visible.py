"""The "table" fields, with which every observation begins: what lies open before a seat."""

from krig_env.engine.compiler.arrays import Floats
from krig_env.engine.compiler.jit import inline
from krig_env.engine.game.hands import extremes, slot_at
from krig_env.engine.game.state import (
    CHOOSE,
    SIDE_PILE,
    Game,
    Params,
    card_at,
    clockwise,
    has,
    players,
)
from krig_env.engine.observations.fields import DEEPEST, Places, Units


@inline
def height(params: Params, card: int) -> float:
    """A card from 1 / ranks up to 1; no card is 0."""
    return max(card - 1, 0) * (1 / params.ranks)


@inline
def write_table(
    game: Game, params: Params, observer: int, order: int, at: Places, per: Units, out: Floats
) -> None:
    if params.variant == CHOOSE:
        lowest, highest = extremes(game, params, observer)
        for shown in range(params.hand):
            slot, held = slot_at(order, shown), shown < game.hand[observer]
            out[at.hand + shown] = (card_at(game, observer, slot) - 1) * held * per.hand
            out[at.lowest + shown] = held & (slot == lowest)
            out[at.highest + shown] = held & (slot == highest)
    out[at.face_down] = game.downs > 0
    out[at.war_depth] = min(game.depth, DEEPEST) * per.war_depth
    out[at.table_size] = game.table_size * per.table_size
    for i in range(players(game, params)):
        seat = clockwise(game, params, observer, i)
        out[at.pile_sizes + i] = game.count[seat] * per.pile_sizes
        out[at.last_up + i] = max(game.up[seat] - 1, 0) * per.last_up
        if params.variant == CHOOSE:
            out[at.hand_sizes + i] = game.hand[seat] * per.hand_sizes
        if params.pickup == SIDE_PILE:
            out[at.side_sizes + i] = game.side[seat] * per.side_sizes
        if players(game, params) > 2:
            out[at.in_fight + i] = has(game.fight, seat)
    if params.face_down > 1:
        out[at.downs_left] = game.downs * per.downs_left


@inline
def write_cards(
    game: Game, params: Params, observer: int, order: int, at: Places, out: Floats
) -> None:
    """Write the one-hot fields of "cards"."""
    for i in range(at.hand_cards, at.known):
        out[i] = 0
    for shown in range(game.hand[observer]):
        slot = slot_at(order, shown)
        out[at.hand_cards + shown * params.ranks + card_at(game, observer, slot) - 2] = 1
        out[at.top_slot + shown] = slot == 0
    for i in range(players(game, params)):
        card = game.up[clockwise(game, params, observer, i)]
        if card:
            out[at.last_up_cards + i * params.ranks + card - 2] = 1
