"""Zero-sum matrix games, many at a time."""

from itertools import combinations, product

import numpy as np

from krig_env.engine import Floats


def solve_matrices(pay: Floats, noise: float) -> tuple[Floats, Floats]:
    """Both sides' optimal mixes, for `pay` of shape (games, rows, columns).

    The rows' player gets the pay. By Shapley and Snow's theorem, some square part of the matrix
    has mixes that leave the other side indifferent and are optimal. We try the parts from the
    smallest, and judge each mix by what it guarantees, so a singular part does no harm. A larger
    part must gain `noise` over a smaller one.
    """
    games, height, width = pay.shape
    sides = pay, -pay.transpose(0, 2, 1)
    mixes = [np.eye(side.shape[1])[side.min(axis=2).argmax(axis=1)] for side in sides]
    sure = [side.min(axis=2).max(axis=1) for side in sides]
    unsolved = np.arange(games)
    for size in range(2, min(height, width) + 1):
        for part in product(combinations(range(height), size), combinations(range(width), size)):
            unsolved = unsolved[sure[0][unsolved] + sure[1][unsolved] < -2 * noise]
            if not len(unsolved):
                break
            for i, side in enumerate(sides):
                own, other = part[i], part[1 - i]
                rows = side[unsolved][:, own]
                mix = _levelling(rows[:, :, other])
                worst = np.einsum("gr,grc->gc", mix, rows).min(axis=1)
                better = worst > sure[i][unsolved] + noise
                chosen = unsolved[better]
                sure[i][chosen], mixes[i][chosen] = worst[better], 0
                mixes[i][chosen[:, None], own] = mix[better]
    return mixes[0], mixes[1]


def _levelling(square: Floats) -> Floats:
    """The mix of rows that makes all columns pay the same, by Cramer's rule, or else some mix."""
    edges = square[:, :, 1:] - square[:, :, :1]
    minors = [np.delete(edges, row, axis=1) for row in range(square.shape[1])]
    sizes = np.abs(np.linalg.det(np.stack(minors, axis=1)))
    sizes[:, 0] += ~sizes.any(axis=1)
    return sizes / sizes.sum(axis=1, keepdims=True)
