"""The Gymnasium environment."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from krig_env.advice.adviser import Advice
from krig_env.core.checks import MAX_SEED, action_slot, check_int, seed_or_random
from krig_env.engine import CAP, Bools, Floats
from krig_env.envs.adapter import NOT_RUNNING, Adapter, metadata
from krig_env.envs.keywords import KEYWORDS, EnvKeywords
from krig_env.envs.seats import position_of
from krig_env.envs.vector import KrigVectorEnv
from krig_env.policies.contract import Policies, Policy
from krig_env.search.worlds import forked


class KrigEnv(Adapter, gymnasium.Env[Floats, int | np.integer]):
    """War, played from seat 0. One step is one layer: each seat in the fight lays a card.

    Actions: the slot of the hand to lay, `Discrete(hand)`; an empty slot means slot 0. The classic
        variant has nothing to decide, and `Discrete(1)`.
    Observations: a flat float32 vector, whose parts `observation_fields` names.
    Rewards: +1 for a win, and -1 / (players - 1) for going out. Those who draw share what the
        losers paid.
    Endings: terminated when seat 0 has won, is out or has drawn; truncated at `max_rounds`.
    Info: `action_mask`, `rounds` and `wars`; in the last step also `is_success` and `end`.

    Keywords, besides the fields of `Rules`:
        opponent: a policy's name or path, a function of (observations, masks), or one for each
            other seat.
        observation: "table" (what a player sees); "memory", "odds" or "outlook" (and remembers);
            or "full".
        sort_hand: show and take the slots from the lowest card to the highest.
        numeric_info: in every `info`, `is_success` and `outcome` (0 playing, 1 won, 2 lost, 3 draw,
            4 cap), and no `end`.
        reward: "win", or "shaped" for training with the discount `gamma`.
        deal: the piles, top first, for every game. `reset(options={"deal": ...})` is for one.
        render_mode: "ansi", "rgb_array" or "human". With `reveal=True` they show every card.

    `KrigChoose-v1` has `variant="choose"`, `observation="odds"`, `sort_hand` and `numeric_info`.
    """

    metadata = metadata()

    def __init__(self, opponent: Policies = "top", **keywords: Unpack[EnvKeywords]) -> None:
        self._set_up(1, keywords, ("opponent",), make_position=position_of)
        self.set_opponent(opponent)
        self.observation_space = self._box()
        self.action_space = gymnasium.spaces.Discrete(self.rules.slots)
        self._slots, self._running = self.rules.slots, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        self._deal(seed, self._given_deal(options))
        self._running = True
        self._show()
        return self.observe()

    def observe(self) -> tuple[Floats, dict[str, Any]]:
        """The observation and `info` as the game stands."""
        (observations, masks), read = self._observe(), self._games.read
        return observations[0], self._info(masks[0], int(read("rounds", 0)), int(read("wars", 0)))

    def step(self, action: int | np.integer) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._slots:
            action = action_slot("action", action, self._slots)
        observation, mask, reward, end, rounds, wars = self._stepper.step_one(action)
        if self._mode == "human":
            self._render()
        if not end:  # `_info`, spelled out
            info = {"action_mask": mask, "rounds": rounds, "wars": wars}
            if self._numeric:
                info["is_success"], info["outcome"] = False, 0
            return observation, reward, False, False, info
        self._running = False
        return observation, reward, end != CAP, end == CAP, self._info(mask, rounds, wars, end)

    def action_masks(self) -> Bools:
        """Which slots hold a card to lay, as `MaskablePPO` asks."""
        return self._masks()[0]

    def suggest(self, policy: Policy) -> int:
        """The action that a policy would take now. Asking changes nothing."""
        return int(self._suggest(policy)[0, 0])

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Each action's probability and value, from what the agent can know. It changes nothing.

        The adviser is a trained network or a `Search`: by default the strongest for these rules.
        """
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        return self._advise(adviser)[0, 0]

    def set_opponent(self, opponent: Policies) -> None:
        """Change the other seats' policies, from the next step on."""
        self._seat(opponent)

    def resample(self, seed: int | None = None) -> None:
        """Redeal the cards that the agent cannot know, and renew the chance that is to come.

        The agent's observation stays as it was. Call it on a `copy.deepcopy` of the env to search.
        """
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        origin = self._games.origin()
        world = forked(self._games, self._own_seat, 1, seed_or_random(seed))
        world.state[["seed", "number"]] = origin.seed, origin.number
        self._games.replace_contents(world)
        self._seating.clear_memories()

    def fork(self, n: int, seed: int | None = None) -> KrigVectorEnv:
        """A vector env of `n` copies of this game, ready to step. This env is untouched.

        Copy i is redealt as by `resample(seed + i)`.
        """
        if not self._running:
            raise ResetNeeded(NOT_RUNNING)
        self._games.check_room(n := check_int("n", n, 1, 10**8))
        seed = check_int("seed", seed_or_random(seed), 0, MAX_SEED - n + 1)
        keywords = {name: getattr(self, name) for name in KEYWORDS}
        if self._mode == "human":  # imagined games are not for the window
            keywords["render_mode"] = None
        copies = KrigVectorEnv._seated_at(self._own_seat, n, **keywords)
        copies._note_spec("Krig-v0", keywords, self.opponent)
        copies._take_over(self, seed)
        return copies
