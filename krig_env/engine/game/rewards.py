"""How a game stands for one seat: its ending, its pay, and the potential that shapes its reward."""

from krig_env.engine.compiler.jit import inline
from krig_env.engine.game.state import (
    CAP,
    LOST,
    PLAYING,
    Game,
    Setup,
    card_at,
    has,
    players,
    unpack,
)


@inline
def ending(game: Game, seat: int) -> int:
    return game.end if has(game.alive, seat) else LOST


@inline
def pay(game: Game, rules: Setup, seat: int) -> float:
    """What a seat gets in the step that ends its episode."""
    return 0.0 if ending(game, seat) in (PLAYING, CAP) else final_pay(game, rules, seat)


@inline
def final_pay(game: Game, rules: Setup, seat: int) -> float:
    """Each seat that is out pays 1 / (players - 1), and those still in share that."""
    seats, sharing = players(game, rules), 0
    for other in range(seats):
        sharing += has(game.alive, other)
    return ((seats - sharing) / sharing if has(game.alive, seat) else -1) / (seats - 1)


@inline
def potential(game: Game, rules: Setup, seat: int) -> float:
    """A seat's share of all worth, less the others' mean. It is 0 once its game is decided."""
    seats = players(game, rules)
    lead = (seats * game.worth[seat] * game.per_worth - 1) * (1 / (seats - 1))
    return lead if ending(game, seat) in (PLAYING, CAP) else 0.0


@inline
def count_worth(game: Game, rules: Setup) -> None:
    """Begin the running totals of worth. Table cards count for whoever laid them."""
    if not rules.shaped:
        return
    for seat in range(players(game, rules)):
        game.worth[seat] = 0.0
        for place in range(game.count[seat]):
            game.worth[seat] += rules.deck.worth[card_at(game, seat, place)]
    for i in range(game.table_size):
        _, seat, card = unpack(game.table[i])
        game.worth[seat] += rules.deck.worth[card]
    total = 0.0
    for seat in range(players(game, rules)):
        total += game.worth[seat]
    game.per_worth = 1 / total


@inline
def move_worth(game: Game, rules: Setup) -> None:
    """Keep those totals up to date after a layer."""
    if game.layer > 0:
        return
    for seat in range(players(game, rules)):
        gain = 0.0
        for i in range(game.taken):
            _, holder, card = unpack(game.table[i])
            gain += rules.deck.worth[card] * ((seat == game.taker) - (seat == holder))
        game.worth[seat] += gain
