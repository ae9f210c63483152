"""Weights files: safetensors with our metadata. Reading one runs no code from it."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where, check_size, check_version, replacing

FORMAT = "krig-env policy"
FORMAT_VERSION = 1
MAX_BYTES = 100_000_000
NUMBER_TYPES = {"F16", "F32", "F64"}

Tensors = dict[str, np.ndarray]
Layer = tuple[np.ndarray, np.ndarray]  # a weight of shape (outputs, inputs), and a bias


def write_weights(path: Where, tensors: Tensors, metadata: Mapping[str, str]) -> None:
    """Write a weights file, whole or not at all.

    Args:
        path: Where to write it.
        tensors: The arrays, by name.
        metadata: Texts to store beside the format's name, its version and a checksum.

    Raises:
        ValueError: If the file would be too large to be read again.
    """
    header = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "crc32": _checksum(tensors)}
    # safetensors takes an array's bytes as they lie, which would scramble a transposed one.
    contiguous = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    data = safetensors.numpy.save(contiguous, {**header, **metadata})
    check_size(path, len(data), MAX_BYTES)
    with replacing(path) as draft:
        draft.write_bytes(data)


def read_weights(path: Where) -> tuple[Tensors, dict[str, str]]:
    """Read a weights file.

    Args:
        path: The file.

    Returns:
        Its arrays by name, and its metadata.

    Raises:
        ValueError: If it is too large, damaged, not one of ours, or of a newer format.
    """
    check_size(path, Path(path).stat().st_size, MAX_BYTES)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            names = file.keys()
            _check_format(path, metadata)
            _check_number_types(path, {file.get_slice(name).get_dtype() for name in names})
            tensors = {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise KrigValueError(
            f"{path} is damaged, or is no weights file ({error}). Save a Stable-Baselines3 model "
            "by krig_env.from_sb3(model, env=...).save(path), and a PyTorch module by "
            "krig_env.export_policy, under a name that ends in .onnx"
        ) from None
    if "crc32" in metadata and metadata["crc32"] != _checksum(tensors):
        raise KrigValueError(
            f"the tensors of {path} fail their checksum. If you have cast them or taken some out, "
            "drop crc32 from its metadata; if not, it is damaged"
        )
    return tensors, metadata


def check_stated_version(path: Where, what: str, metadata: Mapping[str, str], newest: int) -> None:
    """Do what `check_version` does, for a version that is a text in a file's metadata."""
    text = metadata.get("format_version", "")
    is_number = text.isdecimal() and len(text) < 9
    check_version(path, what, int(text) if is_number else text, newest)


def _check_format(path: Where, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT:
        raise KrigValueError(
            f"{path} is a safetensors file, but no policy of krig-env: "
            "give its layers to krig_env.Network, and save that"
        )
    check_stated_version(path, "weights file", metadata, FORMAT_VERSION)


def _check_number_types(path: Where, number_types: set[str]) -> None:
    if others := number_types - NUMBER_TYPES:
        name = min(others).replace("BF16", "BF16 (bfloat16)")
        raise KrigValueError(
            f"{path} has numbers of type {name}, but a weights file takes float16, float32 or "
            "float64: cast them, and drop crc32"
        )


def _checksum(tensors: Tensors) -> str:
    data = b"".join(tensors[name].tobytes() for name in sorted(tensors))
    return f"{zlib.crc32(data):08x}"
