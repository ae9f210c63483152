"""`QuickSteps`: a small batch's step for `torch_env` on the CPU, with little work in Python."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from krig_env.engine import WON, Floats, Ints, Stepper
from krig_env.engine.step import ENDING, FLAGS, TERMINATED, TRUNCATED

Infos: TypeAlias = dict[str, Any]
TensorStep: TypeAlias = tuple[Tensor, Tensor, Tensor, Tensor, Infos]
_Blank: TypeAlias = tuple[Ints, Ints, Ints, Floats, int, tuple[Tensor, Tensor, Tensor, Infos]]
"""A coming step: its masks, flags, totals and rewards, its place, and the tensors on them."""

SMALL_BATCH = 512  # games; in a larger one, making tensors ahead gains nothing
STEPS_AHEAD = 32


def tensor_infos(
    masks: Tensor, rounds: Tensor, wars: Tensor, wins: Tensor, outcomes: Tensor, present: Tensor
) -> Infos:
    """Return a batch's `info`. Its keys share one mask of the rows that are `present`."""
    return {
        "action_mask": masks,
        "_action_mask": present,
        "rounds": rounds,
        "_rounds": present,
        "wars": wars,
        "_wars": present,
        "is_success": wins,
        "_is_success": present,
        "outcome": outcomes,
        "_outcome": present,
    }


class QuickSteps:
    """Steps games with one agent and no Python policy, into tensors that it has made ahead.

    In a small batch, making a step's tensors one by one costs half as much as the step itself.

    Args:
        stepper: Moves the games.
    """

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self._rows = len(stepper.games)
        self._shape = self._rows, stepper.games.width
        self._blanks: Iterator[_Blank] = iter(())

    def __reduce__(self) -> tuple[Any, ...]:
        """In a copy, the tensors would no longer lie on the arrays."""
        return QuickSteps, (self._stepper,)

    def step(self, actions: Ints) -> TensorStep:
        """Step every game, for int64 actions of the right shape."""
        masks, flags, totals, rewards, place, tensors = next(self._blanks, None) or self._refill()
        observations = np.empty(self._shape, np.float32)  # it gets memory that is still in cache
        exact_rewards = np.empty(self._rows)
        outputs = observations.ravel(), masks, exact_rewards, flags, totals
        ended = self._stepper.run(actions.ravel(), outputs)
        if ended < 0:
            self._stepper.check_actions(actions)
        elif ended:
            ends = flags[ENDING * self._rows : (ENDING + 1) * self._rows]
            self._outcomes[place] = ends
            self._wins[place] = ends == WON
        rewards[...] = exact_rewards
        return torch.from_numpy(observations), *tensors

    @torch.inference_mode(False)  # or else a later step's tensors could not be learned from
    def _refill(self) -> _Blank:
        """Make the blanks of the next steps, and return the first."""
        games = self._stepper.games
        shape = STEPS_AHEAD, self._rows
        masks = np.empty((*shape, games.rules.slots), bool)
        rewards = np.empty(shape, np.float32)
        flags = np.empty((STEPS_AHEAD, FLAGS, self._rows), bool)
        totals = np.empty((STEPS_AHEAD, 2, self._rows), np.int64)
        self._wins = np.zeros(shape, bool)
        self._outcomes = np.zeros(shape, np.int64)
        present = torch.from_numpy(np.ones(self._rows, bool))

        filled = masks.view(np.int8), flags.view(np.int8), totals
        flat = [array.reshape(STEPS_AHEAD, -1) for array in filled]
        in_info = _tensors(masks, totals[:, 0], totals[:, 1], self._wins, self._outcomes)
        infos = map(tensor_infos, *in_info, repeat(present))
        returned = _tensors(rewards, flags[:, TERMINATED], flags[:, TRUNCATED])
        results = zip(*returned, infos, strict=True)
        self._blanks = iter(list(zip(*flat, rewards, range(STEPS_AHEAD), results, strict=True)))
        return next(self._blanks)


def _tensors(*arrays: np.ndarray) -> list[list[Tensor]]:
    """Return for each array a tensor on each of its rows.

    Views of one tensor would be quicker. But sending one to another process moves the storage of
    them all, and the kernel would go on writing to the old place.
    """
    return [list(map(torch.from_numpy, array)) for array in arrays]
