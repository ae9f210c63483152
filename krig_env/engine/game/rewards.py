"""How a game stands for one seat: its ending, its pay, and the potential that shapes its reward."""

from krig_env.engine.compiler.jit import inline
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
    return game.end if has(game.alive, seat) else LOST


@inline
def end_reward(game: Game, params: Params, seat: int) -> float:
    """What a seat gets in the step that ends its episode."""
    return 0.0 if ending(game, seat) in (PLAYING, CAP) else final_reward(game, params, seat)


@inline
def final_reward(game: Game, params: Params, seat: int) -> float:
    """Each seat that is out pays 1 / (players - 1), and those still in share that."""
    seats, sharing = players(game, params), 0
    for other in range(seats):
        sharing += has(game.alive, other)
    return ((seats - sharing) / sharing if has(game.alive, seat) else -1) / (seats - 1)


@inline
def potential(game: Game, params: Params, seat: int) -> float:
    """A seat's share of all worth, less the others' mean. It is 0 once its game is decided."""
    seats = players(game, params)
    lead = (seats * game.worth[seat] * game.per_worth - 1) * (1 / (seats - 1))
    return lead if ending(game, seat) in (PLAYING, CAP) else 0.0


@inline
def count_worth(game: Game, params: Params) -> None:
    """Begin the running totals of worth. Table cards count for whoever laid them."""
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


@inline
def move_worth(game: Game, params: Params) -> None:
    """Keep those totals up to date after a layer."""
    if game.layer > 0:
        return
    for seat in range(players(game, params)):
        gain = 0.0
        for i in range(game.taken):
            _, holder, card = unpack(game.table[i])
            gain += params.deck.worth[card] * ((seat == game.taker) - (seat == holder))
        game.worth[seat] += gain
