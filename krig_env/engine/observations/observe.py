"""Writing a seat's observation and its action mask."""

from krig_env.engine.compiler import Floats, Ints, inline
from krig_env.engine.game.hands import AS_HELD, sorted_order
from krig_env.engine.game.state import CHOOSE, Game, Params, SeatBeliefs, has
from krig_env.engine.observations.fields import CARDS, FULL, MEMORY, ODDS, OUTLOOK, Offsets, Units
from krig_env.engine.observations.full import write_full
from krig_env.engine.observations.odds import write_memory, write_odds
from krig_env.engine.observations.outlook import write_outlook
from krig_env.engine.observations.visible import write_cards, write_table


@inline
def observe(
    game: Game,
    params: Params,
    beliefs: SeatBeliefs,
    seat: int,
    at: Offsets,
    per: Units,
    out: Floats,
) -> None:
    """Write what `params.observation` shows a seat.

    Args:
        game: The game.
        params: Its params.
        beliefs: Its observers' beliefs, of which only the seat's own is read.
        seat: The observer.
        at: Where each field starts.
        per: What each field's whole numbers are multiplied by.
        out: Gets the observation.
    """
    order = AS_HELD
    if params.sort_hand and params.variant == CHOOSE:
        order = sorted_order(game, params, seat)
    write_table(game, params, seat, order, at, per, out)
    kind = params.observation
    if beliefs is not None and (kind == ODDS or kind == OUTLOOK):
        write_odds(game, params, beliefs[seat], seat, order, at, out)
        if kind == OUTLOOK:
            write_outlook(game, params, beliefs[seat], seat, order, at, out)
    elif beliefs is not None and kind == MEMORY:
        write_memory(game, params, beliefs[seat], seat, order, at, out)
    elif kind == CARDS:
        write_cards(game, params, seat, order, at, out)
    elif kind == FULL:
        write_full(game, params, seat, order, at, per, out)


@inline
def write_mask(game: Game, params: Params, seat: int, out: Ints) -> None:
    """Write which slots hold a card to lay. Slot 0 always counts, so that some action is legal."""
    held = game.hand[seat] * has(game.laying, seat)
    out[0] = 1
    for slot in range(1, params.hand):
        out[slot] = slot < held
