"""Seeding the global generators of an entry's process, so that a contest repeats from its seed."""

import hashlib
import json
import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import numpy.random

from krig_env.engine.compiler import Kernel


def seed_for(tournament_seed: int, names: Sequence[str], side: int) -> int:
    """Derive one entrant's seed for one match.

    The hash is one-way, because the tournament's seed names the deals. It goes by names and not by
    places in the list, so that nobody's draws change when another entrant is added.

    Args:
        tournament_seed: The tournament's seed.
        names: The entrants of the match.
        side: The index in `names` of the one to seed.

    Returns:
        A seed of 32 bits, which is the most that `numpy.random.seed` takes.
    """
    digest = hashlib.sha256(json.dumps([tournament_seed, list(names), side]).encode()).digest()
    return int.from_bytes(digest[:4])


@Kernel
def seed_compiled_code(seed: int) -> None:
    """Seed the two generators of code that Numba compiles, which only such code can reach."""
    numpy.random.seed(seed)
    random.seed(seed ^ 1)  # there, the same seed would give the same numbers


def seed_globals(seed: int) -> None:
    """Seed `random`, NumPy's global generator, Numba's and PyTorch's.

    Args:
        seed: A seed from `seed_for`.
    """
    seed_compiled_code(seed)
    random.seed(seed)
    numpy.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
    else:
        sys.meta_path.insert(0, _SeedTorchOnImport(seed))


class _SeedTorchOnImport:
    """Seeds PyTorch at the end of its import, which takes too long to do for every entry."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        run_module = spec.loader.exec_module

        def run_and_seed(module: ModuleType) -> None:
            run_module(module)
            module.manual_seed(self.seed)

        spec.loader.exec_module = run_and_seed  # type: ignore[method-assign]
        return spec
