"""The card game War (Krig) as a reinforcement-learning environment."""

from typing import TYPE_CHECKING, Unpack

import gymnasium

from krig_env.advice.adviser import Advice
from krig_env.contests.standings import Standings
from krig_env.contests.tournament import tournament
from krig_env.core.checks import require
from krig_env.core.errors import KrigError
from krig_env.core.rules import Rules
from krig_env.envs.keywords import IDS, REWARD_THRESHOLDS, EnvKeywords, with_id
from krig_env.envs.recording import RecordGame, env_at
from krig_env.envs.seats import KrigSeatsEnv
from krig_env.envs.tabular import Tabular
from krig_env.evaluation.evaluate import evaluate
from krig_env.evaluation.report import Report
from krig_env.interactive.play import Result, play
from krig_env.interactive.review import Review, review
from krig_env.networks.network import Network
from krig_env.networks.sb3 import from_sb3
from krig_env.policies.contract import Policies, Policy
from krig_env.policies.entries import import_policy
from krig_env.policies.names import load_policy
from krig_env.policies.search import Search
from krig_env.policies.simple import View, simple_policy
from krig_env.search.position import Position
from krig_env.simulation.simulate import simulate
from krig_env.simulation.summary import Summary
from krig_env.solvers.equilibrium import Equilibrium, equilibrium, exploitability
from krig_env.solvers.solve import Solution, solve
from krig_env.trainers.config import TrainConfig
from krig_env.trainers.learner import Training
from krig_env.training.launch import train
from krig_env.version import __version__

if TYPE_CHECKING:
    from krig_env.envs.parallel import KrigParallelEnv
    from krig_env.envs.sb3 import KrigVecEnv

__all__ = [
    "Advice",
    "EnvKeywords",
    "Equilibrium",
    "KrigError",
    "Network",
    "Policy",
    "Position",
    "RecordGame",
    "Report",
    "Result",
    "Review",
    "Rules",
    "Search",
    "Solution",
    "Standings",
    "Summary",
    "Tabular",
    "TrainConfig",
    "Training",
    "View",
    "__version__",
    "env_at",
    "equilibrium",
    "evaluate",
    "exploitability",
    "from_sb3",
    "import_policy",
    "load_policy",
    "parallel_env",
    "play",
    "review",
    "sb3_env",
    "seats_env",
    "simple_policy",
    "simulate",
    "solve",
    "tournament",
    "train",
]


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


for _id, _keywords in IDS.items():
    gymnasium.register(
        _id,
        entry_point="krig_env.envs.single:KrigEnv",
        vector_entry_point="krig_env.envs.vector:KrigVectorEnv",
        reward_threshold=REWARD_THRESHOLDS.get(_id),
        kwargs={**_keywords},
        # The env checks the order of calls itself, and these wrappers would double a step's cost.
        order_enforce=False,
        disable_env_checker=True,
    )
