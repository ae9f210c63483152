"""The linear equations of a Markov chain."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import Bools, Floats

Solver = Callable[[Floats], Floats]  # from the equations' constant to roughly their solution

SOON_FACTORED = 1500  # up to this many equations are factored at once, and more are iterated first
MAX_FACTORED = 300_000  # the factors of more may not fit in memory
ITERATED_CORRECTIONS = 10
FACTORED_CORRECTIONS = 50


class Equations:
    """The equations `x = onward @ x + constant`, or their transpose, for any constant.

    Most nodes have only one way on. We jump over those, in strides that double, so that only the
    nodes that branch are left to solve for.

    Args:
        onward: (nodes, nodes): the probability of each next node.
        forced: For each node, whether it has only one way on.
    """

    def __init__(self, onward: sparse.csr_array, forced: Bools) -> None:
        self._strides = []  # 1, 2, 4, ... forced moves in a row
        stride = sparse.diags_array(forced.astype(float)) @ onward
        while stride.nnz:
            self._strides.append(stride)
            stride = stride @ stride
        branching = sparse.eye_array(len(forced), format="csr")[:, ~forced]
        self._branches = onward[~forced]
        self._jumps = _follow(self._strides, branching)  # from each node to the next that branches
        self._system = sparse.eye_array(self._jumps.shape[1]) - self._branches @ self._jumps

    def refine(
        self, correct: Callable[[Solver], float], precision: float, transposed: bool = False
    ) -> None:
        """Solve by iterative refinement. The caller keeps the answer, and computes its residual.

        Args:
            correct: Is given a rough solver, corrects the caller's answer with it, and returns the
                size of the change.
            precision: The size of change at which to stop.
            transposed: Whether the equations are `x = x @ onward + constant`.

        Raises:
            KrigRuntimeError: If the changes never get that small.
        """
        system = sparse.csr_array(self._system.T if transposed else self._system)
        solve_all = self._solve_transposed if transposed else self._solve

        def converges(solve_system: Solver, corrections: int) -> bool:
            solver = partial(solve_all, solve_system)
            return any(correct(solver) < precision for _ in range(corrections))

        if system.shape[0] > SOON_FACTORED:
            with suppress(ArithmeticError):
                if converges(partial(_iterate, system), ITERATED_CORRECTIONS):
                    return
        if system.shape[0] < MAX_FACTORED:
            factored = _factor(system)
            if factored is not None and converges(factored, FACTORED_CORRECTIONS):
                return
        raise KrigRuntimeError(
            "this game can last too long to be solved with floating-point numbers; "
            "round a policy's smallest probabilities to 0"
        )

    def _solve(self, solve_system: Solver, constant: Floats) -> Floats:
        """Solve for every node, given a solver for those that branch."""
        constant = _follow(self._strides, constant)
        return constant + self._jumps @ solve_system(self._branches @ constant)

    def _solve_transposed(self, solve_system: Solver, constant: Floats) -> Floats:
        from_branches = solve_system(constant @ self._jumps) @ self._branches
        return _follow([stride.T for stride in self._strides], constant + from_branches)


def _follow(strides: list[sparse.csr_array], x: Floats | sparse.csr_array) -> sparse.csr_array:
    """Return `x + F x + F² x + ...`, where the strides are F, F², F⁴ and so on."""
    for stride in strides:
        x = x + stride @ x
    return x


def _factor(system: sparse.csr_array) -> Solver | None:
    """Return a solver from the LU factors, or None if floats cannot tell it from singular."""
    if system.shape[0] == 0:
        return np.copy
    try:
        return splu(system.tocsc()).solve
    except RuntimeError:
        return None


def _iterate(system: sparse.csr_array, constant: Floats) -> Floats:
    """Solve by BiCGSTAB, which is quick but can break down, with plain iteration in between.

    Raises:
        ArithmeticError: If it does not converge.
    """
    scale = np.abs(constant).max() or 1
    constant = constant / scale
    x = np.zeros(len(constant))
    for _ in range(8):
        with np.errstate(all="ignore"):
            trial, failed = bicgstab(system, constant, x, rtol=1e-7, maxiter=300)
            old_residual = np.linalg.norm(constant - system @ x)
            new_residual = np.linalg.norm(constant - system @ trial)
        if new_residual <= old_residual:
            if not failed:
                return trial * scale
            x = trial
        for _ in range(20):
            x += constant - system @ x
    raise ArithmeticError
