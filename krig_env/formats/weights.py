"""Weights files: safetensors with our metadata. Reading runs no code from them."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where, check_size, check_version, replacing

FORMAT, FORMAT_VERSION = "krig-env policy", 1
MAX_BYTES = 100_000_000
Tensors = dict[str, np.ndarray]


def write_weights(path: Where, tensors: Tensors, metadata: Mapping[str, str]) -> None:
    about = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "crc32": _checksum(tensors)}
    in_order = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    check_size(
        path, len(data := safetensors.numpy.save(in_order, {**about, **metadata})), MAX_BYTES
    )
    with replacing(path) as draft:
        draft.write_bytes(data)


def read_weights(path: Where) -> tuple[Tensors, dict[str, str]]:
    """The tensors of a weights file, and its metadata."""
    check_size(path, Path(path).stat().st_size, MAX_BYTES)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            _check_about(path, metadata, {file.get_slice(name).get_dtype() for name in names})
            tensors = {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise KrigValueError(
            f"{path} is damaged, or is no weights file ({error}). To convert a Stable-Baselines3 "
            'model, use krig_env.from_sb3(model, env=...).save("mine.safetensors")'
        ) from None
    if metadata.get("crc32") not in (None, _checksum(tensors)):
        raise KrigValueError(
            f"the tensors of {path} fail their checksum. If you have cast them or taken some out, "
            "drop crc32 from its metadata; if not, it is damaged"
        )
    return tensors, metadata


def _check_about(path: Where, metadata: dict[str, str], kinds: set[str]) -> None:
    if metadata.get("format") != FORMAT:
        raise KrigValueError(
            f"{path} is a safetensors file, but no policy of krig-env: "
            "give its layers to krig_env.Network, and save that"
        )
    version = metadata.get("format_version", "")
    number = int(version) if version.isdecimal() and len(version) < 9 else version
    check_version(path, "weights file", number, FORMAT_VERSION)
    if other := sorted(kinds - {"F16", "F32", "F64"}):
        raise KrigValueError(
            f"{path} has numbers of type {other[0].replace('BF16', 'BF16 (bfloat16)')}, but a "
            "weights file takes float16, float32 or float64: cast them, and drop crc32"
        )


def _checksum(tensors: Tensors) -> str:
    return f"{zlib.crc32(b''.join(tensors[name].tobytes() for name in sorted(tensors))):08x}"
