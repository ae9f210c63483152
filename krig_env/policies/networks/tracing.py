"""From a PyTorch module to an ONNX model that is known to compute the same."""

import copy
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from krig_env.core.checks import require, short_repr
from krig_env.core.errors import KrigValueError
from krig_env.formats.onnx_files import checked_bytes
from krig_env.policies.networks.logit_policy import Normalization, Setting
from krig_env.policies.networks.onnx_session import INPUTS, OUTPUTS, OnnxSession, runtime

if TYPE_CHECKING:
    from onnx import ModelProto

OPSET = 18  # fixed, so that a newer PyTorch does not write what an older runtime cannot read
GAMES = 19  # no likely size of a layer, so that a confusion of axes shows
STEPS = 12
TOLERANCE = 1e-4  # of the largest output. Rounding in float32 gives about 1e-6
EXPORTER_LOGGERS = ("torch.onnx", "onnxscript", "onnx_ir")

Arrays = Sequence[np.ndarray]  # observations or logits, and then a state if there is one
Step = tuple[Arrays, Arrays]  # inputs, and the outputs that are right for them
Function = Callable[..., object]  # on tensors, as a module is


def trace(
    module: nn.Module,
    setting: Setting,
    normalization: Normalization | None,
    state_size: int,
    original: Function | None = None,
) -> OnnxSession:
    """Export a module, and check the result on the first steps of some real games.

    Args:
        module: As for `export_policy`. It is not changed.
        setting: The rules that it learned, and what it is shown.
        normalization: How observations are rescaled before it gets them, if they are.
        state_size: The width of its state, or 0.
        original: What the result must agree with, if the module only stands in for that.

    Returns:
        The ONNX model, ready to run.

    Raises:
        ValueError: If the module does not fit the env or mixes its rows, or if the export fails or
            computes something else.
    """
    require("onnxscript", "onnx")
    runtime()  # before the exporter can start it
    module = getattr(module, "_orig_mod", module)  # what `torch.compile` has wrapped
    with _blamed("the module cannot be copied"):
        module = copy.deepcopy(module).cpu().float().eval()
    observations = _real_observations(setting)
    if normalization is not None:
        observations = normalization.apply(observations)
    steps = _play_through(original or module, observations, state_size, setting.rules.slots)
    _check_rows_are_apart(original or module, steps[-1])

    last_inputs, _ = steps[-1]
    model_bytes = checked_bytes(_export(module, last_inputs), "the module")
    with _blamed("the module's export does not work"):
        session = OnnxSession(model_bytes)
        results = [session(*inputs) for inputs, _ in steps]
    for result, (_, expected) in zip(results, steps, strict=True):
        if not _agree(result, expected):
            raise KrigValueError(
                "the module's export gives other outputs than the module, so nothing was written. "
                "Its forward must use tensor operations alone, and keep all memory in its state"
            )
    return session


def _real_observations(setting: Setting) -> np.ndarray:
    """Return what a seat is shown in games of random slots, in the shape (STEPS, GAMES, width)."""
    rules, obs_spec = setting
    env = gymnasium.make_vec("KrigChoose-v1", GAMES, rules=rules, **obs_spec._asdict())
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(rules.slots, size=(STEPS, GAMES))
    observations = np.stack([env.step(slots)[0] for slots in actions])
    env.close()
    return observations


def _play_through(
    function: Function, observations: np.ndarray, state_size: int, slots: int
) -> list[Step]:
    """Show a function each step's observations in turn, with the state that it has left."""
    state: Arrays = [np.zeros((GAMES, state_size), np.float32)] if state_size else []
    shapes = [(GAMES, slots), *(part.shape for part in state)]
    steps: list[Step] = []
    for shown in observations:
        inputs = [shown, *state]
        outputs = _call(function, inputs)
        if [output.shape for output in outputs] != shapes:
            raise KrigValueError(
                f"the module does not fit the env: for {GAMES} rows it must give "
                f"{' and '.join(map(str, shapes))}, with a logit for each slot, but it gives "
                f"{' and '.join(str(output.shape) for output in outputs)}"
            )
        if any(np.isnan(output).any() or np.isposinf(output).any() for output in outputs):
            raise KrigValueError("the module's outputs hold NaN or infinity")
        steps.append((inputs, outputs))
        state = outputs[1:]
    return steps


def _call(function: Function, inputs: Arrays) -> Arrays:
    """Call a function on tensors, and refuse a result that is not a tensor for each of them."""
    names = INPUTS[: len(inputs)]
    given = " and ".join(
        f"{name} of shape {one.shape}" for name, one in zip(names, inputs, strict=True)
    )
    hint = "" if len(inputs) == 2 else " (for a module that takes a state, pass state_size=)"
    with _blamed(f"the module fails on {given}{hint}"), torch.no_grad():
        result = function(*map(torch.tensor, inputs))
    outputs: Any = result if len(inputs) == 2 and isinstance(result, tuple | list) else [result]
    is_float = [isinstance(one, Tensor) and one.dtype == torch.float32 for one in outputs]
    if is_float != [True] * len(inputs):
        wanted = "its logits alone, as a float32 tensor"
        if len(inputs) == 2:
            wanted = "two float32 tensors, logits and the next state (join an LSTM's two by cat)"
        raise KrigValueError(f"the module must return {wanted}, not {_types_in(result)}")
    return [output.detach().numpy().copy() for output in outputs]


def _types_in(result: object) -> str:
    if isinstance(result, tuple | list):
        return f"({', '.join(map(_types_in, result))})"
    return str(result.dtype) if isinstance(result, Tensor) else type(result).__name__


def _check_rows_are_apart(function: Function, step: Step) -> None:
    """Refuse a function whose answer in one game depends on the others, on chance or on itself."""
    inputs, outputs = step
    some = [GAMES - 1, 2, 0]
    again = _call(function, [array[some] for array in inputs])
    if not _agree(again, [array[some] for array in outputs]):
        raise KrigValueError(
            "the module gives other outputs for the same row in another batch. Each row is a game "
            "of its own, so it must not mix rows (as nn.LSTM does without an axis of time), draw "
            "random numbers, or remember anything outside its state"
        )


def _agree(found: Arrays, expected: Arrays) -> bool:
    for one, other in zip(found, expected, strict=True):
        largest = np.abs(other[np.isfinite(other)]).max(initial=1)
        margin = TOLERANCE * min(largest, 100)  # a mask of -1e9 says nothing of the others' size
        if one.shape != other.shape or not np.allclose(one, other, TOLERANCE, margin):
            return False
    return True


def _export(module: nn.Module, inputs: Arrays) -> "ModelProto":
    rows = torch.export.Dim.DYNAMIC
    with _quietly(), _blamed("PyTorch cannot export the module as a fixed computation"):
        program = torch.onnx.export(
            module,
            tuple(map(torch.tensor, inputs)),
            input_names=INPUTS[: len(inputs)],
            output_names=OUTPUTS[: len(inputs)],
            dynamic_shapes=tuple({0: rows} for _ in inputs),
            opset_version=OPSET,
            dynamo=True,
            optimize=True,
            verbose=False,
        )
        assert program is not None
        return program.model_proto


@contextmanager
def _blamed(failure: str) -> Iterator[None]:
    """Report any error of the user's module, or of the exporter on it, after these words."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error  # the exporter's own error is a page of general advice
        first_line = str(cause).strip().partition("\n")[0]
        raise KrigValueError(f"{failure}: {first_line or short_repr(cause)}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the exporter's remarks on its own insides. What it makes is checked anyway."""
    levels = {logger: logger.level for logger in map(logging.getLogger, EXPORTER_LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
