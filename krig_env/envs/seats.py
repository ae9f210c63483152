"""A batch of games in which every seat is an agent."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from krig_env.advice.adviser import Advice
from krig_env.core.rules import Rules, check_keywords
from krig_env.engine import PLAYING, WON, Bools, Floats, Games, Ints, ObservationSpec, Seating, Turn
from krig_env.envs.batch import Batch
from krig_env.envs.keywords import EnvKeywords
from krig_env.envs.seeding import Seeds
from krig_env.policies.contract import Policy
from krig_env.search.position import Position


class KrigSeatsEnv(Batch):
    """`num_envs` games of the PettingZoo env in one call. Arrays begin with (games, seats).

    A seat's `terminated` or `truncated` is true in the one step that ends its episode. Once no seat
    of a game is active, the next step ignores its slots, pays 0 and deals its next game.

    `info` has `action_mask`, `active` (whether the seat's episode is running), and each game's
    `rounds` and `wars`. With `numeric_info` it has each seat's `is_success` and `outcome` too.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        self._set_up_batch(num_envs, keywords, ("id",), True, max_episode_steps, position_of)
        self.num_envs = len(self._games)
        self._shape = self.num_envs, self.rules.players
        self._active: Bools = np.zeros(self._shape, bool)
        self._ends: Ints = np.zeros(self._shape, np.int8)

    @property
    def unwrapped(self) -> "KrigSeatsEnv":
        return self

    def reset(
        self, *, seed: Seeds = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Game i gets `seed + i`. The options are `deal` and `reset_mask`, as in the vector env."""
        chosen = self._reset(seed, options)
        self._active[chosen], self._ends[chosen] = True, 0
        return self._opening()

    def _opening(self) -> tuple[Floats, dict[str, Any]]:
        (observations, masks), games = self._observe(), self._games
        info = self._infos(masks, games.read("rounds"), games.read("wars"))
        return observations.reshape(*self._shape, -1), info

    def step(self, slots: ArrayLike) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        step, shape = self._step(slots, self._shape), self._shape
        self._active, self._ends = step.active.reshape(shape), step.ends.reshape(shape)
        self._show()
        return (
            step.observations.reshape(*shape, -1),
            step.rewards.reshape(shape),
            step.terminated.reshape(shape),
            step.truncated.reshape(shape),
            self._infos(step.masks, step.rounds, step.wars),
        )

    def _infos(self, masks: Ints, rounds: Ints, wars: Ints) -> dict[str, Any]:
        info = {"action_mask": masks.reshape(*self._shape, -1), "rounds": rounds, "wars": wars}
        if self._numeric:
            info |= {"is_success": self._ends == WON, "outcome": self._ends.astype(np.int64)}
        return info | {"active": self._active.copy()}

    def suggest(self, policy: Policy) -> Ints:
        """The slot that a policy would lay now in each seat of each game."""
        return self._suggest(policy)

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Each slot's probability and value, for each seat of each game."""
        return self._advise(adviser)

    def action_masks(self) -> Bools:
        """Which slots hold a card to lay."""
        return self._masks().reshape(*self._shape, -1)


def _worlds_env(
    rules: Rules, keywords: dict[str, Any], draw: Callable[[ObservationSpec, float | None], Games]
) -> tuple[KrigSeatsEnv, Floats, dict[str, Any]]:
    """What `position.fork` returns."""
    check_keywords(keywords, ("observation", "sort_hand", "reward", "gamma"))
    env = KrigSeatsEnv(**asdict(rules), **keywords)
    gamma = env._values["gamma"] if env._values["reward"] == "shaped" else None
    worlds = draw(env.obs_spec, gamma)
    env._use(Seating(worlds, position_of))
    env._dealt = True
    env.num_envs, _ = env._shape = len(worlds), rules.players
    alive = worlds.read("alive") * (worlds.read("end") == PLAYING)
    env._active = alive[:, None] >> np.arange(rules.players) & 1 == 1
    env._ends = np.zeros(env._shape, np.int8)
    return env, *env._opening()


def position_of(turn: Turn) -> Position:
    """Return the position that a policy that searches is given in a turn."""
    return Position.of_turn(turn, _worlds_env)
