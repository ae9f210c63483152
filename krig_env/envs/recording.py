"""From an env to a game record, and back."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from krig_env.core.checks import check_int
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import RULE_NAMES, check_deal
from krig_env.engine import Origin
from krig_env.envs.config import EnvKeywords
from krig_env.envs.ids import IDS
from krig_env.envs.single import KrigEnv
from krig_env.formats.records import load_record, record_of, rules_of, save_record, slots_of
from krig_env.policies.contract import Policies

ID_AT = "KrigChoose-v1"  # whose defaults `env_at` has


class RecordGame(gymnasium.Wrapper, RecordConstructorArgs):
    """Adds `save`, which writes the current game as a record for `krig replay` and `krig review`.

    The record comes from the game itself. So it is right whatever the wrappers in between do, even
    if they repeat actions or reset by themselves.

    Args:
        env: One env from `gymnasium.make`, in any wrappers.

    Examples:
        >>> import gymnasium
        >>> env = krig_env.RecordGame(gymnasium.make("KrigChoose-v1"))
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(2)
        >>> env.save("game.json")
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, KrigEnv):
            raise KrigTypeError("RecordGame wraps one env from gym.make, such as 'KrigChoose-v0'")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._core = inner.core

    def save(self, path: Where) -> None:
        """Write the current game, finished or not.

        Args:
            path: The file to write.

        Raises:
            ResetNeeded: Before the first reset.
            KrigValueError: If `resample` has changed the game's cards, or it is too long.
        """
        self._core.check_dealt()
        save_record(path, record_of(self._core.games))

    def _repr_html_(self) -> str | None:
        return self._core.html()


def env_at(
    record: Where,
    layer: int,
    seat: int = 0,
    *,
    opponent: Policies = "top",
    **keywords: Unpack[EnvKeywords],
) -> KrigEnv:
    """Make a `KrigChoose-v1` that stands in the middle of a recorded game.

    Every seat remembers what it did then. `observe()` gives the observation, and `step` plays on.

    Args:
        record: The record's file.
        layer: How many of its layers have been laid.
        seat: The agent's seat.
        opponent: Who plays the other seats from here on.
        **keywords: The other keywords of `KrigEnv`, but no rules and no deal.

    Returns:
        The env, ready to step. After a reset it deals the next games of the record's seed.
    """
    saved = load_record(record)
    for name in ("rules", *RULE_NAMES, "deal"):
        if name in keywords:
            raise KrigValueError(f"{name} cannot change the game in {record}: leave it out")
    rules = rules_of(saved)
    layer = check_int("layer", layer, 0, saved["layers"])
    deal = None if saved["deal"] is None else check_deal(rules, saved["deal"], from_deck=True)
    given: dict[str, Any] = {**IDS[ID_AT], "rules": rules, **keywords}
    env = KrigEnv(opponent, seat=seat, **given)
    origin = Origin(saved["seed"], saved["game"], deal, saved["shuffle"])
    env._take_up(origin, slots_of(saved)[:layer])  # noqa: SLF001 (it is no method for users)
    # As `gymnasium.make` does, say how to make such an env.
    kwargs = env.core.config.as_keywords() | {"opponent": opponent}
    env.spec = replace(gymnasium.spec(ID_AT), kwargs=kwargs)
    return env
