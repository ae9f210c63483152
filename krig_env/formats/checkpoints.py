"""Reading a run's `model.zip` without running code from it.

Stable-Baselines3's own `load` unpickles much of the archive's entry `data`, and a pickle can run
any code. Here `data` is read as plain JSON, whose pickles stay text, and the tensors are read by
PyTorch's loader for weights only.
"""

import io
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from krig_env.core.checks import require
from krig_env.core.errors import KrigValueError
from krig_env.core.files import check_size
from krig_env.formats import weights
from krig_env.formats.runs import Count

MAX_BYTES = 4 * weights.MAX_BYTES  # unpacked: the weights, and Adam's two moments of each
RELU = "<class 'torch.nn.modules.activation.ReLU'>"


@dataclass(frozen=True)
class Checkpoint:
    """What a PPO or MaskablePPO model has learned, as plain data.

    Attributes:
        path: The file that it was read from.
        steps: The steps that it has trained for.
        updates: SB3's count of the epochs that it has trained for.
        activation: "relu" or "tanh".
        actor: The weight and bias of each of the actor's layers.
        critic: The same for the critic.
        optimizer_state: The `state_dict` of its Adam.
    """

    path: Path
    steps: int
    updates: int
    activation: str
    actor: list[weights.Layer]
    critic: list[weights.Layer]
    optimizer_state: dict[str, Any]


class _PolicyKeywords(msgspec.Struct):
    activation_fn: Literal[  # beside each pickle, SB3 writes what `str` makes of its parts
        "<class 'torch.nn.modules.activation.ReLU'>",
        "<class 'torch.nn.modules.activation.Tanh'>",
    ]


class _Data(msgspec.Struct):
    """The values that we need of the entry `data`."""

    num_timesteps: Count
    policy_kwargs: _PolicyKeywords
    updates: Count = msgspec.field(name="_n_updates")


def read_checkpoint(path: Path) -> Checkpoint:
    """Read the model that a training has saved. This needs PyTorch.

    Args:
        path: A run's `model.zip`, or a zip file in its `pool/`.

    Returns:
        The model's weights, counts and optimizer state.

    Raises:
        ValueError: If the file is damaged, too large, or holds more than tensors where they belong.
    """
    require("torch", "train")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _checkpoint_in(archive, path)
        except KrigValueError:
            raise
        except pickle.UnpicklingError:  # PyTorch's message explains how to run the code anyway
            raise KrigValueError(f"{path} is damaged: its weights are not plain tensors") from None
        except Exception as error:  # zipfile, zlib and PyTorch raise many kinds for bad bytes
            raise KrigValueError(f"{path} is damaged, or is no PPO model: {error}") from error


def _checkpoint_in(archive: zipfile.ZipFile, path: Path) -> Checkpoint:
    check_size(path, sum(entry.file_size for entry in archive.infolist()), MAX_BYTES)
    data = msgspec.json.decode(archive.read("data"), type=_Data)
    tensors = _state_dict(archive, "policy.pth")
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return Checkpoint(
        path=path,
        steps=data.num_timesteps,
        updates=data.updates,
        activation="relu" if data.policy_kwargs.activation_fn == RELU else "tanh",
        actor=_layers(arrays, hidden="mlp_extractor.policy_net", last="action_net"),
        critic=_layers(arrays, hidden="mlp_extractor.value_net", last="value_net"),
        optimizer_state=_state_dict(archive, "policy.optimizer.pth"),
    )


def _state_dict(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    import torch

    return torch.load(io.BytesIO(archive.read(name)), map_location="cpu", weights_only=True)


def _layers(arrays: dict[str, np.ndarray], hidden: str, last: str) -> list[weights.Layer]:
    """Collect one network's linear layers. The activations between them have the odd numbers."""
    depth = sum(name.startswith(hidden) and name.endswith(".weight") for name in arrays)
    names = [f"{hidden}.{2 * number}" for number in range(depth)] + [last]
    return [(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in names]
