"""The rules of the game: one layer, from laying the cards to readying the next.

A layer is `lay`, `judge`, `settle` and `shuffle_loose`. Only the last uses chance, so the solver
can put every order of the loose cards in its place.
"""

from krig_env.core.pickups import PICKUPS
from krig_env.engine.compiler.jit import inline, switch
from krig_env.engine.game.rng import shuffle_held
from krig_env.engine.game.state import (
    CAP,
    CHOOSE,
    DRAW,
    NOBODY,
    REFILL_EACH,
    SHORT_DRAWS,
    SHORT_LAST_CARD,
    SHUFFLED,
    SIDE_PILE,
    WAR_TIED,
    WON,
    Game,
    Params,
    alone,
    card_at,
    entry,
    first,
    has,
    players,
    put,
    unpack,
    wrap,
)

order_of = switch([*PICKUPS.values()], "layer, seat, turn, card", {})


@inline
def lay(game: Game, params: Params) -> None:
    """Every laying seat puts the card of its chosen slot on the table."""
    game.rounds += game.layer == 0
    game.layers += 1
    for seat in range(players(game, params)):
        card = 0
        if has(game.laying, seat):
            card = take(game, params, seat)
            game.table[wrap(game, game.table_size)] = entry(game.layer, seat, card)
            game.table_size += 1
        if game.downs == 0:
            game.up[seat] = card
    game.layer += 1


@inline
def chosen(game: Game, seat: int) -> int:
    """A slot with no card in it means slot 0."""
    return game.slot[seat] * (game.slot[seat] < game.hand[seat])


@inline
def take(game: Game, params: Params, seat: int) -> int:
    """Remove a seat's chosen card; the others close up."""
    card = card_at(game, seat, 0)
    if params.variant == CHOOSE:
        slot = chosen(game, seat)
        card = card_at(game, seat, slot)
        for place in range(params.hand - 1, 0, -1):  # the whole hand: no branch on the slot
            put(game, seat, place, card_at(game, seat, place - (place <= slot)))
        game.hand[seat] -= 1
    game.top[seat] = wrap(game, game.top[seat] + 1)
    game.count[seat] -= 1
    return card


@inline
def judge(game: Game, params: Params) -> int:
    """Return the seat that takes the table, or NOBODY if there is a war or a draw."""
    if game.downs > 0:
        game.downs -= 1
        return run_out(game, params)
    highest, tied = game.up[0], 0
    for seat in range(players(game, params)):
        highest = max(highest, game.up[seat])
    for seat in range(players(game, params)):
        tied |= (game.up[seat] == highest) << seat
    if alone(tied):
        return first(tied)
    game.wars += 1
    game.depth += 1
    game.downs = params.face_down
    if params.war == WAR_TIED:
        game.fight = tied
        game.alive = tied | holding(game, params)
    return run_out(game, params)


@inline
def run_out(game: Game, params: Params) -> int:
    """Before a layer of a war, deal with seats that have no card. Returns as `judge` does."""
    with_cards = holding(game, params)
    if game.fight & ~with_cards == 0:
        return NOBODY
    game.ran_out = game.layers
    if params.short == SHORT_DRAWS or with_cards == 0:
        game.end = DRAW
        return NOBODY
    game.alive = with_cards
    game.fight = game.fight & with_cards or with_cards
    return first(game.fight) if alone(game.fight) else NOBODY


@inline
def holding(game: Game, params: Params) -> int:
    """The seats that hold a card."""
    seats = 0
    for seat in range(players(game, params)):
        seats |= (game.count[seat] > 0) << seat
    return seats


@inline
def settle(game: Game, params: Params, taker: int) -> None:
    """Act on the judgement: end the round if the table is taken, and ready the next layer."""
    if taker != NOBODY:
        collect(game, params, taker)
        end_round(game, params)
    if game.end in (WON, DRAW):
        game.laying = 0
    else:
        ready(game, params)


@inline
def collect(game: Game, params: Params, taker: int) -> None:
    """The table goes under the taker's cards."""
    size, bottom = game.table_size, 0
    for seat in range(players(game, params)):  # faster than waiting to know which seat to touch
        bottom += (game.top[seat] + game.count[seat]) * (seat == taker)
        game.count[seat] += size * (seat == taker)
    for i in range(size):
        place = bottom + pickup_place(game, params, taker, i)
        game.cards[taker, wrap(game, place)] = unpack(game.table[i])[2]
    if params.pickup == SHUFFLED:
        loosen(game, taker, size)
    elif params.pickup == SIDE_PILE:
        game.side[taker] += size
    game.taker, game.taken, game.table_size = taker, size, 0


@inline
def pickup_place(game: Game, params: Params, taker: int, i: int) -> int:
    """Where table card `i` comes among the cards that are picked up, before any shuffle."""
    if params.pickup in (SHUFFLED, SIDE_PILE):
        return i
    own, place = pickup_order(game, params, taker, game.table[i]), 0
    for j in range(game.table_size):
        place += pickup_order(game, params, taker, game.table[j]) < own
    return place


@inline
def pickup_order(game: Game, params: Params, taker: int, laid: int) -> int:
    """A sort key for the table: the lowest comes up first. No two cards have the same."""
    layer, seat, card = unpack(laid)
    turn = seat - taker + players(game, params) * (seat < taker)
    return (order_of(params.pickup, layer, seat, turn, card) << 20) + 8 * layer + turn


@inline
def end_round(game: Game, params: Params) -> None:
    game.alive = game.fight = holding(game, params)
    game.layer = game.downs = game.depth = 0
    if alone(game.alive):
        game.end = WON
    elif game.rounds == params.max_rounds:
        game.end = CAP


@inline
def ready(game: Game, params: Params) -> None:
    """Find who lays next. They turn over their side pile and draw a hand, if they need to."""
    game.laying = game.fight
    for seat in range(players(game, params)):
        if params.short == SHORT_LAST_CARD and game.downs > 0 and game.count[seat] == 1:
            game.laying &= ~(1 << seat)
        if not has(game.laying, seat):
            continue
        if params.pickup == SIDE_PILE and game.side[seat] == game.count[seat]:
            loosen(game, seat, game.side[seat])
            game.side[seat] = 0
        if params.variant == CHOOSE:
            full = min(params.hand, game.count[seat] - game.side[seat])
            draws = (game.hand[seat] == 0) | (params.refill == REFILL_EACH)
            game.hand[seat] += draws * (full - game.hand[seat])


@inline
def loosen(game: Game, seat: int, size: int) -> None:
    game.loose[seat] = size
    game.shuffling |= 1 << seat


@inline
def shuffle_loose(game: Game) -> None:
    while game.shuffling:
        seat = first(game.shuffling)
        game.shuffling &= game.shuffling - 1
        shuffle_held(game, seat, game.count[seat] - game.loose[seat], game.loose[seat])
