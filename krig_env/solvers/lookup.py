"""A solver's policy: it finds the node that a "full" observation shows, and looks up its answer."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules, check_same_game
from krig_env.engine import Floats, Ints, width
from krig_env.solvers.numbering import Numbering
from krig_env.solvers.tree import as_held


class SolvedPolicy:
    """Takes one observation or a batch, and needs no masks.

    `answers` has a table for seat 0, and maybe for seat 1: by node a slot, or the probabilities for
    the sorted hand. An observation does not tell its seat, so seat 0's table is tried first. Play
    never leaves that table once it is in it, so each node's promise holds whoever sits there.
    """

    observation = "full"
    thread_safe = True

    def __init__(self, numbering: Numbering, answers: Sequence[Ints | Floats], sorts: bool) -> None:
        self.sorts = sorts  # as an equilibrium does, which reads less than all that it is shown
        self.rules, self.numbering, self.answers = numbering.tree.rules, numbering, answers

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(deepcopy(state))  # a cluster's unpickled arrays may be read-only

    def __repr__(self) -> str:
        return f"<a policy solved for {self.rules}>"

    def check_rules(self, rules: Rules) -> None:
        check_same_game(self.rules, rules, "this policy is solved for")

    def __call__(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Ints | Floats:
        seen = np.asarray(observations, np.float32)
        if seen.ndim not in (1, 2) or seen.shape[-1] != width(self.rules, "full"):
            raise KrigValueError("a solved policy needs observation='full', under the solved rules")
        if not (np.abs(seen) <= 1).all():
            raise KrigValueError("a solved policy needs raw observations, which lie from -1 to 1")
        batch, tree, first = np.atleast_2d(seen), self.numbering.tree, self.answers[0]
        answers, rows = first[[0] * len(batch)], np.arange(len(batch))  # as at an ending: slot 0
        for seat, table in enumerate(self.answers):
            nodes, going_on = tree.shown(batch[rows], seat)
            hands, numbers = tree.options(nodes)[0][:, seat], self.numbering.find(nodes)
            decides = going_on & hands[:, 1:].any(axis=1)
            found = decides & (numbers >= 0)
            known = table[numbers[found]]
            if known.ndim == 2:
                known = as_held(known.astype(float), hands[found])
            answers[rows[found]] = known
            if not len(rows := rows[decides & ~found]):
                return answers if seen.ndim == 2 else answers[0]
        raise KrigValueError(
            "this position cannot arise from the solved deal and opponents. If the env sorts its "
            "hand, make it with sort_hand=False: a solved policy reads the hand as it is held"
        )
