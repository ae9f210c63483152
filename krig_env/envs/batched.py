"""Many episodes stepped in one compiled call: the core of the two vector environments."""

from typing import Any, NamedTuple

import numpy as np

from krig_env.checks import MAX_SEED, is_list, whole, whole_numbers
from krig_env.engine.batch import step_agents
from krig_env.engine.games import MAX_GAMES
from krig_env.engine.setup import Policy, is_default
from krig_env.engine.state import Array
from krig_env.envs.adapter import Adapter
from krig_env.errors import KrigValueError


class Step(NamedTuple):
    """One step of all games, in new arrays."""

    observations: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    rounds: Array
    wars: Array
    finished: Array  # the rows whose episode ended
    ends: Array  # for each of those its ending, or 0 if it only met `max_episode_steps`


class Batched(Adapter):
    num_envs: int

    def _set_up_batch(
        self, num_envs: int, /, opponent: Any = "top", max_episode_steps: Any = None, **more: Any
    ) -> None:
        self.num_envs = whole("num_envs", num_envs, 1, MAX_GAMES)
        limit = -1 if max_episode_steps is None else max_episode_steps
        if not (isinstance(limit, int | np.integer) and limit == -1):
            limit = whole("max_episode_steps", limit, 1, 2**62)
        self._set_up(self.num_envs, **more)
        self._games.setup["max_layers"] = max(limit, 0)
        self._fixed = is_default(self._games.setup)
        self._finished = np.empty((2, self.num_envs), np.int64)
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Policy | list[Policy], indices: Any = None) -> None:
        """Change the other seats' policies from the next step on, in all games or in `indices`."""
        self._games.seat(self._opponents(opponent), self._rows(indices))

    def suggest(self, policy: str) -> Array:
        """The action that a scripted policy would take now in each game."""
        self._need_deal()
        return self._games.suggest(policy)

    def action_masks(self) -> Array:
        """Which slots hold a card to lay, in each game."""
        self._need_deal()
        return self._games.observe(0, "table")[1].astype(bool)

    def _rows(self, indices: Any) -> Array:
        if indices is None:
            return np.arange(self.num_envs)
        listed = indices if is_list(indices) else [indices]
        return np.array([whole("an index", i, 0, self.num_envs - 1) for i in listed], np.int64)

    def _seeds_from(self, seed: Any) -> list[int | None]:
        """One checked seed or None for each game. Game i gets `seed + i` from a single seed."""
        if seed is None:
            return [None] * self.num_envs
        if not is_list(seed):
            seed = whole("seed", seed, 0, MAX_SEED - self.num_envs + 1)
            return [*range(seed, seed + self.num_envs)]
        if len(seed) != self.num_envs:
            raise KrigValueError(f"seed must be one number or {self.num_envs}, not {len(seed)}")
        return [None if one is None else whole("seed", one, 0, MAX_SEED) for one in seed]

    def _step_all(self, actions: Any) -> Step:
        """Step every game. One whose episode ended in the step before starts its next instead."""
        self._need_deal()
        games, size = self._games, self.num_envs
        slots = whole_numbers("actions must be one slot for each game", actions, size)
        if games.callables:
            self._check_range(slots)
            games.ask_callables()
        observations = np.empty((size, games.widths[games.observation]), np.float32)
        masks, rewards = np.empty((size, self.rules.slots), np.int8), np.empty(size)
        flags, counts = np.empty((2, size), bool), np.empty((2, size), np.int64)
        outputs = observations, masks, rewards, flags, counts, self._finished
        fixed = self._fixed and games.notes is None
        ended = step_agents(*games.arrays, slots.astype(np.int64), *outputs, fixed=fixed)
        if ended < 0:
            self._check_range(slots)
        rows, ends = self._finished[0, :ended].copy(), self._finished[1, :ended].copy()
        return Step(
            observations, masks, rewards, flags[0], flags[1], counts[0], counts[1], rows, ends
        )

    def _check_range(self, slots: Array) -> None:
        for row in np.flatnonzero((slots < 0) | (slots >= self.rules.slots)):
            whole(f"actions[{row}]", int(slots[row]), 0, self.rules.slots - 1)

    def _restart(self, step: Step) -> None:
        """Start the next game in the finished rows, and put its opening into `step`."""
        rows, state = step.finished, self._games.state
        self._games.start(rows, state["seed"][rows], state["number"][rows] + 1)
        step.observations[rows], step.masks[rows] = self._games.observe(0, rows=rows)
        step.rounds[rows] = step.wars[rows] = 0
