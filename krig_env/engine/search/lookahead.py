"""`Lookahead`: a batch for training, which tries every slot before it steps."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.jit import Kernel
from krig_env.engine.game.hands import position
from krig_env.engine.game.layer import chosen
from krig_env.engine.game.rewards import potential
from krig_env.engine.game.state import PLAYING, EveryNote, Game, players, read
from krig_env.engine.games import Games
from krig_env.engine.players.scripts import OUTSIDE
from krig_env.engine.search.all_cards import overview_width, write_overview
from krig_env.engine.search.branches import Branches, branch, branch_plainly


class Asked(NamedTuple):
    """The games in which there was a choice in a step of `Lookahead`, from one seat's side."""

    games: Ints  # (n,)
    before: Floats  # (n, width): the overview, with two seats
    potentials: Floats  # (n,): of the shaped reward
    chances: Floats  # (n, slots): the other's, or 1 for each card if it is watched; plainly (n, 1)
    taken: Ints  # (n,): where what was laid is in the flat `Branches.pays`


class Lookahead(Games):
    """A batch for training. After a `step`, `tried` has what was asked and its branches.

    With two seats that is from seat 0's side, and with more from each watched seat's.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.remember(None if self.rules.players == 2 else range(self.watched))
        self._answers = np.zeros((len(self), self.rules.hand), np.float32)
        self._sorted = np.full(len(self), self.sight.sort_hand)

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Any, lays: bool = True) -> Ints:
        self._answers[rows] = answer if answer.ndim == 2 else np.eye(self.rules.hand)[answer]
        self._sorted[rows] = sort_hand
        return super()._take(seat, rows, sort_hand, answer, lays)

    def _lay(self, slots: Ints, *outputs: Any) -> int:
        games, seats = self._state, self.rules.players
        choice = reduce(np.maximum, games["hand"].T[:seats]) > 1
        alive = games["alive"] * choice * (games["end"] == PLAYING)
        self.settle(slots)
        sides = range(1 if seats == 2 else self.watched)
        self.tried = [self._try(np.flatnonzero(alive >> seat & 1), seat) for seat in sides]
        return super()._lay(slots, *outputs)

    def _try(self, rows: Ints, seat: int) -> tuple[Asked, Branches]:
        two, is_sorted = self.rules.players == 2, self._sorted[rows]
        shapes = (len(rows), overview_width(self.rules) * two), len(rows)
        before, potentials = (np.empty(shape, np.float32) for shape in shapes)
        chances = self._answers[rows] if two else np.ones((len(rows), 1), np.float32)
        asked = Asked(rows, before, potentials, chances, np.empty_like(rows))
        note_choices(*self._arrays, seat, is_sorted, asked, fixed=self._fixed)
        if two:
            return asked, branch(self, rows, seat, chances, is_sorted)
        return asked, branch_plainly(self, rows, seat)


@Kernel
def note_choices(
    games: Sequence[Game],
    setup: Records,
    notes: EveryNote,
    seat: int,
    is_sorted: Bools,
    asked: Asked,
) -> None:
    rules = read(setup)
    for k, i in enumerate(asked.games):
        game, a, b = games[i], chosen(games[i], seat), chosen(games[i], 1)
        asked.potentials[k] = potential(game, rules, seat) if rules.shaped else 0.0
        asked.taken[k] = k * rules.hand + (position(game, rules, seat, a) if rules.sort_hand else a)
        if players(game, rules) > 2:
            continue
        write_overview(game, rules, notes[i], 0, asked.before[k])
        b = position(game, rules, 1, b) if is_sorted[k] else b
        asked.taken[k] = asked.taken[k] * rules.hand + b
        for slot in range(rules.hand):
            if rules.watched == 2:
                asked.chances[k, slot] = slot < max(1, game.hand[1])
            elif game.script[1] > OUTSIDE:
                asked.chances[k, slot] = slot == b
        asked.chances[k, b] = max(asked.chances[k, b], 1e-30)  # an empty slot may have led to it
