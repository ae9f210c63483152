"""Telling whether two players are the same, which their names do not settle."""

from __future__ import annotations

import inspect
import uuid
from typing import Any

from krig_env.policies.names import Search
from krig_env.policies.networks.logit_policy import LogitPolicy
from krig_env.policies.player import Player


def identity_of(player: Player) -> object:
    """Return a value that is equal for two players only if they are sure to play alike.

    That holds for the same scripted policy, for equal weights, and for the very same function
    that is shown the same thing.
    """
    source = player.source
    if player.scripted:
        return player.scripted
    is_ours = type(source).__module__.startswith("krig_env.")  # a subclass may choose otherwise
    if is_ours and isinstance(source, LogitPolicy):
        return source.fingerprint
    if is_ours and isinstance(source, Search):
        against = None if source.opponent is None else identity_of(source.opponent)
        return source.fingerprint, against
    return _SameObject(source), player.obs_spec, player.state_size


class _SameObject:
    """Equals another of its kind that holds the very same function."""

    def __init__(self, function: object) -> None:
        self._function = function

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _SameObject):
            return NotImplemented
        if inspect.ismethod(self._function):  # a new object each time that it is looked up
            return self._function == other._function
        return self._function is other._function

    def __deepcopy__(self, memo: dict[int, Any]) -> _SameObject:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A report can be pickled whatever its opponent. That then equals no other's."""
        return str, (uuid.uuid4().hex,)
