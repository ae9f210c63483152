"""What the policies in a game depend on, which is what its states must tell apart."""

from collections.abc import Sequence

from krig_env.engine import SCRIPTS, Player, Sight
from krig_env.errors import KrigValueError
from krig_env.exact.lookup import SolvedPolicy

SIGHTS = ("hand", "table", "full")  # from the least to the most, as `Numbering` takes them


def needs_of(players: Sequence[Player]) -> tuple[str, list[int]]:
    """The most that any player depends on, and the seats whose hand's order matters to nobody."""
    sights, any_order = ["hand"], []
    for seat, player in enumerate(players):
        if player is None:
            any_order.append(seat)
            continue
        if isinstance(player, str):
            sight, why = SCRIPTS[player].sight, f"{player!r} remembers the game so far"
        elif isinstance(player.function, SolvedPolicy) and len(player.function.answers) == 2:
            sight = "hand"  # an equilibrium is shown "full", but reads less
            any_order.append(seat)
        else:
            sight, sorts = player.sight or Sight()
            why = f"its observation {sight!r} remembers the game so far"
            any_order += [seat] * sorts
            if player.state_size:
                sight, why = "memory", "its state_size gives it a memory"
        if sight not in SIGHTS:
            raise KrigValueError(
                f"the policy of seat {seat} cannot be solved: {why}, and a state of the solver "
                "holds no history; use simulate, or a policy that sees 'table' or 'full'"
            )
        sights.append(sight)
    return max(sights, key=SIGHTS.index), [] if "full" in sights else any_order
