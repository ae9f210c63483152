"""The envs that `gymnasium.make` does not give."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from gymnasium.vector import AutoresetMode

from krig_env.core.checks import one_of, require
from krig_env.envs.config import KEYWORDS, EnvKeywords
from krig_env.envs.ids import IDS
from krig_env.envs.seats import KrigSeatsEnv

if TYPE_CHECKING:
    import torch

    from krig_env.envs.parallel import KrigParallelEnv
    from krig_env.envs.sb3 import KrigVecEnv
    from krig_env.envs.series import Series
    from krig_env.envs.tensors import KrigTorchEnv
    from krig_env.policies.contract import Policies


def sb3_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    seed: int | None = None,
    opponent: Policies | None = None,
    seat: int = 0,
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    series: Series | None = None,
    **keywords: Unpack[EnvKeywords],
) -> KrigVecEnv:
    """Make many games as one native Stable-Baselines3 `VecEnv`. It needs the extra `train`.

    Args:
        num_envs: The number of rows: one for each game, or in self-play one for each seat.
        id: A registered id. It gives the value of each keyword that is left out, or is None.
        seed: Game i gets `seed + i`.
        opponent: A policy for the other seats, a list of them, or "self" to make each seat a row.
        seat: The agent's seat.
        max_episode_steps: The number of steps after which an episode is truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        **keywords: The rules, the observation and the other keywords of `KrigEnv`.

    Returns:
        The env. If it has only one action, a warning says that there is nothing to learn.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> env = krig_env.sb3_env(256, id="KrigChoose-v1", reward="shaped")
        >>> model = PPO("MlpPolicy", env, gamma=0.999).learn(1_000_000)
    """
    given = with_defaults_of(id, keywords)
    require("stable_baselines3", "train")
    from krig_env.envs.sb3 import KrigVecEnv

    env = KrigVecEnv(
        num_envs,
        seed,
        id=id,
        opponent=_opponent_of(id, opponent),
        seat=seat,
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
        series=series,
        **given,
    )
    if env.rules.slots == 1:
        game = "the classic game" if env.variant == "classic" else "a game with hand=1"
        warnings.warn(
            f"this env is {game}, which has one action and so nothing to learn: to train an "
            'agent, use sb3_env(num_envs, id="KrigChoose-v1")',
            stacklevel=2,
        )
    return env


def torch_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    device: str | torch.device = "cpu",
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    opponent: Policies | None = None,
    seat: int = 0,
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    series: Series | None = None,
    **keywords: Unpack[EnvKeywords],
) -> KrigTorchEnv:
    """Make many games as a Gymnasium vector env of PyTorch's tensors, on the CPU or on a GPU.

    Args:
        num_envs: The number of rows: one for each game, or in self-play one for each seat.
        id: A registered id. It gives the value of each keyword that is left out, or is None.
        device: Where the games and the tensors are: "cpu", "cuda" or such as "cuda:1".
        autoreset_mode: When a game that has ended is dealt anew, as in Gymnasium.
        opponent: A policy for the other seats, a list of them, or "self" to make each seat a row.
            A GPU takes only the scripted policies and "self".
        seat: The agent's seat.
        max_episode_steps: The number of steps after which an episode is truncated.
        num_threads: How many threads share a step on the CPU.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        **keywords: The rules, the observation and the other keywords of `KrigEnv`.

    Returns:
        The env. It plays the games of `gymnasium.make_vec(id, numeric_info=True)`.

    Examples:
        >>> envs = krig_env.torch_env(1024, id="KrigChoose-v1", reward="shaped")
        >>> observations, info = envs.reset(seed=0)
        >>> observations, rewards, terminated, truncated, info = envs.step(envs.suggest("striker"))
    """
    given = with_defaults_of(id, keywords)
    require("torch", "train")
    from krig_env.envs.tensors import KrigTorchEnv

    return KrigTorchEnv(
        num_envs,
        autoreset_mode,
        id=id,
        device=device,
        opponent=_opponent_of(id, opponent),
        seat=seat,
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
        series=series,
        **given,
    )


def seats_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    **keywords: Unpack[EnvKeywords],
) -> KrigSeatsEnv:
    """Make many games in which every seat is an agent, for self-play and multi-agent learners.

    Args:
        num_envs: The number of games.
        id: A registered id. It gives the value of each keyword that is left out, or is None.
        max_episode_steps: The number of steps after which a game's episodes are truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        **keywords: The rules, the observation and the other keywords of `KrigEnv`.

    Returns:
        The env. Its arrays begin with the axes (games, seats).

    Examples:
        >>> env = krig_env.seats_env(32, id="KrigChoose-v1", players=3)
        >>> observations, info = env.reset(seed=0)
        >>> observations, rewards, terminated, truncated, info = env.step(env.suggest("striker"))
    """
    given = with_defaults_of(id, keywords)
    return KrigSeatsEnv(
        num_envs, max_episode_steps=max_episode_steps, num_threads=num_threads, **given
    )


def parallel_env(
    *,
    id: str = "Krig-v0",
    **keywords: Unpack[EnvKeywords],
) -> KrigParallelEnv:
    """Make one game as a PettingZoo `ParallelEnv`. It needs the extra `pettingzoo`.

    Args:
        id: A registered id. It gives the value of each keyword that is left out, or is None.
        **keywords: The rules, the observation and the other keywords of `KrigEnv`.

    Returns:
        The env. Its agents are "player_0", "player_1" and so on.
    """
    given = with_defaults_of(id, keywords)
    require("pettingzoo", "pettingzoo")
    from krig_env.envs.parallel import KrigParallelEnv

    return KrigParallelEnv(**given)


def _opponent_of(id: str, opponent: Policies | None) -> Policies:
    return IDS[id].get("opponent", "top") if opponent is None else opponent


def with_defaults_of(id: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords that a function was given, and an id's for those that it was not."""
    defaults = IDS[one_of("id", id, IDS)]
    merged = {name: defaults[name] for name in KEYWORDS if name in defaults}
    for name, value in keywords.items():
        if value is not None or name not in KEYWORDS:  # the env refuses one that is unknown
            merged[name] = value
    return merged
