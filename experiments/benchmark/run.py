"""Measure krig-env beside its peers, and beside an earlier release of itself.

Timings are noisy, so all that a row compares takes turns, and each counts its best turn. Rows whose
peer is not installed are skipped: pip install ".[train,peers]" brings them all.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from rows import MEMORY, SPEEDS, V0, V1, WAITS, Request, Speed, Wait, gpu_speeds
from tqdm import tqdm

import krig_env
from krig_env.cli import Parser, check_int, guarded, number, print_table

NO_FIGURE = ""


class Version:
    """A copy of the package, with a process that runs workloads on it.

    Args:
        folder: The folder that holds its `krig_env`.
    """

    def __init__(self, folder: Path) -> None:
        self.variables = os.environ | {"PYTHONPATH": str(folder.resolve()), "KRIG_QUIET": "1"}
        self.worker = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self.variables,
        )

    def ask(self, request: Request) -> float:
        """Return the worker's figure for one turn."""
        assert self.worker.stdout is not None
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        answer = self.worker.stdout.readline()
        if not answer:
            raise ChildProcessError(f"the worker failed in {request.workload}")
        return float(answer)

    def seconds(self, wait: Wait) -> float:
        """Return how long a program takes, in an empty folder."""
        with tempfile.TemporaryDirectory() as empty:
            cache = {"NUMBA_CACHE_DIR": empty} if wait.is_cold else {}
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, *wait.arguments],
                input=wait.keys.encode(),
                env=self.variables | cache,
                cwd=empty,
                capture_output=True,
                check=True,
            )
            return time.perf_counter() - started


def speed_row(row: Speed, now: Version, release: Version | None, turns: int) -> list[str]:
    """Measure a row: both rates in millions a second, their ratio, and ours over the release's."""
    sides = [(now, row.ours), (now, row.peer)]
    if release is not None and not row.is_new:
        sides.append((release, row.ours))
    rates = [[version.ask(request) for version, request in sides] for _ in range(turns)]
    ours, peer, *released = (max(column) for column in zip(*rates, strict=True))
    beside_release = f"{ours / released[0]:.2f}" if released else NO_FIGURE
    figures = [f"{figure:.3g}" for figure in (ours / 1e6, peer / 1e6, ours / peer)]
    return [row.name, row.peer_name, *figures, beside_release]


def cost_row(name: str, now: float, released: float | None) -> list[str]:
    """Return a row of seconds or bytes, with the release's and the ratio to that."""
    if released is None:
        return [name, f"{now:.4g}", NO_FIGURE, NO_FIGURE]
    return [name, f"{now:.4g}", f"{released:.4g}", f"{now / released:.2f}"]


def best_seconds(wait: Wait, version: Version) -> float:
    """Time a program. One that is to find its kernels cached runs twice."""
    return min(version.seconds(wait) for _ in range(1 if wait.is_cold else 2))


def is_wanted(name: str, needs: str, only: Sequence[str]) -> bool:
    """Return whether to measure a row, and say so if it is skipped for want of a module."""
    if not any(text in name for text in only):
        return False
    if importlib.util.find_spec(needs) is None:
        print(f"Skipped {name}: {needs} is not installed.")
        return False
    return True


def measure_speeds(
    all_speeds: list[Speed], now: Version, release: Version | None, turns: int, only: Sequence[str]
) -> None:
    """Print a table of rates."""
    speeds = [row for row in all_speeds if is_wanted(row.name, row.needs, only)]
    rows = [speed_row(row, now, release, turns) for row in tqdm(speeds, leave=False, disable=None)]
    if rows:
        print("Millions of steps, rounds, copies or choices a second, on one core unless said.")
        print(f"v0 and v1 are the vector envs of {V0} and {V1}, against top.\n")
        print_table([["ours", "beside", "ours", "theirs", "ratio", "of release"], *rows], left=2)


def measure_costs(now: Version, release: Version | None, only: Sequence[str]) -> None:
    """Print the tables of memory and of waiting."""
    rows = [
        cost_row(name, now.ask(request), release.ask(request) if release else None)
        for name, request in MEMORY.items()
        if is_wanted(name, "krig_env", only)
    ]
    if rows:
        print()
        print_table([["bytes for each game", "now", "release", "ratio"], *rows])

    waits = [wait for wait in WAITS if is_wanted(wait.name, wait.needs, only)]
    rows = [
        cost_row(
            wait.name, best_seconds(wait, now), best_seconds(wait, release) if release else None
        )
        for wait in tqdm(waits, leave=False, disable=None)
    ]
    if rows:
        print()
        print_table([["seconds, in a new process", "now", "release", "ratio"], *rows])


def main() -> None:
    """Read the flags, and measure."""
    parser = Parser(description=__doc__)
    parser.add_argument("--turns", type=number, default=5, help="(default: 5)")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="rows with this in their name"
    )
    parser.add_argument(
        "--release", type=Path, metavar="FOLDER", help="holds an earlier krig_env to compare with"
    )
    parser.add_argument("--device", default="cpu", help="a GPU, such as cuda, to measure instead")
    flags = parser.parse_args()
    turns = check_int("--turns", flags.turns, 1, 1000)
    if flags.release is not None and not (flags.release / "krig_env").is_dir():
        parser.error(f"--release: {flags.release} has no folder krig_env")
    with ExitStack() as workers:
        now = Version(Path(krig_env.__file__).parent.parent)
        workers.enter_context(now.worker)
        release = None
        if flags.release is not None:
            release = Version(flags.release)
            workers.enter_context(release.worker)
        if flags.device == "cpu":
            measure_speeds(SPEEDS, now, release, turns, flags.only)
            measure_costs(now, release, flags.only)
        else:
            measure_speeds(gpu_speeds(flags.device), now, release, turns, flags.only)


if __name__ == "__main__":
    sys.exit(guarded("benchmark", main))
