"""What a policy is, and the checks that it passes before it takes a seat.

docs/policies.md states the contract. The engine checks each answer (`engine/players/callers.py`).
"""

import inspect
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from krig_env.core.checks import check_int, is_list, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import OBSERVATIONS, SCRIPTS, Bools, Floats, ObservationSpec, PythonPolicy
from krig_env.policies.names import resolve
from krig_env.search.position import Position

MAX_STATE_SIZE = 1_000_000


class Searcher(Protocol):
    def __call__(self, seen: Floats, masks: Bools, /, *, position: Position) -> ArrayLike: ...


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


def player_for(
    policy: object, rules: Rules, name: str = "policy", obs_spec: ObservationSpec | None = None
) -> str | PythonPolicy:
    """A checked policy, as the engine seats it. It is shown `sight` unless it asks for another."""
    player = _checked(resolve(policy, rules.players), rules, name, obs_spec or ObservationSpec())
    return "top" if rules.variant == "classic" else player  # there nobody is asked


def _checked(policy: Any, rules: Rules, name: str, obs_spec: ObservationSpec) -> str | PythonPolicy:
    if isinstance(policy, PythonPolicy):
        return policy
    if isinstance(policy, str):
        if policy == "human":
            raise KrigValueError(f"{name} cannot be 'human' here: people play in krig_env.play")
        return one_of(name, policy, SCRIPTS)
    is_model = hasattr(policy, "predict") and (not callable(policy) or hasattr(policy, "forward"))
    if is_model or (inspect.ismethod(policy) and policy.__name__ == "predict"):
        raise KrigTypeError(
            f"{name} cannot be a model or its predict method, which takes no masks and returns a "
            "pair; use krig_env.from_sb3(model), or krig_env.load_policy(run) for a saved run"
        )
    if not callable(policy):
        raise KrigTypeError(
            f"{name} must be one of {', '.join(SCRIPTS)}, a path, or a function of "
            f"(observations, masks), not {short_repr(policy)}"
        )
    if inspect.isfunction(policy) and _takes_one_argument(policy):
        raise KrigTypeError(
            f"{name} must take (observations, masks), but {policy.__name__} takes one argument: "
            "if that is a view, write @krig_env.simple_policy above it"
        )
    if hasattr(policy, "check_rules"):
        policy.check_rules(rules)
    source = policy
    if hasattr(policy, "for_rules"):  # it reads observations, and needs to know their fields
        policy = policy.for_rules(rules)
    if (observation := getattr(policy, "observation", None)) is not None:
        obs_spec = ObservationSpec(one_of(f"{name}.observation", observation, OBSERVATIONS))
    if (sort_hand := getattr(policy, "sort_hand", None)) is not None:
        obs_spec = obs_spec._replace(sort_hand=true_or_false(f"{name}.sort_hand", sort_hand))
    size = getattr(policy, "state_size", None)
    size = 0 if size is None else check_int(f"{name}.state_size", size, 0, MAX_STATE_SIZE)
    searches = true_or_false(f"{name}.searches", getattr(policy, "searches", False))
    only_to_choose = vars(type(policy)).get("only_to_choose", False)  # a subclass may count calls
    thread_safe = getattr(policy, "thread_safe", False) is True
    return PythonPolicy(policy, obs_spec, size, searches, only_to_choose, thread_safe, source)


def _takes_one_argument(function: Any) -> bool:
    return (
        function.__code__.co_argcount == 1 and not function.__code__.co_flags & inspect.CO_VARARGS
    )


def sees_all(player: str | PythonPolicy) -> bool:
    """Whether a player is shown the hidden cards, so that its score is no fair one."""
    return isinstance(player, PythonPolicy) and player.obs_spec.observation == "full"


def per_seat(policies: Any, seats: int, name: str = "policies") -> list[Any]:
    """One policy for each of `seats` seats, from one for all or a list. None is "top"."""
    if not is_list(policies):
        return ["top" if policies is None else policies] * seats
    if len(policies) != seats:
        raise KrigValueError(
            f"{name} must be one policy or a list of {seats}, not of {len(policies)}"
        )
    return [*policies]


def players_for(
    policies: object,
    seats: int,
    rules: Rules,
    name: str = "policies",
    obs_spec: ObservationSpec | None = None,
) -> list[str | PythonPolicy]:
    return [player_for(one, rules, name, obs_spec) for one in per_seat(policies, seats, name)]
