"""`Lookahead`: games of two seats that, in each step, also try every other pair of slots."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.checks import check_memory
from krig_env.engine.flow import advance
from krig_env.engine.games import Games
from krig_env.engine.hands import real_slot
from krig_env.engine.jit import Kernel, copy_record, inline
from krig_env.engine.layer import chosen
from krig_env.engine.overview import overview_width, write_overview
from krig_env.engine.rewards import pay, potential
from krig_env.engine.scripts import OUTSIDE, choose
from krig_env.engine.state import PLAYING, Floats, Game, Ints, Notes, Records, Setup, read
from krig_env.rules import Rules


class Branches(NamedTuple):
    """Where a step could have led. Tables are (games, seat 0's slots, seat 1's slots).

    A branch goes on to the next choice or to the game's end, with the chance of the real game.
    """

    games: Ints  # those in which a seat had a choice; the next five have a row for each
    before: Floats  # its overview
    potentials: Floats  # seat 0's, of the shaped reward
    chances: Floats  # of seat 1's slots; where it is watched, 1 for each card
    pays: Floats  # a table of what seat 0 is paid where the game ends, and 0 elsewhere
    taken: Ints  # the place in the flat tables of what was laid
    places: Ints  # the places of the branches that go on
    after: Floats  # and their overviews


class Lookahead(Games):
    """After each `step`, `branches` has what it tried. The next step writes over them."""

    branches: Branches

    def __init__(self, rules: Rules, size: int, **keywords: Any) -> None:
        assert rules.players == 2
        super().__init__(rules, size, **keywords)
        self.remember()
        hand, width = rules.hand, overview_width(rules)
        check_memory(f"looking ahead in {size:,} games", 4 * size * (hand**2 + 1) * width)
        self._answers = np.zeros((size, hand), np.float32)
        self._sorted = np.full(size, self.sight.sort_hand)
        shapes = (size, width), size, (size, hand), (size, hand, hand), (size * hand**2, width)
        *floats, after = (np.zeros(shape, np.float32) for shape in shapes)
        games, taken, places = (np.zeros(n, np.int64) for n in (size, size, size * hand**2))
        self._room: tuple[Any, ...] = games, *floats, taken, places, after

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Ints | Floats) -> None:
        super()._take(seat, rows, sort_hand, answer)
        slots = np.arange(self.rules.hand)
        self._answers[rows] = answer if answer.ndim == 2 else answer[:, None] == slots
        self._sorted[rows] = sort_hand

    def _lay(self, slots: Ints, *outputs: Any) -> int:
        assert self._notes is not None
        spare = np.empty_like(self._state[:1]), np.empty_like(self._notes[0])
        given = slots, self._answers, self._sorted
        games, ways = branch_games(*self._arrays, *spare, *given, *self._room, fixed=self._fixed)
        *of_games, places, after = self._room
        self.branches = Branches._make(
            [*(x[:games] for x in of_games), places[:ways], after[:ways]]
        )
        return super()._lay(slots, *outputs)


@Kernel
def branch_games(
    games: Sequence[Game],
    setup: Records,
    notes: Sequence[Sequence[Notes]],
    spare: Sequence[Game],
    spare_notes: Sequence[Notes],
    slots: Ints,
    answers: Floats,
    is_sorted: Ints,
    listed: Ints,
    before: Floats,
    potentials: Floats,
    chances: Floats,
    pays: Floats,
    taken: Ints,
    places: Ints,
    after: Floats,
) -> tuple[int, int]:
    """Fill the arrays of `Branches`. Returns how many games and branches that go on they have."""
    rules, n, ways, copy = read(setup), 0, 0, spare[0]
    for i in range(len(games)):
        game = games[i]
        if not has_choice(game):
            continue
        for seat in range(rules.watched):
            shown = slots[i * rules.watched + seat]
            game.slot[seat] = real_slot(game, rules, seat, shown, rules.sort_hand)
        choose(game, rules, notes[i])
        scripted = rules.watched == 1 and game.script[1] > OUTSIDE
        listed[n], potentials[n] = i, potential(game, rules, 0) if rules.shaped else 0.0
        write_overview(game, rules, notes[i], before[n])
        for b in range(rules.hand):
            chances[n, b] = b == chosen(game, 1) if scripted else answers[i, b]
            if rules.watched == 2:
                chances[n, b] = b < max(1, game.hand[1])
            for a in range(rules.hand):
                pays[n, a, b], place = 0, (n * rules.hand + a) * rules.hand + b
                if a >= max(1, game.hand[0]) or chances[n, b] == 0:
                    continue
                copy_record(copy, game)
                copy.slot[0] = real_slot(game, rules, 0, a, rules.sort_hand)
                copy.slot[1] = real_slot(game, rules, 1, b, is_sorted[i] and not scripted)
                if chosen(copy, 0) == chosen(game, 0) and chosen(copy, 1) == chosen(game, 1):
                    taken[n] = place
                play_to_a_choice(copy, rules, spare_notes, notes[i])
                if copy.end == PLAYING:
                    write_overview(copy, rules, spare_notes, after[ways])
                    places[ways], ways = place, ways + 1
                else:
                    pays[n, a, b] = pay(copy, rules, 0)
        n += 1
    return n, ways


@inline
def has_choice(game: Game) -> bool:
    return game.end == PLAYING and max(game.hand[0], game.hand[1]) > 1


@inline
def play_to_a_choice(
    game: Game, rules: Setup, notes: Sequence[Notes], first_notes: Sequence[Notes]
) -> None:
    for seat in range(2):
        copy_record(notes[seat], first_notes[seat])
    while True:
        advance(game, rules, notes)
        if game.end != PLAYING or has_choice(game):
            return
