"""Perfect play for two seats with open cards, and how far a policy is from it.

Whoever optimises sees every card, but not the other's choice in this layer or shuffles to come.
A win pays 1, a loss -1, and a draw or an endless game 0. There is no cap on rounds.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from krig_env.analysis.solvers.best_response import best_response
from krig_env.analysis.solvers.chain import start_values
from krig_env.analysis.solvers.explore import Explored, explore
from krig_env.analysis.solvers.graph import Progress, no_progress
from krig_env.analysis.solvers.lookup import SolvedPolicy
from krig_env.analysis.solvers.minimax import PAYOFFS, minimax
from krig_env.core.errors import KrigValueError
from krig_env.core.pickups import reads
from krig_env.core.rules import Deal, Rules, check_rules
from krig_env.engine import Floats
from krig_env.policies.contract import Policy
from krig_env.view.table import Rows, Tabulated

WARM_UP_SWEEPS = 60  # of value iteration, which save most rounds of policy iteration


@dataclass(frozen=True)
class Equilibrium(Tabulated):
    """Perfect play with open cards, as `equilibrium` returns it.

    Attributes:
        value: Seat 0's expected payoff, from -1 to 1.
        gap: The most that a best response to `policy` gains beyond the value, in any state.
        states: The different positions before a layer, with hands sorted.
        policy: Returns the probability of each slot from "full" observations, in either seat.
    """

    value: float
    gap: float
    states: int
    policy: SolvedPolicy = field(compare=False, repr=False)

    def _title(self) -> str:
        return f"Perfect play with open cards: {self.states:,} states"

    def _rows(self) -> Rows:
        return [["value for seat 0", f"{self.value:z.7f}"], ["gap", f"{self.gap:.0e}"]]


def equilibrium(
    rules: Rules, deal: Deal | None = None, *, progress: Progress | None = None
) -> Equilibrium:
    """Find perfect play in a small game for two seats that both see every card.

    Args:
        rules: Rules for two players. `max_rounds` is ignored.
        deal: Each seat's pile, top card first, which may leave cards to chance. None is all deals.
        progress: Is called with a line of text now and then.

    Returns:
        The game's value, and a policy that secures it.

    Raises:
        KrigValueError: If the game is too large, or its pickup depends on who sits where.

    Examples:
        >>> krig_env.equilibrium(krig_env.Rules(variant="choose", ranks=3, suits=2)).value
        0.0
    """
    _check_two_players("equilibrium", rules)
    if "seat" in reads(rules.pickup):
        raise KrigValueError(
            f"equilibrium cannot take pickup={rules.pickup!r}: its order depends on who sits "
            "where, and a policy is not told its seat"
        )
    progress = progress or no_progress
    explored = explore(rules, deal, [], progress, sort_hands=True)
    solved = minimax(explored.graph, progress)
    tables = [_by_slot(explored, seat, solved.strategies[seat], rules.slots) for seat in (0, 1)]
    return Equilibrium(
        value=_tidy(solved.value),
        gap=solved.gap,
        states=int(explored.lays.sum()),
        policy=SolvedPolicy(explored.numbering, tables, sorts=True),
    )


def exploitability(
    rules: Rules, policy: Policy, deal: Deal | None = None, *, progress: Progress | None = None
) -> float:
    """Work out what a best response that sees every card earns against a policy.

    Args:
        rules: Rules for two players. `max_rounds` is ignored.
        policy: A policy without memory. It sits in seat 1.
        deal: Each seat's pile, top card first, which may leave cards to chance. None is all deals.
        progress: Is called with a line of text now and then.

    Returns:
        The best response's expected payoff. Over all deals that is 0 against perfect play, and 1
        against a policy that always loses. With a given deal it includes that deal's value.

    Raises:
        KrigValueError: If the game is too large, or the policy has a memory.

    Examples:
        >>> krig_env.exploitability(krig_env.Rules(variant="choose", ranks=3, suits=2), "striker")
        0.6
    """
    _check_two_players("exploitability", rules)
    progress = progress or no_progress
    graph = explore(rules, deal, [policy], progress, sort_hands=True).graph
    guess = start_values(graph, PAYOFFS, WARM_UP_SWEEPS)
    return _tidy(best_response(graph, guess, progress).values[0, graph.root])


def _check_two_players(name: str, rules: Rules) -> None:
    if check_rules(rules).players != 2:
        raise KrigValueError(f"{name} is for 2 players, not {rules.players}; solve takes more")


def _by_slot(explored: Explored, seat: int, strategy: Floats, slots: int) -> Floats:
    """Turn a seat's probability for each row of the graph into a table of (nodes, slots)."""
    graph = explored.graph
    table = np.zeros((graph.nodes, slots))
    table[: graph.endings, 0] = 1
    table[graph.owners, explored.slots[:, seat]] = strategy
    return table / table.sum(axis=1, keepdims=True)


def _tidy(value: float) -> float:
    """Drop the digits that are only rounding, so that a fair game is worth 0, and not -0."""
    return round(float(value), 12) + 0.0
