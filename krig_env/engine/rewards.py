"""How a game stands for one seat: its ending, its pay, and the potential that shapes its reward."""

from krig_env.engine.jit import compiled, inline
from krig_env.engine.state import (
    CAP,
    DRAW,
    LOST,
    PLAYING,
    WON,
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
def potential(game: Game, rules: Setup, seat: int) -> float:
    """What `reward` needs to know of the state before a layer."""
    if rules.shaped and ending(game, seat) in (PLAYING, CAP):
        return lead(game, rules, seat)
    return 0.0


@compiled
def lead(game: Game, rules: Setup, seat: int) -> float:
    """A seat's share of all worth, less the others' mean. Table cards count for who laid them."""
    own = total = 0.0
    for holder in range(players(game, rules)):
        for place in range(game.count[holder]):
            worth = rules.worth[card_at(game, holder, place)]
            own, total = own + worth * (holder == seat), total + worth
    for i in range(game.table_size):
        _, holder, card = unpack(game.table[i])
        own, total = own + rules.worth[card] * (holder == seat), total + rules.worth[card]
    return (own - (total - own) / (rules.players - 1)) / total


@inline
def reward(game: Game, rules: Setup, seat: int, potential_before: float) -> float:
    """The reward for the layer just laid, to a seat that was in the game before it."""
    end, pay = ending(game, seat), 0.0
    if end == WON:
        pay = 1.0
    elif end == LOST:
        pay = -1 / (rules.players - 1)
    elif end == DRAW:
        sharing = 0
        for other in range(players(game, rules)):
            sharing += has(game.alive, other)
        pay = (rules.players - sharing) / (rules.players - 1) / sharing
    if rules.shaped:
        pay += rules.gamma * potential(game, rules, seat) - potential_before
    return pay
