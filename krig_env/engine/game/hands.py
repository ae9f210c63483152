"""A hand's lowest and highest card, and the order in which a seat is shown its slots.

An order is a whole number with a hexadecimal digit for each position: the slot that is shown there.
"""

from krig_env.engine.compiler.jit import inline
from krig_env.engine.game.state import Game, Params, card_at

AS_HELD = 0x76543210


@inline
def sort_key(game: Game, seat: int, slot: int) -> int:
    """Lower cards first, then earlier slots, and empty slots last."""
    return (card_at(game, seat, slot) if slot < game.hand[seat] else 128) << 3 | slot


@inline
def extremes(game: Game, params: Params, seat: int) -> tuple[int, int]:
    """The first slots that hold the lowest and the highest card of a hand."""
    lowest = highest = 1 << 16
    for slot in range(params.hand):  # the slot rides in the low bits, so there is no branch
        key = sort_key(game, seat, slot)
        lowest, highest = min(lowest, key), min(highest, key ^ 127 << 3)
    return lowest & 7, highest & 7


@inline
def position(game: Game, params: Params, seat: int, slot: int) -> int:
    """Where a slot is shown in a sorted hand."""
    before, key = 0, sort_key(game, seat, slot)
    for other in range(params.hand):
        before += sort_key(game, seat, other) < key
    return before


@inline
def shown_order(game: Game, params: Params, seat: int, sort_hand: int) -> int:
    if not sort_hand:
        return AS_HELD
    order = AS_HELD >> 4 * params.hand << 4 * params.hand
    for slot in range(params.hand):
        order |= slot << 4 * position(game, params, seat, slot)
    return order


@inline
def slot_at(order: int, place: int) -> int:
    """The place that is shown at `place`. Below the hand that is itself."""
    return order >> 4 * place & 7 if place < 8 else place


@inline
def real_slot(game: Game, params: Params, seat: int, shown: int, sort_hand: int) -> int:
    """The slot that a seat means by `shown`. An empty one means the first that it is shown."""
    if not sort_hand:
        return shown
    return slot_at(shown_order(game, params, seat, sort_hand), shown * (shown < game.hand[seat]))
