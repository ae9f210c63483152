"""The keywords of the batches that count rows, of which a game of self-play has several."""

from collections.abc import Mapping, Sequence
from typing import Any

from krig_env.core.checks import check_int
from krig_env.core.errors import KrigValueError
from krig_env.engine import MAX_GAMES
from krig_env.envs.config import EnvConfig
from krig_env.envs.core import SELF_PLAY
from krig_env.policies.contract import Policies
from krig_env.policies.names import is_name


def config_for_rows(
    num_envs: int,
    opponent: Policies,
    keywords: Mapping[str, Any],
    others: Sequence[str],
    seat: int,
    max_episode_steps: int | None,
    num_threads: int,
) -> tuple[EnvConfig, int]:
    """Check the keywords of an env in which `opponent="self"` makes each seat a row.

    Returns:
        What `EnvConfig.checked` makes of them, and the number of games in `num_envs` rows.
    """
    config = EnvConfig.checked(
        keywords,
        others,
        seat=seat,
        every_seat=is_name(opponent, SELF_PLAY),
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
    )
    if config.seat is None and seat != 0:
        raise KrigValueError("with opponent='self' every seat is an agent: leave out seat")
    rows = check_int("num_envs", num_envs, 1, MAX_GAMES)
    agents = len(config.agents)
    if rows % agents:
        raise KrigValueError(
            f"with opponent='self', num_envs must be a multiple of players={agents}, not {rows}"
        )
    return config, rows // agents
