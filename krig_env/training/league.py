"""`League`: the games that an agent learns from, against other policies and against itself.

They are dealt, seated and stepped by `EnvCore`, as in every public env. A league only says who
meets whom, and shows the games to Stable-Baselines3 as one batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from krig_env.core.errors import KrigAttributeError
from krig_env.engine import CAP, PLAYING, WON, Bools, Floats, Ints
from krig_env.envs.config import EnvConfig
from krig_env.envs.core import SELF_PLAY, EnvCore
from krig_env.policies.contract import Policy
from krig_env.policies.player import Player
from krig_env.policies.search.branches import Branches
from krig_env.training.config import TrainConfig
from krig_env.training.lookahead_step import Asked, step_with_lookahead

# How the steps against scripted policies are shared out. The strong ones have most to teach.
SCRIPTED_WEIGHTS = {
    "top": 2,
    "random": 2,
    "highest": 1,
    "lowest": 1,
    "saver": 3,
    "striker": 4,
    "counter": 7,
}
# A few rows of pure self-play meet a scripted policy, only to measure the curve.
CURVE_SHARE = 1 / 32
CURVE_OPPONENT = "counter"


class RowsStep(NamedTuple):
    """One step of some rows. Where a game has ended, the next one has been dealt."""

    observations: Floats
    masks: Bools
    rewards: Floats
    ended: Bools  # whether the row's episode ended in this step
    won: Bools
    active: Bools  # whether its seat is in the game that now stands
    infos: list[dict[str, Any]]


class Division:
    """The games of a league in which the agent holds the same seats: seat 0, or all of them.

    Args:
        config: The training's settings.
        rows: The league's rows that it fills. Each game has one for each of the agent's seats.
        opponent: Who plays the other seats at first, or None if the agent holds them all.

    Attributes:
        seats: How many seats the agent holds.
        core: The games.
        lookahead: In a training with lookahead, the games that had a choice in the last step, and
            where each pair of slots would have led in them.
    """

    def __init__(self, config: TrainConfig, rows: range, opponent: Policy | None) -> None:
        env_config = EnvConfig.checked(config.env_keywords(), every_seat=opponent is None)
        self.rows = rows
        self.seats = len(env_config.agents)
        self.core = EnvCore.undealt(env_config, len(rows) // self.seats, opponent or SELF_PLAY)
        self.lookahead: tuple[Asked, Branches] | None = None
        self._looks_ahead = config.lookahead

    def step(self, slots: Ints) -> RowsStep:
        """Lay a slot for each row, and deal anew each game in which all of its rows are done."""
        if self._looks_ahead:
            step, asked, branches = step_with_lookahead(self.core, slots)
            self.lookahead = asked, branches
        else:
            step = self.core.lay(slots)
        ended = step.terminated | step.truncated
        won = ended & (step.ends == WON)
        active = step.active
        infos: list[dict[str, Any]] = [{}] * len(self.rows)
        if step.ended:
            is_over = ~active.reshape(-1, self.seats).any(axis=1)
            in_new_game = is_over.repeat(self.seats)
            # PPO adds the critic's value of a position that was only cut short.
            for row in np.flatnonzero(in_new_game & np.isin(step.ends, (PLAYING, CAP))):
                last = step.observations[row].copy()
                infos[row] = {"terminal_observation": last, "TimeLimit.truncated": True}
            if is_over.any():
                self.core.restart(step, np.flatnonzero(is_over))
            active = active | in_new_game
        return RowsStep(
            observations=step.observations,
            masks=step.masks.view(bool),
            rewards=step.rewards,
            ended=ended,
            won=won,
            active=active,
            infos=infos,
        )


class League(VecEnv):
    """A training's games as one Stable-Baselines3 `VecEnv`, with a row for each learning seat.

    In the first rows the agent has seat 0, against other policies. In self-play the rest are every
    seat of further games. A seat's episode ends when it goes out, and its row then idles until the
    next deal. `sb3_env` would end it with the game, and build an `info` for every row and step.

    Args:
        config: The training's settings.
        first_seed: The seed of the first game. Each further game has the next.
        opponent: The config's fixed opponent, or None for "self" and "pool".

    Attributes:
        divisions: The games against other policies, and then those of self-play, if there are any.
        masks: Which slots of each row hold a card now.
        active: Whether each row's seat is still in its game.
        choices: How many slots each row could choose from in the last step, or 0 where that step
            teaches nothing.
        games_ended: The games against other policies that have ended since the last tally.
    """

    render_mode = None

    def __init__(self, config: TrainConfig, first_seed: int, opponent: Player | None) -> None:
        self.config = config
        self.first_seed = first_seed
        self._only_for_curve = config.mode == "self" and not config.scripted
        split = config.n_envs - _count_self_play_rows(config)
        self.versus = Division(config, range(split), opponent or CURVE_OPPONENT)
        self.divisions = [self.versus]
        if split < config.n_envs:
            self.divisions.append(Division(config, range(split, config.n_envs), None))
        self._games_for_versions = self._seat_scripted_policies()

        env_config = self.versus.core.config
        self.rules = env_config.rules
        self.obs_spec = env_config.obs_spec
        super().__init__(config.n_envs, env_config.observation_space(), env_config.action_space())
        self.masks: Bools = np.zeros((self.num_envs, self.rules.slots), bool)
        self.active: Bools = np.zeros(self.num_envs, bool)
        self.choices: Ints = np.zeros(self.num_envs, np.int64)
        self.games_ended = 0
        self._wins = 0
        self._slots: Ints = np.zeros(self.num_envs, np.int64)

    def seat_versions(self, versions: Sequence[Policy]) -> None:
        """Share out the pool's games without a scripted policy among versions of the agent."""
        shares = np.array_split(self._games_for_versions, len(versions))
        for version, games in zip(versions, shares, strict=True):
            self.versus.core.set_opponent(version, games)

    def take_tally(self) -> tuple[int, int]:
        """Return the wins and the games against other policies since the last call."""
        tally = self._wins, self.games_ended
        self._wins = 0
        self.games_ended = 0
        return tally

    def reset(self) -> Floats:
        """Deal the first games, and return each row's observation."""
        for division in self.divisions:
            division.core.reset(self.first_seed + division.rows.start)
        openings = [division.core.observe() for division in self.divisions]
        self.masks = np.concatenate([masks for _, masks in openings]).view(bool)
        self.active = np.ones(self.num_envs, bool)
        return np.concatenate([observations for observations, _ in openings])

    def step_async(self, actions: Ints) -> None:
        """Note the slot that each row will lay."""
        self._slots = actions

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        """Lay the slots, and return the observations, rewards, episode ends and infos."""
        # einsum sums short rows far quicker than `sum` does.
        self.choices = np.einsum("ij->i", self.masks, dtype=np.int64) * self.active
        if self._only_for_curve:
            self.choices[: len(self.versus.rows)] = 0
        steps = [one.step(self._slots[one.rows.start : one.rows.stop]) for one in self.divisions]
        self._wins += int(steps[0].won.sum())
        self.games_ended += int(steps[0].ended.sum())
        self.masks = np.concatenate([step.masks for step in steps])
        self.active = np.concatenate([step.active for step in steps])
        rewards = np.concatenate([step.rewards for step in steps])
        if self.config.reward == "success":  # a draw or a stalled game is no better than a loss
            rewards = rewards == 1
        return (
            np.concatenate([step.observations for step in steps]),
            rewards.astype(np.float32),
            np.concatenate([step.ended for step in steps]),
            [info for step in steps for info in step.infos],
        )

    def action_masks(self) -> Bools:
        """Return which slots of each row hold a card, as MaskablePPO asks."""
        return self.masks

    def env_method(self, method_name: str, *arguments: Any, **keywords: Any) -> Any:
        """Call a method that answers for all rows, such as `action_masks`."""
        return getattr(self, method_name)(*arguments, **keywords)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute of the league, once for each row."""
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Refuse: a training's games follow from its config."""
        raise KrigAttributeError(f"{attr_name} cannot be set in a training's games")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Return False for each row, as a league has no wrappers."""
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing, as a league holds only memory."""

    def _seat_scripted_policies(self) -> Ints:
        """Give them their share of the games, and return those that are left for the pool."""
        config = self.config
        games = np.arange(len(self.versus.rows))
        if config.mode == "fixed" or self._only_for_curve:
            return games[:0]
        count = len(games) if config.mode == "self" else round(config.n_envs * config.scripted)
        weights = np.array(list(SCRIPTED_WEIGHTS.values()))
        *shares, left = np.split(games, weights.cumsum() * count // weights.sum())
        for name, share in zip(SCRIPTED_WEIGHTS, shares, strict=True):
            self.versus.core.set_opponent(name, share)
        return left


def _count_self_play_rows(config: TrainConfig) -> int:
    """Count the rows of whole games of self-play. At least one row is left for the curve."""
    if config.mode != "self":
        return 0
    share = 1 - (config.scripted or CURVE_SHARE)
    most = min(int(config.n_envs * share), config.n_envs - 1)
    return most - most % config.rules.players
