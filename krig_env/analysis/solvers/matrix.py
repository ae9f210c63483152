"""Zero-sum matrix games, many at a time."""

from itertools import combinations, product

import numpy as np

from krig_env.engine import Floats, Ints


def solve_matrices(payoffs: Floats, noise: float) -> tuple[Floats, Floats]:
    """Find both players' optimal mixed strategies in each of many small games.

    By Shapley and Snow's theorem, some square part of the matrix has strategies that leave the
    other player indifferent and are optimal. We try the parts from the smallest, and judge each
    strategy by what it guarantees, so a singular part does no harm.

    Args:
        payoffs: (games, rows, columns): what the row player gets, and the column player loses.
        noise: What the strategy of a larger part must gain over that of a smaller one.

    Returns:
        The row player's probabilities, (games, rows), and the column player's, (games, columns).
    """
    games, height, width = payoffs.shape
    row_player = _Player(payoffs)
    column_player = _Player(-payoffs.transpose(0, 2, 1))
    unsolved = np.arange(games)
    for size in range(2, min(height, width) + 1):
        parts = product(combinations(range(height), size), combinations(range(width), size))
        for rows, columns in parts:
            # The two guarantees sum to 0 once both strategies are optimal.
            total = row_player.guarantees[unsolved] + column_player.guarantees[unsolved]
            unsolved = unsolved[total < -2 * noise]
            if not len(unsolved):
                break
            row_player.try_part(unsolved, rows, columns, noise)
            column_player.try_part(unsolved, columns, rows, noise)
    return row_player.strategies, column_player.strategies


class _Player:
    """One player's best strategy so far in each game. It begins with the best pure one.

    Args:
        payoffs: (games, own actions, the other's actions): what this player gets.
    """

    def __init__(self, payoffs: Floats) -> None:
        worst_cases = payoffs.min(axis=2)
        self.payoffs = payoffs
        self.strategies = np.eye(payoffs.shape[1])[worst_cases.argmax(axis=1)]
        self.guarantees = worst_cases.max(axis=1)

    def try_part(
        self, games: Ints, own: tuple[int, ...], others: tuple[int, ...], noise: float
    ) -> None:
        """Take the mix of `own` that levels `others`, in those games where it guarantees more."""
        rows = self.payoffs[games][:, own]
        mixes = _levelling_mixes(rows[:, :, others])
        guarantees = np.einsum("gr,grc->gc", mixes, rows).min(axis=1)
        better = guarantees > self.guarantees[games] + noise
        improved = games[better]
        self.guarantees[improved] = guarantees[better]
        self.strategies[improved] = 0
        self.strategies[improved[:, None], own] = mixes[better]


def _levelling_mixes(squares: Floats) -> Floats:
    """Return the mix of rows that makes all columns pay the same (Cramer), or else some mix."""
    differences = squares[:, :, 1:] - squares[:, :, :1]
    minors = [np.delete(differences, row, axis=1) for row in range(squares.shape[1])]
    weights = np.abs(np.linalg.det(np.stack(minors, axis=1)))
    weights[~weights.any(axis=1), 0] = 1
    return weights / weights.sum(axis=1, keepdims=True)
