"""`RunWriter`: keeps a run's folder up to date while its agent learns."""

import io
import time
import warnings
from dataclasses import asdict
from functools import partial
from pathlib import Path

from krig_env.core.checks import require
from krig_env.core.files import replace_together, write_json
from krig_env.formats import runs
from krig_env.training.training import Training
from krig_env.version import __version__

CHECKPOINT_SECONDS = 20
# The last observations are large, and without our buffer class SB3 alone can load the model.
NOT_SAVED = ["_last_obs", "_last_episode_starts", "rollout_buffer_class"]


class RunWriter:
    """Writes a training's files. Each is replaced whole, so a kill leaves the old or the new.

    Args:
        training: The training.
        folder: Its folder, which the caller has locked.
        seconds: How long its earlier legs took.
    """

    def __init__(self, training: Training, folder: Path, seconds: float = 0) -> None:
        self.training = training
        self.folder = folder
        self._saved_at = time.monotonic()
        self._started_at = self._saved_at - seconds

    def save(self) -> None:
        """Write a checkpoint: the agent, the SB3 model and `run.json`, or else none of them."""
        replace_together(
            {
                self.folder / runs.WEIGHTS: self.training.policy.save,
                self.folder / runs.MODEL: self._write_model,
                self.folder / runs.ABOUT: partial(self._write_about, until=time.monotonic()),
            }
        )
        self._saved_at = time.monotonic()

    def save_what_is_due(self) -> None:
        """Write a version that has just joined the pool, and a checkpoint if the last is old."""
        steps = self.training.steps
        if steps in self.training.versions:
            (self.folder / runs.POOL).mkdir(exist_ok=True)
            self.training.versions[steps].save(runs.pool_file(self.folder, steps))
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            try:
                self.save()
            except PermissionError as error:  # on Windows, while another process reads a file
                warnings.warn(f"a checkpoint was left out: {error}", stacklevel=1)
                self._saved_at = time.monotonic()

    def save_about(self) -> None:
        """Write `run.json` again, with the scores. The time that those took does not count."""
        self._write_about(self.folder / runs.ABOUT, self._saved_at)

    def save_plot(self) -> None:
        """Draw the learning curve."""
        require("matplotlib", "train")
        from krig_env.view import plots

        panels = {self.training.config.curve_title: {self.folder.name: [self.training.curve]}}
        plots.save(plots.learning_curves(panels), self.folder / runs.PLOT)

    def _write_model(self, path: Path) -> None:
        # In memory first: PyTorch would turn a full disk into a RuntimeError about its buffer.
        archive = io.BytesIO()
        self.training.model.save(archive, exclude=NOT_SAVED)
        path.write_bytes(archive.getvalue())

    def _write_about(self, path: Path, until: float) -> None:
        training = self.training
        settings = training.config.settings()
        env = training.config.env_keywords()
        if training.config.mode == "fixed" and settings["opponent"] is not None:
            env["opponent"] = settings["opponent"]
        run = runs.WholeRun(
            format_version=runs.FORMAT_VERSION,
            krig_env=__version__,
            algorithm=training.config.algorithm,
            env=env,
            settings=settings,
            legs=training.leg,
            steps_done=training.steps,
            seconds=round(until - self._started_at, 1),
            curve=training.curve,
            report=None if training.report is None else asdict(training.report),
        )
        write_json(path, dict(run))
