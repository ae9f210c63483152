"""What a policy is, and the one place where a function's optional attributes are read.

docs/policies.md states the contract. `answers.py` checks each answer.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from krig_env.core.checks import check_int, one_of, plain_text, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import RULE_NAMES, Rules, check_same_game
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES, Bools, Floats, ObservationSpec
from krig_env.policies.player import Player

if TYPE_CHECKING:
    from krig_env.policies.search.position import Position

TABLE = ObservationSpec()  # what a function without attributes is shown
# Every id that shows one of these sorts the hand, so for them no order goes without saying.
NEED_SORT_HAND = ("odds", "outlook", "cards")
MAX_STATE_SIZE = 1_000_000


class Searcher(Protocol):
    """A policy that has `searches = True`."""

    def __call__(self, observations: Floats, masks: Bools, /, *, position: Position) -> ArrayLike:
        """Return a slot or probabilities for each row."""


Policy: TypeAlias = (
    str
    | PathLike[str]
    | Callable[[Floats, Bools], ArrayLike]
    | Callable[[Floats, Bools, Floats], ArrayLike]
    | Searcher
    | Player
)
"""A name, a path, or a function of (observations, masks) that gives slots or probabilities.

`batch_policy` says what a function is shown. With `state_size=k` it gets a third argument of shape
(rows, k) to write its memory into, and with `searches=True` the keyword `position`.
"""
Policies: TypeAlias = Policy | Sequence[Policy]
"""One policy for all the seats in question, or one for each."""


def checked_player(
    policy: object, name: str, rules: Rules, role: str, env_shows: ObservationSpec = TABLE
) -> Player:
    """Check a policy that is loaded already, and read what it asks for.

    Args:
        policy: A scripted policy's name, or a function.
        name: What tables call it.
        rules: The rules that it is to play.
        role: What an error calls it, such as "opponent".
        env_shows: What the env in which it is to play shows its agent, if there is such an env.

    Returns:
        The player.

    Raises:
        KrigError: If it is no policy, leaves open what it is to be shown, or refuses these rules.
    """
    if isinstance(policy, str):
        if policy == "human":
            raise KrigValueError(f"{role} cannot be 'human' here: people play in krig_env.play")
        return Player(name, rules, scripted=one_of(role, policy, SCRIPTED_POLICIES))
    _check_is_function(policy, role)
    function = _bound_to(rules, policy, name)
    state_size = getattr(function, "state_size", None)
    if state_size is None:
        state_size = 0
    return Player(
        name,
        rules,
        function=function,
        obs_spec=_obs_spec_of(function, name, role, env_shows),
        state_size=check_int(f"{role}.state_size", state_size, 0, MAX_STATE_SIZE),
        searches=true_or_false(f"{role}.searches", getattr(function, "searches", False)),
        # Not inherited, as a user's subclass may count on being asked in every layer.
        only_to_choose=vars(type(function)).get("only_to_choose", False),
        thread_safe=getattr(function, "thread_safe", False) is True,
        source=policy,
    )


def name_of(policy: object) -> str:
    """Return what a table calls a policy."""
    if isinstance(policy, str | PathLike):
        return getattr(policy, "label", "") or plain_text(policy)
    if isinstance(policy, Player):
        return policy.name
    source = getattr(policy, "source", None)
    return str(source or getattr(policy, "__name__", type(policy).__name__))


def rules_attribute(policy: object) -> Rules | None:
    """Return the rules that a loaded policy was made for, or None if it plays any."""
    rules = getattr(policy, "rules", None)
    if isinstance(rules, Mapping) and not rules.keys().isdisjoint(RULE_NAMES):
        raise KrigTypeError(
            f"the rules of {name_of(policy)} must be a Rules, such as "
            f'Rules(variant="choose", ranks=6), not {short_repr(rules)}'
        )
    return rules if isinstance(rules, Rules) else None


def shown_to(name: str, observation: str, sort_hand: object, role: str = "") -> ObservationSpec:
    """Return what a policy is shown that asks for a kind of observation.

    Args:
        name: The policy's name.
        observation: The kind, which has been checked.
        sort_hand: What it says of the order of its hand, or None.
        role: What an error calls the policy whose attribute that is.

    Raises:
        KrigValueError: If it must say that order, and does not.
    """
    if sort_hand is not None:
        attribute = f"{role}.sort_hand" if role else "sort_hand"
        return ObservationSpec(observation, true_or_false(attribute, sort_hand))
    if observation in NEED_SORT_HAND:
        raise KrigValueError(
            f"{name} asks for {observation!r}, but does not say whether its hand is sorted. For "
            f"the sorted hand that our ids show with it, write {_decorator(observation, True)}"
        )
    return ObservationSpec(observation)


def _obs_spec_of(
    function: object, name: str, role: str, env_shows: ObservationSpec
) -> ObservationSpec:
    observation = getattr(function, "observation", None)
    if observation is None:
        _check_nothing_inside_asks(function, name)
        if env_shows != TABLE:
            raise KrigValueError(
                f"{name} does not say what it sees, and this env shows its agent something else "
                f"than a function gets elsewhere. For what the agent sees, write "
                f"{_decorator(*env_shows)} above it; for the table as dealt, {_decorator(*TABLE)}"
            )
        observation = TABLE.observation
    observation = one_of(f"{role}.observation", observation, OBSERVATIONS)
    return shown_to(name, observation, getattr(function, "sort_hand", None), role)


def _check_nothing_inside_asks(function: Any, name: str) -> None:
    """Refuse a function that says nothing itself, but is made of something that does."""
    inner: object
    if isinstance(function, partial):
        inner = function.func
    elif inspect.ismethod(function):
        inner = function.__self__
    else:
        inner = type(function).__call__
    observation = getattr(inner, "observation", None)
    if isinstance(observation, str) and observation in OBSERVATIONS:
        sort_hand = getattr(inner, "sort_hand", False) is True
        raise KrigValueError(
            f"{name} does not say what it sees, but {short_repr(inner)}, which it calls, asks for "
            f"{observation!r}. Write {_decorator(observation, sort_hand)} above a function that "
            "calls it, or above the class of a callable object"
        )


def _decorator(observation: str, sort_hand: bool) -> str:
    return f'@krig_env.batch_policy(observation="{observation}", sort_hand={sort_hand})'


def _bound_to(rules: Rules, policy: Any, name: str) -> Any:
    """Return the function with which a policy plays some rules, unless it is made for others."""
    own_rules = rules_attribute(policy)
    if hasattr(policy, "check_rules"):
        policy.check_rules(rules)
    elif own_rules is not None:
        check_same_game(own_rules, rules, f"{name} is made for")
    if hasattr(policy, "for_rules"):  # it decodes observations, whose fields depend on the rules
        return policy.for_rules(rules)
    return policy


def _check_is_function(policy: object, role: str) -> None:
    """Refuse what cannot take observations and masks, with a hint for the usual mistakes."""
    is_model = hasattr(policy, "predict") and (not callable(policy) or hasattr(policy, "forward"))
    if is_model or (inspect.ismethod(policy) and policy.__name__ == "predict"):
        raise KrigTypeError(
            f"{role} cannot be a model or its predict method, which takes no masks and returns a "
            "pair; use krig_env.from_sb3(model), or krig_env.load_policy(run) for a saved run"
        )
    if not callable(policy):
        raise KrigTypeError(
            f"{role} must be one of {', '.join(SCRIPTED_POLICIES)}, a path, or a function of "
            f"(observations, masks), not {short_repr(policy)}"
        )
    if callable(getattr(policy, "reset", None)) and not hasattr(policy, "state_size"):
        raise KrigTypeError(
            f"{role} has a method reset, so it may remember a game, but it is asked in many games "
            "at once and never reset. Let it keep its memory in a state, with "
            "@krig_env.batch_policy(state_size=...); or if it remembers nothing, set state_size = 0"
        )
    if inspect.isfunction(policy):
        code = policy.__code__
        if code.co_argcount == 1 and not code.co_flags & inspect.CO_VARARGS:
            raise KrigTypeError(
                f"{role} must take (observations, masks), but {policy.__name__} takes one "
                "argument: if that is a view, write @krig_env.simple_policy above it"
            )
