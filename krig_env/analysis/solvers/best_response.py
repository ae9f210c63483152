"""One seat's best response, when all other choices are fixed: policy iteration."""

from typing import NamedTuple

import numpy as np

from krig_env.analysis.solvers.chain import Chain, Values, advantages
from krig_env.analysis.solvers.graph import Graph, Progress
from krig_env.engine import Bools, Ints


class BestResponse(NamedTuple):
    """The best choices in a graph.

    Attributes:
        rows: The row that is chosen in each node past the endings.
        chain: The game with those choices made.
        values: Each node's value in that chain.
    """

    rows: Ints
    chain: Chain
    values: Values


def best_response(
    graph: Graph, values: Values, progress: Progress, min_gain: float = 1e-14
) -> BestResponse:
    """Find the row of each node that pays most in the end.

    A choice changes only for a real gain, so no node is tempted into a loop that never ends. For
    the same reason it would never find such a loop where all else loses, so it starts in one
    wherever it can.

    Args:
        graph: A game in which one seat chooses among all the rows of a node.
        values: The chooser's payoff at each ending, and a guess for the other nodes.
        progress: Is told of each iteration.
        min_gain: What a row must gain over the chosen one to replace it.

    Returns:
        The choices and their values.
    """
    chosen = graph.first_rows[graph.root : -1].copy()
    counts = np.diff(graph.first_rows)[graph.root :]
    deciding = np.flatnonzero(counts > 1)
    # A line of rows for each node with a choice. A node with fewer than the most repeats its own.
    options = chosen[deciding, None] + np.arange(counts.max()) % counts[deciding, None]
    lines = np.arange(len(deciding))
    if values.min() < 0:  # only then can never ending be better than an ending
        ranking = np.where(_stalling_rows(graph), np.inf, graph.moves @ values[0])
        chosen[deciding] = options[lines, ranking[options].argmax(axis=1)]
    while True:
        progress(f"solving {graph.nodes:,} nodes")
        chain = Chain(graph.moves[chosen], graph.endings)
        values = chain.values(values, precision=min_gain)
        advantage = advantages(graph.moves, graph.owners, values)
        offered = advantage[options]
        most = offered.max(axis=1)
        improves = most > advantage[chosen[deciding]] + min_gain
        if not improves.any():
            return BestResponse(chosen, chain, values)
        first_of_best = (offered >= most[:, None] - min_gain / 10).argmax(axis=1)
        chosen[deciding[improves]] = options[lines, first_of_best][improves]


def _stalling_rows(graph: Graph) -> Bools:
    """Return whether each row lets the chooser keep the game from ever ending."""
    may_end = np.arange(graph.nodes) < graph.endings  # whatever the chooser does
    while True:
        stalls = graph.moves @ may_end == 0
        cannot_stall = np.bincount(graph.owners, stalls, graph.nodes) == 0
        if (cannot_stall == may_end).all():
            return stalls
        may_end = cannot_stall
