"""`Stepper`: lays a layer in every game of a batch. Every env is a view of it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from krig_env.core.checks import check_int
from krig_env.engine import kernels
from krig_env.engine.compiler import Bools, Floats, Ints, Records, Variant
from krig_env.engine.games import Games
from krig_env.engine.observations.fields import ObservationSpec
from krig_env.engine.params import STATIC_FIELDS, constants
from krig_env.engine.slot_log import LAYERS_BETWEEN_CHECKS
from krig_env.engine.step import ACTIVE, ENDING, FLAGS, TERMINATED, TRUNCATED, step_games

NO_ACTIONS = np.zeros(0, np.int64)  # for games without agents


class Step(NamedTuple):
    """One step, in new arrays. Row `i * agents + a` is agent `a` of game `i`.

    Attributes:
        observations: What each agent is shown now.
        masks: Which of its slots hold a card, as int8.
        rewards: What it got in this step.
        terminated: Whether this step ended its episode with a win, a loss or a draw.
        truncated: Whether this step ended it at a limit.
        active: Whether its episode is still running.
        ends: How the game stands for it. That is PLAYING if only `max_layers` stopped it.
        rounds: The count of each game, and not of each agent.
        wars: Likewise.
        ended: How many episodes this step ended.
    """

    observations: Floats
    masks: Ints
    rewards: Floats
    terminated: Bools
    truncated: Bools
    active: Bools
    ends: Ints
    rounds: Ints
    wars: Ints
    ended: int


_Outputs: TypeAlias = tuple[Floats, Ints, Floats, Ints, Ints]
"""The flat arrays that `step_games` fills: observations, masks, rewards, flags and totals."""


def stepping_variant(games: Games) -> Variant:
    """Return how to compile a kernel that steps some games."""
    static = STATIC_FIELDS if games.agents and games.constants_pay else ()
    return Variant(games.features, constants(games.params, static))


class Stepper:
    """Moves a batch of games, with actions for its agents.

    Every other seat lays what its scripted policy chooses, or else the slot that it was last given.

    Args:
        games: The batch.
        num_threads: How many threads share a step. The results are the same for any number.
    """

    def __init__(self, games: Games, num_threads: int = 1) -> None:
        self.games = games
        self.num_threads = num_threads
        self._size = len(self.games)
        self._rows = self._size * self.games.num_agents
        self._slots = self.games.rules.slots
        threads = max(1, min(num_threads, self._size))
        self._spans = list(pairwise(self._size * i // threads for i in range(threads + 1)))
        self._pool: ThreadPoolExecutor | None = None
        self._pool_process = 0
        self._kernel: Callable[..., int] = step_games
        # The features and the beliefs that the games had when the kernel was picked.
        self._features: frozenset[str] | None = None
        self._beliefs: Records | None = None
        self._steps_left = 0  # before the log of slots needs more room
        self._single: tuple[Any, ...] = ()
        self._fresh_rows: Iterator[tuple[Floats, Ints]] = iter(())

    def __reduce__(self) -> tuple[Any, ...]:
        """Machine code and threads are left behind."""
        return Stepper, (self.games, self.num_threads)

    def close(self) -> None:
        """End the threads. A later step starts new ones."""
        if self._pool is not None and self._pool_process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def observe(
        self, rows: Ints | None = None, obs_spec: ObservationSpec | None = None
    ) -> tuple[Floats, Ints]:
        """Return observations and int8 masks, for each agent of all games or of `rows`."""
        shown = [self.games.observe(seat, obs_spec, rows) for seat in self.games.agents]
        if len(shown) == 1:
            return shown[0]
        observations = np.stack([observations for observations, _ in shown], axis=1)
        masks = np.stack([masks for _, masks in shown], axis=1)
        return observations.reshape(-1, observations.shape[2]), masks.reshape(-1, masks.shape[2])

    def step(self, actions: Ints) -> Step:
        """Lay a layer in every game, or deal its next game if its agents' episodes were all over.

        Args:
            actions: Whole numbers, in the shape (games,) or (games, agents).

        Returns:
            The step.

        Raises:
            KrigValueError: If an action is no slot. No card has then moved.
        """
        size = self._size
        rows = self._rows
        assert actions.size == rows
        outputs = self._new_outputs()
        ended = self.run(actions.astype(np.int64).ravel(), outputs)
        if ended < 0:
            self.check_actions(actions)
        observations, masks, rewards, flags, totals = outputs
        flags = flags.reshape(FLAGS, rows)
        as_bools = flags.view(bool)
        return Step(  # by position, which is twice as quick
            observations.reshape(rows, -1),
            masks.reshape(rows, -1),
            rewards,
            as_bools[TERMINATED],
            as_bools[TRUNCATED],
            as_bools[ACTIVE],
            flags[ENDING],
            totals[:size],
            totals[size:],
            ended,
        )

    def check_actions(self, actions: Ints) -> None:
        """Refuse the first action that is no slot, by its place."""
        for place in np.argwhere((actions < 0) | (actions >= self._slots)).tolist():
            check_int(f"actions{place}", int(actions[tuple(place)]), 0, self._slots - 1)

    def set_slots(self, actions: Ints) -> None:
        """Set the slots that the agents and the scripted policies are about to lay."""
        games = self.games
        with games.lock:
            kernels.set_slots(*games.arrays, actions.ravel(), variant=stepping_variant(games))

    def step_without_agents(self) -> None:
        """Do `step` in games that have no agent, of which those that are over stay so."""
        self.run(NO_ACTIONS, self._new_outputs())

    def step_one(self, action: int) -> tuple[Floats, Ints, float, int, int, int]:
        """Do `step` for one game with one agent, with as little work in Python as can be.

        Args:
            action: A slot, which the caller has checked.

        Returns:
            The observation, the mask, the reward, how the game stands, its rounds and its wars.
        """
        observation, mask = next(self._fresh_rows, None) or self._refill()
        actions, rewards, flags, totals, reward, ending, counts = self._single
        games = self.games
        with games.lock:  # `run`, spelled out for a kernel that is up to date
            is_up_to_date = self._features is games.features and self._beliefs is games.beliefs
            if is_up_to_date:
                self._kernel(
                    games.state,
                    games.params,
                    games.beliefs,
                    games.history.log.ring,
                    actions[action],
                    observation,
                    mask,
                    rewards,
                    flags,
                    totals,
                    0,
                    1,
                )
        if not is_up_to_date:
            self.run(actions[action], (observation, mask, rewards, flags, totals))
        return observation, mask, reward[0], ending[ENDING], counts[0], counts[1]

    def _refill(self) -> tuple[Floats, Ints]:
        """Make the arrays for the next calls of `step_one`, and return the first of them."""
        self.games.make_room_in_log()
        observation, mask, rewards, flags, totals = self._new_outputs()
        actions = [np.array([slot], np.int64) for slot in range(len(mask))]
        # A memoryview gives Python's own numbers, and sooner than an array gives NumPy's.
        self._single = actions, rewards, flags, totals, rewards.data, flags.data, totals.data
        # Taking a row that nobody has had is quicker than making an array.
        observations = np.empty((LAYERS_BETWEEN_CHECKS, len(observation)), np.float32)
        masks = np.empty((LAYERS_BETWEEN_CHECKS, len(mask)), np.int8)
        self._fresh_rows = zip(observations, masks, strict=True)
        return next(self._fresh_rows)

    def _new_outputs(self) -> _Outputs:
        rows = self._rows
        return (
            np.empty(rows * self.games.width, np.float32),
            np.empty(rows * self._slots, np.int8),
            np.empty(rows),
            np.empty(FLAGS * rows, np.int8),
            np.empty(2 * self._size, np.int64),
        )

    def run(self, actions: Ints, outputs: _Outputs) -> int:
        """Call `step_games` on every game with these flat arrays, and return what it does."""
        games = self.games
        if not self._steps_left:
            games.make_room_in_log()
            self._steps_left = LAYERS_BETWEEN_CHECKS
        self._steps_left -= 1
        with games.lock:
            arguments = (
                games.state,
                games.params,
                games.beliefs,
                games.history.log.ring,
                actions,
                *outputs,
            )
            if self._features is not games.features or self._beliefs is not games.beliefs:
                variant = stepping_variant(games)
                self._kernel = step_games.machine_code(*arguments, 0, 0, variant=variant)
                self._features = games.features
                self._beliefs = games.beliefs
            if len(self._spans) == 1:
                return self._kernel(*arguments, 0, self._size)
            own, *others = self._spans
            tasks = [self._threads().submit(self._kernel, *arguments, *span) for span in others]
            try:
                ended = self._kernel(*arguments, *own)
            finally:  # also after Ctrl-C, no thread may go on without the lock
                ended_elsewhere = sum(task.result() for task in tasks)
            return ended + ended_elsewhere

    def _threads(self) -> ThreadPoolExecutor:
        """Return the other threads. A forked process lacks its parent's, and gets new ones."""
        if self._pool is None or self._pool_process != os.getpid():
            self._pool = ThreadPoolExecutor(len(self._spans) - 1, thread_name_prefix="krig-step")
            self._pool_process = os.getpid()
        return self._pool
