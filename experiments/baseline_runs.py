"""The tasks and learners of the memory benchmark, one run of them, and the file of results."""

import argparse
import codecs
import hashlib
import inspect
import shutil
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

import dqn
import gymnasium
import msgspec
import numpy as np
import recurrent
import train
from filelock import FileLock
from memory_models import MEMORIES

import krig_env

BUDGET = 3_000_000
GAMES = 10_000
CURVE_POINTS = 24
TUNING_DEALS = 1  # the seed of the deals that score a tuning run, which are not the table's
LIBRARIES = [version("torch"), version("stable_baselines3")]
SHIPPED = Path(__file__).with_name("baselines.jsonl")


class Task(NamedTuple):
    """An id, and the rules that are changed in it."""

    id: str
    rules: dict[str, Any]


MAIN_TASKS = ("easy", "medium", "hard", "long")
TASKS = {name: Task(f"KrigMemory{name.title()}-v0", {}) for name in MAIN_TASKS}
TASKS |= {f"ranks-{n}": Task("KrigMemoryLong-v0", {"ranks": n}) for n in (4, 10, 13, 20)}
SIZES = {  # the tasks that give the horizon, by their number of ranks
    4: "ranks-4",
    6: "easy",
    8: "medium",
    10: "ranks-10",
    13: "ranks-13",
    20: "ranks-20",
    26: "long",
}


class Learner(NamedTuple):
    """A row of the table: a training script with some of its flags.

    Attributes:
        label: What the table calls it.
        script: A module with `parse_args`, `train` and `score`.
        flags: Its own flags.
        sets: For an agent without memory, the end of the gap that it may set.
        tuned_as: The learner whose tuned learning rate it takes, if that is another.
    """

    label: str
    script: ModuleType
    flags: list[str]
    sets: Literal["floor", "ceiling"] | None = None
    tuned_as: str | None = None


def with_forecast(memory: str) -> str:
    """Return the key of the learner that has this memory and the forecast."""
    return "forecast" if memory == "gru" else f"{memory}-forecast"


def memory_learners() -> dict[str, Learner]:
    """Return two learners for each memory model: without the forecast, and with it."""
    labels = {"none": "MLP, no memory", "gru": "GRU", "lstm": "LSTM", "mingru": "minGRU"}
    learners = {}
    for memory, model in MEMORIES.items():
        label = labels.get(memory, memory)
        flags = ["--memory", memory]
        sets: Literal["floor"] | None = None if model().state_size else "floor"
        learners[memory] = Learner(label, recurrent, [*flags, *NO_FORECAST], sets)
        learners[with_forecast(memory)] = Learner(f"{label} + forecast", recurrent, flags, sets)
    return learners


NO_FORECAST = ["--forecast-weight", "0"]
ODDS = ["--observation", "odds"]
SCRIPTED = ("random", "counter")
LEARNERS = {
    "ppo": Learner("PPO, no memory", train, [], "floor"),
    "dqn": Learner("DQN, no memory", dqn, [], "floor"),
    "frames": Learner("PPO, 8 frames", train, ["--frames", "8"]),
    **memory_learners(),
    "odds": Learner('PPO, "odds"', train, ODDS, "ceiling"),
    "none-odds": Learner(
        'MLP, "odds"', recurrent, ["--memory", "none", *NO_FORECAST, *ODDS], "ceiling", "none"
    ),
    "gru-odds": Learner('GRU, "odds"', recurrent, [*NO_FORECAST, *ODDS], None, "gru"),
    "full": Learner('PPO, "full"', train, ["--observation", "full"]),
}


class Job(NamedTuple):
    """One policy on one task, to be trained if it learns, and scored."""

    task: str
    policy: str
    seed: int
    steps: int
    games: int
    learning_rate: float | None = None  # None is the script's own
    tuning: bool = False
    device: str = "cpu"

    def __str__(self) -> str:
        name = f"{self.task}, {self.policy}, seed {self.seed}"
        if self.policy in LEARNERS:
            name += f", {self.steps:,} steps"
        return f"{name}, tuning at {self.learning_rate:g}" if self.tuning else name


class Result(msgspec.Struct, omit_defaults=True):
    """A line of the results file. Version 1 has none of the fields with a default."""

    version: Literal[1, 2]
    task: str
    policy: str  # a scripted policy, or a key of LEARNERS
    seed: int  # of the training; 0 for a scripted policy
    steps: int  # the budget
    games: int
    score: float
    minutes: float  # of CPU, for the training
    curve: list[tuple[int, float]]  # steps, and the share of the games of training that were won
    fingerprint: str = ""  # of the code and the settings
    learning_rate: float | None = None  # if it was not the script's own
    tuning: bool = False


def read_results(path: Path) -> list[Result]:
    """Return all the results in a file, which need not exist yet."""
    if not path.exists():
        return []
    results = []
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    for index, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            results.append(msgspec.json.decode(line, type=Result))
        except msgspec.DecodeError as error:
            raise krig_env.KrigError(f"line {index} of {path} is no result: {error}") from None
    return results


def add_result(path: Path, result: Result) -> None:
    """Add a line to the results file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(0)
        if file.read()[-1:] not in (b"", b"\n"):  # an editor has left the last line open
            file.write(b"\n")
        file.write(msgspec.json.encode(result) + b"\n")


def script_words(job: Job) -> list[str]:
    """Return the flags for a learner's script, but for its folder."""
    task = TASKS[job.task]
    learner = LEARNERS[job.policy]
    words = [*learner.flags, f"--id={task.id}", f"--seed={job.seed}", f"--steps={job.steps}"]
    words += [f"--{rule}={value}" for rule, value in task.rules.items()]
    if job.learning_rate is not None:
        words.append(f"--learning-rate={job.learning_rate}")
    if job.device != "cpu" and "device" in learner.script.parse_args([]):
        words.append(f"--device={job.device}")
    return words


def hash_of(parts: Iterable[bytes]) -> str:
    """Return a short hash of some byte strings."""
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


@cache
def code_of(module: ModuleType) -> str:
    """Return a hash of a package's source, or of a script's and of what it imports beside it."""
    path = Path(inspect.getfile(module))
    if path.name == "__init__.py":
        files = set(path.parent.rglob("*.py"))
    else:
        imported = [inspect.getmodule(value) for value in vars(module).values()]
        sources = [Path(getattr(one, "__file__", None) or path) for one in imported]
        files = {source for source in (path, *sources) if source.parent == path.parent}
    return hash_of(file.read_bytes() for file in sorted(files))


def fingerprint_of(job: Job) -> str:
    """Return a hash of all the code and the settings that make a job's agent."""
    parts = [code_of(krig_env), repr(TASKS[job.task]), job.policy]
    if job.policy in LEARNERS:
        script = LEARNERS[job.policy].script
        settings = vars(script.parse_args(script_words(job)))
        parts += [code_of(script), repr(sorted(settings.items()))]
        parts += LIBRARIES
    return hash_of(part.encode() for part in parts)


def read_curve(folder: Path) -> tuple[float, list[tuple[int, float]]]:
    """Return a run's minutes of CPU, and its learning curve averaged down to a few points."""
    rows = np.loadtxt(folder / "curve.csv", delimiter=",", skiprows=1, usecols=range(3), ndmin=2)
    minutes = round(float(rows[-1, 1]) / 60, 2)
    rows = rows[~np.isnan(rows[:, 2])]  # before the first game has ended there is no win rate
    points = [part.mean(axis=0) for part in np.array_split(rows, CURVE_POINTS) if len(part)]
    return minutes, [(round(steps), round(float(win_rate), 3)) for steps, _, win_rate in points]


def trained(job: Job, folder: Path) -> argparse.Namespace:
    """Train a learner in `folder`, or finish or skip what is there. Return its script's flags."""
    script = LEARNERS[job.policy].script
    words = [*script_words(job), f"--games={job.games}"]
    args = script.parse_args([*words, f"--out={folder}"])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # another command may be at the same job
        if (folder / "finished").exists():
            return args
        if (folder / "checkpoint.pt").exists():
            args = script.parse_args([*words, f"--resume={folder}"])
        elif folder.exists():
            shutil.rmtree(folder)
        script.train(args)
        (folder / "finished").touch()
    return args


def run(job: Job, fingerprint: str, out: Path) -> Result:
    """Do a job, with its model in a folder under `out` that is named by its fingerprint."""
    minutes = 0.0
    curve: list[tuple[int, float]] = []
    if job.policy in SCRIPTED:
        env = gymnasium.make(TASKS[job.task].id, **TASKS[job.task].rules)
        rules = env.get_wrapper_attr("rules")
        opponent = env.get_wrapper_attr("opponent")
        report = krig_env.evaluate(job.policy, rules, opponent=opponent, games=job.games)
    else:
        script = LEARNERS[job.policy].script
        args = trained(job, out / job.task / f"{job.policy}-{job.seed}-{fingerprint}")
        report = script.score(args, seed=TUNING_DEALS) if job.tuning else script.score(args)
        minutes, curve = read_curve(args.out)
    return Result(
        version=2,
        task=job.task,
        policy=job.policy,
        seed=job.seed,
        steps=job.steps,
        games=job.games,
        score=report.score,
        minutes=minutes,
        curve=curve,
        fingerprint=fingerprint,
        learning_rate=job.learning_rate,
        tuning=job.tuning,
    )
