"""What lies open before a seat: "table", with which every observation begins, and "cards"."""

from krig_env.engine import features
from krig_env.engine.compiler import Floats, inline, optional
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
from krig_env.engine.observations.fields import DEEPEST_WAR, Offsets, Units


@inline
def height(params: Params, card: int) -> float:
    """Return a card as an observation shows it: from 1 / ranks up to 1, and 0 for no card."""
    return max(card - 1, 0) * (1 / params.ranks)


@inline
def write_table(
    game: Game, params: Params, observer: int, order: int, at: Offsets, per: Units, out: Floats
) -> None:
    """Write the fields of "table"."""
    if params.variant == CHOOSE:
        write_own_hand(game, params, observer, order, at, per, out)
    out[at.face_down] = game.downs > 0
    out[at.war_depth] = min(game.depth, DEEPEST_WAR) * per.war_depth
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


@optional(features.HANDS)
def write_own_hand(
    game: Game, params: Params, observer: int, order: int, at: Offsets, per: Units, out: Floats
) -> None:
    """Write `hand`, `lowest` and `highest`."""
    lowest, highest = extremes(game, params, observer)
    for shown in range(params.hand):
        slot = slot_at(order, shown)
        is_held = shown < game.hand[observer]
        out[at.hand + shown] = (card_at(game, observer, slot) - 1) * is_held * per.hand
        out[at.lowest + shown] = is_held & (slot == lowest)
        out[at.highest + shown] = is_held & (slot == highest)


@optional(features.of_observation("cards"))
def write_cards(
    game: Game, params: Params, observer: int, order: int, at: Offsets, out: Floats
) -> None:
    """Write the hand and the last up cards one-hot, and the order in which the hand was drawn."""
    for i in range(at.hand_cards, at.known):
        out[i] = 0
    for shown in range(game.hand[observer]):
        slot = slot_at(order, shown)
        out[at.hand_cards + shown * params.ranks + card_at(game, observer, slot) - 2] = 1
        out[at.drawn_order + shown] = (slot + 1) / params.hand
    for i in range(players(game, params)):
        card = game.up[clockwise(game, params, observer, i)]
        if card:
            out[at.last_up_cards + i * params.ranks + card - 2] = 1
