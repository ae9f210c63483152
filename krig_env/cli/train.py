"""Train an agent, save it and score it."""

import argparse
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from krig_env.cli import flags as shared
from krig_env.cli.ctrl_c import INTERRUPTED
from krig_env.cli.forecast import against, forecast
from krig_env.cli.output import note
from krig_env.cli.rule_flags import add_rule_flags, as_flags, given_rules, rules_of
from krig_env.core.checks import printable
from krig_env.formats import runs
from krig_env.policies.names import is_name
from krig_env.training.config import MODES, OPTIONS, POLICY_FIELDS, TrainConfig
from krig_env.training.launch import train
from krig_env.training.options import Between, ByMode, Option
from krig_env.training.training import Training
from krig_env.view.shell import command

FOLDER_STEM = Path("runs", "train")  # the runs without --out are runs/train-1, runs/train-2, ...


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig train`. One that is not given is None, so a run can keep its own."""
    add = parser.add_argument
    add(
        "--opponent",
        type=shared.policy_of,
        metavar="POLICY",
        help="any policy, or self or pool (default: top)",
    )
    add("--out", type=Path, metavar="FOLDER", help="(default: the next free runs/train-N)")
    add("--resume", action="store_true", help="go on with the run in --out, or with the last one")
    add("--overwrite", action="store_true", help="replace the run in --out")
    add(
        "--start",
        type=shared.policy_of,
        metavar="POLICY",
        help="begin with this network's layers, such as champion's",
    )
    add("--tensorboard", action="store_true", help="log for TensorBoard too, in the run's folder")
    settings = parser.add_argument_group(
        "settings", "Three defaults are for a fixed opponent, for self and for pool."
    )
    for name, option in OPTIONS.items():
        settings.add_argument("--" + name.replace("_", "-"), help=_help(option), **_parsing(option))
    add_rule_flags(parser, variant="choose", with_id=True)


def _help(option: Option) -> str:
    defaults = _listed(option.ppo)
    if option.lookahead != option.ppo:
        defaults += f"; with --lookahead {_listed(option.lookahead)}"
    return f"{option.meaning} (default: {defaults})"


def _listed(defaults: ByMode) -> str:
    shown = [f"{value:,}" if type(value) is int else str(value) for value in defaults]
    return " / ".join(shown) if len(set(shown)) > 1 else shown[0]


def _parsing(option: Option) -> dict[str, Any]:
    """Return the keywords by which argparse reads a setting."""
    if isinstance(option.allowed, Between):
        is_whole = isinstance(option.allowed.low, int)
        return {"type": shared.number if is_whole else float, "metavar": "N"}
    if isinstance(option.allowed, tuple):
        return {"choices": option.allowed}
    return {"action": argparse.BooleanOptionalAction}


def main(flags: argparse.Namespace) -> int:
    """Run `krig train`, and return its exit code."""
    config, folder = _config_and_folder(flags)
    bar = _ProgressBar(flags)
    try:
        with closing(bar):
            training = train(
                config,
                folder,
                resume=flags.resume,
                overwrite=flags.overwrite,
                progress=bar.update,
                tensorboard=flags.tensorboard,
            )
    except KeyboardInterrupt:
        if bar.training is None:
            raise
        print(f"Stopped and saved after {bar.training.steps:,} steps. To go on:")
        print(f"  {command('krig', 'train', '--resume', '--out', folder)}")
        return INTERRUPTED
    finally:
        if flags.out is None and not flags.resume and bar.training is None:
            with suppress(OSError):
                folder.rmdir()  # it is ours, and still empty
    _print_results(training, folder)
    return 0


def _config_and_folder(flags: argparse.Namespace) -> tuple[TrainConfig, Path]:
    settings = {name: getattr(flags, name) for name in (*OPTIONS, *POLICY_FIELDS)}
    given = {name: value for name, value in settings.items() if value is not None}
    if flags.resume:
        given |= given_rules(flags)
        folder = flags.out or runs.last_folder(FOLDER_STEM)
        return TrainConfig.from_settings(TrainConfig.of_run(folder).settings() | given), folder
    policies = [given[name] for name in POLICY_FIELDS if name in given]
    rules = rules_of(flags, [policy for policy in policies if not is_name(policy, *MODES)])
    config = TrainConfig(rules=rules, **given)  # before a folder is made for it
    return config, flags.out or runs.new_folder(FOLDER_STEM)


class _ProgressBar:
    """Appears with the first update, so that a mistake gets its one line and nothing else."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self.training: Training | None = None  # known once it has begun, and has been saved
        self._flags = flags
        self._bar: tqdm | None = None

    def update(self, training: Training) -> None:
        total = training.config.steps
        done = min(training.steps, total)
        if self.training is None:
            _print_notes(self._flags, training)
            self.training = training
            self._bar = tqdm(
                desc="training",
                total=total,
                initial=done,
                unit="step",
                unit_scale=True,
                mininterval=0.1 if sys.stderr.isatty() else 10,  # a log file needs few lines
            )
        if self._bar is None:
            return
        if training.curve:
            _, wins, games = training.curve[-1]
            self._bar.set_postfix_str(f"won {wins / max(games, 1):.0%}", refresh=False)
        self._bar.update(done - self._bar.n)
        if done == total:
            self.close()
            print("Scoring it on deals that it has not seen.", file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def _print_notes(flags: argparse.Namespace, training: Training) -> None:
    """Name the flags that do nothing, and say if the final scoring will take long."""
    config = training.config
    for name in ("width", "depth"):
        real = getattr(config, name)
        if getattr(flags, name) not in (None, real):
            note(f"--{name} has no effect on the layers of --start, whose {name} is {real}")
    if flags.magnet_lag is not None and not config.magnet:
        note("--magnet-lag has no effect without --magnet")
    if training.opponent is not None:
        pairs = [("counter", training.opponent)]  # `counter` stands in for the agent
        forecast(config.rules, against(config.rules, pairs, config.eval_games), None)


def _print_results(training: Training, folder: Path) -> None:
    config = training.config
    assert training.report is not None
    print(f"\n{training.report}\n")
    if config.mode == "fixed":
        match = training.report.matches["opponent"]
        won = f"{match.wins / match.games:.1%} of {match.games:,} unseen games"
        print(f"{printable(config.curve_title)} it won {won}.")
    print(f"Saved in {printable(str(folder))}. To play against it:")
    rule_flags = as_flags(config.rules, "choose")
    print(f"  {command('krig', 'play', '--opponent', folder, *rule_flags)}")
