"""The files that hold a policy and run no code: weights files and ONNX files."""

from krig_env.core.files import Where
from krig_env.policies.networks.logit_policy import LogitPolicy
from krig_env.policies.networks.network import read_network

POLICY_SUFFIXES = (".safetensors", ".onnx")


def read_policy_file(path: Where) -> LogitPolicy:
    """Read the policy in a file.

    Args:
        path: A weights file.

    Returns:
        The policy as it was saved.

    Raises:
        ValueError: If the file is damaged, too large, or not one of ours.
    """
    return read_network(path)
