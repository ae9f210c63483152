"""`solve`: the exact outcome of a small game."""

from dataclasses import dataclass, field
from typing import Any

from krig_env.checks import one_of
from krig_env.engine.games import Games
from krig_env.rules import Deal, Rules, check_deal, check_rules


@dataclass(frozen=True)
class Solution:
    wins: list[float]  # each seat's probability
    draws: float
    endless: float
    mean_rounds: float | None  # over games that end; None if none does
    states: int
    policy: Any = field(compare=False, repr=False)  # seat 0's, if it is "best"


def solve(rules: Rules, *, policies: Any = None, deal: Deal | None = None) -> Solution:
    """The exact outcome over all deals, or from a given one, with no cap on rounds.

    `policies` names one without memory for each seat. Seat 0 may be "best": it sees every card,
    and makes its chance to win as large as it can be.
    """
    names = per_seat(policies, check_rules(rules).players)
    allowed = [name for name in POLICIES if name != "counter" or rules.variant == "classic"]
    names = [
        one_of(f"to be solved, the policy of seat {seat}", name, allowed + ["best"] * (seat == 0))
        for seat, name in enumerate(names)
    ]
    games = Games(rules, 2, deal=None if deal is None else check_deal(rules, deal))
    games.seat([None if name == "best" else name for name in names])
    graph = build(games)

    from krig_env.exact.chain import best_chain  # SciPy is slow to import

    chain, slots = best_chain(graph)
    chances, endless, mean_rounds = chain.outcome()
    return Solution(
        wins=chances[:-1].tolist(),
        draws=float(chances[-1]),
        endless=float(endless),
        mean_rounds=None if mean_rounds is None else float(mean_rounds),
        states=len(graph.keys) - graph.endings,
        policy=BestPolicy(rules, graph, slots) if names[0] == "best" else None,
    )
