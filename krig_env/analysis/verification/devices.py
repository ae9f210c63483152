"""Checks that a GPU plays the CPU's games, number for number."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from krig_env.analysis.verification.claims import Claim, within
from krig_env.envs.factories import torch_env
from krig_env.envs.ids import IDS

ROWS = 600
STEPS = 1000  # most games end sooner, so dealing is compared too
CHOOSE = {"id": "KrigChoose-v1", "reward": "shaped"}
HOUSE_RULES = {"players": 4, "jokers": 2, "pickup": "high_first", "war": "tied"}
CASES: dict[str, dict[str, Any]] = {
    **{name: {"id": name} for name in IDS},
    "outlook against counter": {**CHOOSE, "observation": "outlook", "opponent": "counter"},
    "house rules against random": {**CHOOSE, **HOUSE_RULES, "opponent": "random"},
    "self-play of 3 seats": {
        **CHOOSE,
        "players": 3,
        "opponent": "self",
        "autoreset_mode": "SameStep",
    },
}


def checks_of(device: str) -> list[Callable[[int], Iterator[Claim]]]:
    """Return a check of a device for each of `CASES`. Each takes a seed, and yields its claim."""
    return [partial(same_games, device, name) for name in CASES]


def same_games(device: str, case: str, seed: int) -> Iterator[Claim]:
    """Check that every tensor of every step is the same on a device as on the CPU."""
    on_device = torch_env(ROWS, device=device, **CASES[case])
    on_cpu = torch_env(ROWS, **CASES[case])
    different = _count_unequal(on_device.reset(seed=seed), on_cpu.reset(seed=seed))
    all_actions = np.random.default_rng(seed).integers(on_cpu.rules.slots, size=(STEPS, ROWS))
    for actions in all_actions:
        different += _count_unequal(on_device.step(actions), on_cpu.step(actions))
    claim = f"{case}: numbers that differ on {device}"
    yield within(claim, "the CPU", expected=0, measured=different, tolerance=0)


def _count_unequal(ours: Any, theirs: Any) -> int:
    """Count the unequal numbers of two tensors, or of two tuples or dicts of those."""
    if isinstance(theirs, Mapping):
        return sum(_count_unequal(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, tuple):
        return sum(map(_count_unequal, ours, theirs))
    return int((ours.cpu() != theirs).sum())
