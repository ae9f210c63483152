"""`export_policy`: a PyTorch module as an ONNX file. PyTorch is imported only by a call."""

from typing import TYPE_CHECKING

from krig_env.core.checks import check_int, require, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError
from krig_env.core.files import Where, check_writable
from krig_env.formats import onnx_files
from krig_env.policies.contract import MAX_STATE_SIZE
from krig_env.policies.networks.logit_policy import check_epsilon
from krig_env.policies.networks.metadata import Choosing
from krig_env.policies.networks.onnx_policy import OnnxPolicy, policy_class
from krig_env.policies.networks.wrappers import describe_env

if TYPE_CHECKING:
    from torch import nn


def export_policy(
    module: "nn.Module",
    path: Where,
    env: object,
    *,
    state_size: int = 0,
    deterministic: bool = True,
    masked: bool = False,
    epsilon: float | None = None,
) -> OnnxPolicy:
    """Write a PyTorch network of any kind, such as an LSTM, as a policy in one ONNX file.

    `load_policy` reads the file and every command takes it. That needs the extra `onnx` but no
    PyTorch, and runs no code from the file. Before it is written, the file's model is checked
    against the module on real observations.

    Args:
        module: `module(observations)` gives logits of shape (rows, slots). With `state_size`,
            `module(observations, state)` gives those and the next state. A copy of it is exported,
            in evaluation mode and in float32.
        path: Where to write it. Its name must end in `.onnx`.
        env: The env that it learned in, or its id. This gives its rules and its observation. A
            wrapper that may change observations or actions is refused, unless it only normalizes.
        state_size: The width of its state, which has the shape (rows, `state_size`) and is zeros at
            each deal.
        deterministic: Whether it lays its likeliest slot, or samples one.
        masked: Whether it learned with action masks, and so never picks an empty slot.
        epsilon: If given, the outputs are action values, and sampling is epsilon-greedy.

    Returns:
        The policy that the file holds.

    Raises:
        TypeError: If `module` is no `torch.nn.Module`.
        ValueError: If the module does not fit the env, if one row affects another, if it cannot be
            exported as a fixed computation, or if the file would be over 100 MB.

    Examples:
        >>> krig_env.export_policy(module, "mine.onnx", env="KrigMemoryEasy-v0", state_size=256)
    """
    require("torch", "train")
    import torch

    from krig_env.policies.networks.tracing import trace

    if hasattr(module, "predict") and hasattr(module, "observation_space"):
        raise KrigTypeError(
            'for a Stable-Baselines3 model, use krig_env.from_sb3(model).save("mine.onnx")'
        )
    if not isinstance(module, torch.nn.Module):
        raise KrigTypeError(f"module must be a torch.nn.Module, not {short_repr(module)}")
    check_writable(path, (onnx_files.SUFFIX,))
    state_size = check_int("state_size", state_size, 0, MAX_STATE_SIZE)
    choosing = Choosing(
        deterministic=true_or_false("deterministic", deterministic),
        masked=true_or_false("masked", masked),
        epsilon=check_epsilon(epsilon),
    )
    setting, normalization = describe_env(env)

    session = trace(module, setting, normalization, state_size)
    policy = policy_class(session)(session, setting, normalization, **choosing)
    policy.save(path)
    policy.source = str(path)
    return policy
