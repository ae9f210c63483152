"""What train.py and selfplay.py share: flags, seeds, the run folder, PPO and the final score."""

import argparse
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper
from tqdm import tqdm

from krig_env import __version__, simulate
from krig_env.checks import whole
from krig_env.cli.flags import Parser, add_rule_flags, number, rules_of
from krig_env.engine import OBSERVATIONS
from krig_env.errors import KrigFileExistsError, KrigValueError
from krig_env.files import replacing, write_json
from krig_env.formats.runs import ALGORITHMS, FORMAT_VERSION, algorithm_class, load_model, read_run
from krig_env.intervals import share_interval
from krig_env.view import plots

ENVS = 256
PPO_SETTINGS = {
    "n_steps": 32,
    "batch_size": 1024,
    "n_epochs": 2,  # new steps cost less than another pass over old ones
    "gamma": 0.999,  # a game takes hundreds of steps, and a lower discount hides its end
    "gae_lambda": 0.93,
    "ent_coef": 0.01,
}
MAX_SEED = 2**31 - 1
CHECKPOINT_SECONDS = 20
CURVE_POINTS = 40


def training_seed(seed: int, leg: int) -> int:
    """Env i gets this + i. Each seed, and each resumed leg of it, has a range of its own."""
    return seed << 32 | whole("the number of resumes", leg, 0, 2**16 - 1) << 16


def evaluation_seed(seed: int) -> int:
    """Above every training seed."""
    return 1 << 63 | seed


def parser_for(description: str | None, steps: int, width: int, out: str) -> Parser:
    parser = Parser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--steps", type=number, default=steps, help=f"steps in all (default: {steps:,})")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--out", type=Path, help=f"the run's folder (default: the first free of runs/{out}-N)")
    add("--resume", action="store_true", help="go on with the run in --out, or with the last one")
    add("--overwrite", action="store_true", help="replace the run in --out")
    add("--algorithm", choices=ALGORITHMS, default="PPO", help="(default: PPO)")
    add("--observation", choices=OBSERVATIONS, default="memory", help="(default: memory)")
    text = "(default: shaped); success pays for a win alone, which is what the solver maximises"
    add("--reward", choices=("shaped", "win", "success"), default="shaped", help=text)
    add("--width", type=number, default=width, help=f"of both hidden layers (default: {width})")
    add("--eval-games", type=number, default=2000, help="2,000 or more (default: 2,000)")
    add_rule_flags(parser, variant="choose")
    parser.set_defaults(script=out)
    return parser


class Run:
    """A run's folder and the content of its run.json."""

    def __init__(self, parser: Parser) -> None:
        self.flags = flags = parser.parse_args()
        self.folder = flags.out or _numbered_folder(flags.script, last=flags.resume)
        if flags.resume and flags.overwrite:
            raise KrigValueError("give --resume or --overwrite, not both")
        if flags.resume:
            self.content = read_run(self.folder)
            self.flags = flags = self._resumed_flags(parser)
            self.content["legs"] += 1
            if self.content.get("steps_done") and not (self.folder / "model.zip").is_file():
                raise KrigValueError(f"{self.folder} is damaged: it has lost its model.zip")
        elif not flags.overwrite and self.folder.exists() and any(self.folder.iterdir()):
            raise KrigFileExistsError(f"{self.folder} is in use: add --resume or --overwrite")
        whole("--steps", flags.steps, 1, 10**12)
        whole("--seed", flags.seed, 0, MAX_SEED)
        whole("--eval-games", flags.eval_games, 2000, 10**9)
        whole("--width", flags.width, 1, 4096)
        self.rules = rules_of(flags)
        if self.rules.slots == 1:
            raise KrigValueError(
                "there is nothing to learn without --variant choose and --hand over 1"
            )
        self.env = asdict(self.rules) | {
            "observation": flags.observation,
            "reward": "shaped" if flags.reward == "shaped" else "win",
            "gamma": PPO_SETTINGS["gamma"],
        }
        self.model_path = self.folder / "model.zip"

    def _resumed_flags(self, parser: Parser) -> argparse.Namespace:
        """The stored flags. Only the budgets may change."""
        kinds = {"settings": dict, "legs": int, "seconds": float, "curve": list}
        for name, kind in kinds.items():
            if not isinstance(self.content.get(name), kind):
                raise KrigValueError(f"{self.folder}/run.json is damaged: it lacks its {name}")
        stored = {k: v for k, v in self.content["settings"].items() if k in vars(self.flags)}
        if stored.get("script") != self.flags.script:
            raise KrigValueError(f"{self.folder} was not made by {self.flags.script}.py")
        parser.set_defaults(**stored)
        flags = parser.parse_args()
        for name, value in stored.items():
            if name not in ("steps", "eval_games") and getattr(flags, name) != value:
                raise KrigValueError(
                    f"{self.folder} has {name}={value}, which --resume cannot change"
                )
        return flags

    def begin(self, env: Any, learning_rate: float, **changes: Any) -> Any:
        """Claim the folder and return the model to train: a new one, or the saved one."""
        torch.set_num_threads(1)  # the network is too small to gain from more
        torch.distributions.Distribution.set_default_validate_args(False)
        flags, self.started = self.flags, time.monotonic()
        if not flags.resume:
            self.folder.mkdir(parents=True, exist_ok=True)
            for old in [self.model_path, *self.folder.glob("pool/[0-9]*.zip")]:
                old.unlink(missing_ok=True)
            self.content = {"legs": 0, "steps_done": 0, "seconds": 0.0, "curve": []}
        skipped = ("out", "resume", "overwrite")
        settings = {name: value for name, value in vars(flags).items() if name not in skipped}
        self.content |= {
            "format_version": FORMAT_VERSION,
            "krig_env": __version__,
            "algorithm": flags.algorithm,
            "env": self.env,
            "settings": settings | PPO_SETTINGS | changes | {"learning_rate": learning_rate},
            "results": None,
        }
        env = SuccessOnly(env) if flags.reward == "success" else env
        if self.model_path.exists():
            model = load_model(flags.algorithm, self.model_path.read_bytes(), self.model_path)
            model.set_env(env)
            torch.manual_seed(training_seed(flags.seed, self.content["legs"]))
            np.random.seed(flags.seed)
        else:
            model = algorithm_class(flags.algorithm)(
                "MlpPolicy",
                env,
                learning_rate=LinearSchedule(learning_rate, 0, 1),
                policy_kwargs={"net_arch": [flags.width] * 2, "activation_fn": torch.nn.ReLU},
                seed=flags.seed,
                device="cpu",
                **PPO_SETTINGS | changes,
            )
        env.seed(training_seed(flags.seed, self.content["legs"]))
        self.write()
        return model

    def write(self) -> None:
        write_json(self.folder / "run.json", self.content)

    def save(self, model: Any) -> None:
        """Each file is replaced whole, and the model knows its own step count."""
        with replacing(self.model_path) as draft:
            model.save(draft)
        now = time.monotonic()
        self.content["seconds"] = round(self.content["seconds"] + now - self.started, 1)
        self.content["steps_done"], self.started = model.num_timesteps, now
        self.write()

    def learn(self, model: Any, *callbacks: BaseCallback) -> bool:
        """Train up to --steps and save. Returns False if Ctrl-C came first."""
        with tqdm(total=self.flags.steps, unit="step", unit_scale=True, desc="training") as bar:
            progress = Progress(self, bar)
            before = signal.signal(signal.SIGINT, progress.interrupt)
            if (left := self.flags.steps - model.num_timesteps) > 0:
                model.learn(left, [progress, *callbacks], reset_num_timesteps=False)
            self.save(model)
            signal.signal(signal.SIGINT, before)
        curves = {str(self.folder): {"training games": [self.content["curve"]]}}
        plots.save(plots.learning_curves(curves), self.folder / "learning_curve.png")
        if progress.interrupted:
            print(f"Stopped and saved after {model.num_timesteps:,} steps. To go on:")
            print(f"  {sys.executable} {sys.argv[0]} --resume --out {self.folder}")
        return not progress.interrupted

    def score(self, policy: Any, opponent: Any) -> dict[str, Any]:
        """How a policy does in seat 0, on deals that no training has seen."""
        games, seed = self.flags.eval_games, evaluation_seed(self.flags.seed)
        policies = [policy] + [opponent] * (self.rules.players - 1)
        summary = simulate(self.rules, games=games, seed=seed, policies=policies)
        return {
            "games": games,
            "wins": summary.wins[0],
            "draws": summary.draws,
            "capped": summary.capped,
            "win_rate": summary.wins[0] / games,
            "interval": share_interval(summary.wins[0], games),
        }


class SuccessOnly(VecEnvWrapper):
    """Pays 1 for a win. A draw or a stalled game is then no better than a loss."""

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, (rewards == 1).astype(np.float32), dones, infos


class Progress(BaseCallback):
    """Moves the bar, notes the learning curve, saves checkpoints and stops at Ctrl-C."""

    def __init__(self, run: Run, bar: tqdm) -> None:
        super().__init__()
        self.run, self.bar, self.interrupted = run, bar, False
        self.wins = self.games = 0

    def interrupt(self, *_: Any) -> None:
        self.interrupted = True

    def _on_training_start(self) -> None:
        self.bar.n = self.bar.last_print_n = self.bar.initial = self.model.num_timesteps

    def _on_step(self) -> bool:
        for row in self.locals["dones"].nonzero()[0]:
            self.wins += self.locals["infos"][row]["is_success"]
            self.games += 1
        return not self.interrupted

    def _on_rollout_end(self) -> None:
        curve, steps = self.run.content["curve"], self.run.flags.steps
        since = self.num_timesteps - (curve[-1][0] if curve else 0)
        if self.games >= 50 and (since >= steps / CURVE_POINTS or self.num_timesteps >= steps):
            curve.append([self.num_timesteps, self.wins, self.games])
            self.bar.set_postfix_str(f"won {self.wins / self.games:.0%}", refresh=False)
            self.wins = self.games = 0
        self.bar.update(min(self.num_timesteps, steps) - self.bar.n)

    def _on_rollout_start(self) -> None:
        if time.monotonic() - self.run.started > CHECKPOINT_SECONDS:
            self.run.save(self.model)


def _numbered_folder(stem: str, last: bool) -> Path:
    taken = (path.name.removeprefix(f"{stem}-") for path in Path("runs").glob(f"{stem}-*"))
    highest = max((int(name) for name in taken if name.isdecimal()), default=0)
    return Path("runs", f"{stem}-{max(highest, 1) if last else highest + 1}")
