"""The networks in a saved run, of any format. Reading them runs no code from the run's files."""

from pathlib import Path

from krig_env.core.errors import KrigFileNotFoundError
from krig_env.formats import runs
from krig_env.formats.checkpoints import Checkpoint, read_checkpoint
from krig_env.policies.networks.layers import Layers, check_layers, count_inputs
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.metadata import check_same_width, reading
from krig_env.policies.networks.network import Network, read_network


def read_run_network(folder: Path) -> Network:
    """Read the agent of a saved run.

    Args:
        folder: The run's folder. One of format 1 has no weights file, and needs PyTorch.

    Returns:
        The agent, with its critics.

    Raises:
        FileNotFoundError: If the folder is no run, or lacks its weights.
        ValueError: If a file is damaged.
    """
    run = runs.read_run(folder)
    path = folder / (runs.MODEL if run["format_version"] == 1 else runs.WEIGHTS)
    if not path.is_file():
        raise KrigFileNotFoundError(
            f"{folder} is damaged, or was never trained: it has no {path.name}"
        )
    if run["format_version"] == 1:
        return network_of_checkpoint(read_checkpoint(path), run)
    return read_network(path)


def network_of_checkpoint(
    checkpoint: Checkpoint,
    run: runs.Run | runs.WholeRun,
    *,
    deterministic: bool = True,
    seeing_critic: Layers | None = None,
) -> Network:
    """Make a network of an SB3 model's weights.

    Args:
        checkpoint: The weights.
        run: The run that they belong to, which gives the rules and the observation.
        deterministic: Whether it lays its likeliest slot.
        seeing_critic: Its privileged critic, which is no part of an SB3 model.

    Returns:
        The model's actor, with its critic.

    Raises:
        ValueError: If the weights do not fit the run's env.
    """
    with reading(checkpoint.path):
        setting = Setting(runs.rules_of(run["env"]), runs.obs_spec_of(run["env"]))
        check_same_width(count_inputs(check_layers(checkpoint.actor)), setting)
        return Network(
            checkpoint.actor,
            checkpoint.activation,
            setting,
            deterministic=deterministic,
            masked=run["algorithm"] == "MaskablePPO",
            critic=checkpoint.critic,
            seeing_critic=seeing_critic,
        )
