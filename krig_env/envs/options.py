"""Checks of the `options` of `reset`."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from krig_env.core.checks import is_list, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import Bools
from krig_env.envs.config import SETTINGS

# Names that a user may expect to work as options.
NO_OPTIONS = (*SETTINGS, "opponents", "policies", "seed", "shuffle")


def near_miss(name: object, ours: Sequence[str]) -> str | None:
    """Return the name of ours that another is likely a slip for, if there is one."""
    if name in ours:
        return None
    close = get_close_matches(str(name).lower(), ours, n=1, cutoff=0.75)
    return close[0] if close else None


def check_options(options: object, ours: Sequence[str]) -> Mapping[str, Any]:
    """Check the names of some options. Another library's pass, but not one that seems meant for us.

    Args:
        options: What `reset` was given.
        ours: The options that this env has.

    Returns:
        The options, which are empty for None.
    """
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise KrigTypeError(
            f"options must be a dict, like {{'deal': ...}}, not {short_repr(options)}"
        )
    for name in options:
        meant = near_miss(name, ours)
        if meant is not None:
            raise KrigValueError(
                f"there is no reset option {short_repr(name)}: did you mean {meant!r}?"
            )
        if name not in ours and name in NO_OPTIONS:
            raise KrigValueError(
                f"{name} is no reset option, and would do nothing: use {', '.join(ours)}"
            )
    return options


def check_reset_mask(options: Mapping[str, Any], size: int) -> Bools:
    """Return which of `size` games to deal anew: those of the option "reset_mask", or else all."""
    given = options.get("reset_mask", np.ones(size, bool))
    if not is_list(given) or np.asarray(given).dtype != bool:
        raise KrigTypeError(f"reset_mask must be an array of bools, not {short_repr(given)}")
    mask = np.asarray(given).copy()
    if mask.shape != (size,) or not mask.any():
        raise KrigValueError(f"reset_mask must have shape ({size},) and a True in it")
    return mask
