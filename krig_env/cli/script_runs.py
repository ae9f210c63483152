"""What a training script needs round its learning: a folder, a log, checkpoints and PyTorch."""

import argparse
import csv
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self

import torch
from tqdm import tqdm

from krig_env.cli.script_flags import SETTINGS_FILE, SETTINGS_VERSION
from krig_env.core.errors import KrigValueError
from krig_env.core.files import check_version, replacing, write_json
from krig_env.formats.runs import TENSORBOARD, locked
from krig_env.training.torch_setup import HAS_BFLOAT16, seeded_torch

CURVE_FILE = "curve.csv"
CHECKPOINT_FILE = "checkpoint.pt"
CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 30


@contextmanager
def quick_torch(seed: int) -> Iterator[None]:
    """Seed PyTorch, and make it quick for a small network. Afterwards its settings are as before.

    Args:
        seed: The seed.
    """
    smallest = sys.float_info.min
    was_flushing = smallest / 2 == 0  # PyTorch has a setter for this, and no getter
    precision = torch.get_float32_matmul_precision()
    with seeded_torch(seed):
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(was_flushing)
            torch.set_float32_matmul_precision(precision)


def mixed_precision() -> torch.autocast:
    """Return a context in which a processor that has bfloat16 multiplies matrices in it.

    That is some four times as quick. Weights stay in float32, and so does all work on a GPU.
    """
    return torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16)


class ScriptRun:
    """A training's folder, progress bar, learning curve and checkpoints. Use it in a `with`.

    Args:
        args: What a `TrainingParser` has read. Without `--out`, `args.out` becomes a new folder.
        budget: The number of steps that the training will take.
        measure: The name of the curve's figure.

    Attributes:
        checkpoint: With `--resume`, what `save_checkpoint` was last given. Otherwise None.
    """

    def __init__(self, args: argparse.Namespace, budget: int, measure: str = "win_rate") -> None:
        self.checkpoint: dict[str, Any] | None = None
        self._args = args
        self._budget = budget
        self._measure = measure
        self._rows: list[tuple[int, float, float, float]] = []
        self._board: Any = None

    def __enter__(self) -> Self:
        args = self._args
        with ExitStack() as stack:
            if args.resume is None:
                args.out = _claim_folder(args)
            stack.enter_context(locked(args.out))
            if args.resume is None:
                flags = vars(args) | {"out": None, "format_version": SETTINGS_VERSION}
                write_json(args.out / SETTINGS_FILE, flags)
            elif (args.out / CHECKPOINT_FILE).exists():
                self._rows, self.checkpoint = _read_checkpoint(args.out / CHECKPOINT_FILE)
            steps, cpu_seconds, _, seconds = self._rows[-1] if self._rows else (0, 0.0, 0.0, 0.0)
            if args.tensorboard:
                from torch.utils.tensorboard import SummaryWriter

                board = SummaryWriter(args.out / TENSORBOARD, purge_step=steps + 1)
                self._board = stack.enter_context(board)
            bar = tqdm(total=self._budget, initial=steps, unit="step", unit_scale=True)
            self._bar = stack.enter_context(bar)
            self._stack = stack.pop_all()
        self._steps = steps
        self._saved_at = time.perf_counter()
        self._started = self._saved_at - seconds
        self._cpu_started = time.process_time() - cpu_seconds
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if kind is None:
                self._bar.total = self._steps  # the last rollout may end short of the budget
            self._write_curve()

    def advance(self, steps: int) -> None:
        """Move the progress bar to `steps`."""
        self._bar.update(steps - self._steps)
        self._steps = steps

    def log(self, steps: int, value: float) -> None:
        """Add a point to the learning curve: the figure `value` after `steps` steps."""
        cpu_seconds = time.process_time() - self._cpu_started
        self._rows.append((steps, cpu_seconds, value, time.perf_counter() - self._started))
        if self._board is not None:
            self._board.add_scalar(self._measure, value, steps)
        self._bar.set_postfix_str(f"{self._measure} {value:.1%}", refresh=False)
        self.advance(steps)

    @property
    def checkpoint_is_due(self) -> bool:
        """Whether the last checkpoint is `CHECKPOINT_SECONDS` old."""
        return time.perf_counter() - self._saved_at >= CHECKPOINT_SECONDS

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        """Save the curve, and `state`: the tensors and numbers that the training needs to go on."""
        content = {"format_version": CHECKPOINT_VERSION, "curve": self._rows, "state": state}
        with replacing(self._args.out / CHECKPOINT_FILE) as draft, draft.open("wb") as file:
            torch.save(content, file)
        self._write_curve()
        self._saved_at = time.perf_counter()

    def _write_curve(self) -> None:
        header = ("steps", "cpu_seconds", self._measure, "seconds")
        with (
            replacing(self._args.out / CURVE_FILE) as draft,
            draft.open("w", newline="", encoding="utf-8") as file,
        ):
            csv.writer(file).writerows([header, *self._rows])


def _claim_folder(args: argparse.Namespace) -> Path:
    """Return `--out`, or the first free one of the script's usual folders."""
    if args.out is not None:
        if not _claim(args.out):
            raise FileExistsError(f"{args.out} is not empty: give another --out")
        return args.out
    names = (args.script if index == 1 else f"{args.script}-{index}" for index in count(1))
    return next(folder for folder in map(Path("runs").joinpath, names) if _claim(folder))


def _claim(folder: Path) -> bool:
    """Take a new or empty folder, and return whether it was one. Of two at once, one gets it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            return False
        (folder / SETTINGS_FILE).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _read_checkpoint(path: Path) -> tuple[list[Any], dict[str, Any]]:
    """Return a checkpoint's curve and state. No code in the file is run."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        version = content["format_version"]
    except Exception as error:  # zipfile, pickle and PyTorch raise many kinds for bad bytes
        raise KrigValueError(f"{path} is damaged, or is no checkpoint") from error
    check_version(path, "checkpoint", version, CHECKPOINT_VERSION)
    return content["curve"], content["state"]
