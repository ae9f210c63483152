import shutil

import pytest
from small_runs import RULES

from krig_env import TrainConfig, train
from krig_env.training.run_writer import RunWriter


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """The folder of a run that has learned to beat `top`. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("runs") / "mine"
    train(TrainConfig(rules=RULES, steps=80_000), folder)
    return folder


@pytest.fixture
def copied_run(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "run")


@pytest.fixture
def no_plot(monkeypatch):
    """Skips the learning curve's picture, which takes longer than a tiny training."""
    monkeypatch.setattr(RunWriter, "save_plot", lambda _: None)
