"""Weights files: safetensors, read and written with NumPy alone. Reading runs no code from them.

Such a file is the length of a JSON header in eight bytes, that header, and the tensors' bytes.
"""

import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from krig_env.checks import brief
from krig_env.errors import KrigValueError
from krig_env.files import Where, read_limited, replacing

FORMAT, FORMAT_VERSION = "krig-env policy", 1
MAX_BYTES, MAX_HEADER = 100_000_000, 1_000_000
TYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
Tensors = dict[str, np.ndarray]


def write_weights(path: Where, tensors: Tensors, metadata: Mapping[str, str]) -> None:
    about = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "crc32": _checksum(tensors)}
    header: dict[str, Any] = {"__metadata__": {**about, **metadata}}
    data = bytearray()
    for name, tensor in sorted(tensors.items(), key=lambda item: -item[1].itemsize):  # aligned
        kind, start = f"F{8 * tensor.itemsize}", len(data)
        data += tensor.astype(TYPES[kind]).tobytes()
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    if 8 + len(text) + len(data) > MAX_BYTES:
        raise KrigValueError(f"cannot write {path}: the limit is {MAX_BYTES / 1e6:.0f} MB")
    with replacing(path) as draft:
        draft.write_bytes(len(text).to_bytes(8, "little") + text + data)


def read_weights(path: Where) -> tuple[Tensors, dict[str, str]]:
    """The tensors of a weights file, all finite, and its metadata."""
    content = read_limited(path, MAX_BYTES)
    header, data = _split(content, path)
    metadata = header.pop("__metadata__", None)
    if not isinstance(metadata, dict) or metadata.get("format") != FORMAT:
        raise KrigValueError(
            f"{path} is a safetensors file, but no policy of krig-env: "
            "give its layers to krig_env.Network, and save that"
        )
    version = metadata.get("format_version")
    if not (isinstance(version, str) and version.isdecimal() and len(version) < 9 and int(version)):
        raise KrigValueError(f"{path} is damaged: format_version is {brief(version)}")
    if int(version) > FORMAT_VERSION:
        raise KrigValueError(
            f"{path} has format version {version}, which is newer than this krig-env reads "
            f"(up to {FORMAT_VERSION}): upgrade krig-env"
        )
    try:
        return _tensors(header, data, metadata.get("crc32")), metadata
    except KrigValueError as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None


def _split(content: bytes, path: Where) -> tuple[dict[str, Any], memoryview]:
    if content.startswith(b"PK\3\4"):
        raise KrigValueError(
            f"{path} is a zip file, not a weights file. Convert a Stable-Baselines3 model with "
            'krig_env.from_sb3(model, env=...).save("mine.safetensors")'
        )
    end = 8 + int.from_bytes(content[:8], "little")
    try:
        header = json.loads(content[8:end]) if end <= MAX_HEADER else None
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict):
        raise KrigValueError(f"{path} is damaged, or is no weights file: it has no whole header")
    return header, memoryview(content)[end:]


def _tensors(header: dict[str, Any], data: memoryview, checksum: object) -> Tensors:
    tensors, size = {}, 0
    for name, entry in header.items():
        try:
            kind, shape = np.dtype(TYPES[entry["dtype"]]), entry["shape"]
            start, end = entry["data_offsets"]
            if any(type(number) is not int or number < 0 for number in (start, end, *shape)):
                raise ValueError
            size += math.prod(shape) * kind.itemsize
            if max(end, size) <= len(data):
                tensors[name] = np.frombuffer(data[start:end], kind).reshape(shape)
        except (KeyError, TypeError, ValueError):
            raise KrigValueError(f"{brief(name)} is no tensor of floats: {brief(entry)}") from None
    if size != len(data) or len(tensors) != len(header):
        raise KrigValueError(f"it is cut short or padded: {len(data):,} bytes follow its header")
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise KrigValueError(f"{brief(name)} holds NaN or infinity")
    if checksum not in (None, _checksum(tensors)):
        raise KrigValueError("its tensors fail their checksum")
    return tensors


def _checksum(tensors: Tensors) -> str:
    return f"{zlib.crc32(b''.join(tensors[name].tobytes() for name in sorted(tensors))):08x}"
