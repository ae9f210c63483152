"""Taking up a saved run. No code in its files is run: only weights and JSON are read."""

from dataclasses import replace
from pathlib import Path

from krig_env.core.errors import KrigValueError
from krig_env.formats import runs
from krig_env.formats.checkpoints import read_checkpoint
from krig_env.policies.networks.network import Network, read_network
from krig_env.policies.networks.saved_runs import network_of_checkpoint, read_run_network
from krig_env.training.config import TrainConfig
from krig_env.training.training import SavedState, Training

BUDGETS = ("steps", "eval_games")  # all that a resumed run may change


def resumed_training(folder: Path, run: runs.WholeRun, config: TrainConfig | None) -> Training:
    """Rebuild the training that a folder holds, as it stood at its last checkpoint.

    Args:
        folder: The run's folder, which is left as it is.
        run: Its `run.json`.
        config: The run's own config with other `steps` or `eval_games`, or None to keep those.

    Returns:
        The training, on its next leg.

    Raises:
        ValueError: If the config differs in anything else, or a file is damaged.
    """
    stored = TrainConfig.of_run(folder)
    if config is None:
        config = stored
    if config.start is not None:  # its layers set the sizes, whatever the config asks for
        config = replace(config, width=stored.width, depth=stored.depth)
    given = config.settings()
    for name, value in stored.settings().items():
        if name not in BUDGETS and given[name] != value:
            raise KrigValueError(f"{folder} has {name}={value}, which --resume cannot change")
    if config.opponent is None:
        raise KrigValueError(
            f"{folder / runs.ABOUT} names no opponent: if it was a Python function, "
            "resume from Python, with a config that has it"
        )
    return Training(config, folder, run["legs"] + 1, _saved_state(folder, run, config))


def _saved_state(folder: Path, run: runs.WholeRun, config: TrainConfig) -> SavedState | None:
    if not (folder / runs.MODEL).is_file():
        if run["steps_done"] > 0:
            raise KrigValueError(f"{folder} is damaged: it has lost its {runs.MODEL}")
        return None
    # The step count is the model's own, since a kill may come between saving it and run.json.
    checkpoint = read_checkpoint(folder / runs.MODEL)
    seeing_critic = read_run_network(folder).seeing_critic if config.lookahead else None
    versions = {
        steps: _read_version(path, run, config)
        for steps, path in runs.pool_files(folder).items()
        if steps <= checkpoint.steps
    }
    return SavedState(
        agent=network_of_checkpoint(checkpoint, run, seeing_critic=seeing_critic),
        checkpoint=checkpoint,
        curve=run["curve"],
        versions=versions,
    )


def _read_version(path: Path, run: runs.WholeRun, config: TrainConfig) -> Network:
    if path.suffix == ".zip":  # from a run of format 1 or 2
        return network_of_checkpoint(read_checkpoint(path), run, deterministic=config.deterministic)
    return read_network(path)
