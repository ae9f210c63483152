"""The linear equations of a Markov chain."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import Bools, Floats

Solver = Callable[[Floats], Floats]

# Equations that are factored at once, and at all: the factors of more may not fit in memory.
SOON_FACTORED, MAX_FACTORED = 1500, 300_000


class Equations:
    """x = onward @ x + constant, or its transpose. Most nodes are `forced`: they have one way on.

    We jump over those, in strides that double, and only the others are left to solve for.
    """

    def __init__(self, onward: sparse.csr_array, forced: Bools) -> None:
        stride, self.strides = sparse.diags_array(1.0 * forced) @ onward, []
        while stride.nnz:
            self.strides.append(stride)
            stride = stride @ stride
        self.branches = onward[~forced]
        self.jumps = _follow(self.strides, sparse.eye_array(len(forced), format="csr")[:, ~forced])
        self.system = sparse.eye_array(self.jumps.shape[1]) - self.branches @ self.jumps

    def refine(
        self, correct: Callable[[Solver], float], precision: float, transposed: bool = False
    ) -> None:
        """Have `correct` mend its answer with a rough solver. It returns the size of its change."""
        system = sparse.csr_array(self.system.T if transposed else self.system)

        def converges(solve_system: Solver, tries: int) -> bool:
            def solve(constant: Floats) -> Floats:
                if transposed:
                    more = solve_system(constant @ self.jumps) @ self.branches
                    return _follow([stride.T for stride in self.strides], constant + more)
                constant = _follow(self.strides, constant)
                return constant + self.jumps @ solve_system(self.branches @ constant)

            return any(correct(solve) < precision for _ in range(tries))

        with suppress(ArithmeticError):
            if system.shape[0] > SOON_FACTORED and converges(partial(_iterate, system), 10):
                return
        if system.shape[0] < MAX_FACTORED and (solve := _factored(system)) and converges(solve, 50):
            return
        raise KrigRuntimeError(
            "this game can last too long to be solved with floating-point numbers; "
            "round a policy's smallest probabilities to 0"
        )


def _follow(strides: list[sparse.csr_array], x: Floats | sparse.csr_array) -> sparse.csr_array:
    for stride in strides:
        x = x + stride @ x
    return x


def _factored(system: sparse.csr_array) -> Solver | None:
    try:
        return splu(system.tocsc()).solve if system.shape[0] else np.copy
    except RuntimeError:  # singular, as far as floats can tell
        return None


def _iterate(system: sparse.csr_array, constant: Floats) -> Floats:
    """BiCGSTAB is quick but can break down. Plain iteration is slow but cannot."""
    scale, x = np.abs(constant).max() or 1, np.zeros(len(constant))
    constant = constant / scale
    for _ in range(8):
        with np.errstate(all="ignore"):
            trial, failed = bicgstab(system, constant, x, rtol=1e-7, maxiter=300)
            before, after = (np.linalg.norm(constant - system @ one) for one in (x, trial))
        if after <= before:
            if not failed:
                return trial * scale
            x = trial
        for _ in range(20):
            x += constant - system @ x
    raise ArithmeticError
