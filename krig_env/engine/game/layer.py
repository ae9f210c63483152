"""The rules of the game: one layer, from laying the cards to readying the next.

A layer is `lay`, `judge`, `settle` and `shuffle_loose`. Only the last uses chance, so the solvers
can put every order of the loose cards in its place.

Who wins a round, and which slot a seat picks, cannot be predicted. So the lines that depend on
those multiply by a condition, where a branch would stall the processor in every other round.
"""

from collections.abc import Callable

from krig_env.core.pickups import PICKUPS
from krig_env.engine import features
from krig_env.engine.compiler import inline, optional, switch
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


@inline
def lay(game: Game, params: Params) -> None:
    """Let every laying seat put the card of its chosen slot on the table."""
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
def take(game: Game, params: Params, seat: int) -> int:
    """Remove a seat's chosen card from what it holds, and return it."""
    card = card_at(game, seat, 0)
    if params.variant == CHOOSE:
        card = take_from_hand(game, params, seat)
    game.top[seat] = wrap(game, game.top[seat] + 1)
    game.count[seat] -= 1
    return card


@inline
def chosen(game: Game, seat: int) -> int:
    """Return the slot that a seat lays. One with no card in it means slot 0."""
    return game.slot[seat] * (game.slot[seat] < game.hand[seat])


@optional(features.HANDS)
def take_from_hand(game: Game, params: Params, seat: int) -> int:
    """Return the chosen card. Those above it move down, so that the top place is free."""
    slot = chosen(game, seat)
    card = card_at(game, seat, slot)
    for place in range(params.hand - 1, 0, -1):
        put(game, seat, place, card_at(game, seat, place - (place <= slot)))
    game.hand[seat] -= 1
    return card


@inline
def judge(game: Game, params: Params) -> int:
    """Return the seat that takes the table, or NOBODY if there is a war or a draw."""
    if game.downs > 0:
        game.downs -= 1
        return run_out(game, params)
    highest = game.up[0]
    for seat in range(players(game, params)):
        highest = max(highest, game.up[seat])
    tied = 0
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
    """Before a layer of a war, deal with the seats that have no card. Returns as `judge` does."""
    with_cards = holding(game, params)
    if game.fight & ~with_cards == 0:
        return NOBODY
    game.ran_out = game.layers
    if params.short == SHORT_DRAWS or with_cards == 0:
        game.end = DRAW
        return NOBODY
    game.alive = with_cards
    game.fight &= with_cards
    if game.fight == 0:  # the seats that had left the war take it over
        game.fight = with_cards
    return first(game.fight) if alone(game.fight) else NOBODY


@inline
def holding(game: Game, params: Params) -> int:
    """Return the set of seats that hold a card."""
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
    if game.end == WON or game.end == DRAW:
        game.laying = 0
    else:
        ready(game, params)


@inline
def collect(game: Game, params: Params, taker: int) -> None:
    """Put the table under the taker's cards."""
    size = game.table_size
    bottom = 0
    for seat in range(players(game, params)):  # faster than waiting to know which seat to touch
        bottom += (game.top[seat] + game.count[seat]) * (seat == taker)
        game.count[seat] += size * (seat == taker)
    for i in range(size):
        _, _, card = unpack(game.table[i])
        game.cards[taker, wrap(game, bottom + pickup_place(game, params, taker, i))] = card
    if params.pickup == SHUFFLED:
        loosen(game, taker, size)
    elif params.pickup == SIDE_PILE:
        game.side[taker] += size
    game.taker = taker
    game.taken = size
    game.table_size = 0


@inline
def pickup_place(game: Game, params: Params, taker: int, i: int) -> int:
    """Return where table card `i` comes among the cards that are picked up, before any shuffle."""
    if params.pickup == SHUFFLED or params.pickup == SIDE_PILE:
        return i
    return ordered_place(game, params, taker, i)


@optional(features.ORDERED_PICKUP)
def ordered_place(game: Game, params: Params, taker: int, i: int) -> int:
    """Return how many cards of the table the pickup's order puts before card `i`."""
    own = pickup_order(game, params, taker, game.table[i])
    place = 0
    for j in range(game.table_size):
        place += pickup_order(game, params, taker, game.table[j]) < own
    return place


def _only_where_used(order: Callable[..., int], caller: Callable[..., int]) -> Callable[..., int]:
    inline(order)
    return optional(features.of_pickup(order.__name__))(caller)


_call_pickup = inline(
    switch(
        cases=list(PICKUPS.values()),
        given=("layer", "seat", "turn", "card"),
        facts={},
        mark=_only_where_used,
    )
)


@inline
def pickup_order(game: Game, params: Params, taker: int, laid: int) -> int:
    """Return a sort key for a card of the table. The lowest comes up first; no two are equal."""
    layer, seat, card = unpack(laid)
    turn = seat - taker + players(game, params) * (seat < taker)
    return (_call_pickup(params.pickup, layer, seat, turn, card) << 20) + 8 * layer + turn


@inline
def end_round(game: Game, params: Params) -> None:
    """Put out the seats that have no card, and end the game if it is won or at its cap."""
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
    """Mark a seat's bottom `size` cards as waiting to be shuffled."""
    game.loose[seat] = size
    game.shuffling |= 1 << seat


@inline
def shuffle_loose(game: Game) -> None:
    """Shuffle the loose cards of each seat that has any."""
    while game.shuffling:
        seat = first(game.shuffling)
        game.shuffling &= game.shuffling - 1
        shuffle_held(game, seat, game.count[seat] - game.loose[seat], game.loose[seat])
