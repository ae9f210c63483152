"""The envs that `gymnasium.make` does not give.

Each function spells out every keyword, so that an editor can complete and explain it.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Never

from krig_env.core.checks import one_of, require
from krig_env.core.rules import Deal, RuleKeywords, Rules, check_keywords
from krig_env.envs.config import KEYWORDS
from krig_env.envs.ids import IDS
from krig_env.envs.seats import KrigSeatsEnv

if TYPE_CHECKING:
    from krig_env.envs.parallel import KrigParallelEnv
    from krig_env.envs.sb3 import KrigVecEnv
    from krig_env.envs.series import Series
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
    rules: Rules | RuleKeywords | None = None,
    players: int | None = None,
    ranks: int | None = None,
    suits: int | None = None,
    jokers: int | None = None,
    face_down: int | None = None,
    pickup: str | None = None,
    short: str | None = None,
    war: str | None = None,
    variant: str | None = None,
    hand: int | None = None,
    refill: str | None = None,
    max_rounds: int | None = None,
    observation: str | None = None,
    sort_hand: bool | None = None,
    numeric_info: bool | None = None,
    reward: str | None = None,
    gamma: float | None = None,
    deal: Deal | None = None,
    render_mode: str | None = None,
    reveal: bool | None = None,
    **unknown: Never,
) -> KrigVecEnv:
    """Make many games as one native Stable-Baselines3 `VecEnv`. It needs the extra `train`.

    Args:
        num_envs: The number of rows: one for each game, or in self-play one for each seat.
        id: A registered id. It gives the value of each keyword that is left as None.
        seed: Game i gets `seed + i`.
        opponent: A policy for the other seats, a list of them, or "self" to make each seat a row.
        seat: The agent's seat.
        max_episode_steps: The number of steps after which an episode is truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        rules: A `Rules` in place of all the id's rules. The next twelve each replace one rule.
        players: The number of seats.
        ranks: The number of different cards.
        suits: The copies of each rank.
        jokers: The extra cards that beat the highest rank.
        face_down: The cards laid down before each up card of a war.
        pickup: The order in which won cards go back.
        short: What running out of cards in a war means.
        war: Who fights a war.
        variant: "classic", or "choose" to let a seat choose its card.
        hand: How many top cards a seat chooses from.
        refill: When a hand is drawn.
        max_rounds: The rounds after which a game is stopped.
        observation: "table", "cards", "memory", "odds", "outlook" or "full".
        sort_hand: Whether the slots run from the lowest card to the highest.
        numeric_info: Whether `info` has the same keys in every step, and only numbers.
        reward: "win", or "shaped" to add a hint in every step.
        gamma: The learner's discount, which the shaped reward is made for.
        deal: The piles of every game, top card first.
        render_mode: "ansi", "rgb_array" or "human".
        reveal: Whether `render` shows the hidden cards too.
        **unknown: Refused, with a list of the keywords that there are.

    Returns:
        The env. If it has only one action, a warning says that there is nothing to learn.

    Example:
        >>> env = krig_env.sb3_env(256, id="KrigChoose-v1", reward="shaped")
        >>> model = PPO("MlpPolicy", env, gamma=0.999).learn(1_000_000)
    """
    keywords = _env_keywords(locals())
    require("stable_baselines3", "train")
    from krig_env.envs.sb3 import KrigVecEnv

    env = KrigVecEnv(
        num_envs,
        seed,
        id=id,
        opponent=IDS[id].get("opponent", "top") if opponent is None else opponent,
        seat=seat,
        max_episode_steps=max_episode_steps,
        num_threads=num_threads,
        series=series,
        **keywords,
    )
    if env.rules.slots == 1:
        game = "the classic game" if env.variant == "classic" else "a game with hand=1"
        warnings.warn(
            f"this env is {game}, which has one action and so nothing to learn: to train an "
            'agent, use sb3_env(num_envs, id="KrigChoose-v1")',
            stacklevel=2,
        )
    return env


def seats_env(
    num_envs: int = 1,
    *,
    id: str = "Krig-v0",
    max_episode_steps: int | None = None,
    num_threads: int = 1,
    rules: Rules | RuleKeywords | None = None,
    players: int | None = None,
    ranks: int | None = None,
    suits: int | None = None,
    jokers: int | None = None,
    face_down: int | None = None,
    pickup: str | None = None,
    short: str | None = None,
    war: str | None = None,
    variant: str | None = None,
    hand: int | None = None,
    refill: str | None = None,
    max_rounds: int | None = None,
    observation: str | None = None,
    sort_hand: bool | None = None,
    numeric_info: bool | None = None,
    reward: str | None = None,
    gamma: float | None = None,
    deal: Deal | None = None,
    render_mode: str | None = None,
    reveal: bool | None = None,
    **unknown: Never,
) -> KrigSeatsEnv:
    """Make many games in which every seat is an agent, for self-play and multi-agent learners.

    Args:
        num_envs: The number of games.
        id: A registered id. It gives the value of each keyword that is left as None.
        max_episode_steps: The number of steps after which a game's episodes are truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        rules: A `Rules` in place of all the id's rules. The next twelve each replace one rule.
        players: The number of seats.
        ranks: The number of different cards.
        suits: The copies of each rank.
        jokers: The extra cards that beat the highest rank.
        face_down: The cards laid down before each up card of a war.
        pickup: The order in which won cards go back.
        short: What running out of cards in a war means.
        war: Who fights a war.
        variant: "classic", or "choose" to let a seat choose its card.
        hand: How many top cards a seat chooses from.
        refill: When a hand is drawn.
        max_rounds: The rounds after which a game is stopped.
        observation: "table", "cards", "memory", "odds", "outlook" or "full".
        sort_hand: Whether the slots run from the lowest card to the highest.
        numeric_info: Whether `info` has the same keys in every step, and only numbers.
        reward: "win", or "shaped" to add a hint in every step.
        gamma: The learner's discount, which the shaped reward is made for.
        deal: The piles of every game, top card first.
        render_mode: "ansi", "rgb_array" or "human".
        reveal: Whether `render` shows the hidden cards too.
        **unknown: Refused, with a list of the keywords that there are.

    Returns:
        The env. Its arrays begin with the axes (games, seats).

    Example:
        >>> env = krig_env.seats_env(32, id="KrigChoose-v1", players=3)
        >>> observations, info = env.reset(seed=0)
        >>> observations, rewards, terminated, truncated, info = env.step(env.suggest("striker"))
    """
    keywords = _env_keywords(locals())
    return KrigSeatsEnv(
        num_envs, max_episode_steps=max_episode_steps, num_threads=num_threads, **keywords
    )


def parallel_env(
    *,
    id: str = "Krig-v0",
    rules: Rules | RuleKeywords | None = None,
    players: int | None = None,
    ranks: int | None = None,
    suits: int | None = None,
    jokers: int | None = None,
    face_down: int | None = None,
    pickup: str | None = None,
    short: str | None = None,
    war: str | None = None,
    variant: str | None = None,
    hand: int | None = None,
    refill: str | None = None,
    max_rounds: int | None = None,
    observation: str | None = None,
    sort_hand: bool | None = None,
    numeric_info: bool | None = None,
    reward: str | None = None,
    gamma: float | None = None,
    deal: Deal | None = None,
    render_mode: str | None = None,
    reveal: bool | None = None,
    **unknown: Never,
) -> KrigParallelEnv:
    """Make one game as a PettingZoo `ParallelEnv`. It needs the extra `pettingzoo`.

    Args:
        id: A registered id. It gives the value of each keyword that is left as None.
        rules: A `Rules` in place of all the id's rules. The next twelve each replace one rule.
        players: The number of seats.
        ranks: The number of different cards.
        suits: The copies of each rank.
        jokers: The extra cards that beat the highest rank.
        face_down: The cards laid down before each up card of a war.
        pickup: The order in which won cards go back.
        short: What running out of cards in a war means.
        war: Who fights a war.
        variant: "classic", or "choose" to let a seat choose its card.
        hand: How many top cards a seat chooses from.
        refill: When a hand is drawn.
        max_rounds: The rounds after which a game is stopped.
        observation: "table", "cards", "memory", "odds", "outlook" or "full".
        sort_hand: Whether the slots run from the lowest card to the highest.
        numeric_info: Whether `info` has the same keys in every step, and only numbers.
        reward: "win", or "shaped" to add a hint in every step.
        gamma: The learner's discount, which the shaped reward is made for.
        deal: The piles of every game, top card first.
        render_mode: "ansi", "rgb_array" or "human".
        reveal: Whether `render` shows the hidden cards too.
        **unknown: Refused, with a list of the keywords that there are.

    Returns:
        The env. Its agents are "player_0", "player_1" and so on.
    """
    keywords = _env_keywords(locals())
    require("pettingzoo", "pettingzoo")
    from krig_env.envs.parallel import KrigParallelEnv

    return KrigParallelEnv(**keywords)


def _env_keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `EnvKeywords` that a function's arguments give, and its id's for the others."""
    own = [name for name in arguments if name not in (*KEYWORDS, "unknown")]
    check_keywords(arguments["unknown"], (*own, *KEYWORDS))
    defaults = IDS[one_of("id", arguments["id"], IDS)]
    keywords = {name: defaults[name] for name in KEYWORDS if name in defaults}
    return keywords | {name: arguments[name] for name in KEYWORDS if arguments[name] is not None}
