"""The files that hold a policy and run no code: weights files and ONNX files."""

from krig_env.core.files import Where
from krig_env.formats import onnx_files
from krig_env.policies.networks.network import Network, read_network
from krig_env.policies.networks.onnx_policy import OnnxPolicy, read_onnx_policy

POLICY_SUFFIXES = (".safetensors", onnx_files.SUFFIX)


def read_policy_file(path: Where) -> Network | OnnxPolicy:
    """Read the policy in a file.

    Args:
        path: An ONNX file, if its name ends in `.onnx`, and otherwise a weights file.

    Returns:
        The policy as it was saved.

    Raises:
        ValueError: If the file is damaged, too large, or not one of ours.
    """
    return read_onnx_policy(path) if onnx_files.has_onnx_name(path) else read_network(path)
