"""What a policy is, and the one place where a function's optional attributes are read.

docs/policies.md states the contract. `engine.PythonPolicy` checks each answer.
"""

import inspect
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from krig_env.core.checks import check_int, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import (
    OBSERVATIONS,
    SCRIPTED_POLICIES,
    Bools,
    Floats,
    ObservationSpec,
    PythonPolicy,
)
from krig_env.policies.search.position import Position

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
)
"""A name, a path, or a function of (observations, masks) that gives slots or probabilities.

A function's attributes `observation` and `sort_hand` say what it is shown. With `state_size = k` it
gets a third argument of shape (rows, k) to write its memory into, and with `searches = True` the
keyword `position`.
"""
Policies: TypeAlias = Policy | Sequence[Policy]
"""One policy for all the seats in question, or one for each."""


def checked_player(
    policy: object, rules: Rules, name: str, obs_spec: ObservationSpec
) -> str | PythonPolicy:
    """Check a policy that is loaded already, and describe it for the engine.

    Args:
        policy: A scripted policy's name, or a function.
        rules: The rules that it is to play.
        name: What an error calls it, such as "opponent".
        obs_spec: What a function is shown unless its attributes ask for something else.

    Returns:
        The scripted policy's name, or the function with all that it asks for.

    Raises:
        KrigError: If it is no policy, or refuses these rules.
    """
    if isinstance(policy, PythonPolicy):
        return policy
    if isinstance(policy, str):
        if policy == "human":
            raise KrigValueError(f"{name} cannot be 'human' here: people play in krig_env.play")
        return one_of(name, policy, SCRIPTED_POLICIES)
    _check_is_function(policy, name)
    return _read_attributes(policy, rules, name, obs_spec)


def sees_all(player: str | PythonPolicy) -> bool:
    """Return whether a player is shown the hidden cards, so that its score is no fair one."""
    return isinstance(player, PythonPolicy) and player.obs_spec.observation == "full"


def _check_is_function(policy: object, name: str) -> None:
    """Refuse what cannot take observations and masks, with a hint for the usual mistakes."""
    is_model = hasattr(policy, "predict") and (not callable(policy) or hasattr(policy, "forward"))
    if is_model or (inspect.ismethod(policy) and policy.__name__ == "predict"):
        raise KrigTypeError(
            f"{name} cannot be a model or its predict method, which takes no masks and returns a "
            "pair; use krig_env.from_sb3(model), or krig_env.load_policy(run) for a saved run"
        )
    if not callable(policy):
        raise KrigTypeError(
            f"{name} must be one of {', '.join(SCRIPTED_POLICIES)}, a path, or a function of "
            f"(observations, masks), not {short_repr(policy)}"
        )
    if inspect.isfunction(policy):
        code = policy.__code__
        if code.co_argcount == 1 and not code.co_flags & inspect.CO_VARARGS:
            raise KrigTypeError(
                f"{name} must take (observations, masks), but {policy.__name__} takes one "
                "argument: if that is a view, write @krig_env.simple_policy above it"
            )


def _read_attributes(
    source: Any, rules: Rules, name: str, obs_spec: ObservationSpec
) -> PythonPolicy:
    if hasattr(source, "check_rules"):
        source.check_rules(rules)
    function = source
    if hasattr(source, "for_rules"):  # it decodes observations, whose fields depend on the rules
        function = source.for_rules(rules)

    observation = getattr(function, "observation", None)
    if observation is not None:
        obs_spec = ObservationSpec(one_of(f"{name}.observation", observation, OBSERVATIONS))
    sort_hand = getattr(function, "sort_hand", None)
    if sort_hand is not None:
        obs_spec = obs_spec._replace(sort_hand=true_or_false(f"{name}.sort_hand", sort_hand))
    state_size = getattr(function, "state_size", None)
    if state_size is None:
        state_size = 0

    return PythonPolicy(
        function=function,
        obs_spec=obs_spec,
        state_size=check_int(f"{name}.state_size", state_size, 0, MAX_STATE_SIZE),
        searches=true_or_false(f"{name}.searches", getattr(function, "searches", False)),
        # Not inherited, as a user's subclass may count on being asked in every layer.
        only_to_choose=vars(type(function)).get("only_to_choose", False),
        thread_safe=getattr(function, "thread_safe", False) is True,
        source=source,
    )
