"""Perfect play when both seats choose at once, and a game may go on for ever.

Such a game is *recursive* (Everett, 1957). Its equations have many solutions, since a loop holds
any value that is put in it. With a discount they have one, which tends to the true value as the
discount vanishes. So we lower the discount step by step, and stop when best replies to both seats'
mixes, in the game with no discount, prove that they are good enough.
"""

from itertools import product

import numpy as np
from scipy import sparse

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import Floats, Ints
from krig_env.solvers.chain import Chain, Values, best_reply, gains, start_values
from krig_env.solvers.graph import Graph, Progress
from krig_env.solvers.matrix import solve_matrices

PAY = np.array([1.0, -1.0, 0.0])  # to seat 0, for each ending
GOOD_GAP = 2e-8  # what a best reply may gain from the mixes, in any node
DISCOUNTS = [10.0**-power for power in range(2, 17, 2)]  # what a node takes off the value
FULL_STEPS, NEWTON_STEPS = 12, 100


def minimax(graph: Graph, progress: Progress) -> tuple[float, float, Floats]:
    """The root's value, the gap, and for each seat and row the chance of the seat's part in it."""
    shapes = graph.shapes[graph.endings :]
    matrices = []  # the rows of all nodes of one shape
    for height, width in product(range(1, shapes.max() + 1), repeat=2):
        firsts = graph.first_rows[graph.endings : -1][(shapes == (height, width)).all(axis=1)]
        matrices.append(firsts[:, None, None] + np.arange(height * width).reshape(height, width))
    values, series = start_values(graph, PAY), list[Floats]()
    for discount in DISCOUNTS:
        values, mixes = _discounted(graph, matrices, values, discount, progress)
        series = [*series[-4:], values[0]]
        if discount > 1e-12:
            continue
        # A seat that leads may need its rarest moves to get anywhere: some games have no best mix,
        # only ever better ones. In one that does not, a patient reply would just wait for them.
        leads = np.outer([1, -1], values[0, graph.owners]) > 0
        mixes[(mixes < discount**0.8) & ~leads] = 0
        low, high = (_guarantee(graph, seat, mixes[seat], values, progress) for seat in range(2))
        (limit,) = _limits(_limits(series))
        to_come = np.abs(limit - values[0]).max()
        if (gap := max(to_come, (limit - low).max(), (high - limit).max())) < GOOD_GAP:
            break
    if gap > 100 * to_come + GOOD_GAP:
        raise KrigRuntimeError(
            "this game's equilibrium is beyond floating-point numbers; its value lies from "
            f"{low[graph.endings]:.7f} to {high[graph.endings]:.7f}"
        )
    return limit[graph.endings], gap, mixes


def _limits(series: list[Floats]) -> list[Floats]:
    """Where each three in a row lead, if their changes shrink by a steady ratio (Aitken).

    They nearly do, since values are a power series in a root of the discount (Bewley and Kohlberg).
    """
    changes = np.diff(series, axis=0)
    ratios = (changes[1:] / np.where(changes[:-1] == 0, np.inf, changes[:-1])).clip(0, 0.6)
    return [*(series[2:] + changes[1:] * ratios / (1 - ratios))]


def _discounted(
    graph: Graph, matrices: list[Ints], values: Values, discount: float, progress: Progress
) -> tuple[Values, Floats]:
    """Newton's method (Pollatschek and Avi-Itzhak): solve each node's matrix, then the chain."""
    mixes, precision = np.ones((2, len(graph.owners))), max(discount, 1e-14)
    for step in range(NEWTON_STEPS):
        progress(f"solving {graph.nodes:,} nodes with a discount of {discount:.0e}")
        gain = gains(graph.moves, graph.owners, values)
        for rows in matrices:
            own, other = solve_matrices(gain[rows], discount / 1000)
            mixes[0, rows], mixes[1, rows] = own[:, :, None], other[:, None, :]
        steps = _blend(graph, graph.owners - graph.endings, mixes.prod(axis=0))
        before, values = values, Chain(steps, graph.endings, discount).values(values, precision)
        if np.abs(values[0] - before[0]).max() < 10 * precision:
            break
        if step >= FULL_STEPS:  # it may be going in circles
            values = (before + values) / 2
    return values, mixes


def _guarantee(graph: Graph, seat: int, mix: Floats, guess: Values, progress: Progress) -> Floats:
    """Each node's value for seat 0, when `seat` plays `mix` and the other its best reply."""
    shapes = graph.shapes.copy()
    shapes[graph.endings :, seat] = 1
    places = np.arange(len(mix)) - graph.first_rows[graph.owners]
    choices = np.divmod(places, graph.shapes[graph.owners, 1])[1 - seat]
    counts = shapes.prod(axis=1)
    moves = _blend(graph, (counts.cumsum() - counts)[graph.owners] + choices, mix)
    sign = 1 if seat else -1
    replies = Graph(graph.endings, shapes, moves)
    return sign * best_reply(replies, sign * guess, progress, 2e-15)[2][0]


def _blend(graph: Graph, groups: Ints, weights: Floats) -> sparse.csr_array:
    """One row for each group of the graph's rows: their weighted mean."""
    rows = np.flatnonzero(weights)
    shares = weights[rows] / np.bincount(groups, weights)[groups[rows]]
    shape = groups[-1] + 1, len(weights)
    return sparse.csr_array((shares, (groups[rows], rows)), shape) @ graph.moves
