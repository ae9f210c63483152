"""Whole games between scripted policies, with an exact search for cycles."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from krig_env.engine.compiler.arrays import U64, Bools, Records
from krig_env.engine.compiler.jit import Kernel, compiled, copy_record, inline, row
from krig_env.engine.flow import open_round, play_layer, start
from krig_env.engine.game.setup import WORDS, is_usual
from krig_env.engine.game.state import (
    CAP,
    CYCLE,
    NOBODY,
    PLAYING,
    WON,
    AllNotes,
    Game,
    SeatNotes,
    Setup,
    card_at,
    first,
    players,
    read,
)
from krig_env.engine.games import Games
from krig_env.engine.players.scripts import choose
from krig_env.rules import Rules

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
    games: Sequence[Game], setup: Records, notes: AllNotes, outcomes: Records, stop: Bools
) -> int:
    """Play one game for each outcome, numbered on from `games[GAME].number`.

    Another thread may set `stop[0]`. Returns the number of games that were finished.
    """
    rules = read(setup)
    game, seat_notes = games[GAME], row(notes, GAME)
    for i in range(len(outcomes)):
        start(game, rules, seat_notes)
        if rules.can_cycle:
            copy_record(games[OPENING], game)
        span, repeated, cycle_length = 256, False, 0
        while game.end == PLAYING and not repeated and not stop[0]:  # Brent's method
            if rules.can_cycle:
                copy_record(games[MARK], game)
            repeated = play_rounds(game, rules, seat_notes, span, games[MARK], stop)
            span *= 2
        if notes is None and rules.can_cycle and (repeated or game.end == CAP):
            cycle_length = first_repeat(games, rules, repeated, stop)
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
    game: Game, rules: Setup, notes: SeatNotes, most: int, mark: Game, stop: Bools
) -> bool:
    """Play up to `most` rounds. If the game can cycle, stop with True at the piles of `mark`."""
    while most > 0 and game.end == PLAYING and not stop[0]:
        left = min(most, BETWEEN_STOPS)
        most -= left
        while left > 0 and game.end == PLAYING:
            play_round(game, rules, notes)
            left -= 1
            if rules.can_cycle and game.layer == 0 and same_piles(game, mark, rules):
                return True
    return False


@inline
def play_round(game: Game, rules: Setup, notes: SeatNotes) -> None:
    opened = notes is None and len(game.top) == 2
    if notes is None and opened:
        choose(game, rules, None)
        open_round(game, rules)
    while game.end == PLAYING and (game.layer > 0 or not opened):
        choose(game, rules, notes)
        play_layer(game, rules, notes)
        opened = True


@inline
def same_piles(game: Game, other: Game, rules: Setup) -> bool:
    for seat in range(players(game, rules)):
        if game.count[seat] != other.count[seat]:
            return False
        for place in range(game.count[seat]):
            if card_at(game, seat, place) != card_at(other, seat, place):
                return False
    return True


@compiled
def reaches(game: Game, rules: Setup, most: int, mark: Game, stop: Bools) -> bool:
    """`play_rounds`, compiled once for all its rarer uses."""
    return play_rounds(game, rules, None, most, mark, stop)


@inline
def first_repeat(games: Sequence[Game], rules: Setup, repeated: bool, stop: Bools) -> int:
    """Put a game that came back to its mark, or met the cap, at its first repeat if it has one.

    Returns the cycle's length, or 0 for a game that stays capped.
    """
    game, mark, trailer = games[GAME], games[MARK], games[OPENING]
    if not repeated:
        # If any piles have repeated by now, these lie on the cycle and will be back as soon.
        copy_record(mark, game)
        game.end = PLAYING
        if not reaches(game, rules, rules.max_rounds, mark, stop):
            copy_record(game, mark)
            return 0
    # Start again with two games, one a cycle ahead. They first meet at the first repeat.
    length = game.rounds - mark.rounds
    copy_record(game, trailer)
    met = reaches(game, rules, length, trailer, stop)
    while not met and game.end == PLAYING and not stop[0]:
        reaches(trailer, rules, 1, mark, stop)
        met = reaches(game, rules, 1, trailer, stop)
    if not met:
        return 0
    game.end = CYCLE
    return length
