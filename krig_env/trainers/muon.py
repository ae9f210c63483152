"""Muon (Jordan et al., 2024): momentum whose update to each matrix is made nearly orthogonal.

PyTorch's own multiplies in bfloat16 on every processor, which takes twenty times as long on one
without that instruction. This one computes the same in the type that it is given.
"""

from collections.abc import Iterable
from typing import Any

import torch

A, B, C, ITERATIONS = 3.4445, -4.7750, 2.0315, 5  # of the Newton-Schulz polynomial


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[torch.Tensor], momentum: float, kind: torch.dtype):
        super().__init__(matrices, {"lr": 0.0})
        self.momentum, self.kind = momentum, kind

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
            update = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - self.momentum), self.momentum)
            wide, x = (matrix.T, update.T) if len(matrix) > matrix.shape[1] else (matrix, update)
            x = (x / x.norm().clamp(min=1e-7)).to(self.kind)
            for _ in range(ITERATIONS):
                gram = x @ x.T
                x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=B, alpha=C), x, beta=A)
            wide.add_(x, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)  # Adam's step size
