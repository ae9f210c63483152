"""`QuickSteps`: the usual step of `torch_env` on the CPU, with as little Python as can be."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from krig_env.engine import WON, Bools, Floats, Ints, Stepper
from krig_env.engine.step import ENDING, FLAGS, TERMINATED, TRUNCATED

Infos: TypeAlias = dict[str, Any]
TensorStep: TypeAlias = tuple[Tensor, Tensor, Tensor, Tensor, Infos]
MOST_STEPS_AHEAD = 64
MOST_ROWS_AHEAD = 16_384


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


class _Blank(NamedTuple):
    """The arrays of one coming step, but for its observations, and the tensors that lie on them."""

    masks: Ints
    flags: Ints
    totals: Ints
    rewards: Floats
    wins: Bools
    outcomes: Ints
    reward_tensor: Tensor
    terminated: Tensor
    truncated: Tensor
    infos: Infos


class QuickSteps:
    """Steps games with one agent and no Python policy, into tensors that it has made ahead.

    In a small batch, making a step's ten tensors one by one takes half as long as the step itself.

    Args:
        stepper: Moves the games.
    """

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self._rows = len(stepper.games)
        self._shape = self._rows, stepper.games.width
        self._exact_rewards = np.empty(self._rows)
        self._blanks: Iterator[_Blank] = iter(())

    def __reduce__(self) -> tuple[Any, ...]:
        """In a copy, the tensors would no longer lie on the arrays."""
        return QuickSteps, (self._stepper,)

    def step(self, actions: Ints) -> TensorStep:
        """Step every game, for int64 actions of the right shape."""
        blank = next(self._blanks, None) or self._refill()
        observations = np.empty(self._shape, np.float32)
        outputs = observations.ravel(), blank.masks, self._exact_rewards, blank.flags, blank.totals
        ended = self._stepper.run(actions.ravel(), outputs)
        if ended < 0:
            self._stepper.check_actions(actions)
        if ended:
            blank.outcomes[...] = blank.flags[ENDING * self._rows : (ENDING + 1) * self._rows]
            np.equal(blank.outcomes, WON, out=blank.wins)
        blank.rewards[...] = self._exact_rewards
        shown = torch.from_numpy(observations)
        return shown, blank.reward_tensor, blank.terminated, blank.truncated, blank.infos

    @torch.inference_mode(False)  # or else a later step's tensors could not be learned from
    def _refill(self) -> _Blank:
        """Make the blanks of the next steps, and return the first."""
        rows = self._rows
        steps = min(MOST_STEPS_AHEAD, MOST_ROWS_AHEAD // rows + 1)
        masks = np.empty((steps, rows, self._stepper.games.rules.slots), bool)
        flags = np.empty((steps, FLAGS, rows), bool)
        totals = np.empty((steps, 2, rows), np.int64)
        rewards = np.empty((steps, rows), np.float32)
        wins = np.zeros((steps, rows), bool)
        outcomes = np.zeros((steps, rows), np.int64)
        present = torch.from_numpy(np.ones(rows, bool))

        for_kernel = masks.view(np.int8), flags.view(np.int8), totals
        flat = [array.reshape(steps, -1) for array in for_kernel]
        counts = _pieces(totals.reshape(-1, rows))
        in_info = _pieces(masks), counts[::2], counts[1::2], _pieces(wins), _pieces(outcomes)
        infos = map(tensor_infos, *in_info, repeat(present))
        terminated = map(torch.from_numpy, flags[:, TERMINATED])
        truncated = map(torch.from_numpy, flags[:, TRUNCATED])
        returned = _pieces(rewards), terminated, truncated, infos
        self._blanks = iter(list(map(_Blank, *flat, rewards, wins, outcomes, *returned)))
        return next(self._blanks)


def _pieces(array: np.ndarray) -> tuple[Tensor, ...]:
    """Return a tensor on each row of an array.

    Unlike those of `split`, each counts its own changes. So autograd lets a user change one in
    place while it still needs another.
    """
    _, size, *inner = array.shape
    return torch.from_numpy(array.reshape(-1, *inner)).unsafe_split(size)
