"""Score a policy against the seven scripts, the champion, and a reply trained to beat it."""

import argparse
from dataclasses import asdict, replace

from krig_env.cli import flags as shared
from krig_env.cli.output import print_json, progress_bar
from krig_env.policies.names import resolve
from krig_env.rules import RULE_NAMES
from krig_env.study.cluster import placement
from krig_env.training.evaluate import evaluate, rules_for


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="POLICY", help="a script, champion, a weights file or a run's folder")
    add("--exploit", action="store_true", help="also train a reply against it (needs PyTorch)")
    text = "that reply's training (default: about two minutes' worth)"
    add("--exploit-steps", type=shared.number, metavar="N", help=text)
    shared.add_batch_flags(parser, 4000, "games against each opponent", seed=0)
    shared.add_rule_flags(parser, variant="choose")
    parser.set_defaults(**dict.fromkeys(RULE_NAMES))
    parser.epilog = "A trained policy's own rules take the place of these defaults."


def main(flags: argparse.Namespace) -> None:
    plots, policy = shared.plots_for(flags), resolve(flags.policy)
    given = {name: value for name in RULE_NAMES if (value := getattr(flags, name)) is not None}
    steps = flags.exploit_steps
    with placement(flags.scheduler, flags.workers) as place, progress_bar(None) as bar:

        def progress(unit: str, done: int, total: int) -> None:
            if done < bar.n or total != bar.total:  # the next stage
                bar.unit = unit
                bar.reset(total)
            bar.update(done - bar.n)

        report = evaluate(
            policy,
            replace(rules_for(policy), **given),
            flags.games,
            flags.seed,
            flags.exploit or steps is not None,
            exploit_steps=steps,
            progress=progress,
            **place,
        )
    if flags.json:
        print_json(asdict(report))
    else:
        print(report)
    if plots:
        plots.save(
            plots.scores(report.lines(), report._title(), 1 / report.rules.players), flags.plot
        )
