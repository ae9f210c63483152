"""What a seat with a good memory knows, worked out only from what it has seen.

For every seat, the notes have a card for each place from the top down, or 0 where it is unknown.
Offsets that are joined to the one above form a *lot*: cards that were shuffled together, so that
their order is unknown. The notes are never wrong about which cards a lot or a hand holds: where
there is doubt, they forget. A *spectator* is an observer who is no seat, and sees only up cards.
"""

from krig_env.engine.compiler import I64, Ints, compiled, inline
from krig_env.engine.game.layer import chosen, pickup_place
from krig_env.engine.game.state import (
    CARD_VALUES,
    CHOOSE,
    SHUFFLED,
    SIDE_PILE,
    Belief,
    Game,
    Params,
    card_at,
    has,
    players,
    wrap,
)

JOINED = 128  # a cell is a card, plus this if its place is joined to the one above
# `doubt[seat, habit]` rises towards 1 when a seat opens a round against that habit, and fades
# when it does not.
LAYS_TOP, LAYS_HIGHEST, LAYS_LOWEST = range(3)
PRIOR_VIOLATION_RATE, VIOLATION_STEP = 0.1, 0.06


@inline
def cell(game: Game, belief: Belief, seat: int, place: int) -> int:
    return I64(belief.cells[seat, wrap(game, game.top[seat] + place)])


@inline
def write(game: Game, belief: Belief, seat: int, place: int, value: int) -> None:
    belief.cells[seat, wrap(game, game.top[seat] + place)] = value


@inline
def believed_card(game: Game, belief: Belief, seat: int, place: int) -> int:
    return cell(game, belief, seat, place) & ~JOINED


@inline
def joined(game: Game, belief: Belief, seat: int, place: int) -> bool:
    return cell(game, belief, seat, place) >= JOINED


@inline
def lot_end(game: Game, belief: Belief, seat: int, place: int) -> int:
    """The first place after the lot that `place` is in."""
    place += 1 + joined(game, belief, seat, place + 1)  # no branch for the usual lot of two
    while joined(game, belief, seat, place):
        place += 1
    return place


@inline
def lot_start(game: Game, belief: Belief, seat: int, place: int) -> int:
    place -= joined(game, belief, seat, place)
    while joined(game, belief, seat, place):
        place -= 1
    return place


@inline
def find(game: Game, belief: Belief, seat: int, card: int, start: int, end: int) -> tuple[int, int]:
    """The first place that is noted as `card` or else unknown, and the first unknown or `end`."""
    unknown = known = end
    for place in range(end - 1, start - 1, -1):
        there = believed_card(game, belief, seat, place)
        known, unknown = place if there == card else known, place if there == 0 else unknown
    return known if known < end else unknown, unknown


@inline
def tally(params: Params, belief: Belief, seat: int, card: int, change: int) -> None:
    """Keep the running totals of what a seat is known to hold. Card 0 changes nothing."""
    belief.worth[seat] += change * params.deck.worth[card]
    belief.known[seat] += change * (card != 0)


@inline
def count_unseen(belief: Belief, card: int, change: int) -> None:
    belief.unseen[card] += change * (card != 0)
    belief.stale = True


@inline
def join(game: Game, belief: Belief, seat: int, start: int, end: int) -> None:
    for place in range(start + 1, end):
        write(game, belief, seat, place, cell(game, belief, seat, place) | JOINED)


@inline
def lose_track(game: Game, params: Params, belief: Belief, seat: int, place: int) -> None:
    tally(params, belief, seat, believed_card(game, belief, seat, place), -1)
    count_unseen(belief, believed_card(game, belief, seat, place), 1)
    write(game, belief, seat, place, cell(game, belief, seat, place) & JOINED)


@compiled
def forget(game: Game, params: Params, belief: Belief, observer: int) -> None:
    """Begin the notes anew: the observer knows its hand and no more."""
    for seat in range(players(game, params)):
        belief.worth[seat] = belief.known[seat] = 0
        for habit in range(3):
            belief.violation_rate[seat, habit] = PRIOR_VIOLATION_RATE
        for place in range(len(game.table)):
            belief.cells[seat, place] = belief.table[place] = 0
    for card in range(CARD_VALUES):
        belief.unseen[card] = params.deck.copies[card]
    belief.looked, belief.order_unknown, belief.broken, belief.stale = 0, 0, 0, True
    track_hand(game, params, belief, observer)


@inline
def track_hand(game: Game, params: Params, belief: Belief, seat: int) -> None:
    """A seat looks at the cards that it has drawn."""
    held = game.hand[seat] if seat < players(game, params) else 0
    for slot in range(belief.looked, held):
        card = card_at(game, seat, slot)
        place, _ = find(game, belief, seat, card, slot, lot_end(game, belief, seat, slot))
        there = cell(game, belief, seat, place)
        if there & ~JOINED == 0:
            tally(params, belief, seat, card, 1)
            count_unseen(belief, card, -1)
        write(game, belief, seat, place, there & JOINED | believed_card(game, belief, seat, slot))
        write(game, belief, seat, slot, card)
        write(game, belief, seat, slot + 1, believed_card(game, belief, seat, slot + 1))
    belief.looked = held
    if belief.stale:
        sum_up_unseen(params, belief)


@compiled
def sum_up_unseen(params: Params, belief: Belief) -> None:
    size, total, worth = 0, 0, 0.0
    for card in range(2, params.ranks + 2):
        size, total = size + belief.unseen[card], total + belief.unseen[card] * card
        worth += belief.unseen[card] * params.deck.worth[card]
    each, below = 1 / max(1, size), 0
    for card in range(2, params.ranks + 2):
        below += belief.unseen[card]
        belief.unseen_below[card + 1] = below * each
    belief.unseen_card, belief.unseen_worth, belief.stale = total * each, worth * each, False


@inline
def track_layer(game: Game, params: Params, belief: Belief, observer: int) -> None:
    """The observer watches the layer that is about to be laid."""
    on_table = game.table_size
    for seat in range(players(game, params)):
        if not has(game.laying, seat):
            continue
        place, hand = chosen(game, seat), max(1, game.hand[seat])
        own = seat == observer and params.variant == CHOOSE
        card = card_at(game, seat, place) if own or game.downs == 0 else 0
        if game.layer == 0 and hand > 1:
            track_habit(game, params, belief, seat, hand, card, own)
        if own:
            belief.looked -= 1
        else:
            place = trace(game, params, belief, seat, hand, card)
        if own or believed_card(game, belief, seat, place) == card:
            tally(params, belief, seat, card, -1)
        else:
            count_unseen(belief, card, -1)
        strike(game, params, belief, seat, place)
        belief.table[on_table] = card
        on_table += 1


@inline
def strike(game: Game, params: Params, belief: Belief, seat: int, place: int) -> None:
    """Take a place out. Those above it close up, as the seat's ring is about to turn by one."""
    link = cell(game, belief, seat, place) | ~JOINED
    write(game, belief, seat, place + 1, cell(game, belief, seat, place + 1) & link)
    for i in range(place, params.hand - 1, -1):
        write(game, belief, seat, i, cell(game, belief, seat, i - 1))
    for i in range(params.hand - 1, 0, -1):  # the whole hand: no branch on the place
        write(game, belief, seat, i, cell(game, belief, seat, i - (i <= place)))
    write(game, belief, seat, 0, 0)


@inline
def trace(game: Game, params: Params, belief: Belief, seat: int, hand: int, card: int) -> int:
    """The place to strike out when a seat lays `card` from a hand that the observer cannot see."""
    sure, reach = lot_start(game, belief, seat, hand), lot_end(game, belief, seat, hand - 1)
    place, unknown = find(game, belief, seat, card, 0, reach)
    if params.pickup_sorts_cards:
        blurs = (card == 0 or unknown < reach) and lot_end(game, belief, seat, 0) < reach
        belief.order_unknown = (belief.order_unknown | blurs << seat) & ~((hand == 1) << seat)
    if card == 0:  # face down: it may be any of them
        for i in range(reach):
            lose_track(game, params, belief, seat, i)
        return 0
    if unknown < sure and place >= sure:  # an unknown card in the hand may have been its twin
        join(game, belief, seat, 0, reach)
    return place


@inline
def track_habit(
    game: Game, params: Params, belief: Belief, seat: int, hand: int, card: int, own: bool
) -> None:
    top_lot = 1 if own else lot_end(game, belief, seat, 0)
    sure = hand if own else lot_start(game, belief, seat, hand)
    there = believed_card(game, belief, seat, top_lot - 1)
    not_top = (there != card) & (there != 0)
    for place in range(max(1, top_lot - 1)):
        there = believed_card(game, belief, seat, place)
        not_top &= (there != card) & (there != 0)
    not_highest = not_lowest = False
    for place in range(params.hand):
        there = believed_card(game, belief, seat, place) * (place < sure)
        not_highest |= there > card
        not_lowest |= (there > 0) & (there < card)
    belief.violation_rate[seat, LAYS_TOP] += VIOLATION_STEP * (
        not_top - belief.violation_rate[seat, LAYS_TOP]
    )
    belief.violation_rate[seat, LAYS_HIGHEST] += VIOLATION_STEP * (
        not_highest - belief.violation_rate[seat, LAYS_HIGHEST]
    )
    belief.violation_rate[seat, LAYS_LOWEST] += VIOLATION_STEP * (
        not_lowest - belief.violation_rate[seat, LAYS_LOWEST]
    )
    against = not_top << LAYS_TOP | not_highest << LAYS_HIGHEST | not_lowest << LAYS_LOWEST
    belief.broken |= against << 3 * seat


@inline
def streak(belief: Belief, seat: int, habit: int) -> float:
    """From 0 toward 1 while a seat keeps to a habit, and 0 for good once it has broken it."""
    kept = not has(belief.broken, 3 * seat + habit)
    return kept * max(1 - belief.violation_rate[seat, habit] / PRIOR_VIOLATION_RATE, 0.0)


@inline
def track_pickup(game: Game, params: Params, belief: Belief, taker: int) -> None:
    """The observer watches the table go under the taker's cards."""
    start, size = game.count[taker], game.table_size
    one_lot = params.pickup in (SHUFFLED, SIDE_PILE)
    for i in range(
        size * params.pickup_reads_cards
    ):  # where an unknown card goes would give it away
        one_lot |= belief.table[i] == 0
    for i in range(size):
        place = i if one_lot else pickup_place(game, params, taker, i)
        link = one_lot & (i + game.side[taker] > 0)
        write(game, belief, taker, start + place, belief.table[i] + JOINED * link)
        tally(params, belief, taker, belief.table[i], 1)
    join(game, belief, taker, start - game.side[taker], start)  # notes may be younger than those


@inline
def list_unseen(params: Params, belief: Belief, unseen: Ints) -> int:
    """List the deck's cards whose place is not known; return how many they are."""
    size = 0
    for card in range(params.deck.lowest, params.deck.highest + 1):
        for _ in range(belief.unseen[card]):
            unseen[size] = card
            size += 1
    return size
