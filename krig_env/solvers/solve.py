"""`solve`: the exact outcome of a small game."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Deal, Piles, Rules, check_deal, check_rules
from krig_env.engine import Player, PythonPolicy
from krig_env.policies.contract import Policies, Policy, per_seat, player_for
from krig_env.solvers.lookup import SolvedPolicy
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Solution(Tabulated):
    wins: list[float]  # each seat's probability
    draws: float
    endless: float
    mean_rounds: float | None  # over games that end; None if none does
    states: int
    policy: SolvedPolicy | None = field(compare=False, repr=False)  # seat 0's, if it is "best"

    def _title(self) -> str:
        return f"Exact: {self.states:,} states"

    def _rows(self) -> Rows:
        chances = {f"seat {seat} wins": chance for seat, chance in enumerate(self.wins)}
        chances |= {"draw": self.draws, "endless": self.endless}
        length = "-" if self.mean_rounds is None else f"{self.mean_rounds:.6f}"
        rows = [[name, f"{chance:.6%}"] for name, chance in chances.items()]
        return [*rows, ["mean rounds, if it ends", length]]


def solve(
    rules: Rules,
    *,
    policies: Policies | None = None,
    deal: Deal | None = None,
    progress: Callable[[str], object] | None = None,
) -> Solution:
    """The exact outcome over all deals, or from a given one, with no cap on rounds.

    `policies` has one without memory for each seat. Seat 0 may be "best": it sees every card, and
    makes its chance to win as large as it can be. `progress` gets a line of news now and then.
    """
    from krig_env.solvers.chain import Chain, best_reply, start_values  # SciPy is slow to import
    from krig_env.solvers.graph import explore

    seats = check_rules(rules).players
    seated = ["best"] * seats if _is_best(policies) else per_seat(policies, seats)
    best = [*map(_is_best, seated)]
    if any(best[1:]):
        raise KrigValueError("only the policy of seat 0 can be 'best'; name one for each seat")
    players, piles = check_game(rules, seated[best[0] :], deal)
    progress = progress or str
    found = explore(rules, piles, [None] * best[0] + players, progress, sort=False)
    graph, policy = found.graph, None
    if best[0]:
        wins = start_values(graph, np.eye(graph.endings)[0])
        chain, rows, _ = best_reply(graph, wins, progress, better=1e-10)
        slots = np.append([0] * graph.endings, found.slots[rows, 0]).astype(np.int64)
        policy = SolvedPolicy(found.numbering, [slots], sorts=False)
    else:
        progress(f"solving {graph.nodes:,} nodes")
        chain = Chain(graph.moves, graph.endings)
    chances, endless, mean_rounds = chain.outcome(found.opens_round)
    after_layer = found.lays[graph.owners] @ graph.moves > 0
    return Solution(
        wins=chances[:-1].tolist(),
        draws=float(chances[-1]),
        endless=float(endless),
        mean_rounds=None if mean_rounds is None else float(mean_rounds),
        states=int((found.lays | after_layer)[graph.endings :].sum()),
        policy=policy,
    )


def _is_best(policy: object) -> bool:
    return isinstance(policy, str) and policy == "best"


def check_game(
    rules: Rules, policies: Sequence[Policy], deal: Deal | None
) -> tuple[list[Player], Piles | None]:
    """The players for some policies, and the checked deal."""
    players: list[Player] = [player_for(policy, rules) for policy in policies]
    observed = any(isinstance(player, PythonPolicy) for player in players)
    return players, None if deal is None else check_deal(rules, deal, from_deck=observed)
