"""Whole games between scripted policies, with an exact search for cycles."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from krig_env.core.rules import Rules
from krig_env.engine.compiler.arrays import U64, Bools, Records
from krig_env.engine.compiler.jit import Kernel, compiled, copy_record, inline, row
from krig_env.engine.flow import open_round, play_layer, start
from krig_env.engine.game.state import (
    CAP,
    CYCLE,
    NOBODY,
    PLAYING,
    WON,
    Game,
    OptionalBeliefs,
    Params,
    SeatBeliefs,
    card_at,
    first,
    players,
    read_params,
)
from krig_env.engine.games import Games
from krig_env.engine.params import WORDS, is_usual
from krig_env.engine.scripted.policies import choose

OUTCOME = np.dtype(
    [(name, "i8") for name in ("end", "winner", "rounds", "wars", "cycle_length", "ran_out")]
    + [("alive", "i8")]  # a bit for each seat that is still in
)
BETWEEN_STOPS = 4096  # rounds; looking at `stop` in every one would cost a tenth of the speed
GAME, MARK, OPENING = range(3)  # the three records that a search for cycles needs


def play_series(
    games: Games, seed: int, first: int, count: int, stop: Bools, *, long: bool = False
) -> Records:
    """The outcomes of `count` games from number `first`, or of those done when `stop[0]` is set.

    `games` has three games, and the last one played stays in row 0. In a `long` series it pays to
    compile any rules as constants.
    """
    outcomes = np.empty(count, OUTCOME)
    games._state["seed"], games._state["number"] = seed, first
    fixed = WORDS if long or is_usual(games.rules) else ()
    return outcomes[: play_games(*games._arrays, outcomes, stop, fixed=fixed)]


def play_orders(rules: Rules, deal: Sequence[Sequence[int]]) -> Records:
    """The outcomes of every order of a deal's cards, in piles of those sizes."""
    games, stop = Games(rules, 3, deal=[[*pile] for pile in deal]), np.zeros(1, bool)
    orders = [*permutations(card for pile in deal for card in pile)]
    outcomes, dealt = np.empty((len(orders), 1), OUTCOME), games._setup["deal"][0, : len(orders[0])]
    play = play_games.unchecked(*games._arrays, outcomes[0], stop)
    for outcome, dealt[:] in zip(outcomes, orders, strict=True):
        play(*games._arrays, outcome, stop)
    return outcomes[:, 0]


def outcomes_of(games: Games) -> Records:
    """How each game stands."""
    report(games._state, games._setup, None, outcomes := np.empty(len(games), OUTCOME))
    return outcomes


@Kernel
def play_games(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, outcomes: Records, stop: Bools
) -> int:
    """Play one game for each outcome, numbered on from `games[GAME].number`.

    Another thread may set `stop[0]`. Returns the number of games that were finished.
    """
    params = read_params(packed)
    game, seat_beliefs = games[GAME], row(beliefs, GAME)
    for i in range(len(outcomes)):
        start(game, params, seat_beliefs)
        if params.can_cycle:
            copy_record(games[OPENING], game)
        span, repeated, cycle_length = 256, False, 0
        while game.end == PLAYING and not repeated and not stop[0]:  # Brent's method
            if params.can_cycle:
                copy_record(games[MARK], game)
            repeated = play_rounds(game, params, seat_beliefs, span, games[MARK], stop)
            span *= 2
        if beliefs is None and params.can_cycle and (repeated or game.end == CAP):
            cycle_length = first_repeat(games, params, repeated, stop)
        if stop[0]:
            return i
        write_outcome(game, outcomes[i], cycle_length)
        game.number += U64(1)
    return len(outcomes)


@Kernel
def report(games: Sequence[Game], _setup: Records, _notes: None, outcomes: Records) -> None:
    """Write how each game stands."""
    for i in range(len(games)):
        write_outcome(games[i], outcomes[i], 0)


@inline
def write_outcome(game: Game, outcome: np.void, cycle_length: int) -> None:
    outcome["end"], outcome["rounds"], outcome["wars"] = game.end, game.rounds, game.wars
    outcome["winner"] = first(game.alive) if game.end == WON else NOBODY
    outcome["alive"] = game.alive
    outcome["cycle_length"], outcome["ran_out"] = cycle_length, game.ran_out == game.layers


@inline
def play_rounds(
    game: Game, params: Params, beliefs: SeatBeliefs, most: int, mark: Game, stop: Bools
) -> bool:
    """Play up to `most` rounds. If the game can cycle, stop with True at the piles of `mark`."""
    while most > 0 and game.end == PLAYING and not stop[0]:
        left = min(most, BETWEEN_STOPS)
        most -= left
        while left > 0 and game.end == PLAYING:
            play_round(game, params, beliefs)
            left -= 1
            if params.can_cycle and game.layer == 0 and same_piles(game, mark, params):
                return True
    return False


@inline
def play_round(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    opened = beliefs is None and len(game.top) == 2
    if beliefs is None and opened:
        choose(game, params, None)
        open_round(game, params)
    while game.end == PLAYING and (game.layer > 0 or not opened):
        choose(game, params, beliefs)
        play_layer(game, params, beliefs)
        opened = True


@inline
def same_piles(game: Game, other: Game, params: Params) -> bool:
    for seat in range(players(game, params)):
        if game.count[seat] != other.count[seat]:
            return False
        for place in range(game.count[seat]):
            if card_at(game, seat, place) != card_at(other, seat, place):
                return False
    return True


@compiled
def reaches(game: Game, params: Params, most: int, mark: Game, stop: Bools) -> bool:
    """`play_rounds`, compiled once for all its rarer uses."""
    return play_rounds(game, params, None, most, mark, stop)


@inline
def first_repeat(games: Sequence[Game], params: Params, repeated: bool, stop: Bools) -> int:
    """Put a game that came back to its mark, or met the cap, at its first repeat if it has one.

    Returns the cycle's length, or 0 for a game that stays capped.
    """
    game, mark, trailer = games[GAME], games[MARK], games[OPENING]
    if not repeated:
        # If any piles have repeated by now, these lie on the cycle and will be back as soon.
        copy_record(mark, game)
        game.end = PLAYING
        if not reaches(game, params, params.max_rounds, mark, stop):
            copy_record(game, mark)
            return 0
    # Start again with two games, one a cycle ahead. They first meet at the first repeat.
    length = game.rounds - mark.rounds
    copy_record(game, trailer)
    met = reaches(game, params, length, trailer, stop)
    while not met and game.end == PLAYING and not stop[0]:
        reaches(trailer, params, 1, mark, stop)
        met = reaches(game, params, 1, trailer, stop)
    if not met:
        return 0
    game.end = CYCLE
    return length
