"""How `TrainConfig` declares a setting: its allowed values, its defaults and its line of help."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from krig_env.core.checks import check_int, one_of, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError


class ByMode(NamedTuple):
    """A default for each kind of opponent."""

    fixed: Any
    self: Any
    pool: Any


@dataclass(frozen=True)
class Between:
    """The ends of a range. If they are whole numbers, a value must be one too."""

    low: float
    high: float


Allowed = type[bool] | Between | tuple[str, ...]


@dataclass(frozen=True)
class Option:
    """One setting of a training.

    Attributes:
        allowed: `bool`, a range, or the allowed words.
        meaning: Its line in `krig train --help`.
        ppo: Its defaults with PPO.
        lookahead: Its defaults with lookahead.
    """

    allowed: Allowed
    meaning: str
    ppo: ByMode
    lookahead: ByMode

    def default(self, mode: str, lookahead: bool) -> Any:
        """Return the default for a kind of opponent ("fixed", "self" or "pool") and a trainer."""
        return getattr(self.lookahead if lookahead else self.ppo, mode)

    def check(self, name: str, value: object) -> Any:
        """Return a value as a plain Python one, if it is allowed. An error begins with `name`."""
        if isinstance(self.allowed, Between):
            return _check_number(name, value, self.allowed)
        if isinstance(self.allowed, tuple):
            return one_of(name, value, self.allowed)
        return true_or_false(name, value)


def option(allowed: Allowed, default: object, meaning: str, *, lookahead: object = None) -> Any:
    """Declare a field of `TrainConfig`.

    Args:
        allowed: `bool`, a range, or the allowed words.
        default: One value, or a `ByMode`.
        meaning: Its line in `krig train --help`.
        lookahead: The default with lookahead, if that differs.

    Returns:
        A dataclass field. If its default depends on other fields, it is None until they are known.
    """
    with_ppo = _by_mode(default)
    with_lookahead = with_ppo if lookahead is None else _by_mode(lookahead)
    varies = len({*with_ppo, *with_lookahead}) > 1
    metadata = {"option": Option(allowed, meaning, with_ppo, with_lookahead)}
    return field(default=None if varies else default, metadata=metadata)


def _by_mode(default: object) -> ByMode:
    return default if isinstance(default, ByMode) else ByMode(default, default, default)


def _check_number(name: str, value: Any, allowed: Between) -> float:
    low = allowed.low
    high = allowed.high
    if isinstance(low, int) and isinstance(high, int):
        return check_int(name, value, low, high)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return float(value)
    error = KrigValueError if is_number else KrigTypeError
    raise error(f"{name} must be a number from {low:g} to {high:g}, not {short_repr(value)}")
