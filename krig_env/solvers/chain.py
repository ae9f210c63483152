"""Markov chains that may never end, and one seat's best choices in them.

Some games are best played by waiting a hundred million layers for a rare mistake, so that a layer
gains less than a float can show beside 1. So `Values` are sums of two floats, and we work with the
differences between neighbouring nodes.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from krig_env.engine import Bools, Floats, Ints
from krig_env.solvers.equations import Equations, Solver
from krig_env.solvers.graph import Graph, Progress

Values = Floats  # of shape (2, nodes): a node's value, and what rounding took from it


def start_values(graph: Graph, pay: Floats, sweeps: int = 0) -> Values:
    """What each ending pays, and for the other nodes the most that `sweeps` moves can bring."""
    values, endings = np.zeros((2, graph.nodes)), graph.endings
    values[0, :endings] = pay
    for _ in range(sweeps):
        values[0, endings:] = np.maximum.reduceat(
            graph.moves @ values[0], graph.first_rows[endings:-1]
        )
    return values


def gains(moves: sparse.csr_array, nodes: Ints, values: Values) -> Floats:
    """For each row of `moves`, the mean change in value on leaving its node by it."""
    sources = np.repeat(nodes, np.diff(moves.indptr))
    changes = sum(part[moves.indices] - part[sources] for part in values)
    return np.add.reduceat(moves.data * changes, moves.indptr[:-1])


class Chain:
    """The game once all choices are made: `steps` has a row for each node past the endings."""

    def __init__(self, steps: sparse.csr_array, endings: int, discount: float = 0) -> None:
        to_first = sparse.eye_array(1, steps.shape[1], format="csr")[[0] * endings]
        backwards = sparse.vstack([to_first, steps]).T
        self.can_end = np.zeros(steps.shape[1], bool)
        self.can_end[breadth_first_order(backwards, 0, return_predecessors=False)] = True
        # Only nodes that can reach an ending enter the equations, which makes them regular.
        self.nodes = np.flatnonzero(self.can_end)[endings:]
        self.steps, self.endings, self.discount = steps[self.nodes - endings], endings, discount
        onward = self.steps[:, self.nodes] / (1 + discount)
        self.equations = Equations(onward, np.diff(self.steps.indptr) == 1)

    def values(self, guess: Values, precision: float = 1e-15) -> Values:
        """Each node's mean pay, from a guess that is right for the endings. Endless play pays 0."""
        values, nodes = guess * self.can_end, self.nodes

        def correct(solve: Solver) -> float:
            error = gains(self.steps, nodes, values) - self.discount * values[0, nodes]
            change = solve(error / (1 + self.discount))
            high, low = values[0, nodes], values[1, nodes] + change
            values[0, nodes] = total = high + low
            values[1, nodes] = low - (total - high)
            return np.abs(change).max()

        if len(nodes):
            self.equations.refine(correct, precision)
        return values

    def outcome(self, opens_round: Bools) -> tuple[Floats, float, float | None]:
        """From the root: the chance of each ending and of none, and the mean rounds to one."""
        start, visits = self.nodes == self.endings, np.zeros(len(self.nodes))

        def correct(solve: Solver) -> float:
            change = solve(start + (visits @ self.steps)[self.nodes] - visits)
            visits[:] += change
            return np.abs(change).sum() / max(1, visits.sum()) ** 2

        if start.any():
            self.equations.refine(correct, 1e-11, transposed=True)
        chances = (visits @ self.steps[:, : self.endings]).clip(0, 1)
        rounds, endless = visits * opens_round[self.nodes], 0.0
        if not self.can_end.all():
            will_end = np.zeros((2, len(self.can_end)))
            will_end[0, : self.endings] = 1
            will_end = self.values(will_end)[0]
            rounds *= will_end[self.nodes]
            endless = 1 - will_end[self.endings] if will_end[self.endings] < 1 - 1e-12 else 0.0
        return chances, endless, rounds.sum() / chances.sum() if chances.any() else None


def best_reply(
    graph: Graph, values: Values, progress: Progress, better: float = 1e-14
) -> tuple[Chain, Ints, Values]:
    """The row of each node that pays most in the end, by policy iteration, with chain and values.

    `values` has the endings' pay, and a guess for the rest. A choice changes only for a gain of
    `better`, so no node is tempted into a loop that never ends. For the same reason it would never
    find such a loop where all else loses, so it starts in one wherever it can.
    """
    counts = np.diff(graph.first_rows)[graph.endings :]
    chosen, free = graph.first_rows[graph.endings : -1].copy(), np.flatnonzero(counts > 1)
    rows = chosen[free, None] + np.arange(counts.max()) % counts[free, None]
    each = np.arange(len(free))
    if values.min() < 0:
        stalls = _stalling(graph)[rows]
        ranking = np.where(stalls, np.inf, (graph.moves @ values[0])[rows])
        chosen[free] = rows[each, ranking.argmax(axis=1)]
    while True:
        progress(f"solving {graph.nodes:,} nodes")
        chain = Chain(graph.moves[chosen], graph.endings)
        values = chain.values(values, better)
        gain = gains(graph.moves, graph.owners, values)
        options = gain[rows]
        most = options.max(axis=1)
        best = rows[
            each, (options >= most[:, None] - better / 10).argmax(axis=1)
        ]  # first of equals
        improves = most > gain[chosen[free]] + better
        if not improves.any():
            return chain, chosen, values
        chosen[free[improves]] = best[improves]


def _stalling(graph: Graph) -> Bools:
    """Whether each row lets the chooser keep the game from ever ending."""
    must_end = np.arange(graph.nodes) < graph.endings
    while True:
        stalls = graph.moves @ must_end == 0
        before, must_end = must_end, np.bincount(graph.owners, stalls, graph.nodes) == 0
        if (must_end == before).all():
            return stalls
