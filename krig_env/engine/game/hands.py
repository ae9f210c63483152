"""A hand's lowest and highest card, and the order in which a seat is shown its slots.

An *order* is a whole number with a hexadecimal digit for each place that is shown: the slot that is
shown there. These functions run in every step, and which card is highest cannot be predicted, so
they use arithmetic where plain Python would branch.
"""

from krig_env.engine import features
from krig_env.engine.compiler import inline, optional
from krig_env.engine.game.state import CHOOSE, Game, Params, card_at

AS_HELD = 0x76543210
EMPTY = 128  # sorts after every card
CARD_BITS = 127 << 3  # of a sort key


@inline
def sort_key(game: Game, seat: int, slot: int) -> int:
    """Return a key that puts lower cards first, then earlier slots, and empty slots last."""
    card = card_at(game, seat, slot) if slot < game.hand[seat] else EMPTY
    return card << 3 | slot


@inline
def extremes(game: Game, params: Params, seat: int) -> tuple[int, int]:
    """Return the first slots that hold the lowest and the highest card of a hand."""
    lowest = highest = 1 << 16
    for slot in range(params.hand):
        key = sort_key(game, seat, slot)
        lowest = min(lowest, key)
        highest = min(highest, key ^ CARD_BITS)  # which turns the order of the cards round
    return lowest & 7, highest & 7


@inline
def sorted_place(game: Game, params: Params, seat: int, slot: int) -> int:
    """Return where a slot is shown in a sorted hand."""
    key = sort_key(game, seat, slot)
    place = 0
    for other in range(params.hand):
        place += sort_key(game, seat, other) < key
    return place


@optional(features.HANDS)
def sorted_order(game: Game, params: Params, seat: int) -> int:
    """Return the order that shows a hand from its lowest card to its highest."""
    hand_bits = 4 * params.hand
    order = (AS_HELD >> hand_bits) << hand_bits
    for slot in range(params.hand):
        order |= slot << (4 * sorted_place(game, params, seat, slot))
    return order


@inline
def slot_at(order: int, place: int) -> int:
    """Return the slot that is shown at `place`. Below the hand, that is the place itself."""
    return (order >> (4 * place)) & 7 if place < 8 else place


@inline
def real_slot(game: Game, params: Params, seat: int, shown: int, sort_hand: int) -> int:
    """Return the slot that a seat means by `shown`. An empty one means the first shown."""
    if not sort_hand or params.variant != CHOOSE:
        return shown
    return slot_at(sorted_order(game, params, seat), shown * (shown < game.hand[seat]))
