"""Muon (Jordan et al., 2024): momentum whose update to each matrix is made nearly orthogonal."""

from collections.abc import Iterable

import torch
from torch import Tensor

# The Newton-Schulz iteration is X <- A X + (B G + C G G) X, where G = X X^T.
A = 3.4445
B = -4.7750
C = 2.0315
ITERATIONS = 5
ADAM_STEP = 0.2  # the root mean square of a typical update of Adam's, which this one matches


class Muon(torch.optim.Optimizer):
    """The Muon optimizer, in a number type of the caller's choice.

    PyTorch's own multiplies in bfloat16 on every processor, which takes twenty times as long on one
    without that instruction. The learning rate starts at 0: set it in `param_groups`.

    Args:
        matrices: The weights to train. Muon takes no vectors.
        momentum: The decay of the gradients' running mean.
        dtype: The type in which updates are orthogonalized.
    """

    def __init__(self, matrices: Iterable[Tensor], momentum: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self.momentum = momentum
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update each matrix from its gradient, with Nesterov's momentum."""
        [group] = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - self.momentum)
            update = matrix.grad.lerp(mean, self.momentum)
            rate = group["lr"] * ADAM_STEP * max(matrix.shape) ** 0.5
            rows, columns = matrix.shape
            if rows > columns:  # G is smaller for the transpose
                matrix.T.add_(self._orthogonalized(update.T), alpha=-rate)
            else:
                matrix.add_(self._orthogonalized(update), alpha=-rate)

    def _orthogonalized(self, update: Tensor) -> Tensor:
        x = (update / update.norm().clamp(min=1e-7)).to(self.dtype)
        for _ in range(ITERATIONS):
            gram = x @ x.T
            polynomial = torch.addmm(gram, gram, gram, beta=B, alpha=C)
            x = torch.addmm(x, polynomial, x, beta=A)
        return x
