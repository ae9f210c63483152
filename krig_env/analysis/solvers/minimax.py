"""Perfect play when both seats choose at once, and a game may go on for ever.

Such a game is *recursive* (Everett, 1957). Its equations have many solutions, since a loop holds
any value that is put in it. With a discount they have one, which tends to the true value as the
discount vanishes. So we lower the discount step by step, and stop when best responses to both
seats' strategies, in the game with no discount, prove that they are good enough.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from krig_env.analysis.solvers.best_response import best_response
from krig_env.analysis.solvers.chain import Chain, Values, advantages, start_values
from krig_env.analysis.solvers.graph import Graph, Progress
from krig_env.analysis.solvers.matrix import solve_matrices
from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import Floats, Ints

PAYOFFS = np.array([1.0, -1.0, 0.0])  # to seat 0, for each ending
GOOD_GAP = 2e-8  # what a best response may gain from the strategies, in any node
DISCOUNTS = [10.0**-power for power in range(2, 17, 2)]  # what a step takes off the value
CHECKED_DISCOUNT = 1e-12  # from this one on, best responses check the strategies
NEWTON_STEPS = 100  # at most, for each discount
FULL_STEPS = 12  # after this many, Newton's method may be going in circles, and steps are halved


class Minimax(NamedTuple):
    """A solved game.

    Attributes:
        value: Seat 0's expected payoff from the root.
        gap: The most that a best response gains from either strategy, in any node.
        strategies: (2, rows): for each seat, the probability of the choice that it has in each row.
    """

    value: float
    gap: float
    strategies: Floats


def minimax(graph: Graph, progress: Progress) -> Minimax:
    """Solve a game for two free seats.

    Args:
        graph: The game.
        progress: Is told of each iteration.

    Returns:
        The value, and strategies that secure it.

    Raises:
        KrigRuntimeError: If floats cannot hold strategies that confirm the value.
    """
    matrices = _rows_by_shape(graph)
    values = start_values(graph, PAYOFFS)
    series: list[Floats] = []  # the values under the last five discounts
    for discount in DISCOUNTS:
        values, strategies = _solve_discounted(graph, matrices, values, discount, progress)
        series = [*series[-4:], values[0]]
        if discount > CHECKED_DISCOUNT:
            continue
        _drop_rare_choices(graph, strategies, values, discount)
        low = _guaranteed_values(graph, 0, strategies[0], values, progress)
        high = _guaranteed_values(graph, 1, strategies[1], values, progress)
        (limit,) = _extrapolate(_extrapolate(series))
        to_come = np.abs(limit - values[0]).max()
        gap = max(to_come, (limit - low).max(), (high - limit).max())
        if gap < GOOD_GAP:
            break
    if gap > 100 * to_come + GOOD_GAP:
        raise KrigRuntimeError(
            "this game's equilibrium is beyond floating-point numbers; its value lies from "
            f"{low[graph.root]:.7f} to {high[graph.root]:.7f}"
        )
    return Minimax(float(limit[graph.root]), float(gap), strategies)


def _rows_by_shape(graph: Graph) -> list[Ints]:
    """Return the rows of all nodes of each shape, as an array of (nodes, height, width)."""
    shapes = graph.shapes[graph.root :]
    first_rows = graph.first_rows[graph.root : -1]
    matrices = []
    for height, width in product(range(1, shapes.max() + 1), repeat=2):
        has_shape = (shapes == (height, width)).all(axis=1)
        offsets = np.arange(height * width).reshape(height, width)
        matrices.append(first_rows[has_shape, None, None] + offsets)
    return matrices


def _solve_discounted(
    graph: Graph, matrices: list[Ints], values: Values, discount: float, progress: Progress
) -> tuple[Values, Floats]:
    """Return values and strategies by Newton's method (Pollatschek and Avi-Itzhak).

    Each step solves every node's matrix game, and then the chain that those strategies make.
    """
    strategies = np.ones((2, len(graph.owners)))
    precision = max(discount, 1e-14)
    for step in range(NEWTON_STEPS):
        progress(f"solving {graph.nodes:,} nodes with a discount of {discount:.0e}")
        advantage = advantages(graph.moves, graph.owners, values)
        for rows in matrices:
            row_mixes, column_mixes = solve_matrices(advantage[rows], noise=discount / 1000)
            strategies[0, rows] = row_mixes[:, :, None]
            strategies[1, rows] = column_mixes[:, None, :]
        steps = _blend_rows(graph, graph.owners - graph.endings, strategies.prod(axis=0))
        previous = values
        values = Chain(steps, graph.endings, discount).values(previous, precision)
        if np.abs(values[0] - previous[0]).max() < 10 * precision:
            break
        if step >= FULL_STEPS:
            values = (previous + values) / 2
    return values, strategies


def _drop_rare_choices(graph: Graph, strategies: Floats, values: Values, discount: float) -> None:
    """Set to 0 the probabilities that vanish with the discount, but for a seat that leads.

    A seat that leads may need its rarest choices to get anywhere: some games have no best strategy,
    only ever better ones. From a seat that does not, a patient opponent would just wait for them.
    """
    leads = np.outer([1, -1], values[0, graph.owners]) > 0
    strategies[(strategies < discount**0.8) & ~leads] = 0


def _guaranteed_values(
    graph: Graph, seat: int, strategy: Floats, guess: Values, progress: Progress
) -> Floats:
    """Return each node's value for seat 0, if `seat` plays `strategy` against a best response."""
    responder = 1 - seat
    shapes = graph.shapes.copy()
    shapes[graph.root :, seat] = 1
    counts = shapes.prod(axis=1)
    first_rows = counts.cumsum() - counts
    places = np.arange(len(strategy)) - graph.first_rows[graph.owners]
    responses = np.divmod(places, graph.shapes[graph.owners, 1])[responder]
    moves = _blend_rows(graph, first_rows[graph.owners] + responses, strategy)
    responders_game = Graph(graph.endings, shapes, moves)
    sign = 1 if responder == 0 else -1
    response = best_response(responders_game, sign * guess, progress, min_gain=2e-15)
    return sign * response.values[0]


def _extrapolate(series: list[Floats]) -> list[Floats]:
    """Return where each three in a row lead, if their changes shrink by a steady ratio (Aitken).

    They nearly do, since values are a power series in a root of the discount (Bewley and Kohlberg).
    """
    changes = np.diff(series, axis=0)
    earlier = np.where(changes[:-1] == 0, np.inf, changes[:-1])
    ratios = (changes[1:] / earlier).clip(0, 0.6)
    return list(series[2:] + changes[1:] * ratios / (1 - ratios))


def _blend_rows(graph: Graph, groups: Ints, weights: Floats) -> sparse.csr_array:
    """Return one row for each group of the graph's rows: their weighted mean."""
    rows = np.flatnonzero(weights)
    shares = weights[rows] / np.bincount(groups, weights)[groups[rows]]
    shape = (groups[-1] + 1, len(weights))
    return sparse.csr_array((shares, (groups[rows], rows)), shape) @ graph.moves
