"""`Lookahead`: a batch for training, which tries every slot before it steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.jit import Kernel
from krig_env.engine.game.hands import position
from krig_env.engine.game.layer import chosen
from krig_env.engine.game.rewards import potential
from krig_env.engine.game.state import PLAYING, AllBeliefs, Game, read_params
from krig_env.engine.games import Games
from krig_env.engine.scripted.policies import OUTSIDE
from krig_env.search.branches import branch
from krig_env.search.global_state import global_state_width, write_global_state


class Asked(NamedTuple):
    """The games in which there was a choice in a step of `Lookahead`, from seat 0's side."""

    games: Ints  # (n,)
    before: Floats  # (n, width): the overview
    potentials: Floats  # (n,): of the shaped reward
    chances: Floats  # (n, slots): the other's, or 1 for each card if it is watched
    taken: Ints  # (n,): where what was laid is in the flat `Branches.pays`


class Lookahead(Games):
    """A batch of two seats. After a `step`, `tried` has what was asked and its branches."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.remember()
        self._answers = np.zeros((len(self), self.rules.hand), np.float32)
        self._sorted = np.full(len(self), self.obs_spec.sort_hand)

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Any, lays: bool = True) -> Ints:
        self._answers[rows] = answer if answer.ndim == 2 else np.eye(self.rules.hand)[answer]
        self._sorted[rows] = sort_hand
        return super()._take(seat, rows, sort_hand, answer, lays)

    def _lay(self, slots: Ints, *outputs: Any) -> int:
        games = self._state
        choice = np.maximum(*games["hand"].T[:2]) > 1
        rows = np.flatnonzero(choice & (games["end"] == PLAYING))
        self.settle(slots)
        before = np.empty((len(rows), global_state_width(self.rules)), np.float32)
        potentials, is_sorted = np.empty(len(rows), np.float32), self._sorted[rows]
        asked = Asked(rows, before, potentials, self._answers[rows], np.empty_like(rows))
        note_choices(*self._arrays, is_sorted, asked, fixed=self._fixed)
        self.tried = asked, branch(self, rows, 0, asked.chances, is_sorted)
        return super()._lay(slots, *outputs)


@Kernel
def note_choices(
    games: Sequence[Game], packed: Records, beliefs: AllBeliefs, is_sorted: Bools, asked: Asked
) -> None:
    params = read_params(packed)
    for k, i in enumerate(asked.games):
        game, a, b = games[i], chosen(games[i], 0), chosen(games[i], 1)
        asked.potentials[k] = potential(game, params, 0) if params.shaped else 0.0
        write_global_state(game, params, beliefs[i], 0, asked.before[k])
        a = position(game, params, 0, a) if params.sort_hand else a
        b = position(game, params, 1, b) if is_sorted[k] else b
        asked.taken[k] = (k * params.hand + a) * params.hand + b
        for slot in range(params.hand):
            if params.num_agents == 2:
                asked.chances[k, slot] = slot < max(1, game.hand[1])
            elif game.script[1] > OUTSIDE:
                asked.chances[k, slot] = slot == b
        asked.chances[k, b] = max(asked.chances[k, b], 1e-30)  # an empty slot may have led to it
