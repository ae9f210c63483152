"""PyTorch's global settings for training a small network on a processor."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

# Whether the processor multiplies in bfloat16, and the user has not held PyTorch to less.
HAS_BFLOAT16 = (
    bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
FLOAT = torch.bfloat16 if HAS_BFLOAT16 else torch.float32


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch and make it quick for a small network. Afterwards it is as it was.

    Args:
        seed: A number of up to 64 bits.
    """
    distribution = torch.distributions.Distribution
    threads = torch.get_num_threads()
    validates = distribution._validate_args  # noqa: SLF001 (it has a setter, and no getter)
    torch.set_num_threads(1)
    distribution.set_default_validate_args(False)
    # Once glibc has freed a block of this size, it reuses smaller ones, and maps none anew.
    np.empty(31_000_000, np.uint8)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash((seed,)))  # it would drop the high bits
            yield
    finally:
        torch.set_num_threads(threads)
        distribution.set_default_validate_args(validates)
