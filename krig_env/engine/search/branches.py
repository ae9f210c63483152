"""Branches: where each pair of slots leads in a game of two seats, for a critic to value."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.checks import check_memory
from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.jit import Kernel, copy_record, inline
from krig_env.engine.flow import advance
from krig_env.engine.game.hands import position, real_slot
from krig_env.engine.game.layer import chosen
from krig_env.engine.game.rewards import pay, potential
from krig_env.engine.game.state import PLAYING, EveryNote, Game, read
from krig_env.engine.games import Games
from krig_env.engine.players.scripts import OUTSIDE, choose
from krig_env.engine.search.all_cards import overview_width, write_overview


class Branches(NamedTuple):
    """A branch goes on to the next choice or to the game's end, with the chance of its game."""

    pays: Floats  # (games, own slots, the other's slots): the pay where a game ends, or else 0
    places: Ints  # (branches that go on,): where each is in the flat `pays`
    after: Floats  # (those, width): its overview

    def table(self, values: Floats) -> Floats:
        """`pays`, with a value for each branch that goes on."""
        np.put(table := self.pays.copy(), self.places, values)
        return table


def branch(games: Games, rows: Ints, seat: int, chances: Floats, is_sorted: Bools) -> Branches:
    """Try each of a seat's slots against each of the other's that has a chance in `rows`.

    The seat's are as the batch shows them, and the other's are sorted where `is_sorted`.
    """
    shape, width = (*chances.shape, chances.shape[1]), overview_width(games.rules)
    check_memory(f"looking ahead in {len(rows):,} games", 4 * chances.size * shape[2] * width)
    pays = np.zeros(shape, np.float32)
    places, after = np.empty(pays.size, np.int64), np.empty((pays.size, width), np.float32)
    spare = np.empty_like(games._state[:1]), np.empty((1, 2), games._notes_type)
    given = rows, seat, np.ascontiguousarray(chances > 0), is_sorted
    ways = branch_games(*games._arrays, *spare, *given, pays, places, after, fixed=games._fixed)
    return Branches(pays, places[:ways], after[:ways])


@Kernel
def branch_games(
    games: Sequence[Game],
    setup: Records,
    notes: EveryNote,
    spare: Sequence[Game],
    spare_notes: EveryNote,
    rows: Ints,
    seat: int,
    tried: Bools,
    is_sorted: Bools,
    pays: Floats,
    places: Ints,
    after: Floats,
) -> int:
    rules, ways, copy, copied = read(setup), 0, spare[0], spare_notes[0]
    for k, i in enumerate(rows):
        for a in range(max(1, games[i].hand[seat]) * (games[i].end == PLAYING)):
            for b in range(rules.hand):
                if not tried[k, b]:
                    continue
                copy_record(copy, games[i])
                for one in range(2):
                    copy_record(copied[one], notes[i][one])
                copy.slot[seat] = real_slot(copy, rules, seat, a, rules.sort_hand)
                copy.slot[1 - seat] = real_slot(copy, rules, 1 - seat, b, is_sorted[k])
                while copy.end == PLAYING and (copy.layers == games[i].layers or forced(copy)):
                    advance(copy, rules, copied)
                if copy.end == PLAYING:
                    write_overview(copy, rules, copied, seat, after[ways])
                    places[ways], ways = (k * rules.hand + a) * rules.hand + b, ways + 1
                else:
                    pays[k, a, b] = pay(copy, rules, seat)
    return ways


@inline
def forced(game: Game) -> bool:
    return max(game.hand[0], game.hand[1]) <= 1


class Asked(NamedTuple):
    """The games in which a seat had a choice in a step of `Lookahead`, from seat 0's side."""

    games: Ints  # (n,)
    before: Floats  # (n, width): the overview
    potentials: Floats  # (n,): of the shaped reward
    chances: Floats  # (n, slots): seat 1's; where it is watched, 1 for each card
    taken: Ints  # (n,): where the pair that was laid is in the flat `Branches.pays`


class Lookahead(Games):
    """A batch for training. After each `step` it has `asked`, and the `branches` of those games."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.remember()
        self._answers = np.zeros((len(self), self.rules.hand), np.float32)
        self._sorted = np.full(len(self), self.sight.sort_hand)

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Ints | Floats) -> None:
        super()._take(seat, rows, sort_hand, answer)
        self._answers[rows] = (
            answer if answer.ndim == 2 else answer[:, None] == range(self.rules.hand)
        )
        self._sorted[rows] = sort_hand

    def _lay(self, slots: Ints, *outputs: Any) -> int:
        hands, going_on = self._state["hand"], self._state["end"] == PLAYING
        rows = np.flatnonzero((np.maximum(hands[:, 0], hands[:, 1]) > 1) & going_on)
        shapes = (len(rows), overview_width(self.rules)), len(rows)
        before, potentials = (np.zeros(shape, np.float32) for shape in shapes)
        self.asked = Asked(rows, before, potentials, self._answers[rows], np.empty_like(rows))
        is_sorted = self._sorted[rows]
        note_choices(*self._arrays, slots, is_sorted, self.asked, fixed=self._fixed)
        self.branches = branch(self, rows, 0, self.asked.chances, is_sorted)
        return super()._lay(slots, *outputs)


@Kernel
def note_choices(
    games: Sequence[Game],
    setup: Records,
    notes: EveryNote,
    slots: Ints,
    is_sorted: Bools,
    asked: Asked,
) -> None:
    rules = read(setup)
    for k, i in enumerate(asked.games):
        game = games[i]
        for seat in range(rules.watched):
            shown = slots[i * rules.watched + seat]
            game.slot[seat] = real_slot(game, rules, seat, shown, rules.sort_hand)
        choose(game, rules, notes[i])
        asked.potentials[k] = potential(game, rules, 0) if rules.shaped else 0.0
        write_overview(game, rules, notes[i], 0, asked.before[k])
        a, b = chosen(game, 0), chosen(game, 1)
        a = position(game, rules, 0, a) if rules.sort_hand else a
        b = position(game, rules, 1, b) if is_sorted[k] else b
        asked.taken[k] = (k * rules.hand + a) * rules.hand + b
        for slot in range(rules.hand):
            if rules.watched == 2:
                asked.chances[k, slot] = slot < max(1, game.hand[1])
            elif game.script[1] > OUTSIDE:
                asked.chances[k, slot] = slot == b
        asked.chances[k, b] = max(asked.chances[k, b], 1e-30)  # an empty slot may have led to it
