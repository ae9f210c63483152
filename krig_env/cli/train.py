"""Train an agent, save it and score it."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from krig_env.cli import flags as shared
from krig_env.cli.forecast import against, forecast
from krig_env.cli.output import note, print_table
from krig_env.core.checks import printable
from krig_env.core.intervals import score_text
from krig_env.core.rules import RULE_NAMES
from krig_env.engine import SCRIPTS
from krig_env.evaluation.match import SEES_ALL
from krig_env.formats import runs
from krig_env.trainers.config import SETTINGS, TrainConfig
from krig_env.trainers.learner import Training
from krig_env.training.launch import train
from krig_env.view.shell import command


def add_flags(parser: argparse.ArgumentParser, stem: str = "train") -> None:
    add = parser.add_argument
    add(
        "--opponent",
        type=shared.policy_of,
        metavar="POLICY",
        help="any policy, or self or pool (default: top)",
    )
    add("--out", type=Path, metavar="FOLDER", help=f"(default: the next free runs/{stem}-N)")
    add("--resume", action="store_true", help="go on with the run in --out, or with the last one")
    add("--overwrite", action="store_true", help="replace the run in --out")
    text = "begin with this network's layers, such as champion's"
    add("--start", type=shared.policy_of, metavar="POLICY", help=text)
    add("--tensorboard", action="store_true", help="log for TensorBoard too, in the run's folder")
    text = "Three defaults are for a fixed opponent, for self and for pool."
    add = parser.add_argument_group("settings", text).add_argument
    for name, about in SETTINGS.items():
        kind, (usual, ahead) = about["kind"], map(_listed, about["defaults"])
        ahead = f"; with --lookahead {ahead}" * (ahead != usual)
        text = f"{about['meaning']} (default: {usual}{ahead})"
        how: dict[str, Any]
        if kind is bool:
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(kind[0], str):
            how = {"choices": kind}
        else:
            how = {"type": shared.number if type(kind[0]) is int else float, "metavar": "N"}
        add("--" + name.replace("_", "-"), help=text, **how)
    shared.add_rule_flags(parser, variant="choose")
    parser.set_defaults(stem=Path("runs", stem), **dict.fromkeys(RULE_NAMES))  # None: not given


def _listed(defaults: dict[str, Any]) -> str:
    shown = [f"{value:,}" if type(value) is int else str(value) for value in defaults.values()]
    return " / ".join(shown) if len({*shown}) > 1 else shown[0]


def main(flags: argparse.Namespace) -> int:
    settings = {name: value for name, value in vars(flags).items() if value is not None}
    folder = flags.out or (runs.last_folder(flags.stem) if flags.resume else None)
    if flags.resume and folder:
        settings = TrainConfig.of_run(folder).settings() | settings
    config = TrainConfig.from_settings(settings)
    folder = folder or runs.new_folder(flags.stem)
    bar = _Bar(flags)
    try:
        how = {name: getattr(flags, name) for name in ("resume", "overwrite", "tensorboard")}
        training = train(config, folder, progress=bar, **how)
    except KeyboardInterrupt:
        if bar.training is None:
            raise
        bar.close()
        print(f"Stopped and saved after {bar.training.steps:,} steps. To go on:")
        print(f"  {command('krig', 'train', '--resume', '--out', folder)}")
        return shared.INTERRUPTED
    finally:
        bar.close()
        if flags.out is None and not flags.resume and bar.training is None:
            with suppress(OSError):
                folder.rmdir()  # ours, and still empty
    _print_results(training, folder)
    return 0


def _note_idle(flags: argparse.Namespace, config: TrainConfig) -> None:
    for name in ("width", "depth"):
        if getattr(flags, name) not in (None, real := getattr(config, name)):
            note(f"--{name} has no effect on the layers of --start, whose {name} is {real}")
    if flags.magnet_lag is not None and not config.magnet:
        note("--magnet-lag has no effect without --magnet")


class _Bar:
    """Appears with the first update, so that a mistake gets its one line and nothing else."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags = flags
        self.training: Training | None = None
        self.bar: tqdm | None = None

    def __call__(self, training: Training) -> None:
        total = training.config.steps
        done = min(training.steps, total)
        if self.training is None:
            _note_idle(self.flags, config := training.config)
            if config.mode == "fixed":  # the scoring at the end, where `counter` is the agent too
                pairs = [("counter", config.opponent)]
                games = (1 + len(SCRIPTS)) * config.eval_games
                forecast(config.rules, against(config.rules, pairs, games), None)
            pause = 0.1 if sys.stderr.isatty() else 10  # a log file needs few lines
            self.training = training
            self.bar = tqdm(
                None,
                "training",
                total,
                initial=done,
                unit="step",
                unit_scale=True,
                mininterval=pause,
            )
        if self.bar is not None:
            for _, wins, games in training.curve[-1:]:
                self.bar.set_postfix_str(f"won {wins / max(games, 1):.0%}", refresh=False)
            self.bar.update(done - self.bar.n)
            if done == total:
                self.close()
                print("Scoring it on deals that it has not seen.", file=sys.stderr)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None


def _print_results(training: Training, folder: Path) -> None:
    config, results = training.config, runs.read_run(folder)["results"]
    if config.mode == "fixed":
        print(f"\n{printable(config.curve_title)}, in {results['games']:,} unseen games:\n")
        rows = {
            "this agent" + SEES_ALL * (config.observation == "full"): results,
            **results["scripted"],
        }.items()
        print_table([[name, score_text(one["score"], one["score_interval"])] for name, one in rows])
    print(f"\n{training.report}")
    print(f"\nSaved in {printable(str(folder))}. To play against it:")
    rules = shared.as_flags(config.rules, "choose")
    print(f"  {command('krig', 'play', '--opponent', folder, *rules)}")
