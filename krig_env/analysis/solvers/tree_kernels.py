"""The compiled side of `Tree`: the engine's own rules, with each draw left to the caller.

Two things replace the engine's random numbers. The deal leaves a 0 in place of each card that
chance has yet to draw, and `_draw_loose` shuffles a won trick one card at a time.
"""

from collections.abc import Sequence

import numpy as np

from krig_env.core.rules import MAX_CARDS
from krig_env.engine.compiler import (
    I64,
    Floats,
    Ints,
    Kernel,
    Records,
    compiled,
    inline,
    row,
    stack_zeros,
)
from krig_env.engine.flow import begin_beliefs, deal, lay_and_settle, look_at_hands
from krig_env.engine.game.layer import ready
from krig_env.engine.game.rewards import final_reward
from krig_env.engine.game.state import (
    CARD_VALUES,
    NOBODY,
    PLAYING,
    Game,
    OptionalBeliefs,
    Params,
    SeatBeliefs,
    card_at,
    first,
    has,
    players,
    put,
    read_params,
)


@Kernel
def begin_root(games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs) -> None:
    """Deal the named cards to the first of `games`, and a 0 for each of the others."""
    params = read_params(packed)
    deal(games[0], params, stack_zeros(MAX_CARDS, np.int8))
    _begin_beliefs_if_dealt(games[0], params, row(beliefs, 0))


@Kernel
def ready_games(games: Sequence[Game], packed: Records) -> None:
    """Work out which seats lay next, in games that were filled in from Python."""
    params = read_params(packed)
    for i in range(len(games)):
        ready(games[i], params)


@Kernel
def list_payoffs(games: Sequence[Game], packed: Records, payoffs: Floats) -> None:
    """Write each seat's payoff into the row of `payoffs` of each game that has ended."""
    params = read_params(packed)
    for i in range(len(games)):
        if games[i].end != PLAYING:
            for seat in range(payoffs.shape[1]):
                payoffs[i, seat] = final_reward(games[i], params, seat)


@Kernel
def list_options(
    games: Sequence[Game], packed: Records, draw_of_card: Ints, hands: Ints, copies: Ints
) -> None:
    """Fill in each game's row of `Options`, whose `hands` and `copies` come as zeros."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        if game.shuffling:
            _count_loose(game, draw_of_card, copies[i])
        elif _first_undealt(game, params)[0] != NOBODY:
            _count_undealt(game, params, draw_of_card, copies[i])
        else:
            for seat in range(players(game, params)):
                if has(game.laying, seat):
                    for slot in range(game.hand[seat]):
                        hands[i, seat, slot] = card_at(game, seat, slot)


@Kernel
def make_moves(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, cards: Ints, moves: Ints
) -> None:
    """Make one of `moves` in each game, in place. `cards` has the card of each draw."""
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        card = cards[moves[i, params.players]]
        if card and not game.shuffling:
            seat, place = _first_undealt(game, params)
            put(game, seat, place, card)
            _begin_beliefs_if_dealt(game, params, row(beliefs, i))
            continue
        if card:
            _draw_loose(game, card)
        else:
            for seat in range(players(game, params)):
                game.slot[seat] = moves[i, seat]
            lay_and_settle(game, params, row(beliefs, i))
        if not game.shuffling:
            look_at_hands(game, params, row(beliefs, i))


@compiled
def _first_undealt(game: Game, params: Params) -> tuple[int, int]:
    """Return the seat and place of the first card that the deal has yet to draw, or NOBODY."""
    for seat in range(players(game, params)):
        for place in range(game.count[seat]):
            if card_at(game, seat, place) == 0:
                return seat, place
    return NOBODY, 0


@inline
def _begin_beliefs_if_dealt(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    if beliefs is not None and _first_undealt(game, params)[0] == NOBODY:
        begin_beliefs(game, params, beliefs, params.remembering)


@inline
def _count_loose(game: Game, draw_of_card: Ints, copies: Ints) -> None:
    """Count the cards that the first shuffling seat has yet to put in order."""
    seat = first(game.shuffling)
    for place in range(game.count[seat] - game.loose[seat], game.count[seat]):
        copies[draw_of_card[card_at(game, seat, place)]] += 1


@inline
def _count_undealt(game: Game, params: Params, draw_of_card: Ints, copies: Ints) -> None:
    """Count the cards of the deck that no seat holds yet."""
    for card in range(CARD_VALUES):
        copies[draw_of_card[card]] += params.deck.copies[card]
    for seat in range(players(game, params)):
        for place in range(game.count[seat]):
            copies[draw_of_card[card_at(game, seat, place)]] -= 1
    copies[0] = 0  # the places that are still empty were counted here


@inline
def _draw_loose(game: Game, card: int) -> None:
    """Make `card` the next of the first shuffling seat's loose cards."""
    seat = first(game.shuffling)
    start = I64(game.count[seat] - game.loose[seat])
    place = start
    while place < game.count[seat] - 1 and card_at(game, seat, place) != card:
        place += 1
    put(game, seat, place, card_at(game, seat, start))
    put(game, seat, start, card)
    game.loose[seat] -= 1
    if game.loose[seat] <= 1:
        game.shuffling &= ~(1 << seat)
