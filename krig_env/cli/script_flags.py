"""The flags that the training scripts share, and the file in which a run keeps them."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from krig_env.cli.guard import guarded
from krig_env.cli.parser import Parser, number
from krig_env.cli.rule_flags import add_rule_flags, flag_name
from krig_env.core.checks import check_int, require
from krig_env.core.errors import KrigValueError
from krig_env.core.files import read_versioned
from krig_env.envs.ids import IDS

SETTINGS_FILE = "settings.json"
SETTINGS_VERSION = 1
MAX_SETTINGS_BYTES = 10**6
SEEDS_OF_A_RUN = 2**32
# These flags do not say what is learned, so a run that goes on may have others.
FREE_FLAGS = ("out", "resume", "device", "games", "tensorboard")


class TrainingParser(Parser):
    """A parser with the flags that every training script has. A script adds its own.

    Args:
        description: The script's docstring.
        name: The run's folder in `runs/`, unless `--out` is given.
        id: The default of `--id`.
        learning_rate: The default of `--learning-rate`.
        resumable: Whether to add `--device` and `--resume`.
    """

    def __init__(
        self,
        description: str | None,
        name: str,
        id: str,
        learning_rate: float,
        resumable: bool = False,
    ) -> None:
        super().__init__(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        self.set_defaults(script=name, resume=None)
        add = self.add_argument
        add("--id", choices=IDS, metavar="ID", default=id, help="(default: %(default)s)")
        add("--observation", help="such as table, odds or full (default: the id's own)")
        add("--seed", type=number, default=0, help="(default: 0)")
        add("--steps", type=number, default=3_000_000, help="the budget (default: 3,000,000)")
        add(
            "--learning-rate",
            type=float,
            default=learning_rate,
            help="at the start; it falls to 0 (default: %(default)s)",
        )
        add("--games", type=number, default=4000, help="games to score (default: 4,000)")
        add("--tensorboard", action="store_true", help="log for TensorBoard too, in the folder")
        folder = self.add_mutually_exclusive_group()
        folder.add_argument(
            "--out", type=Path, help=f"a new folder (default: runs/{name}, or {name}-2 and so on)"
        )
        if resumable:
            folder.add_argument(
                "--resume", type=Path, metavar="FOLDER", help="go on with a run that was stopped"
            )
            add("--device", default="cpu", help="cpu, cuda or such as cuda:1 (default: cpu)")
        add_rule_flags(self, "choose", about="The rules of --id take the place of these defaults.")

    def read(self, words: list[str] | None = None) -> argparse.Namespace:
        """Parse the flags, and check the shared ones. With `--resume` they are that run's.

        Args:
            words: The flags, or None for those of the command line.

        Returns:
            Their values.
        """
        args = self.parse_args(words)
        if args.resume is not None:
            stored = _stored_flags(args)
            args = self.parse_args(words, argparse.Namespace(**stored))
            _check_unchanged(args, stored)
            args.out = args.resume
        check_int("--seed", args.seed, 0, 10**6)
        check_int("--games", args.games, 2, 10**7)
        if not 0 <= args.learning_rate <= 1:
            self.error(f"--learning-rate must be from 0 to 1, not {args.learning_rate}")
        if args.tensorboard:
            require("tensorboard", "tensorboard")
        return args


def _stored_flags(args: argparse.Namespace) -> dict[str, Any]:
    """Return the flags of the run in the folder `args.resume`."""
    path = args.resume / SETTINGS_FILE
    if not path.exists():
        raise KrigValueError(f"--resume needs a run's folder, and there is no {path}")
    stored = read_versioned(path, "run's settings", SETTINGS_VERSION, MAX_SETTINGS_BYTES)
    del stored["format_version"]
    if stored.get("script") != args.script:
        raise KrigValueError(f"{args.resume} is a run of another script: resume it with that one")
    for name, usual in vars(args).items():
        is_typed = name not in FREE_FLAGS and usual is not None and stored.get(name) is not None
        if name not in stored or (is_typed and type(stored[name]) is not type(usual)):
            raise KrigValueError(f"{path} is damaged, or is of other code: it has no valid {name}")
    return stored


def _check_unchanged(args: argparse.Namespace, stored: dict[str, Any]) -> None:
    """Refuse a flag that would make a resumed run into another."""
    now = vars(args) | args.typed_rules
    then = stored | {name: stored["typed_rules"].get(name) for name in args.typed_rules}
    for name, value in then.items():
        if name not in (*FREE_FLAGS, "typed_rules") and now[name] != value:
            raise KrigValueError(
                f"a run goes on with the flags that it began with: leave out {flag_name(name)}"
            )


def env_keywords(args: argparse.Namespace) -> dict[str, Any]:
    """Return the id, the observation and the rules that were typed, as an env's keywords."""
    return {"id": args.id, "observation": args.observation, **args.typed_rules}


def env_seed(args: argparse.Namespace) -> int:
    """Return the seed of a run's first env. Env i gets i more, and no two runs share a deal."""
    return (args.seed + 1) * SEEDS_OF_A_RUN


def opponent_of(args: argparse.Namespace) -> str:
    """Return the opponent in the env that `--id` names."""
    return IDS[args.id].get("opponent", "top")


def run_main(name: str, main: Callable[[], int | None]) -> None:
    """Run a script as `guarded` does, and exit only if it fails, as a notebook's cell needs.

    Args:
        name: The script's name, which begins the line of an error.
        main: Does the work.
    """
    code = guarded(name, main)
    if code:
        sys.exit(code)
