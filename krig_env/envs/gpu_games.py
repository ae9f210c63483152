"""`GpuGames`: a batch of games that lives in a GPU's memory."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from krig_env.core.errors import KrigRuntimeError, KrigValueError
from krig_env.engine import SCRIPTED_POLICIES, Games, Records, Step, features
from krig_env.engine.compiler import Variant
from krig_env.engine.compiler.ptx import DeviceArray, DeviceKernel
from krig_env.engine.device_step import NO_GAME, restart_game, step_game
from krig_env.engine.params import STATIC_FIELDS, constants
from krig_env.engine.step import ACTIVE, ENDING, FLAGS, TERMINATED, TRUNCATED
from krig_env.envs.gpu import Gpu

EVERY_GAME = slice(None)
NO_LOG = DeviceArray(0, np.dtype(np.uint64), (0, 0))
NUMPY_TYPES: dict[torch.dtype, np.dtype] = {
    torch.bool: np.dtype(bool),
    torch.int8: np.dtype(np.int8),
    torch.int64: np.dtype(np.int64),
    torch.float32: np.dtype(np.float32),
    torch.float64: np.dtype(np.float64),
}
# These cost a kernel little. With all of them in it, a captured graph survives `set_opponent`.
WITHOUT_MEMORY = [name for name, policy in SCRIPTED_POLICIES.items() if not policy.remembers]


class GpuGames(Games):
    """Games that a GPU steps, and a copy of them that Python may deal, seat and look at.

    The arrays that it has from `Games` are that copy. `fetch` brings it up to date, and `send`
    makes it the real games. Tensors on the GPU never move, since a graph holds their addresses.
    """

    gpu: Gpu | None = None

    def move_to(self, gpu: Gpu) -> None:
        """Put the games on a GPU. Their kernel and who remembers are fixed from now on."""
        self.gpu = gpu
        self.add_features(features.for_policies(WITHOUT_MEMORY))
        self._variant = Variant(self.features, constants(self.params, STATIC_FIELDS))
        self._tensors = [
            None if array is None else _bytes_of(array).to(gpu.device, copy=True)
            for array in self.arrays
        ]
        # Python reads this without waiting for the GPU, so a bad action is soon known.
        self._refused = gpu.shared(torch.tensor([NO_GAME], device="cpu"))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """A copy of pinned memory is not pinned."""
        super().__setstate__(attributes)
        self._refused = attributes["gpu"].shared(self._refused)

    def _follow_from_deal(self, beliefs: Records, observers: int) -> None:
        if self.gpu is not None:
            raise KrigRuntimeError(
                "this needs a seat's memory, which games on a GPU cannot rebuild, as they keep no "
                "log. They have only that of an agent whose observation remembers, and of a "
                "'counter' that the env was made with. For anything else, use device='cpu'"
            )

    def fetch(self, games: slice = EVERY_GAME) -> None:
        """Wait for the GPU, and copy some games back."""
        for array, tensor in self._changing():
            _bytes_of(array)[games].copy_(tensor[games])
        self._check_refused()

    def send(self) -> None:
        """Put the copy in place of the games on the GPU."""
        for array, tensor in self._changing():
            tensor.copy_(_bytes_of(array))

    def _changing(self) -> list[tuple[Records, Tensor]]:
        """Return the state and any beliefs, each with its tensor."""
        state, _, beliefs = self._tensors
        pairs = [(self.state, state), (self.beliefs, beliefs)]
        return [(one, tensor) for one, tensor in pairs if one is not None and tensor is not None]

    def _check_refused(self) -> None:
        """Raise an error, once, if a step that has run was given an action that is no slot."""
        refused = self._refused.numpy()
        game = int(refused[0])
        if game != NO_GAME:
            refused[0] = NO_GAME
            raise KrigValueError(
                f"actions must be from 0 to {self.rules.slots - 1}. In an earlier step one for "
                f"game {game} was not, and that game stood still while the others moved"
            )

    def step(self, actions: Tensor) -> Step:
        """Queue a step, for contiguous int64 actions on the GPU. Return its tensors."""
        self._check_refused()
        return self._launch(step_game, NO_LOG, _flat(actions), _flat(self._refused))

    def restart(self, chosen: Tensor) -> Step:
        """Queue the next deal in the games that a mask has chosen. Return how all games stand."""
        contiguous = chosen.contiguous()
        return self._launch(restart_game, _flat(contiguous))

    def _launch(self, kernel: DeviceKernel, *inputs: DeviceArray) -> Step:
        """Run a kernel on every game, into new tensors. Nobody has counted what has `ended`."""
        assert self.gpu is not None
        device = self.gpu.device
        rows = len(self) * self.num_agents
        observations = torch.empty(rows, self.width, dtype=torch.float32, device=device)
        masks = torch.empty(rows, self.rules.slots, dtype=torch.int8, device=device)
        rewards = torch.empty(rows, dtype=torch.float64, device=device)
        flags = torch.empty(FLAGS, rows, dtype=torch.int8, device=device)
        totals = torch.empty(2, len(self), dtype=torch.int64, device=device)
        records = map(_records, self.arrays, self._tensors)
        outputs = map(_flat, (observations, masks, rewards, flags, totals))
        self.gpu.launch(kernel, len(self), [*records, *inputs, *outputs], self._variant)
        as_bools = flags.view(torch.bool)
        tensors: tuple[Any, ...] = (
            observations,
            masks,
            rewards,
            as_bools[TERMINATED],
            as_bools[TRUNCATED],
            as_bools[ACTIVE],
            flags[ENDING],
            *totals,
        )
        return Step._make((*tensors, 0))


def _bytes_of(records: Records) -> Tensor:
    """Return a CPU tensor on the bytes of some records, with a row for each game."""
    return torch.from_numpy(records.view(np.uint8).reshape(len(records), -1))


def _records(like: Records | None, tensor: Tensor | None) -> DeviceArray | None:
    """Return a tensor of bytes as a kernel's argument, with the type and shape of an array."""
    if like is None or tensor is None:
        return None
    return DeviceArray(tensor.data_ptr(), like.dtype, like.shape)


def _flat(tensor: Tensor) -> DeviceArray:
    """Return a contiguous tensor as a kernel's argument, with one axis."""
    return DeviceArray(tensor.data_ptr(), NUMPY_TYPES[tensor.dtype], (tensor.numel(),))
