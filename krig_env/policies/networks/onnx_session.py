"""The forward pass of an ONNX model, and the only use of ONNX Runtime."""

import os
from types import ModuleType
from typing import Any

import numpy as np

from krig_env.core.checks import require
from krig_env.core.errors import KrigValueError
from krig_env.policies.networks.forward import BLOCK, TILE

# A model without a state has only the first of each.
INPUTS = ("observations", "state")
OUTPUTS = ("logits", "next_state")
ONLY_FATAL = 4  # a level of the runtime's log, which would repeat each error that it raises


def runtime() -> ModuleType:
    """Import ONNX Runtime without its telemetry, which by default reports to its maker.

    Returns:
        The module.

    Raises:
        ModuleNotFoundError: If the extra `onnx` is not installed.
    """
    require("onnxruntime", "onnx")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the runtime starts
    import onnxruntime  # type: ignore[import-untyped]

    onnxruntime.disable_telemetry_events()  # for a runtime that the program has started already
    return onnxruntime


class OnnxSession:
    """A model as a function of rows. Threads may share it, and it can be pickled.

    Args:
        model_bytes: A model, as `formats.onnx_files.checked_bytes` gives it.

    Attributes:
        width: How many numbers an observation must have.
        slots: How many logits it gives for each.
        state_size: How many numbers it remembers for each row, or 0.

    Raises:
        ValueError: If the runtime refuses the model, or its inputs or outputs are not ours.
    """

    def __init__(self, model_bytes: bytes) -> None:
        self.model_bytes = model_bytes
        self._session = _start(model_bytes)
        inputs = _widths("inputs", self._session.get_inputs(), INPUTS)
        outputs = _widths("outputs", self._session.get_outputs(), OUTPUTS)
        if inputs[1:] != outputs[1:]:
            raise KrigValueError("its next_state must have the shape of its state")
        self.width = inputs[0]
        self.slots = outputs[0]
        self.state_size = sum(inputs[1:])

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxSession, (self.model_bytes,)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Run the model.

        Args:
            *inputs: The observations, and the state if it has one: float32, a row for each game.

        Returns:
            The logits, and the next state if it has one.

        Raises:
            ValueError: If the model fails, or gives other shapes than it has declared.
        """
        rows = len(inputs[0])
        widths = (self.slots, self.state_size)[: len(inputs)]
        outputs = [np.empty((rows, width), np.float32) for width in widths]
        for start in range(0, rows, BLOCK):
            block = slice(start, start + BLOCK)
            results = self._run([_in_whole_tiles(array[block]) for array in inputs], widths)
            for output, result in zip(outputs, results, strict=True):
                output[block] = result[: rows - start]
        return outputs

    def _run(self, inputs: list[np.ndarray], widths: tuple[int, ...]) -> list[np.ndarray]:
        try:
            results = self._session.run(
                OUTPUTS[: len(inputs)], dict(zip(INPUTS, inputs, strict=False))
            )
        except Exception as error:  # the runtime's errors have no other base
            raise KrigValueError(f"ONNX Runtime cannot run it: {_one_line(error)}") from None
        shapes = [result.shape for result in results]
        expected = [(len(inputs[0]), width) for width in widths]
        if shapes != expected:
            raise KrigValueError(f"it gives the shapes {shapes}, and not {expected}")
        return results


def _start(model_bytes: bytes) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # our callers have the threads, and some of them fork
    options.log_severity_level = ONLY_FATAL
    # Or else it would look for the mark of a format of its own, which we have not checked.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return onnxruntime.InferenceSession(
            model_bytes,
            options,
            providers=["CPUExecutionProvider"],
            enable_fallback=False,  # it would print, and try the same again
            disabled_optimizers=["ConstantFolding"],  # so that loading computes nothing
        )
    except Exception as error:  # the runtime's errors have no other base
        raise KrigValueError(
            f"ONNX Runtime {onnxruntime.__version__} cannot load it: {_one_line(error)}"
        ) from None


def _widths(what: str, arguments: list[Any], names: tuple[str, str]) -> list[int]:
    """Return the widths of a model's inputs or outputs, if they are as the format says."""
    found = tuple(argument.name for argument in arguments)
    if found not in (names, names[:1]):
        raise KrigValueError(
            f"its {what} must be {names[0]} and, if it remembers, {names[1]}; not {list(found)}"
        )
    for argument in arguments:
        is_fixed = [isinstance(size, int) for size in argument.shape]
        if argument.type != "tensor(float)" or is_fixed != [False, True] or argument.shape[1] < 1:
            raise KrigValueError(
                f"its {argument.name} must be float32, with any number of rows and a fixed width; "
                f"not a {argument.type} of shape {argument.shape}"
            )
    return [argument.shape[1] for argument in arguments]


def _in_whole_tiles(rows: np.ndarray) -> np.ndarray:
    """Repeat the last row up to a multiple of `TILE`.

    Vector code may round a remainder differently, and a game must not depend on its batch.
    """
    missing = -len(rows) % TILE
    if missing == 0:
        return rows
    return rows.take(np.arange(len(rows) + missing), axis=0, mode="clip")


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
