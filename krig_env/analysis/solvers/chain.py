"""Markov chains that may never end.

Some games are best played by waiting a hundred million layers for a rare mistake, so that a layer
gains less than a float can show beside 1. So `Values` are sums of two floats, and we work with the
differences between neighbouring nodes.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from krig_env.analysis.solvers.equations import Equations, Solver
from krig_env.analysis.solvers.graph import Graph
from krig_env.engine import Bools, Floats, Ints

Values = Floats  # (2, nodes): each node's value, and under it what rounding took from that

SURE_TO_END = 1 - 1e-12  # a probability above this is 1 but for rounding


class Outcome(NamedTuple):
    """How a game that starts in the root turns out.

    Attributes:
        probabilities: Of each ending.
        endless: The probability that it never ends.
        mean_rounds: Over the games that end, or None if none does.
    """

    probabilities: Floats
    endless: float
    mean_rounds: float | None


def start_values(graph: Graph, payoffs: Floats, sweeps: int = 0) -> Values:
    """Make a first guess at the nodes' values.

    Args:
        graph: The game.
        payoffs: The value of each ending.
        sweeps: Rounds of value iteration that maximise over each node's rows, starting from 0.

    Returns:
        Values that are right at the endings.
    """
    values = np.zeros((2, graph.nodes))
    values[0, : graph.endings] = payoffs
    first_rows = graph.first_rows[graph.root : -1]
    for _ in range(sweeps):
        values[0, graph.root :] = np.maximum.reduceat(graph.moves @ values[0], first_rows)
    return values


def advantages(moves: sparse.csr_array, nodes: Ints, values: Values) -> Floats:
    """Compute how much each move changes the value, on average.

    Args:
        moves: (rows, all nodes): the probability of each next node.
        nodes: The node that each row leaves from.
        values: The value of every node.

    Returns:
        For each row, the mean of the next node's value less that of its own.
    """
    sources = np.repeat(nodes, np.diff(moves.indptr))
    changes = sum(part[moves.indices] - part[sources] for part in values)
    return np.add.reduceat(moves.data * changes, moves.indptr[:-1])


class Chain:
    """The game once all choices are made.

    Args:
        steps: The probability of each next node, with one row for each node past the endings.
        endings: The number of endings, which is also the number of the root.
        discount: Each step divides the value by 1 + this.
    """

    def __init__(self, steps: sparse.csr_array, endings: int, discount: float = 0) -> None:
        self._endings = endings
        self._discount = discount
        self._can_end = _can_end(steps, endings)
        # Only nodes that can reach an ending enter the equations, which makes them regular.
        self._nodes = np.flatnonzero(self._can_end)[endings:]
        self._steps = steps[self._nodes - endings]
        onward = self._steps[:, self._nodes] / (1 + discount)
        self._equations = Equations(onward, forced=np.diff(self._steps.indptr) == 1)

    def values(self, guess: Values, precision: float = 1e-15) -> Values:
        """Compute each node's expected payoff. Endless play is worth 0.

        Args:
            guess: Values that are right at the endings. The nearer the rest are, the quicker.
            precision: The largest correction that may be left undone.

        Returns:
            New values.
        """
        values = guess * self._can_end
        nodes = self._nodes

        def correct(solve: Solver) -> float:
            residual = advantages(self._steps, nodes, values) - self._discount * values[0, nodes]
            change = solve(residual / (1 + self._discount))
            high = values[0, nodes]
            low = values[1, nodes] + change
            total = high + low
            values[0, nodes] = total
            values[1, nodes] = low - (total - high)
            return np.abs(change).max()

        if len(nodes):
            self._equations.refine(correct, precision)
        return values

    def outcome(self, opens_round: Bools) -> Outcome:
        """Work out how a game from the root ends.

        Args:
            opens_round: For each node, whether a round begins there.

        Returns:
            The probabilities and the mean length.
        """
        visits = self._visits()
        probabilities = (visits @ self._steps[:, : self._endings]).clip(0, 1)
        rounds = visits * opens_round[self._nodes]
        endless = 0.0
        if not self._can_end.all():
            one_at_endings = np.zeros((2, len(self._can_end)))
            one_at_endings[0, : self._endings] = 1
            will_end = self.values(one_at_endings)[0]
            rounds *= will_end[self._nodes]  # count the rounds of games that end, and no others
            if will_end[self._endings] < SURE_TO_END:
                endless = float(1 - will_end[self._endings])
        mean_rounds = float(rounds.sum() / probabilities.sum()) if probabilities.any() else None
        return Outcome(probabilities, endless, mean_rounds)

    def _visits(self) -> Floats:
        """Return how often a game from the root is expected to pass each node that can end."""
        is_root = self._nodes == self._endings
        visits = np.zeros(len(self._nodes))

        def correct(solve: Solver) -> float:
            change = solve(is_root + (visits @ self._steps)[self._nodes] - visits)
            visits[:] += change
            return np.abs(change).sum() / max(1, visits.sum()) ** 2

        if is_root.any():
            self._equations.refine(correct, 1e-11, transposed=True)
        return visits


def _can_end(steps: sparse.csr_array, endings: int) -> Bools:
    """Return whether each node can reach an ending, by one search backwards from ending 0."""
    nodes = steps.shape[1]
    endings_to_first = sparse.eye_array(1, nodes, format="csr")[[0] * endings]
    backwards = sparse.vstack([endings_to_first, steps]).T
    reached = np.zeros(nodes, bool)
    reached[breadth_first_order(backwards, 0, return_predecessors=False)] = True
    return reached
