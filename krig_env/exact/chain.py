"""The mathematics of the solver: absorbing Markov chains, and the best choice in each state."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import bicgstab, spsolve

from krig_env.engine.state import Array
from krig_env.exact.graph import Graph

RESIDUAL = 1e-13  # relative, in each equation
BETTER = 1e-10  # what a choice must gain to replace another


class Chain:
    """The game when every node follows one of its rows."""

    def __init__(self, graph: Graph, moves: Any, slots: Array) -> None:
        self.graph, self.moves, endings = graph, moves, graph.endings
        steps = moves[graph.first_rows[endings:-1] + slots[endings:]]
        backwards = sparse.vstack([sparse.csr_array((endings, steps.shape[1])), steps]).T
        distance = dijkstra(backwards, indices=range(endings), unweighted=True, min_only=True)
        # Only nodes that can reach an ending enter the equations, which makes them regular.
        self.can_end = np.isfinite(distance)
        self.nodes = np.flatnonzero(self.can_end)[endings:]
        steps = steps[self.nodes - endings]
        self.onward, self.ending = steps[:, self.nodes], steps[:, :endings]

    def values(self, pay: Array, guess: Array = None) -> Array:
        """For each node, the mean of what the ending pays. An endless game pays 0."""
        values = np.zeros(len(self.can_end))
        values[: len(pay)] = pay
        start = None if guess is None else guess[self.nodes]
        values[self.nodes] = _fixed_point(self.onward, self.ending @ pay, start)
        return values

    def outcome(self) -> tuple[Array, float, float | None]:
        """From the deal: the chance of each ending and of none, and the mean rounds to one."""
        dealt = self.moves[[0]].toarray()[0]
        visits = _fixed_point(self.onward.T.tocsr(), dealt[self.nodes], None)
        chances = (self.ending.T @ visits).clip(0, 1)
        rounds = visits * self.graph.opens_round[self.nodes]
        endless = 0.0
        if not self.can_end.all():
            will_end = self.values(np.ones(self.graph.endings))
            rounds *= will_end[self.nodes]
            endless = 1 - chances.sum() if 1 - chances.sum() > 100 * RESIDUAL else 0.0
        return chances, endless, rounds.sum() / chances.sum() if chances.any() else None


def best_chain(graph: Graph) -> tuple[Chain, Array]:
    """The slots that give seat 0 the most wins, by policy iteration, and their chain.

    A slot changes only for a strict gain, so no node is tempted into a loop that never ends.
    """
    sizes = np.diff(graph.row_ends)
    shape = len(sizes), len(graph.keys)
    moves = sparse.csr_array((np.repeat(1 / sizes, sizes), graph.targets, graph.row_ends), shape)
    choices = np.diff(graph.first_rows)
    free = np.flatnonzero(choices > 1)
    rows = graph.first_rows[free, None] + np.arange(choices.max()) % choices[free, None]
    slots, values = np.zeros(len(choices), np.int8), None
    while True:
        chain = Chain(graph, moves, slots)
        if not len(free):
            return chain, slots
        values = chain.values(np.eye(graph.endings)[0], values)
        options = (moves @ values)[rows]
        gains = options.max(axis=1) > options[np.arange(len(free)), slots[free]] + BETTER
        if not gains.any():
            return chain, slots
        slots[free[gains]] = options[gains].argmax(axis=1)


def _fixed_point(matrix: Any, constant: Array, guess: Array) -> Array:
    """Solve x = matrix @ x + constant."""
    size = len(constant)
    if not constant.any():
        return np.zeros(size)
    system = sparse.eye_array(size, format="csr") - matrix
    if size < 2000 or (matrix.nnz <= size < 500_000):  # small, or free of chance: little fill-in
        return np.atleast_1d(spsolve(system.tocsc(), constant))
    x = constant if guess is None else guess
    while (error := np.abs(constant - system @ x).sum()) > RESIDUAL * np.abs(x).sum():
        # BiCGSTAB is quick but can break down. Plain iteration is slow but cannot.
        with np.errstate(all="ignore"):
            trial = bicgstab(system, constant, x, rtol=RESIDUAL, maxiter=200)[0]
            if np.abs(constant - system @ trial).sum() < error:
                x = trial
        for _ in range(20):
            x = matrix @ x + constant
    return x
