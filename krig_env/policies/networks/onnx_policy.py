"""`OnnxPolicy`: any network as a policy, played by ONNX Runtime and kept in an ONNX file."""

import json
from typing import Unpack

import numpy as np

from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.formats.onnx_files import read_onnx, write_onnx
from krig_env.policies.networks.layers import check_normalization
from krig_env.policies.networks.logit_policy import LogitPolicy, Normalization, Setting
from krig_env.policies.networks.metadata import (
    Choosing,
    check_same_width,
    choosing_in,
    from_json,
    metadata_of,
    reading,
    setting_in,
)
from krig_env.policies.networks.onnx_session import OnnxSession


class OnnxPolicy(LogitPolicy):
    """A policy whose logits come from an ONNX model. `export_policy` and `load_policy` make one.

    Args:
        session: The model.
        setting: The rules that it learned, and what it is shown.
        normalization: How it rescales observations before the model gets them, if it does.
        **choosing: How it gets from the logits to a slot.

    Attributes:
        state_size: How many numbers it remembers for each game, or 0.
    """

    only_to_choose = True  # it need not be asked where a seat has no choice

    def __init__(
        self,
        session: OnnxSession,
        setting: Setting,
        normalization: Normalization | None,
        **choosing: Unpack[Choosing],
    ) -> None:
        super().__init__(setting, normalization=normalization, **choosing)
        self._check_shapes("the model", (session.width,), session.slots)
        self.session = session
        self.state_size = session.state_size

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, state: np.ndarray | None = None
    ) -> np.ndarray:
        """Choose for a batch of games.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.
            state: Its memory, if it has one, of shape (rows, `state_size`). That is zeros at the
                deal, and is updated in place.

        Returns:
            A slot for each row if it is deterministic, or else probabilities (rows, slots).
        """
        inputs = [self.inputs(observations).reshape(-1, self.session.width)]
        if self.state_size:
            shape = (len(inputs[0]), self.state_size)
            if not isinstance(state, np.ndarray) or state.shape != shape:
                raise KrigTypeError(f"this policy takes a state too: an array of shape {shape}")
            inputs.append(state.astype(np.float32, copy=False))
        try:
            logits, *next_state = self.session(*inputs)
        except KrigValueError as error:
            raise KrigValueError(f"{self._name} has failed: {error}") from None
        if state is not None and next_state:
            state[:] = next_state[0]
        return self._choose(self._checked(logits.reshape(np.shape(masks)), masks), masks)

    def save(self, path: Where) -> None:
        """Write an ONNX file, which `load_policy` reads and every command takes.

        Args:
            path: Where to write it. Its name must end in `.onnx`.
        """
        metadata = metadata_of(self)
        if self.normalization is not None:
            metadata["normalization"] = json.dumps([part.tolist() for part in self.normalization])
        write_onnx(path, self.session.model_bytes, metadata)

    def _checked(self, logits: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Refuse logits that name no slot. A model may rule some slots out by minus infinity."""
        if np.isfinite(logits).all():
            return logits
        has_cards = np.any(masks, axis=-1, keepdims=True)
        logits = np.where(has_cards, logits, np.float32(0))
        if not np.isfinite(logits.max(axis=-1)).all():
            raise KrigValueError(f"the outputs of {self!r} hold NaN or infinity")
        return logits

    def _model_parts(self) -> list[str | np.ndarray]:
        return [np.frombuffer(self.session.model_bytes, np.uint8)]

    def _input_size(self) -> int:
        return self.session.width


class RecurrentOnnxPolicy(OnnxPolicy):
    """An `OnnxPolicy` with a state."""

    only_to_choose = False  # it must see every layer, as it did while it learned


def policy_class(session: OnnxSession) -> type[OnnxPolicy]:
    """Return the class that plays a model."""
    return RecurrentOnnxPolicy if session.state_size else OnnxPolicy


def read_onnx_policy(path: Where) -> OnnxPolicy:
    """Read an ONNX policy file.

    Args:
        path: The file.

    Returns:
        The policy as it was saved.

    Raises:
        ValueError: If the file is damaged, too large, or no policy of ours.
        ModuleNotFoundError: If the extra `onnx` is not installed.
    """
    model_bytes, metadata = read_onnx(path)
    try:
        session = OnnxSession(model_bytes)
    except KrigValueError as error:
        raise KrigValueError(f"{path} cannot be played: {error}") from None
    with reading(path):
        setting = setting_in(metadata)
        check_same_width(session.width, setting)
        normalization = None
        if "normalization" in metadata:
            normalization = check_normalization(from_json(metadata, "normalization"), session.width)
        return policy_class(session)(session, setting, normalization, **choosing_in(metadata))
