"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from krig_env.checks import seed_or_random, whole
from krig_env.engine.batch import step_one
from krig_env.engine.redeal import redeal
from krig_env.engine.setup import Policy
from krig_env.engine.state import CAP, Array
from krig_env.envs.adapter import NOT_RUNNING, Adapter, last_info, metadata

_ONLY_ROW = np.zeros(1, np.int64)


class KrigEnv(Adapter, gymnasium.Env):
    """War, played from seat 0. One step is one layer: each seat in the fight lays a card.

    Actions: the slot of the hand to lay, `Discrete(hand)`; an empty slot means slot 0. The classic
        variant has nothing to decide, and `Discrete(1)`.
    Observations: a flat float32 vector, whose parts `observation_fields` names.
    Rewards: +1 for a win, and -1 / (players - 1) for going out. Those who draw share what the
        losers paid.
    Endings: terminated when seat 0 has won, is out or has drawn; truncated at `max_rounds`.
    Info: `action_mask`, `rounds` and `wars`; in the last step also `is_success` and `end`.

    Keywords, besides the fields of `Rules`:
        opponent: a policy name, a function of (observations, masks), or one for each other seat.
        observation: "table" (what a player sees), "memory" (and remembers) or "full".
        reward: "win", or "shaped" for training with the discount `gamma`.
        deal: the piles, top first, for every game. `reset(options={"deal": ...})` is for one.
        render_mode: "ansi", "rgb_array" or "human". With `reveal=True` they show every card.
    """

    metadata = metadata()

    def __init__(self, opponent: Any = "top", **keywords: Any) -> None:
        self._set_up(1, **keywords)
        self._games.keep_notes()  # `resample` and `suggest` may need them at any time
        self.set_opponent(opponent)
        self.observation_space = self._box()
        self.action_space = gymnasium.spaces.Discrete(self.rules.slots)
        self._slots, self._blank_mask = self.rules.slots, np.zeros(self.rules.slots, np.int8)
        self._blank_observation = np.zeros(self.observation_space.shape, np.float32)
        self._step: Any = None
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seed = None if seed is None else seed_or_random(seed)
        deal = self._given_deal(options)
        super().reset(seed=seed)
        if seed is None and not self._dealt:
            seed = int(self.np_random.integers(2**53))
        self._deal(_ONLY_ROW, [seed], deal)
        self._running = True
        observations, masks = self._games.observe(0, rows=_ONLY_ROW)
        self._show()
        return observations[0], self._info(0, masks[0])

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._slots:
            action = whole("action", action, 0, self._slots - 1)
        games = self._games
        if games.callables:
            games.ask_callables()
        observation, mask = self._blank_observation.copy(), self._blank_mask.copy()
        if self._step is None:
            self._step = step_one.unchecked(*games.arrays, action, observation, mask)
        reward, end, rounds, wars = self._step(
            games.state, games.setup, games.notes, action, observation, mask
        )
        info = {"action_mask": mask, "rounds": rounds, "wars": wars}
        if self.render_mode == "human":
            self._render()
        if not end:
            return observation, reward, False, False, info
        self._running = False
        return observation, reward, end != CAP, end == CAP, info | last_info(end)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_step": None}

    def render(self) -> Any:
        return self._render()

    def close(self) -> None:
        self._close_window()

    def action_masks(self) -> Array:
        """Which slots hold a card to lay, as `MaskablePPO` asks."""
        self._need_deal()
        return self._games.observe(0, "table", _ONLY_ROW)[1][0].astype(bool)

    def suggest(self, policy: str) -> int:
        """The action that a scripted policy would take now. Asking changes nothing."""
        self._need_deal()
        return int(self._games.suggest(policy)[0])

    def set_opponent(self, opponent: Policy | list[Policy]) -> None:
        """Change the other seats' policies, from the next step on."""
        self._games.seat(self._opponents(opponent))

    def resample(self, seed: int | None = None) -> None:
        """Redeal the cards that the agent cannot know, and renew the chance that is to come.

        The agent's observation stays as it was. Call it on a `copy.deepcopy` of the env to search.
        """
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        games = self._games
        redeal(*games.arrays, np.uint64(seed_or_random(seed)), games.observation == "full")
