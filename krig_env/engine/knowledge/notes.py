"""What a seat with a good memory knows, worked out only from what it has seen.

For every seat, the notes have a card for each place from the top down, or 0 where it is unknown.
Places that are joined to the one above form a *lot*: cards that were shuffled together, so that
their order is unknown. The notes are never wrong about which cards a lot or a hand holds: where
there is doubt, they forget. A *spectator* is an observer who is no seat, and sees only up cards.
"""

from krig_env.engine.compiler.arrays import I64, Ints
from krig_env.engine.compiler.jit import compiled, inline
from krig_env.engine.game.layer import chosen, pickup_place
from krig_env.engine.game.state import (
    CARD_VALUES,
    CHOOSE,
    SHUFFLED,
    SIDE_PILE,
    Game,
    Notes,
    Setup,
    card_at,
    has,
    players,
    wrap,
)

JOINED = 128  # a cell is a card, plus this if its place is joined to the one above
# `doubt[seat, habit]` rises towards 1 when a seat opens a round against that habit, and fades
# when it does not.
LAYS_TOP, LAYS_HIGHEST, LAYS_LOWEST = range(3)
FIRST_DOUBT, DOUBT_RATE = 0.1, 0.06


@inline
def cell(game: Game, notes: Notes, seat: int, place: int) -> int:
    return I64(notes.cells[seat, wrap(game, game.top[seat] + place)])


@inline
def write(game: Game, notes: Notes, seat: int, place: int, value: int) -> None:
    notes.cells[seat, wrap(game, game.top[seat] + place)] = value


@inline
def noted(game: Game, notes: Notes, seat: int, place: int) -> int:
    return cell(game, notes, seat, place) & ~JOINED


@inline
def joined(game: Game, notes: Notes, seat: int, place: int) -> bool:
    return cell(game, notes, seat, place) >= JOINED


@inline
def lot_end(game: Game, notes: Notes, seat: int, place: int) -> int:
    """The first place after the lot that `place` is in."""
    place += 1 + joined(game, notes, seat, place + 1)  # no branch for the usual lot of two
    while joined(game, notes, seat, place):
        place += 1
    return place


@inline
def lot_start(game: Game, notes: Notes, seat: int, place: int) -> int:
    place -= joined(game, notes, seat, place)
    while joined(game, notes, seat, place):
        place -= 1
    return place


@inline
def find(game: Game, notes: Notes, seat: int, card: int, start: int, end: int) -> tuple[int, int]:
    """The first place that is noted as `card` or else unknown, and the first unknown or `end`."""
    unknown = known = end
    for place in range(end - 1, start - 1, -1):
        there = noted(game, notes, seat, place)
        known, unknown = place if there == card else known, place if there == 0 else unknown
    return known if known < end else unknown, unknown


@inline
def tally(rules: Setup, notes: Notes, seat: int, card: int, change: int) -> None:
    """Keep the running totals of what a seat is known to hold. Card 0 changes nothing."""
    notes.worth[seat] += change * rules.deck.worth[card]
    notes.known[seat] += change * (card != 0)


@inline
def count_unseen(notes: Notes, card: int, change: int) -> None:
    notes.unseen[card] += change * (card != 0)
    notes.news = True


@inline
def join(game: Game, notes: Notes, seat: int, start: int, end: int) -> None:
    for place in range(start + 1, end):
        write(game, notes, seat, place, cell(game, notes, seat, place) | JOINED)


@inline
def lose_track(game: Game, rules: Setup, notes: Notes, seat: int, place: int) -> None:
    tally(rules, notes, seat, noted(game, notes, seat, place), -1)
    count_unseen(notes, noted(game, notes, seat, place), 1)
    write(game, notes, seat, place, cell(game, notes, seat, place) & JOINED)


@compiled
def forget(game: Game, rules: Setup, notes: Notes, observer: int) -> None:
    """Begin the notes anew: the observer knows its hand and no more."""
    for seat in range(players(game, rules)):
        notes.worth[seat] = notes.known[seat] = 0
        for habit in range(3):
            notes.doubt[seat, habit] = FIRST_DOUBT
        for place in range(len(game.table)):
            notes.cells[seat, place] = notes.table[place] = 0
    for card in range(CARD_VALUES):
        notes.unseen[card] = rules.deck.copies[card]
    notes.looked, notes.muddled, notes.broken, notes.news = 0, 0, 0, True
    note_hand(game, rules, notes, observer)


@inline
def note_hand(game: Game, rules: Setup, notes: Notes, seat: int) -> None:
    """A seat looks at the cards that it has drawn."""
    held = game.hand[seat] if seat < players(game, rules) else 0
    for slot in range(notes.looked, held):
        card = card_at(game, seat, slot)
        place, _ = find(game, notes, seat, card, slot, lot_end(game, notes, seat, slot))
        there = cell(game, notes, seat, place)
        if there & ~JOINED == 0:
            tally(rules, notes, seat, card, 1)
            count_unseen(notes, card, -1)
        write(game, notes, seat, place, there & JOINED | noted(game, notes, seat, slot))
        write(game, notes, seat, slot, card)
        write(game, notes, seat, slot + 1, noted(game, notes, seat, slot + 1))
    notes.looked = held
    if notes.news:
        sum_up_unseen(rules, notes)


@compiled
def sum_up_unseen(rules: Setup, notes: Notes) -> None:
    size, total, worth = 0, 0, 0.0
    for card in range(2, rules.ranks + 2):
        size, total = size + notes.unseen[card], total + notes.unseen[card] * card
        worth += notes.unseen[card] * rules.deck.worth[card]
    each, below = 1 / max(1, size), 0
    for card in range(2, rules.ranks + 2):
        below += notes.unseen[card]
        notes.unseen_below[card + 1] = below * each
    notes.unseen_card, notes.unseen_worth, notes.news = total * each, worth * each, False


@inline
def note_layer(game: Game, rules: Setup, notes: Notes, observer: int) -> None:
    """The observer watches the layer that is about to be laid."""
    on_table = game.table_size
    for seat in range(players(game, rules)):
        if not has(game.laying, seat):
            continue
        place, hand = chosen(game, seat), max(1, game.hand[seat])
        own = seat == observer and rules.variant == CHOOSE
        card = card_at(game, seat, place) if own or game.downs == 0 else 0
        if game.layer == 0 and hand > 1:
            note_habit(game, rules, notes, seat, hand, card, own)
        if own:
            notes.looked -= 1
        else:
            place = trace(game, rules, notes, seat, hand, card)
        if own or noted(game, notes, seat, place) == card:
            tally(rules, notes, seat, card, -1)
        else:
            count_unseen(notes, card, -1)
        strike(game, rules, notes, seat, place)
        notes.table[on_table] = card
        on_table += 1


@inline
def strike(game: Game, rules: Setup, notes: Notes, seat: int, place: int) -> None:
    """Take a place out. Those above it close up, as the seat's ring is about to turn by one."""
    link = cell(game, notes, seat, place) | ~JOINED
    write(game, notes, seat, place + 1, cell(game, notes, seat, place + 1) & link)
    for i in range(place, rules.hand - 1, -1):
        write(game, notes, seat, i, cell(game, notes, seat, i - 1))
    for i in range(rules.hand - 1, 0, -1):  # the whole hand: no branch on the place
        write(game, notes, seat, i, cell(game, notes, seat, i - (i <= place)))
    write(game, notes, seat, 0, 0)


@inline
def trace(game: Game, rules: Setup, notes: Notes, seat: int, hand: int, card: int) -> int:
    """The place to strike out when a seat lays `card` from a hand that the observer cannot see."""
    sure, reach = lot_start(game, notes, seat, hand), lot_end(game, notes, seat, hand - 1)
    place, unknown = find(game, notes, seat, card, 0, reach)
    if rules.by_card:
        blurs = (card == 0 or unknown < reach) and lot_end(game, notes, seat, 0) < reach
        notes.muddled = (notes.muddled | blurs << seat) & ~((hand == 1) << seat)
    if card == 0:  # face down: it may be any of them
        for i in range(reach):
            lose_track(game, rules, notes, seat, i)
        return 0
    if unknown < sure and place >= sure:  # an unknown card in the hand may have been its twin
        join(game, notes, seat, 0, reach)
    return place


@inline
def note_habit(
    game: Game, rules: Setup, notes: Notes, seat: int, hand: int, card: int, own: bool
) -> None:
    top_lot = 1 if own else lot_end(game, notes, seat, 0)
    sure = hand if own else lot_start(game, notes, seat, hand)
    there = noted(game, notes, seat, top_lot - 1)
    not_top = (there != card) & (there != 0)
    for place in range(max(1, top_lot - 1)):
        there = noted(game, notes, seat, place)
        not_top &= (there != card) & (there != 0)
    not_highest = not_lowest = False
    for place in range(rules.hand):
        there = noted(game, notes, seat, place) * (place < sure)
        not_highest |= there > card
        not_lowest |= (there > 0) & (there < card)
    notes.doubt[seat, LAYS_TOP] += DOUBT_RATE * (not_top - notes.doubt[seat, LAYS_TOP])
    notes.doubt[seat, LAYS_HIGHEST] += DOUBT_RATE * (not_highest - notes.doubt[seat, LAYS_HIGHEST])
    notes.doubt[seat, LAYS_LOWEST] += DOUBT_RATE * (not_lowest - notes.doubt[seat, LAYS_LOWEST])
    against = not_top << LAYS_TOP | not_highest << LAYS_HIGHEST | not_lowest << LAYS_LOWEST
    notes.broken |= against << 3 * seat


@inline
def streak(notes: Notes, seat: int, habit: int) -> float:
    """From 0 toward 1 while a seat keeps to a habit, and 0 for good once it has broken it."""
    kept = not has(notes.broken, 3 * seat + habit)
    return kept * max(1 - notes.doubt[seat, habit] / FIRST_DOUBT, 0.0)


@inline
def note_pickup(game: Game, rules: Setup, notes: Notes, taker: int) -> None:
    """The observer watches the table go under the taker's cards."""
    start, size = game.count[taker], game.table_size
    one_lot = rules.pickup in (SHUFFLED, SIDE_PILE)
    for i in range(size * rules.peeks):  # where an unknown card goes would give it away
        one_lot |= notes.table[i] == 0
    for i in range(size):
        place = i if one_lot else pickup_place(game, rules, taker, i)
        link = one_lot & (i + game.side[taker] > 0)
        write(game, notes, taker, start + place, notes.table[i] + JOINED * link)
        tally(rules, notes, taker, notes.table[i], 1)
    join(game, notes, taker, start - game.side[taker], start)  # notes may be younger than those


@inline
def list_unseen(rules: Setup, notes: Notes, unseen: Ints) -> int:
    """List the deck's cards whose place is not known; return how many they are."""
    size = 0
    for card in range(rules.deck.lowest, rules.deck.highest + 1):
        for _ in range(notes.unseen[card]):
            unseen[size] = card
            size += 1
    return size
