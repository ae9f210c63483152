"""How a game stands for one seat: its ending, its reward, and the potential that shapes that."""

from krig_env.engine import features
from krig_env.engine.compiler import inline, optional
from krig_env.engine.game.state import (
    CAP,
    LOST,
    PLAYING,
    Game,
    Params,
    card_at,
    has,
    players,
    unpack,
)


@inline
def ending(game: Game, seat: int) -> int:
    """Return the game's end as a seat has it, which is LOST once the seat is out."""
    return game.end if has(game.alive, seat) else LOST


@inline
def is_undecided(game: Game, seat: int) -> bool:
    """Return whether a seat has neither won, lost nor drawn."""
    end = ending(game, seat)
    return end == PLAYING or end == CAP


@inline
def end_reward(game: Game, params: Params, seat: int) -> float:
    """Return what a seat gets in the step that ends its episode. A limit pays nothing."""
    return 0.0 if is_undecided(game, seat) else final_reward(game, params, seat)


@inline
def final_reward(game: Game, params: Params, seat: int) -> float:
    """Return a seat's share: each that is out pays 1 / (players - 1), to those still in."""
    seats = players(game, params)
    if not has(game.alive, seat):
        return -1 / (seats - 1)
    still_in = 0
    for other in range(seats):
        still_in += has(game.alive, other)
    return (seats - still_in) / still_in / (seats - 1)


@optional(features.SHAPING)
def potential(game: Game, params: Params, seat: int) -> float:
    """Return a seat's share of all worth, less the others' mean. It is 0 once that is decided."""
    seats = players(game, params)
    lead = (seats * game.worth[seat] * game.per_worth - 1) * (1 / (seats - 1))
    return lead if is_undecided(game, seat) else 0.0


@optional(features.SHAPING)
def count_worth(game: Game, params: Params) -> None:
    """Begin the running totals of worth. Cards on the table count for whoever laid them."""
    if not params.shaped:
        return
    for seat in range(players(game, params)):
        game.worth[seat] = 0.0
        for place in range(game.count[seat]):
            game.worth[seat] += params.deck.worth[card_at(game, seat, place)]
    for i in range(game.table_size):
        _, seat, card = unpack(game.table[i])
        game.worth[seat] += params.deck.worth[card]
    total = 0.0
    for seat in range(players(game, params)):
        total += game.worth[seat]
    game.per_worth = 1 / total


@optional(features.SHAPING)
def move_worth(game: Game, params: Params) -> None:
    """Bring those totals up to date after a layer. They change only when the table is taken."""
    if game.layer > 0:
        return
    for seat in range(players(game, params)):
        gain = 0.0
        for i in range(game.taken):
            _, holder, card = unpack(game.table[i])
            gain += params.deck.worth[card] * ((seat == game.taker) - (seat == holder))
        game.worth[seat] += gain
