"""`batch_policy`: says what a function of a batch of observations is to be shown."""

from collections.abc import Callable
from typing import Any, TypeVar

from krig_env.core.checks import check_int, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import OBSERVATIONS
from krig_env.policies.contract import MAX_STATE_SIZE, shown_to
from krig_env.policies.networks.wrappers import describe_env

Function = TypeVar("Function", bound=Callable[..., Any])


def batch_policy(
    function: None = None,
    /,
    *,
    env: object = None,
    observation: str | None = None,
    sort_hand: bool | None = None,
    state_size: int | None = None,
    searches: bool | None = None,
    thread_safe: bool | None = None,
) -> Callable[[Function], Function]:
    """Say what a function of (observations, masks) sees and needs. Use it as a decorator.

    The function is then shown the same thing wherever it sits. Give `env` or `observation`. Any of
    the last three arguments that is left out leaves that attribute as it is, or absent.

    Args:
        function: Refused, since a decorator without arguments would say nothing.
        env: The env that the function was made for, or its id. It is shown that env's observation
            and order of the hand, and plays that env's rules and no others.
        observation: The kind of observation that it is shown, in any rules.
        sort_hand: With `observation`: whether its slots run from the lowest card to the highest.
            It must be given for "odds", "outlook" and "cards". For the others it is False.
        state_size: The width of its memory, which it gets as a third argument; or 0 for none.
        searches: Whether it gets the keyword `position`, to search with.
        thread_safe: Whether it may be called from several threads at once.

    Returns:
        A decorator that sets these as attributes of the function, and returns that function.

    Raises:
        KrigError: If the arguments leave open what it is shown, or if the env has a wrapper that
            changes what an agent sees.

    Examples:
        >>> @krig_env.batch_policy(observation="table", sort_hand=True)
        ... def highest(observations, masks):
        ...     return masks.sum(axis=1) - 1
    """
    if function is not None or (env is None and observation is None):
        raise KrigTypeError(
            "batch_policy must be told what the policy sees: write "
            '@batch_policy(env="KrigChoose-v1") or @batch_policy(observation="table")'
        )
    attributes = _needs(state_size, searches, thread_safe)
    if env is None:
        kind = one_of("observation", observation, OBSERVATIONS)
        attributes |= shown_to("the policy", kind, sort_hand)._asdict()
    elif observation is None and sort_hand is None:
        attributes |= _attributes_from(env)
    else:
        raise KrigValueError(
            "batch_policy takes env, or observation and sort_hand, but not both: for an id with "
            "other keywords, pass env=gym.make(id, observation=...)"
        )

    def decorate(function: Function) -> Function:
        if not callable(function) or not hasattr(function, "__dict__"):
            raise KrigTypeError(f"batch_policy takes a function, not {short_repr(function)}")
        for name, value in attributes.items():
            try:
                setattr(function, name, value)
            except AttributeError:
                raise KrigTypeError(
                    f"{short_repr(function)} takes no attribute {name}: decorate a function that "
                    "calls it"
                ) from None
        return function

    return decorate


def _needs(state_size: object, searches: object, thread_safe: object) -> dict[str, object]:
    """Return those of these attributes that were given, checked."""
    needs: dict[str, object] = {}
    if state_size is not None:
        needs["state_size"] = check_int("state_size", state_size, 0, MAX_STATE_SIZE)
    for name, value in (("searches", searches), ("thread_safe", thread_safe)):
        if value is not None:
            needs[name] = true_or_false(name, value)
    return needs


def _attributes_from(env: object) -> dict[str, object]:
    setting, normalization = describe_env(env)
    if normalization is not None:
        raise KrigValueError(
            "this env normalizes its observations, but a function is shown them as they are: pass "
            "the env without that wrapper, and normalize in the function"
        )
    return {"rules": setting.rules, **setting.obs_spec._asdict()}
