"""Work out a small game exactly."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from krig_env.cli import flags as shared
from krig_env.cli.output import note, print_json, print_table, progress_bar
from krig_env.solvers.equilibrium import equilibrium, exploitability
from krig_env.solvers.solve import solve


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    text = "a name or a file for each seat, or all; seat 0 may be 'best', which sees every card"
    add("--policies", nargs="+", metavar="POLICY", help=text)
    text = "the value of perfect play by two seats with open cards"
    add("--equilibrium", action="store_true", help=text)
    text = "what seat 0's best reply, with open cards, gains from this policy in seat 1"
    add("--exploitability", type=shared.policy_of, metavar="POLICY", help=text)
    shared.add_deal_flags(parser, shuffle=False)
    shared.add_json_flag(parser)
    shared.add_rule_flags(parser)


def main(flags: argparse.Namespace) -> None:
    rules, deal = shared.rules_of(flags), shared.deal_of(flags)
    where = "from this deal" if deal else "over all deals"
    with _news() as tell:
        if flags.exploitability is not None:
            gain = exploitability(rules, flags.exploitability, deal, progress=tell)
            content, rows = {"exploitability": gain}, [["exploitability", f"{gain:z.7f}"]]
            title = f"Exact with open cards, {where}"
        else:
            policies = shared.policies_of(flags.policies)
            result = (
                equilibrium(rules, deal, progress=tell)
                if flags.equilibrium
                else solve(rules, policies=policies, deal=deal, progress=tell)
            )
            content = {name: value for name, value in vars(result).items() if name != "policy"}
            rows, cards = [*map(list, result._rows())], " with open cards" * flags.equilibrium
            title = f"Exact{cards}, {where}: {result.states:,} states"
    shared.note_idle_policies(flags)
    if rules.variant == "classic" and (flags.equilibrium or flags.exploitability):
        note("there is nothing to choose in the classic game; add --variant choose")
    if flags.json:
        print_json(content)
    else:
        print(f"{title}\n")
        print_table(rows)


@contextmanager
def _news() -> Iterator[Callable[[str], None]]:
    """A progress line in words, since nobody knows how large a graph is until it is found."""
    with progress_bar(None) as bar:
        bar.bar_format, bar.miniters = "{desc} [{elapsed}]", 0

        def tell(text: str) -> None:
            bar.set_description_str(text, refresh=False)
            bar.update()

        yield tell
