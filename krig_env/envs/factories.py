"""The envs that `gym.make` does not give."""

from typing import TYPE_CHECKING, Unpack

from krig_env.core.checks import require
from krig_env.envs.keywords import EnvKeywords, with_id
from krig_env.envs.seats import KrigSeatsEnv
from krig_env.policies.contract import Policies

if TYPE_CHECKING:
    from krig_env.envs.parallel import KrigParallelEnv
    from krig_env.envs.sb3 import KrigVecEnv


def seats_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    max_episode_steps: int | None = None,
    **keywords: Unpack[EnvKeywords],
) -> KrigSeatsEnv:
    """A batch of games in which every seat is an agent. `id` gives the keywords' defaults."""
    return KrigSeatsEnv(num_envs, max_episode_steps=max_episode_steps, **with_id(id, keywords))


def sb3_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    seed: int | None = None,
    opponent: Policies = "top",
    max_episode_steps: int | None = None,
    **keywords: Unpack[EnvKeywords],
) -> "KrigVecEnv":
    """A native Stable-Baselines3 `VecEnv`. With `opponent="self"` it has a row for each seat."""
    require("stable_baselines3", "train")
    from krig_env.envs.sb3 import KrigVecEnv

    return KrigVecEnv(
        num_envs, seed, id=id, opponent=opponent, max_episode_steps=max_episode_steps, **keywords
    )


def parallel_env(*, id: str = "Krig-v0", **keywords: Unpack[EnvKeywords]) -> "KrigParallelEnv":
    """A PettingZoo `ParallelEnv`. `id` gives the keywords' defaults."""
    require("pettingzoo", "pettingzoo")
    from krig_env.envs.parallel import KrigParallelEnv

    return KrigParallelEnv(**with_id(id, keywords))
