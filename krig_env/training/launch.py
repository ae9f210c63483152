"""`train`: a training from its settings to a saved and scored folder."""

from collections.abc import Callable
from pathlib import Path

from krig_env.core.checks import require, short_repr
from krig_env.core.errors import KrigFileExistsError, KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.evaluation.evaluate import evaluate
from krig_env.evaluation.report import Report
from krig_env.formats import runs
from krig_env.training.config import POLICY_FIELDS, WEAK_NAMES, TrainConfig
from krig_env.training.resume import resumed_training
from krig_env.training.run_writer import RunWriter
from krig_env.training.training import Training

Progress = Callable[[Training], None]


def train(
    config: TrainConfig | None = None,
    out: Where | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    tensorboard: bool = False,
) -> Training:
    """Train an agent. This needs the extra `train`.

    Args:
        config: The settings. By default the agent learns against `top` with PPO. With `resume` it
            is the run's own config, or that with other `steps` or `eval_games`.
        out: A folder for the run. It is saved there every 20 s and at Ctrl-C, and scored at the
            end. Without one, nothing is written and nothing is scored.
        resume: Whether to go on with the run in `out`.
        overwrite: Whether to replace the run in `out`.
        progress: Gets the training between updates, with its `steps`, `curve` and `policy` so far.
        tensorboard: Whether to log for TensorBoard too, besides `progress.csv`.

    Returns:
        The finished training. Its `policy` plays anywhere.

    Raises:
        FileExistsError: If `out` holds something and neither `resume` nor `overwrite` is given, or
            if another training is running in it.

    Examples:
        >>> training = krig_env.train(krig_env.TrainConfig(opponent="striker"), "runs/striker")
        >>> score = training.report.matches["opponent"].score
    """
    if not isinstance(config, TrainConfig | None):
        raise KrigTypeError(f"config must be a krig_env.TrainConfig, not {short_repr(config)}")
    if resume and overwrite:
        raise KrigValueError("give --resume or --overwrite, not both")
    progress = progress or (lambda _: None)
    if out is None:
        if resume or tensorboard:
            keyword = "resume" if resume else "tensorboard"
            raise KrigValueError(f"{keyword} needs out, the run's folder")
        training = Training(config or TrainConfig())
        training.learn(progress)
        return training

    folder = Path(out)
    if resume and (folder / runs.TENSORBOARD).is_dir():
        tensorboard = True
    if tensorboard:
        require("tensorboard", "tensorboard")
    if resume:
        return _resume_run(config, folder, progress, tensorboard)
    return _begin_run(config or TrainConfig(), folder, overwrite, progress, tensorboard)


def _begin_run(
    config: TrainConfig, folder: Path, overwrite: bool, progress: Progress, tensorboard: bool
) -> Training:
    # The training is set up first, so that a mistake in it leaves every folder as it was.
    training = Training(config, folder)
    _check_inputs_survive(config, folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not overwrite and not runs.is_unused(folder):
        raise KrigFileExistsError(f"{folder} is in use: add --resume or --overwrite")
    with runs.locked(folder):
        runs.delete_run(folder)
        _finish(RunWriter(training, folder), progress, tensorboard)
    return training


def _resume_run(
    config: TrainConfig | None, folder: Path, progress: Progress, tensorboard: bool
) -> Training:
    runs.read_run(folder)  # a folder that is no run gets no lock file
    with runs.locked(folder):
        run = runs.read_whole_run(folder)
        training = resumed_training(folder, run, config)
        runs.delete_leftovers(folder, training.steps)
        _finish(RunWriter(training, folder, run["seconds"]), progress, tensorboard)
    return training


def _check_inputs_survive(config: TrainConfig, folder: Path) -> None:
    """Refuse to overwrite the opponent or the start, or to take over the name of one."""
    folder = folder.resolve()
    replaced = {folder, folder / runs.WEIGHTS, *runs.pool_files(folder).values()}
    settings = config.settings()
    for role in POLICY_FIELDS:
        name = settings[role]
        if name in WEAK_NAMES and Path(name).resolve() == folder:
            raise KrigValueError(
                f"a run called {name} would be taken for the {role} {name}: choose another --out, "
                f"such as runs/{name}"
            )
        if name is not None and Path(name) in replaced:
            raise KrigValueError(f"{name} is the {role}: choose another --out")


def _finish(writer: RunWriter, progress: Progress, tensorboard: bool) -> None:
    """Train to the end with checkpoints on the way, and then score the agent."""
    from krig_env.training.log import logging_to  # it needs Stable-Baselines3

    def between_updates(training: Training) -> None:
        writer.save_what_is_due()
        progress(training)

    training = writer.training
    writer.save()
    with logging_to(writer.folder, training.steps, tensorboard) as logger:
        training.model.set_logger(logger)
        try:
            training.learn(between_updates)
        finally:
            writer.save()
    writer.save_plot()
    training.report = _score(training)
    writer.save_about()


def _score(training: Training) -> Report:
    """Score the agent. No seed that a config takes is one of training, so the deals are unseen."""
    config = training.config
    agent = training.policy
    agent.source = str(training.folder)
    report = evaluate(agent, games=config.eval_games, seed=config.seed)
    opponent = training.opponent
    if opponent is None:
        return report
    if opponent.scripted and opponent.scripted in report.matches:
        match = report.matches[opponent.scripted]
    else:
        alone = evaluate(agent, games=config.eval_games, seed=config.seed, opponent=opponent)
        match = alone.matches["opponent"]
    report.matches["opponent"] = match
    return report
