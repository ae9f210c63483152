"""`solve`: the exact outcome of a small game."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from krig_env.analysis.solvers.best_response import best_response
from krig_env.analysis.solvers.chain import Chain, start_values
from krig_env.analysis.solvers.explore import Explored, explore
from krig_env.analysis.solvers.graph import Progress, no_progress
from krig_env.analysis.solvers.lookup import SolvedPolicy
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Deal, Rules, check_rules
from krig_env.policies.contract import Policies
from krig_env.policies.players import per_seat
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Solution(Tabulated):
    """The exact outcome of a game, as `solve` returns it.

    Attributes:
        wins: Each seat's probability to win.
        draws: The probability of a draw.
        endless: The probability that the game never ends.
        mean_rounds: The mean length of the games that end, or None if none does.
        states: The different positions that can arise before a layer or a shuffle.
        policy: If seat 0 was "best", a policy that plays so from "full" observations. Else None.
    """

    wins: list[float]
    draws: float
    endless: float
    mean_rounds: float | None
    states: int
    policy: SolvedPolicy | None = field(compare=False, repr=False)

    def _title(self) -> str:
        return f"Exact: {self.states:,} states"

    def _rows(self) -> Rows:
        length = "-" if self.mean_rounds is None else f"{self.mean_rounds:.6f}"
        return [
            *([f"seat {seat} wins", f"{share:.6%}"] for seat, share in enumerate(self.wins)),
            ["draw", f"{self.draws:.6%}"],
            ["endless", f"{self.endless:.6%}"],
            ["mean rounds, if it ends", length],
        ]


def solve(
    rules: Rules,
    *,
    policies: Policies | None = None,
    deal: Deal | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Work out exactly how a small game ends, by following every way that it can go.

    Args:
        rules: The rules. `max_rounds` is ignored: a game that never ends is counted as such.
        policies: A policy without memory for each seat, or one for all; "top" by default. Seat 0
            may be "best", which sees every card and makes its probability to win as large as it
            can be.
        deal: Each seat's pile, top card first, which may leave cards to chance. None is all deals.
        progress: Is called with a line of text now and then.

    Returns:
        The probability of each ending, and the mean length.

    Raises:
        KrigValueError: If the game is too large, or a policy has a memory.

    Examples:
        >>> round(krig_env.solve(krig_env.Rules(), deal=[[4], [2, 3]]).mean_rounds, 3)
        3.333
    """
    seats = check_rules(rules).players
    progress = progress or no_progress
    seated = ["best"] * seats if _is_best(policies) else per_seat(policies, seats)
    if any(_is_best(policy) for policy in seated[1:]):
        raise KrigValueError("only the policy of seat 0 can be 'best'; name one for each seat")
    if _is_best(seated[0]):
        explored = explore(rules, deal, seated[1:], progress, sort_hands=False)
        chain, policy = _play_to_win(explored, progress)
    else:
        explored = explore(rules, deal, seated, progress, sort_hands=False)
        progress(f"solving {explored.graph.nodes:,} nodes")
        chain = Chain(explored.graph.moves, explored.graph.endings)
        policy = None
    outcome = chain.outcome(explored.opens_round)
    return Solution(
        wins=outcome.probabilities[:-1].tolist(),
        draws=float(outcome.probabilities[-1]),
        endless=outcome.endless,
        mean_rounds=outcome.mean_rounds,
        states=_count_states(explored),
        policy=policy,
    )


def _is_best(policy: object) -> bool:
    return isinstance(policy, str) and policy == "best"


def _play_to_win(explored: Explored, progress: Progress) -> tuple[Chain, SolvedPolicy]:
    """Return the game and the policy in which seat 0 wins as often as it can."""
    graph = explored.graph
    one_for_a_win = np.eye(graph.endings)[0]
    response = best_response(graph, start_values(graph, one_for_a_win), progress, min_gain=1e-10)
    slots = np.zeros(graph.nodes, np.int64)
    slots[graph.root :] = explored.slots[response.rows, 0]
    return response.chain, SolvedPolicy(explored.numbering, [slots], sorts=False)


def _count_states(explored: Explored) -> int:
    """Count the nodes just before or after a layer, and not those halfway through a shuffle."""
    graph = explored.graph
    follows_layer = explored.lays[graph.owners] @ graph.moves > 0
    return int((explored.lays | follows_layer)[graph.root :].sum())
