"""Play many games and sum them up."""

import argparse
import sys
import textwrap
from dataclasses import dataclass
from types import ModuleType

from krig_env.analysis.simulation.cluster import placement
from krig_env.analysis.simulation.per_game import write_csv
from krig_env.analysis.simulation.simulate import simulate
from krig_env.analysis.simulation.summary import Summary
from krig_env.analysis.simulation.tally import Tally
from krig_env.cli import flags as shared
from krig_env.cli.ctrl_c import INTERRUPTED
from krig_env.cli.forecast import Work, forecast
from krig_env.cli.guard import USER_ERRORS
from krig_env.cli.output import print_json, print_table, progress_bar
from krig_env.cli.rule_flags import add_rule_flags, as_flags, given_rules, rules_of
from krig_env.core.checks import printable, seed_or_random
from krig_env.core.files import check_writable
from krig_env.core.rules import Rules
from krig_env.evaluation.match import SEES_ALL
from krig_env.formats.deals import TypedDeal, deal_text
from krig_env.policies.names import rules_for
from krig_env.policies.players import players_for
from krig_env.view.shell import command

GAMES = 100_000


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig simulate` to `parser`."""
    shared.add_batch_flags(parser, GAMES, "games to play")
    parser.add_argument(
        "--compact-lengths",
        action="store_true",
        help="print JSON in which lengths has a pair [rounds, games] for each length that occurred",
    )
    parser.add_argument(
        "--csv", metavar="FILE", help="write a line for each game, with its outcome and its deal"
    )
    parser.add_argument("--policies", nargs="+", metavar="NAME", help="one for each seat, or all")
    shared.add_deal_flags(parser)
    add_rule_flags(parser, with_id=True)


def main(flags: argparse.Namespace) -> int:
    """Run `krig simulate`. If it is stopped half-way, it reports the games played so far.

    Args:
        flags: The parsed command line.

    Returns:
        The exit code.
    """
    typed = shared.names_of(flags.policies)
    rules = rules_of(flags, typed)
    deal = shared.deal_of(flags, rules)
    plots = shared.plots_for(flags)
    if flags.csv is not None:
        check_writable(flags.csv)
    seed = seed_or_random(flags.seed)
    players = players_for(shared.for_seats(typed), rules.players, rules)
    sees_all = [player.sees_all for player in players]
    output = _Output(flags, rules, deal, sees_all, rules_for(typed) is not None, plots)

    summary = Tally.empty(rules.players).summary(seed, asked_for=1)
    try:
        with placement(flags.scheduler, flags.workers) as place, progress_bar(flags.games) as bar:

            def keep(so_far: Summary) -> None:
                nonlocal summary
                summary = so_far
                bar.update(so_far.games - bar.n)

            forecast(rules, [Work(players, flags.games)], place["workers"])
            summary = simulate(
                rules,
                games=flags.games,
                seed=seed,
                policies=players,
                deal=deal,
                shuffle=flags.shuffle,
                per_game=flags.csv is not None,
                progress=keep,
                **place,
            )
    except KeyboardInterrupt:
        pass
    except USER_ERRORS:  # such as a cluster that is gone
        if summary.games:
            output.write(summary)
        raise
    output.write(summary)
    return INTERRUPTED if summary.partial else 0


@dataclass(frozen=True)
class _Output:
    """Writes a summary in the ways that the flags ask for."""

    flags: argparse.Namespace
    rules: Rules
    deal: TypedDeal | None
    sees_all: list[bool]  # for each seat
    has_own_rules: bool  # whether a policy has, which would then be the defaults of `krig play`
    plots: ModuleType | None

    def write(self, summary: Summary) -> None:
        shared.note_idle_policies(self.flags, self.rules)
        if self.flags.json or self.flags.compact_lengths:
            print_json(self._json(summary))
        else:
            print(self._title(summary), end="\n\n")
            print_table(summary.as_table().rows)
            self._print_examples(summary)
        sys.stdout.flush()  # after Ctrl-C there may be no time to draw

        if summary.per_game is not None and summary.deals is not None:
            write_csv(summary.per_game, summary.deals, self.flags.csv)
        if self.plots is not None and summary.games:
            figure = self.plots.simulation(summary.lengths, summary.outcomes, self._title(summary))
            self.plots.save(figure, self.flags.plot)

    def _json(self, summary: Summary) -> dict[str, object]:
        content = vars(summary).copy()
        del content["per_game"], content["deals"]  # those are for --csv
        if any(self.sees_all):
            content["sees_all"] = self.sees_all
        if self.flags.compact_lengths:
            lengths = enumerate(summary.lengths)
            content["lengths"] = [[rounds, games] for rounds, games in lengths if games]
        return content

    def _title(self, summary: Summary) -> str:
        games = f"{summary.games:,} games"
        if summary.partial:
            games = f"Partial result: stopped after {summary.games:,} of {self.flags.games:,} games"
        rules = " ".join(as_flags(self.rules)) or "the Norwegian rules"
        parts = [games, f"seed {summary.seed}", rules]
        if self.flags.policies:
            # One name may stand for all seats.
            seated = zip(shared.names_of(self.flags.policies), self.sees_all, strict=False)
            names = [f"{name}{SEES_ALL}" if marked else str(name) for name, marked in seated]
            parts.append(printable(" against ".join(names)))
        if self.deal is not None:
            parts.append(_describe(self.deal))
        return ", ".join(parts)

    def _print_examples(self, summary: Summary) -> None:
        if summary.longest_game is not None:
            print(f"\nThe longest game took {summary.longest_rounds:,} rounds:")
            print(" ", self._command_to_watch(summary.seed, summary.longest_game))
        if summary.endless_game is not None:
            print("\nAn endless game:" if summary.cycles else "\nA game that reached the cap:")
            print(" ", self._command_to_watch(summary.seed, summary.endless_game))

    def _command_to_watch(self, seed: int, game: int) -> str:
        words = ["krig", "play", "--watch"]
        words += self.flags.policies or []
        words += as_flags(
            self.rules, "choose", always=given_rules(self.flags) if self.has_own_rules else ()
        )
        if self.deal is not None:
            words += ["--deal", deal_text(self.deal)]
            if self.flags.shuffle:
                words.append("--shuffle")
        words += ["--seed", str(seed), "--game", str(game)]
        return command(*words)


def _describe(deal: TypedDeal) -> str:
    """Say in a few words which deal was given."""
    if any(... in pile or None in pile for pile in deal):
        return "dealt as " + textwrap.shorten(deal_text(deal), 60, placeholder=" etc.")
    sizes = " and ".join(str(len(pile)) for pile in deal)
    return f"given piles of {sizes} cards"
