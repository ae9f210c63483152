"""Whole games between scripted policies, in one call, with an exact search for cycles."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from krig_env.core.rules import Piles, Rules
from krig_env.engine import features
from krig_env.engine.compiler import (
    U64,
    Bools,
    Ints,
    Kernel,
    Records,
    Variant,
    compiled,
    copy_record,
    inline,
    optional,
    row,
)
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
from krig_env.engine.params import STATIC_RULES, constants, is_usual
from krig_env.engine.scripted.policies import choose

OUTCOME = np.dtype(
    [
        ("end", "i8"),
        ("winner", "i8"),
        ("rounds", "i8"),
        ("wars", "i8"),
        ("cycle_length", "i8"),
        ("ran_out", "i8"),  # whether it ended with a seat that had no card for a war
        ("alive", "i8"),  # a bit for each seat that is still in
    ]
)
ROUNDS_BETWEEN_STOPS = 4096  # looking at `stop` in every round would cost a tenth of the speed
FIRST_SPAN = 256  # rounds, of the search for a cycle
SERIES_ROWS = 3
GAME, MARK, OPENING = range(SERIES_ROWS)  # the records that a search for cycles needs


def play_series(
    games: Games, seed: int, first: int, count: int, stop: Bools, *, long: bool = False
) -> Records:
    """Play games of one seed to their ends, one after the other.

    Args:
        games: `SERIES_ROWS` games with scripted policies. The last one played stays in row 0.
        seed: The seed.
        first: The number of the first game.
        count: How many to play.
        stop: Another thread may set `stop[0]` to end the series early.
        long: Whether so many series follow that it pays to compile any rules as constants.

    Returns:
        An `OUTCOME` for each game that was finished.
    """
    outcomes = np.empty(count, OUTCOME)
    games.state["seed"] = seed
    games.state["number"] = first
    static = STATIC_RULES if long or is_usual(games.rules) else ()
    variant = Variant(_features(games), constants(games.params, static))
    finished = play_games(*games.arrays, outcomes, stop, variant=variant)
    games.state["is_logged"] = False
    return outcomes[:finished]


def play_orders(rules: Rules, deal: Sequence[Sequence[int]]) -> Records:
    """Return the `OUTCOME` of every order of a deal's cards, in piles of those sizes."""
    piles: Piles = [list(pile) for pile in deal]
    games = Games(rules, SERIES_ROWS, deal=piles, keeps_log=False)
    stop = np.zeros(1, bool)
    orders = list(permutations(card for pile in deal for card in pile))
    outcomes = np.empty((len(orders), 1), OUTCOME)
    play = play_games.machine_code(
        *games.arrays, outcomes[0], stop, variant=Variant(_features(games))
    )
    dealt = games.params["deal"][0]
    for outcome, order in zip(outcomes, orders, strict=True):
        dealt[: len(order)] = order
        play(*games.arrays, outcome, stop)
    return outcomes[:, 0]


def _features(games: Games) -> frozenset[str]:
    return games.features | {features.CYCLES} if games.rules.can_cycle else games.features


def outcomes_of(games: Games) -> Records:
    """Return how each game stands, as an `OUTCOME`."""
    outcomes = np.empty(len(games), OUTCOME)
    list_outcomes(games.state, outcomes)
    return outcomes


def deals_of(games: Games, seed: int, first: int, count: int) -> Ints:
    """Return the piles that some games of a seed start with.

    Args:
        games: Any batch with their rules and deal.
        seed: The seed.
        first: The number of the first game.
        count: How many.

    Returns:
        Cards as int8, of shape (games, seats, cards), top first and with 0 after a pile's last.
    """
    dealt = Games(games.rules, count, deal=games.deal, shuffle=games.shuffle, keeps_log=False)
    dealt.start(seed, np.uint64(first) + np.arange(count, dtype=np.uint64))
    longest = dealt.params["pile_sizes"].max()
    return dealt.state["cards"][:, : games.rules.players, :longest].copy()


@Kernel
def play_games(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, outcomes: Records, stop: Bools
) -> int:
    """Play a game for each outcome, numbered on from `games[GAME]`. Return how many were finished.

    A cycle is found by Brent's method: mark the piles, play a span of rounds, and double the span.
    """
    params = read_params(packed)
    game = games[GAME]
    seat_beliefs = row(beliefs, GAME)
    for i in range(len(outcomes)):
        start(game, params, seat_beliefs)
        if params.can_cycle:
            copy_record(games[OPENING], game)
        span = FIRST_SPAN
        repeated = False
        while game.end == PLAYING and not repeated and not stop[0]:
            if params.can_cycle:
                copy_record(games[MARK], game)
            repeated = play_rounds(game, params, seat_beliefs, span, games[MARK], stop)
            span *= 2
        cycle_length = 0
        if beliefs is None and params.can_cycle and (repeated or game.end == CAP):
            cycle_length = first_repeat(games, params, repeated, stop)
        if stop[0]:
            return i
        write_outcome(game, outcomes[i], cycle_length)
        game.number += U64(1)
    return len(outcomes)


@Kernel
def list_outcomes(games: Sequence[Game], outcomes: Records) -> None:
    """Write how each game stands."""
    for i in range(len(games)):
        write_outcome(games[i], outcomes[i], 0)


@inline
def write_outcome(game: Game, outcome: np.void, cycle_length: int) -> None:
    """Write how one game stands."""
    outcome["end"] = game.end
    outcome["winner"] = first(game.alive) if game.end == WON else NOBODY
    outcome["rounds"] = game.rounds
    outcome["wars"] = game.wars
    outcome["cycle_length"] = cycle_length
    outcome["ran_out"] = game.ran_out == game.layers
    outcome["alive"] = game.alive


@inline
def play_rounds(
    game: Game, params: Params, beliefs: SeatBeliefs, most: int, mark: Game, stop: Bools
) -> bool:
    """Play up to `most` rounds. If the game can cycle, stop with True at the piles of `mark`."""
    while most > 0 and game.end == PLAYING and not stop[0]:
        left = min(most, ROUNDS_BETWEEN_STOPS)
        most -= left
        while left > 0 and game.end == PLAYING:
            play_round(game, params, beliefs)
            left -= 1
            if params.can_cycle and game.layer == 0 and same_piles(game, mark, params):
                return True
    return False


@inline
def play_round(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    """Play one round, with its wars."""
    is_opened = beliefs is None and len(game.top) == 2
    if beliefs is None and is_opened:
        choose(game, params, None)
        open_round(game, params)
    while game.end == PLAYING and (game.layer > 0 or not is_opened):
        choose(game, params, beliefs)
        play_layer(game, params, beliefs)
        is_opened = True


@inline
def same_piles(game: Game, other: Game, params: Params) -> bool:
    """Return whether every seat holds the same cards in two games, in the same order."""
    for seat in range(players(game, params)):
        if game.count[seat] != other.count[seat]:
            return False
        for place in range(game.count[seat]):
            if card_at(game, seat, place) != card_at(other, seat, place):
                return False
    return True


@compiled
def reaches(game: Game, params: Params, most: int, mark: Game, stop: Bools) -> bool:
    """Do `play_rounds`, compiled once for all its rarer uses."""
    return play_rounds(game, params, None, most, mark, stop)


@optional(features.CYCLES)
def first_repeat(games: Sequence[Game], params: Params, repeated: bool, stop: Bools) -> int:
    """Put a game that came back to its mark, or met the cap, at its first repeat if it has one.

    Returns the cycle's length, or 0 for a game that stays capped.
    """
    game = games[GAME]
    mark = games[MARK]
    trailer = games[OPENING]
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
