"""ONNX policy files: an ONNX model with our metadata. Reading one runs no code from it.

ONNX allows more than a fixed computation on a model's inputs, and ONNX Runtime does all of it. It
reads external tensors from the working folder, even for a model that is given as bytes, and a
`Loop` may never end. So the model is checked here, and the runtime gets only what was checked.
"""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from krig_env.core.checks import require, short_repr
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where, check_size, check_writable, read_limited, replacing
from krig_env.formats.weights import MAX_BYTES, check_stated_version

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

FORMAT = "krig-env ONNX policy"
FORMAT_VERSION = 1
SUFFIX = ".onnx"
STANDARD_DOMAINS = ("", "ai.onnx")
# These draw from the runtime's own generator, so a seed would no longer name a game.
RANDOM_OPERATORS = {
    *("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"),
    *("Bernoulli", "Multinomial", "Dropout"),
}


def has_onnx_name(path: Where) -> bool:
    """Return whether a policy's file is an ONNX file, and no weights file: its name says which."""
    return Path(path).suffix.lower() == SUFFIX


def write_onnx(path: Where, model_bytes: bytes, metadata: Mapping[str, str]) -> None:
    """Write an ONNX policy file, whole or not at all.

    Args:
        path: Where to write it. Its name must end in `.onnx`.
        model_bytes: A model, as `checked_bytes` gives it.
        metadata: Texts to store beside the format's name, its version and a checksum.

    Raises:
        ValueError: If the name has another ending, or the file would be too large to be read again.
    """
    import onnx

    check_writable(path, (SUFFIX,))
    header = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "crc32": _checksum(model_bytes),
    }
    only_metadata = onnx.ModelProto()
    onnx.helper.set_model_props(only_metadata, {**header, **metadata})
    data = model_bytes + only_metadata.SerializeToString()  # protobuf reads two messages as one
    check_size(path, len(data), MAX_BYTES)
    with replacing(path) as draft:
        draft.write_bytes(data)


def read_onnx(path: Where) -> tuple[bytes, dict[str, str]]:
    """Read an ONNX policy file.

    Args:
        path: The file.

    Returns:
        Its model, as `checked_bytes` gives it, and its metadata.

    Raises:
        ValueError: If it is too large, damaged, not one of ours, or of a newer format, or if its
            model is more than a fixed computation.
    """
    require("onnx", "onnx")
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    data = read_limited(path, MAX_BYTES)
    try:
        model = onnx.load_model_from_string(data)
    except DecodeError as error:
        raise KrigValueError(f"{path} is damaged, or is no ONNX file ({error})") from None
    if not model.HasField("graph"):
        raise KrigValueError(f"{path} is damaged, or is no ONNX file: it has no graph")
    # Protobuf gives a text that is not UTF-8 as bytes.
    metadata = {str(entry.key): str(entry.value) for entry in model.metadata_props}
    if metadata.get("format") != FORMAT:
        raise KrigValueError(
            f"{path} is an ONNX file, but no policy of krig-env, so it does not say what it must "
            'be shown: write it with krig_env.export_policy(module, "mine.onnx", env=...)'
        )
    check_stated_version(path, "ONNX policy", metadata, FORMAT_VERSION)
    model_bytes = checked_bytes(model, str(path))
    # Of the bytes as they were written, since another protobuf may put fields in another order.
    if "crc32" in metadata and metadata["crc32"] != _checksum(data[: len(model_bytes)]):
        raise KrigValueError(
            f"the model in {path} fails its checksum. If you have changed it with another tool, "
            "drop crc32 from its metadata; if not, it is damaged"
        )
    return model_bytes, metadata


def checked_bytes(model: "ModelProto", name: str) -> bytes:
    """Reduce a model to its computation, and refuse one that could do anything else.

    Args:
        model: It loses its metadata and comments, in which PyTorch's exporter puts the paths and
            source lines of the user's program. It also loses fields that this `onnx` does not
            know, since a newer runtime might act on them.
        name: What an error calls it.

    Returns:
        The bytes to give to the runtime.

    Raises:
        ValueError: If it has external or sparse tensors, control flow, local functions, random
            operators, or operators outside the standard.
    """
    model.DiscardUnknownFields()
    for part in _parts(model):
        if reason := _objection_to(part):
            raise KrigValueError(f"{name} cannot be a policy: it has {reason}")
        for remark in {"doc_string", "metadata_props"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(remark)
    return model.SerializeToString()


def _parts(message: Any) -> Iterator[Any]:
    """Yield a protobuf message and all within it, so that no place for a tensor is overlooked."""
    from google.protobuf.message import Message

    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _parts(inner)


def _objection_to(part: object) -> str | None:
    """Say what is wrong with one message of a model, if anything is."""
    import onnx

    if isinstance(part, onnx.TensorProto):
        if part.data_location == onnx.TensorProto.EXTERNAL or part.external_data:
            return "a tensor that is stored in another file, and a policy must be one file"
    elif isinstance(part, onnx.SparseTensorProto):
        return "a sparse tensor, which might unpack to any size"
    elif isinstance(part, onnx.FunctionProto):
        return f"the local function {short_repr(part.name)}; inline it, as onnx.inliner does"
    elif isinstance(part, onnx.NodeProto):
        return _objection_to_operator(part)
    return None


def _objection_to_operator(node: "NodeProto") -> str | None:
    import onnx

    operator = str(node.op_type)
    if node.domain not in STANDARD_DOMAINS or not onnx.defs.has(operator):
        name = f"{node.domain}.{operator}" if node.domain else operator
        return f"the operator {short_repr(name)}, which is outside the standard set ai.onnx"
    if any(attribute.HasField("g") or attribute.graphs for attribute in node.attribute):
        return f"control flow ({operator}), which might never end; use torch.where, or unroll it"
    if operator in RANDOM_OPERATORS:
        return f"the random operator {operator}; give logits, and sample by deterministic=False"
    return None


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"
