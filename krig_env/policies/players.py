"""The edge: from the policies that a caller gives to the `Player`s that all other code takes."""

from typing import Any

from krig_env.core.checks import is_list
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import CHOOSE, Rules, check_rules, check_same_game
from krig_env.engine import SCRIPTED_POLICIES, ObservationSpec
from krig_env.policies.contract import TABLE, checked_player, name_of, rules_attribute
from krig_env.policies.player import Player


def player_for(
    policy: object,
    rules: Rules | None = None,
    role: str = "policy",
    env_shows: ObservationSpec = TABLE,
) -> Player:
    """Load and check a policy.

    Args:
        policy: A name, a path or a function. A `Player` comes back as it is.
        rules: The rules that it is to play, which pick the champion and the master. By default
            they are its own, or else the `choose` game.
        role: What an error calls it, such as "opponent".
        env_shows: What the env in which it is to play shows its agent, if there is such an env.

    Returns:
        The player. In the classic game nobody has a choice, so there it always plays as "top".

    Raises:
        KrigError: If it is no policy, cannot be loaded, or refuses these rules.
    """
    if rules is not None:
        check_rules(rules)
    if isinstance(policy, Player):
        if rules is not None and not policy.scripted:
            check_same_game(policy.rules, rules, f"{policy.name} was checked for")
        return policy
    name = name_of(policy)
    is_scripted = isinstance(policy, str) and policy in SCRIPTED_POLICIES
    if not is_scripted:
        # Imported here, so that a scripted opponent does not wait for networks and file formats.
        from krig_env.policies.names import resolve

        policy = resolve(policy, rules or CHOOSE)
    rules = rules or rules_attribute(policy) or CHOOSE
    if rules.variant == "classic":
        checked_player(policy, name, rules, role)
        return Player(name, rules, scripted="top")
    return checked_player(policy, name, rules, role, env_shows)


def per_seat(policies: Any, seats: int, role: str = "policies") -> list[Any]:
    """Return a policy for each seat.

    Args:
        policies: One policy for all, a list with one for each, or None for "top".
        seats: How many seats are to be filled.
        role: What an error calls the argument.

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
            f"{role} must be one policy or a list of {seats}, not of {len(policies)}"
        )
    return list(policies)


def players_for(
    policies: object,
    seats: int,
    rules: Rules,
    role: str = "policies",
    env_shows: ObservationSpec = TABLE,
) -> list[Player]:
    """Return a player for each of `seats` seats: `per_seat`, and then `player_for` on each."""
    return [player_for(one, rules, role, env_shows) for one in per_seat(policies, seats, role)]
