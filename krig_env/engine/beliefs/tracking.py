"""A belief: what an observer with a good memory knows, worked out only from what it has seen.

For every seat, a belief has a *cell* for each place from the top down: the card there, or 0 where
that is unknown. Places that are *joined* to the one above form a *lot*: cards that were shuffled
together, so that their order is unknown. A belief is never wrong about which cards a lot or a hand
holds: where there is doubt, it forgets. A *spectator* is an observer who is no seat, and sees only
the up cards.

Three functions keep a belief up to date in each layer: `track_layer`, `track_pickup` and
`track_hand`. They run in every step on cards that cannot be predicted, so they often multiply by a
condition where plain Python would branch.
"""

from krig_env.engine.compiler import I64, Ints, compiled, inline
from krig_env.engine.game.layer import chosen, pickup_place
from krig_env.engine.game.state import (
    CARD_VALUES,
    CHOOSE,
    HABITS,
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
LAYS_TOP, LAYS_HIGHEST, LAYS_LOWEST = range(HABITS)
# A habit's violation rate is a moving mean. It rises toward 1 when a seat opens a round against
# that habit, and fades when it does not.
PRIOR_VIOLATION_RATE = 0.1
VIOLATION_STEP = 0.06


@inline
def cell(game: Game, belief: Belief, seat: int, place: int) -> int:
    """Return the cell of one of a seat's places."""
    return I64(belief.cells[seat, wrap(game, game.top[seat] + place)])


@inline
def set_cell(game: Game, belief: Belief, seat: int, place: int, value: int) -> None:
    """Set the cell of one of a seat's places."""
    belief.cells[seat, wrap(game, game.top[seat] + place)] = value


@inline
def believed_card(game: Game, belief: Belief, seat: int, place: int) -> int:
    """Return the card in a cell. It lies somewhere in that cell's lot."""
    return cell(game, belief, seat, place) & ~JOINED


@inline
def is_joined(game: Game, belief: Belief, seat: int, place: int) -> bool:
    """Return whether a place is in the same lot as the one above."""
    return cell(game, belief, seat, place) >= JOINED


@inline
def lot_end(game: Game, belief: Belief, seat: int, place: int) -> int:
    """Return the first place after the lot that `place` is in."""
    place += 1 + is_joined(game, belief, seat, place + 1)  # no branch for the usual lot of two
    while is_joined(game, belief, seat, place):
        place += 1
    return place


@inline
def lot_start(game: Game, belief: Belief, seat: int, place: int) -> int:
    """Return the first place of the lot that `place` is in."""
    place -= is_joined(game, belief, seat, place)
    while is_joined(game, belief, seat, place):
        place -= 1
    return place


@inline
def find(game: Game, belief: Belief, seat: int, card: int, start: int, end: int) -> tuple[int, int]:
    """Look for a card from place `start` to `end`.

    Returns the first place that has it, or else the first unknown one; and that first unknown
    place. Where there is none, the place is `end`.
    """
    unknown = known = end
    for place in range(end - 1, start - 1, -1):
        there = believed_card(game, belief, seat, place)
        known = place if there == card else known
        unknown = place if there == 0 else unknown
    return known if known < end else unknown, unknown


@inline
def count_known(params: Params, belief: Belief, seat: int, card: int, change: int) -> None:
    """Change the running totals of what a seat is known to hold. Card 0 changes nothing."""
    belief.worth[seat] += change * params.deck.worth[card]
    belief.known[seat] += change * (card != 0)


@inline
def count_unseen(belief: Belief, card: int, change: int) -> None:
    """Change the number of a card's copies whose place is unknown. Card 0 changes nothing."""
    belief.unseen[card] += change * (card != 0)
    belief.stale = True


@inline
def join(game: Game, belief: Belief, seat: int, start: int, end: int) -> None:
    """Make one lot of the places from `start` to `end`."""
    for place in range(start + 1, end):
        set_cell(game, belief, seat, place, cell(game, belief, seat, place) | JOINED)


@inline
def lose_track(game: Game, params: Params, belief: Belief, seat: int, place: int) -> None:
    """Forget the card in a cell, which then counts as unseen."""
    card = believed_card(game, belief, seat, place)
    count_known(params, belief, seat, card, -1)
    count_unseen(belief, card, 1)
    set_cell(game, belief, seat, place, cell(game, belief, seat, place) & JOINED)


@compiled
def forget(game: Game, params: Params, belief: Belief, observer: int) -> None:
    """Begin a belief anew: the observer knows its hand and no more."""
    for seat in range(players(game, params)):
        belief.worth[seat] = belief.known[seat] = 0
        for habit in range(HABITS):
            belief.violation_rate[seat, habit] = PRIOR_VIOLATION_RATE
        for place in range(len(game.table)):
            belief.cells[seat, place] = belief.table[place] = 0
    for card in range(CARD_VALUES):
        belief.unseen[card] = params.deck.copies[card]
    belief.looked = belief.order_unknown = belief.broken = 0
    belief.stale = True
    track_hand(game, params, belief, observer)


@inline
def track_hand(game: Game, params: Params, belief: Belief, observer: int) -> None:
    """Let an observer look at the cards that it has drawn. Each becomes a lot of its own."""
    held = game.hand[observer] if observer < players(game, params) else 0
    for slot in range(belief.looked, held):
        card = card_at(game, observer, slot)
        place, _ = find(game, belief, observer, card, slot, lot_end(game, belief, observer, slot))
        there = cell(game, belief, observer, place)
        if there & ~JOINED == 0:
            count_known(params, belief, observer, card, 1)
            count_unseen(belief, card, -1)
        displaced = believed_card(game, belief, observer, slot)
        set_cell(game, belief, observer, place, (there & JOINED) | displaced)
        set_cell(game, belief, observer, slot, card)
        set_cell(game, belief, observer, slot + 1, believed_card(game, belief, observer, slot + 1))
    belief.looked = held
    if belief.stale:
        sum_up_unseen(params, belief)


@compiled
def sum_up_unseen(params: Params, belief: Belief) -> None:
    """Work out the unseen cards' mean value and worth, and the share of them below each card."""
    size = total = 0
    worth = 0.0
    for card in range(2, params.ranks + 2):
        size += belief.unseen[card]
        total += belief.unseen[card] * card
        worth += belief.unseen[card] * params.deck.worth[card]
    per_card = 1 / max(1, size)
    below = 0
    for card in range(2, params.ranks + 2):
        below += belief.unseen[card]
        belief.unseen_below[card + 1] = below * per_card
    belief.unseen_card = total * per_card
    belief.unseen_worth = worth * per_card
    belief.stale = False


@inline
def track_layer(game: Game, params: Params, belief: Belief, observer: int) -> None:
    """Let an observer watch the layer that is about to be laid."""
    on_table = game.table_size
    for seat in range(players(game, params)):
        if not has(game.laying, seat):
            continue
        place = chosen(game, seat)
        hand = max(1, game.hand[seat])
        is_own = seat == observer and params.variant == CHOOSE
        card = card_at(game, seat, place) if is_own or game.downs == 0 else 0
        if game.layer == 0 and hand > 1:
            track_habits(game, params, belief, seat, hand, card, is_own)
        if is_own:
            belief.looked -= 1
        else:
            place = trace(game, params, belief, seat, hand, card)
        if is_own or believed_card(game, belief, seat, place) == card:
            count_known(params, belief, seat, card, -1)
        else:
            count_unseen(belief, card, -1)
        remove_cell(game, params, belief, seat, place)
        belief.table[on_table] = card
        on_table += 1


@inline
def remove_cell(game: Game, params: Params, belief: Belief, seat: int, place: int) -> None:
    """Take a place out. Those above it close up, as the seat's ring is about to turn by one."""
    stays_joined = cell(game, belief, seat, place) | ~JOINED  # if the lot goes on above `place`
    set_cell(game, belief, seat, place + 1, cell(game, belief, seat, place + 1) & stays_joined)
    for i in range(place, params.hand - 1, -1):
        set_cell(game, belief, seat, i, cell(game, belief, seat, i - 1))
    for i in range(params.hand - 1, 0, -1):  # the whole hand, so that no branch is on the place
        set_cell(game, belief, seat, i, cell(game, belief, seat, i - (i <= place)))
    set_cell(game, belief, seat, 0, 0)


@inline
def trace(game: Game, params: Params, belief: Belief, seat: int, hand: int, card: int) -> int:
    """Return the cell to remove when a seat lays `card` from a hand that is hidden."""
    surely_in_hand = lot_start(game, belief, seat, hand)
    maybe_in_hand = lot_end(game, belief, seat, hand - 1)
    place, unknown = find(game, belief, seat, card, 0, maybe_in_hand)
    if params.pickup_sorts_cards:
        has_several_lots = lot_end(game, belief, seat, 0) < maybe_in_hand
        if hand == 1:
            belief.order_unknown &= ~(1 << seat)
        elif has_several_lots and (card == 0 or unknown < maybe_in_hand):
            belief.order_unknown |= 1 << seat
    if card == 0:  # face down: it may be any of them
        for i in range(maybe_in_hand):
            lose_track(game, params, belief, seat, i)
        return 0
    if unknown < surely_in_hand and place >= surely_in_hand:  # the unknown card may be its twin
        join(game, belief, seat, 0, maybe_in_hand)
    return place


@inline
def track_habits(
    game: Game, params: Params, belief: Belief, seat: int, hand: int, card: int, is_own: bool
) -> None:
    """Note which habits a seat is known to go against by opening a round with `card`."""
    top_lot = 1 if is_own else lot_end(game, belief, seat, 0)
    surely_in_hand = hand if is_own else lot_start(game, belief, seat, hand)
    there = believed_card(game, belief, seat, top_lot - 1)
    not_top = (there != card) & (there != 0)
    for place in range(max(1, top_lot - 1)):
        there = believed_card(game, belief, seat, place)
        not_top &= (there != card) & (there != 0)
    not_highest = not_lowest = False
    for place in range(params.hand):
        there = believed_card(game, belief, seat, place) * (place < surely_in_hand)
        not_highest |= there > card
        not_lowest |= (there > 0) & (there < card)
    track_habit(belief, seat, LAYS_TOP, not_top)
    track_habit(belief, seat, LAYS_HIGHEST, not_highest)
    track_habit(belief, seat, LAYS_LOWEST, not_lowest)


@inline
def track_habit(belief: Belief, seat: int, habit: int, is_violated: bool) -> None:
    """Move one habit's violation rate."""
    rate = belief.violation_rate[seat, habit]
    belief.violation_rate[seat, habit] = rate + VIOLATION_STEP * (is_violated - rate)
    belief.broken |= is_violated << (HABITS * seat + habit)


@inline
def streak(belief: Belief, seat: int, habit: int) -> float:
    """Return a number that rises from 0 toward 1 while a seat keeps to a habit, and else is 0."""
    is_kept = not has(belief.broken, HABITS * seat + habit)
    return is_kept * max(1 - belief.violation_rate[seat, habit] / PRIOR_VIOLATION_RATE, 0.0)


@inline
def track_pickup(game: Game, params: Params, belief: Belief, taker: int) -> None:
    """Let an observer watch the table go under the taker's cards."""
    start = game.count[taker]
    is_one_lot = params.pickup == SHUFFLED or params.pickup == SIDE_PILE
    if params.pickup_reads_cards:  # where an unknown card goes would give it away
        for i in range(game.table_size):
            is_one_lot |= belief.table[i] == 0
    for i in range(game.table_size):
        place = i if is_one_lot else pickup_place(game, params, taker, i)
        joins = is_one_lot & (i + game.side[taker] > 0)  # a side pile is one lot
        set_cell(game, belief, taker, start + place, belief.table[i] + JOINED * joins)
        count_known(params, belief, taker, belief.table[i], 1)


@inline
def list_unseen(params: Params, belief: Belief, unseen: Ints) -> int:
    """List the deck's cards whose place is not known, and return how many they are."""
    size = 0
    for card in range(params.deck.lowest, params.deck.highest + 1):
        for _ in range(belief.unseen[card]):
            unseen[size] = card
            size += 1
    return size
