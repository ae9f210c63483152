"""The card game War (Krig) as a reinforcement-learning environment."""

from krig_env import interrupts  # noqa: F401  (first, to hear Ctrl-C during the other imports)

# isort: split
from typing import TYPE_CHECKING, Any

import gymnasium

from krig_env.checks import require
from krig_env.envs.recording import RecordGame
from krig_env.exact.solve import Solution, solve
from krig_env.policies.names import load_policy
from krig_env.rules import Rules
from krig_env.study.play import Result, play
from krig_env.study.simulate import simulate
from krig_env.study.summary import Summary
from krig_env.study.tournament import Standings, tournament
from krig_env.version import __version__

if TYPE_CHECKING:
    from krig_env.envs.parallel import KrigParallelEnv
    from krig_env.envs.sb3 import KrigVecEnv

__all__ = [
    "RecordGame",
    "Result",
    "Rules",
    "Solution",
    "Standings",
    "Summary",
    "__version__",
    "load_policy",
    "parallel_env",
    "play",
    "sb3_env",
    "simulate",
    "solve",
    "tournament",
]


def sb3_env(num_envs: int = 1, **keywords: Any) -> "KrigVecEnv":
    """A native Stable-Baselines3 `VecEnv`. It takes the keywords of `Krig-v0`, and `seed`."""
    require("stable_baselines3", "train")
    from krig_env.envs.sb3 import KrigVecEnv

    return KrigVecEnv(num_envs, **keywords)


def parallel_env(**keywords: Any) -> "KrigParallelEnv":
    """A PettingZoo `ParallelEnv`. It takes the keywords of `Krig-v0`, except `opponent`."""
    require("pettingzoo", "pettingzoo")
    from krig_env.envs.parallel import KrigParallelEnv

    return KrigParallelEnv(**keywords)


for _id, _variant in {"Krig-v0": "classic", "KrigChoose-v0": "choose"}.items():
    gymnasium.register(
        _id,
        entry_point="krig_env.envs.single:KrigEnv",
        vector_entry_point="krig_env.envs.vector:KrigVectorEnv",
        kwargs={"variant": _variant},
        # The env checks the order of calls itself, and these wrappers would double a step's cost.
        order_enforce=False,
        disable_env_checker=True,
    )
