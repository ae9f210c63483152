"""Perfect play for two seats with open cards, and how far a policy is from it.

Whoever optimises sees every card, but not the other's choice in this layer or shuffles to come.
A win pays 1, a loss -1, and a draw or an endless game 0. There is no cap on rounds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.pickups import reads
from krig_env.core.rules import Deal, Rules, check_rules
from krig_env.policies.contract import Policy
from krig_env.solvers.lookup import SolvedPolicy
from krig_env.solvers.solve import check_game
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Equilibrium(Tabulated):
    value: float  # seat 0's mean pay
    gap: float  # the most that a best reply to `policy` gains, in any state
    states: int  # positions before a layer, with hands sorted
    policy: SolvedPolicy = field(compare=False, repr=False)  # for either seat

    def _title(self) -> str:
        return f"Perfect play with open cards: {self.states:,} states"

    def _rows(self) -> Rows:
        return [["value for seat 0", f"{self.value:z.7f}"], ["gap", f"{self.gap:.0e}"]]


def equilibrium(
    rules: Rules, deal: Deal | None = None, *, progress: Callable[[str], object] | None = None
) -> Equilibrium:
    """The value of the game over all deals, or from a given one, and a policy that secures it."""
    from krig_env.solvers.graph import explore  # SciPy is slow to import
    from krig_env.solvers.minimax import minimax

    piles, progress = check_game(_for_two("equilibrium", rules), [], deal)[1], progress or str
    if "seat" in reads(rules.pickup):
        raise KrigValueError(
            f"equilibrium cannot take pickup={rules.pickup!r}: its order depends on who sits "
            "where, and a policy is not told its seat"
        )
    found = explore(rules, piles, [None, None], progress, sort=True)
    graph = found.graph
    value, gap, mixes = minimax(graph, progress)
    tables = np.zeros((2, graph.nodes, rules.slots))
    for seat, table in enumerate(tables):
        table[: graph.endings, 0], table[graph.owners, found.slots[:, seat]] = 1, mixes[seat]
    tables /= tables.sum(axis=2, keepdims=True)
    policy = SolvedPolicy(found.numbering, [*tables], sorts=True)
    return Equilibrium(_tidy(value), float(gap), int(found.lays.sum()), policy)


def exploitability(
    rules: Rules,
    policy: Policy,
    deal: Deal | None = None,
    *,
    progress: Callable[[str], object] | None = None,
) -> float:
    """The mean pay of seat 0's best reply to `policy`, which sits in seat 1 and has no memory."""
    from krig_env.solvers.chain import best_reply, start_values
    from krig_env.solvers.graph import explore
    from krig_env.solvers.minimax import PAY

    players, piles = check_game(_for_two("exploitability", rules), [policy], deal)
    graph = explore(rules, piles, [None, *players], progress or str, sort=True).graph
    guess = start_values(graph, PAY, sweeps=60)  # saves most rounds of policy iteration
    return _tidy(best_reply(graph, guess, progress or str)[2][0, graph.endings])


def _for_two(name: str, rules: Rules) -> Rules:
    if check_rules(rules).players != 2:
        raise KrigValueError(f"{name} is for 2 players, not {rules.players}; solve takes more")
    return rules


def _tidy(value: float) -> float:
    """Without the digits that are only rounding, so that a fair game is worth 0."""
    return round(float(value), 12) + 0.0
