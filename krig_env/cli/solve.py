"""Work out a small game exactly."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields

from krig_env.analysis.solvers.equilibrium import Equilibrium, equilibrium, exploitability
from krig_env.analysis.solvers.solve import Solution, solve
from krig_env.cli import flags as shared
from krig_env.cli.output import note, print_json, print_table, progress_bar
from krig_env.cli.rule_flags import add_rule_flags, rules_of
from krig_env.core.rules import Rules
from krig_env.policies.contract import Policies
from krig_env.view.table import Table


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig solve` to `parser`."""
    question = parser.add_mutually_exclusive_group()
    question.add_argument(
        "--policies",
        nargs="+",
        metavar="POLICY",
        help="a name or a file for each seat, or all; seat 0 may be 'best', which sees every card",
    )
    question.add_argument(
        "--equilibrium",
        action="store_true",
        help="the value of perfect play by two seats with open cards",
    )
    question.add_argument(
        "--exploitability",
        type=shared.policy_of,
        metavar="POLICY",
        help="what seat 0's best response, with open cards, gains from this policy in seat 1",
    )
    shared.add_deal_flags(parser, shuffle=False)
    shared.add_json_flag(parser)
    add_rule_flags(parser, with_id=True)


def main(flags: argparse.Namespace) -> None:
    """Answer the question that `flags` asks, and print the answer."""
    typed = shared.names_of(flags.policies)
    judged = [] if flags.exploitability is None else [flags.exploitability]
    rules = rules_of(flags, [policy for policy in typed if policy != "best"] + judged)
    content, table = _answer(flags, rules, shared.for_seats(typed))
    shared.note_idle_policies(flags, rules)
    if rules.variant == "classic" and (flags.equilibrium or flags.exploitability):
        note("there is nothing to choose in the classic game; add --variant choose")
    if flags.json:
        print_json(content)
    else:
        print(f"{table.title}\n")
        print_table(table.rows)


def _answer(
    flags: argparse.Namespace, rules: Rules, policies: Policies | None
) -> tuple[dict[str, object], Table]:
    """Return the answer twice: for JSON, and as a table."""
    deal = shared.deal_of(flags, rules)
    scope = "from this deal" if deal else "over all deals"
    result: Equilibrium | Solution
    with _progress_line() as progress:
        if flags.exploitability is not None:
            gain = exploitability(rules, flags.exploitability, deal, progress=progress)
            rows = [["exploitability", f"{gain:z.7f}"]]
            return {"exploitability": gain}, Table(f"Exact with open cards, {scope}", rows)
        if flags.equilibrium:
            result = equilibrium(rules, deal, progress=progress)
            title = f"Exact with open cards, {scope}: {result.states:,} states"
        else:
            result = solve(rules, policies=policies, deal=deal, progress=progress)
            title = f"Exact, {scope}: {result.states:,} states"
    names = [field.name for field in fields(result) if field.name != "policy"]
    return {name: getattr(result, name) for name in names}, Table(title, result.as_table().rows)


@contextmanager
def _progress_line() -> Iterator[Callable[[str], None]]:
    """Show progress in words, since nobody knows how large a graph is until it is found."""
    with progress_bar(None) as bar:
        bar.bar_format = "{desc} [{elapsed}]"
        bar.miniters = 0

        def show(text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update()

        yield show
