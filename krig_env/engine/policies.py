"""The scripted policies. Each names the slot that a seat lays."""

from krig_env.engine.chance import roll
from krig_env.engine.counter import counter_slot
from krig_env.engine.jit import inline
from krig_env.engine.state import CHOOSE, Array, Game, Setup, card_at, players

POLICIES = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
TOP, RANDOM, HIGHEST, LOWEST, STRIKER, SAVER, COUNTER = range(len(POLICIES))
OUTSIDE = -1  # and below: the slot is set from Python


@inline
def choose(game: Game, rules: Setup, notes: Array) -> None:
    """Set the slot of every seat that has a scripted policy."""
    if rules.variant != CHOOSE:
        return
    for seat in range(players(game, rules)):
        policy = game.policy[seat]
        if notes is not None and policy == COUNTER and counts(game, seat):
            game.slot[seat] = counter_slot(game, rules, notes[seat], seat)
        elif policy > OUTSIDE:
            game.slot[seat] = scripted_slot(game, rules, seat, policy)


@inline
def counts(game: Game, seat: int) -> bool:
    """Whether `counter` has an up card to think about. Face down, it lays its lowest."""
    return game.downs == 0 and game.hand[seat] > 1


@inline
def scripted_slot(game: Game, rules: Setup, seat: int, policy: int) -> int:
    """The choices that need no memory."""
    if policy == TOP:
        return 0
    if policy == RANDOM:
        return roll(game, seat, game.hand[seat])
    lowest, highest = extremes(game, rules, seat)
    if policy == HIGHEST:
        return highest
    if policy == LOWEST or game.downs > 0:
        return lowest
    return highest if policy == STRIKER or game.layer > 0 else lowest


@inline
def extremes(game: Game, rules: Setup, seat: int) -> tuple[int, int]:
    """The first slots that hold the lowest and the highest card of a hand."""
    lowest = highest = 1 << 16
    for slot in range(rules.hand):  # the slot rides in the low bits, so there is no branch
        empty, card = (slot >= game.hand[seat]) << 16, card_at(game, seat, slot)
        lowest = min(lowest, empty | card << 3 | slot)
        highest = min(highest, empty | (127 - card) << 3 | slot)
    return lowest & 7, highest & 7
