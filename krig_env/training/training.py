"""`Training`: what `train` returns, and what its `progress` function gets."""

from pathlib import Path

from krig_env.evaluation.report import Report
from krig_env.training.config import TrainConfig
from krig_env.training.learner import Learner, SavedState


class Training(Learner):
    """A training, in progress or done. `train` makes one.

    Args:
        config: The settings.
        folder: Where the run is saved, if it is.
        leg: How often the training has been resumed.
        saved: The state to go on from.

    Attributes:
        policy: A snapshot of the agent, which plays anywhere.
        steps: How many cards the learning seats have laid so far.
        curve: Points of [steps, wins, games], for the games that were not self-play.
        model: The Stable-Baselines3 model.
        config: The settings. With a `start`, `width` and `depth` are those of its layers.
        folder: Where the run is saved, or None.
        report: The agent's score, once a saved run has finished. After a training against a fixed
            opponent, `report.matches["opponent"]` is the match against that.
    """

    def __init__(
        self,
        config: TrainConfig,
        folder: Path | None = None,
        leg: int = 0,
        saved: SavedState | None = None,
    ) -> None:
        super().__init__(config, leg, saved)
        self.folder = folder
        self.report: Report | None = None
