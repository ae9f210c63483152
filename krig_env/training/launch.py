"""`train`: a training from start to end, and the folder that keeps it."""

import os
import shutil
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from krig_env.core.checks import require, short_repr
from krig_env.core.errors import KrigFileExistsError, KrigTypeError, KrigValueError
from krig_env.core.files import Where, replacing, write_json
from krig_env.core.interrupts import saving
from krig_env.core.intervals import share_interval
from krig_env.engine import SCRIPTS
from krig_env.evaluation.evaluate import evaluate
from krig_env.evaluation.match import Match, matches
from krig_env.formats import runs
from krig_env.policies.contract import Policy
from krig_env.trainers.config import TrainConfig
from krig_env.trainers.learner import Training
from krig_env.version import __version__

CHECKPOINT_SECONDS = 20
BUDGETS = ("steps", "eval_games")  # all that a resumed run may change


def train(
    config: TrainConfig | None = None,
    out: Where | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[Training], None] | None = None,
    tensorboard: bool = False,
) -> Training:
    """Train an agent. The result's `policy` plays anywhere.

    With `out`, the run is saved in that folder every 20 s and at Ctrl-C, and scored at the end. To
    go on with it, pass `resume=True` and no config, or its own with other `steps` or `eval_games`.
    `progress` gets the training between updates: its `steps`, `curve` and `policy` so far. The run
    logs each update in `progress.csv`, and with `tensorboard` for TensorBoard too.
    """
    if not isinstance(config, TrainConfig | None):
        raise KrigTypeError(f"config must be a krig_env.TrainConfig, not {short_repr(config)}")
    if resume and overwrite:
        raise KrigValueError("give --resume or --overwrite, not both")
    if (resume or tensorboard) and out is None:
        raise KrigValueError(f"{'resume' if resume else 'tensorboard'} needs out, the run's folder")
    if tensorboard or (resume and Path(out or "", runs.TENSORBOARD).is_dir()):
        require("tensorboard", "tensorboard")
        tensorboard = True
    progress = progress or (lambda _: None)
    # A new training is set up first, so that a mistake in it leaves every folder as it was.
    training = None if resume else Training(config or TrainConfig())
    if out is None:
        assert training
        training.learn(progress)
        return training
    folder = Path(out)
    if training:
        _check_inputs_survive(training.config, folder)
        folder.mkdir(parents=True, exist_ok=True)
    else:
        runs.read_run(folder)
    if training and not overwrite and {*os.listdir(folder)} - {runs.LOCK}:
        raise KrigFileExistsError(f"{folder} is in use: add --resume or --overwrite")
    with runs.locked(folder):
        run = _Run.begun(training, folder) if training else _Run.resumed(config, folder)
        from krig_env.training.log import open_log

        with closing(open_log(folder, run.training.steps, tensorboard)) as log:
            run.training.model.set_logger(log)
            run.finish(progress)
        log.output_formats = []
    return run.training


def _check_inputs_survive(config: TrainConfig, folder: Path) -> None:
    for role in ("opponent", "start"):
        path = Path(config.settings()[role] or "")
        if folder.resolve() in (path, path.parent) and (path.is_dir() or path.name == runs.WEIGHTS):
            raise KrigValueError(f"{path} is the {role}: choose another --out")


class _Run:
    """A training and its folder."""

    def __init__(self, training: Training, folder: Path, seconds: float = 0) -> None:
        self.training, self.folder, training.folder = training, folder, folder
        self.saved_at = time.monotonic()
        self.started = self.saved_at - seconds
        self.results: dict[str, Any] | None = None

    @classmethod
    def begun(cls, training: Training, folder: Path) -> "_Run":
        names = runs.ABOUT, runs.MODEL, runs.WEIGHTS, runs.PLOT, runs.PROGRESS
        shutil.rmtree(folder / runs.TENSORBOARD, ignore_errors=True)
        for old in [*(folder / name for name in names), *_versions(folder).values()]:
            old.unlink(missing_ok=True)
        return cls(training, folder)

    @classmethod
    def resumed(cls, config: TrainConfig | None, folder: Path) -> "_Run":
        stored, run = TrainConfig.of_run(folder), runs.read_run(folder, history=True)
        config = config or stored
        free = (
            BUDGETS if config.start is None else (*BUDGETS, "width", "depth")
        )  # a start sets those
        for name, value in stored.settings().items():
            if name not in free and config.settings()[name] != value:
                raise KrigValueError(f"{folder} has {name}={value}, which --resume cannot change")
        if config.opponent is None:
            raise KrigValueError(
                f"{folder}/{runs.ABOUT} names no opponent: if it was a Python function, "
                "resume from Python, with a config that has it"
            )
        model = folder / runs.MODEL
        if run["steps_done"] and not model.is_file():
            raise KrigValueError(f"{folder} is damaged: it has lost its {runs.MODEL}")
        training = Training(config, run["legs"] + 1, model if model.is_file() else None)
        training.curve = run["curve"]
        for step, path in _versions(folder).items():
            if step > training.steps:  # taken after the checkpoint, in a training that was killed
                path.unlink()
            else:
                training.versions[step] = training.snapshot(runs.load_model(config.algorithm, path))
        return cls(training, folder, run["seconds"])

    def finish(self, progress: Callable[[Training], None]) -> None:
        def between_updates(training: Training) -> None:
            if training.steps in training.versions:
                (self.folder / "pool").mkdir(exist_ok=True)
                self._save_model(self.folder / "pool" / f"{training.steps:013}.zip")
            if time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                try:
                    self.save()
                except PermissionError as error:  # on Windows, while another process reads a file
                    warnings.warn(f"a checkpoint was left out: {error}", stacklevel=1)
                    self.saved_at = time.monotonic()
            progress(training)

        self.save()
        try:
            self.training.learn(between_updates)
        finally:
            self.save()
        self._plot()
        self._score()
        self._write_about()

    def save(self) -> None:
        """Each file is replaced whole, and the model knows its own step count."""
        with saving():
            self.training.policy.save(self.folder / runs.WEIGHTS)
            self._save_model(self.folder / runs.MODEL)
            self.saved_at = time.monotonic()
            self._write_about()

    def _save_model(self, path: Path) -> None:
        with replacing(path) as draft:
            left_out = ["_last_obs", "_last_episode_starts", "rollout_buffer_class"]
            self.training.model.save(draft, exclude=left_out)

    def _write_about(self) -> None:
        training, config = self.training, self.training.config
        settings, env = config.settings(), config.env_keywords()
        if config.mode == "fixed" and settings["opponent"]:
            env["opponent"] = settings["opponent"]
        content = {
            "format_version": runs.FORMAT_VERSION,
            "krig_env": __version__,
            "algorithm": config.algorithm,
            "env": env,
            "settings": settings | {"script": "train" if config.mode == "fixed" else "selfplay"},
            "legs": training.leg,
            "steps_done": training.steps,
            "seconds": round(self.saved_at - self.started, 1),
            "curve": training.curve,
            "results": self.results,
            "report": training.report and asdict(training.report),
        }
        write_json(self.folder / runs.ABOUT, content)

    def _plot(self) -> None:
        require("matplotlib", "train")
        from krig_env.view import plots

        curves = {self.training.config.curve_title: {self.folder.name: [self.training.curve]}}
        plots.save(plots.learning_curves(curves), self.folder / runs.PLOT)

    def _score(self) -> None:
        """Every seed that a config takes is below those of training, so these deals are unseen."""
        config, agent = self.training.config, self.training.policy
        games, seed, agent.source = config.eval_games, config.seed, str(self.folder)
        self.training.report = report = evaluate(agent, games=games, seed=seed)
        if config.mode != "fixed":
            self.results = {name: _result(report.matches[name]) for name in report.scores}
            return
        policies: list[Policy] = [agent, *SCRIPTS]
        pairs = [(policy, config.opponent) for policy in policies]
        own, *scripted = (_result(match) for match, _ in matches(config.rules, pairs, games, seed))
        self.results = own | {"scripted": dict(zip(SCRIPTS, scripted, strict=True))}


def _result(match: Match) -> dict[str, Any]:
    return {
        **{name: getattr(match, name) for name in ("games", "wins", "draws", "capped", "score")},
        "score_interval": match.interval,
        "win_rate": match.wins / match.games,
        "interval": share_interval(match.wins, match.games),
    }


def _versions(folder: Path) -> dict[int, Path]:
    return {int(path.stem): path for path in folder.glob("pool/*.zip") if path.stem.isdecimal()}
