"""From the policies that a caller names to the players that the engine seats."""

from typing import Any

from krig_env.core.checks import is_list
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import SCRIPTED_POLICIES, ObservationSpec, PythonPolicy
from krig_env.policies.contract import checked_player


def player_for(
    policy: object, rules: Rules, name: str = "policy", obs_spec: ObservationSpec | None = None
) -> str | PythonPolicy:
    """Load and check a policy.

    Args:
        policy: A name, a path or a function.
        rules: The rules that it is to play. They pick the champion and the master.
        name: What an error calls it, such as "opponent".
        obs_spec: What a function is shown unless it asks for something else; by default "table".

    Returns:
        The player. In the classic game nobody has a choice, so there it is always "top".

    Raises:
        KrigError: If it is no policy, cannot be loaded, or refuses these rules.
    """
    is_scripted = isinstance(policy, str) and policy in SCRIPTED_POLICIES
    if not is_scripted:
        # Imported here, so that a scripted opponent does not wait for networks and file formats.
        from krig_env.policies.names import resolve

        policy = resolve(policy, rules)
    player = checked_player(policy, rules, name, obs_spec or ObservationSpec())
    return "top" if rules.variant == "classic" else player


def per_seat(policies: Any, seats: int, name: str = "policies") -> list[Any]:
    """Return a policy for each seat.

    Args:
        policies: One policy for all, a list with one for each, or None for "top".
        seats: How many seats are to be filled.
        name: What an error calls the argument.

    Returns:
        A new list of the policies, which are not checked yet.

    Raises:
        KrigValueError: If a list has another length.
    """
    if policies is None:
        return ["top"] * seats
    if not is_list(policies):
        return [policies] * seats
    if len(policies) != seats:
        raise KrigValueError(
            f"{name} must be one policy or a list of {seats}, not of {len(policies)}"
        )
    return list(policies)


def players_for(
    policies: object,
    seats: int,
    rules: Rules,
    name: str = "policies",
    obs_spec: ObservationSpec | None = None,
) -> list[str | PythonPolicy]:
    """Return a player for each of `seats` seats: `per_seat`, and then `player_for` on each."""
    return [player_for(one, rules, name, obs_spec) for one in per_seat(policies, seats, name)]
