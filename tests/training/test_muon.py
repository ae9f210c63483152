"""Our Muon against PyTorch's."""

import pytest
import torch

from krig_env.training.muon import Muon


def after_three_steps(make_optimizer, shape):
    matrix = torch.zeros(shape, requires_grad=True)
    optimizer = make_optimizer([matrix])
    optimizer.param_groups[0]["lr"] = 0.05
    rng = torch.Generator().manual_seed(0)
    for _ in range(3):
        matrix.grad = torch.randn(shape, generator=rng)
        optimizer.step()
    return matrix


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs PyTorch 2.9")
@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_our_muon_is_pytorchs_to_within_its_bfloat16(shape):
    """Three steps move a weight by up to 0.1, and bfloat16 has two or three digits."""
    keywords = {"weight_decay": 0, "momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    ours = after_three_steps(lambda matrices: Muon(matrices, 0.9, torch.float32), shape)
    theirs = after_three_steps(lambda matrices: torch.optim.Muon(matrices, **keywords), shape)
    assert (ours - theirs).abs().max() < 0.05 * theirs.abs().max()
