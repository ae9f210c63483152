"""`KrigSeatsEnv`: a batch of games in which every seat is an agent."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from krig_env.core.game_state import GameState
from krig_env.core.rules import Rules, check_keywords
from krig_env.engine import PLAYING, WON, Bools, Floats, Games, Ints, ObservationSpec
from krig_env.envs.attributes import EnvAttributes
from krig_env.envs.config import EnvConfig, EnvKeywords
from krig_env.envs.core import SELF_PLAY, EnvCore
from krig_env.envs.rendering import Frame, render_metadata
from krig_env.envs.seeding import Seeds
from krig_env.policies.seating import Seating

if TYPE_CHECKING:
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policy
    from krig_env.policies.search.position import Fork
    from krig_env.policies.view import View

WON_AS_ARRAY = np.array(WON, np.int8)  # NumPy compares with this in half the time


class KrigSeatsEnv(EnvAttributes):
    """Many games of War in which every seat is an agent. Arrays begin with (games, seats).

    Make it with `krig_env.seats_env`. Each seat has the actions, observations and rewards of
    `KrigEnv`. Its `terminated` or `truncated` is true in the one step that ends its episode. Once
    no seat of a game is active, the next step ignores its slots, rewards 0 and deals its next game.

    `info` has each seat's `action_mask`, `is_success` and `active` (whether its episode is still
    running), and each game's `rounds` and `wars`. With `numeric_info` it has `outcome` too.

    Args:
        num_envs: The number of games.
        max_episode_steps: The number of steps after which a game's episodes are truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        core: Games in progress, as `Position.fork` makes them. They come with all their settings.
        **keywords: The keywords of `KrigEnv`, but for `opponent` and `seat`.
    """

    metadata = render_metadata()

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        core: EnvCore | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        if core is None:
            config = EnvConfig.checked(
                keywords,
                ("max_episode_steps", "num_threads"),
                every_seat=True,
                max_episode_steps=max_episode_steps,
                num_threads=num_threads,
            )
            core = EnvCore.undealt(config, num_envs)
        self.core = core
        self.num_envs = len(core.games)
        self.metadata = render_metadata() | type(self).metadata
        self.single_observation_space = core.config.observation_space()
        self.single_action_space = core.config.action_space()
        self._shape = (self.num_envs, core.config.rules.players)
        self._observations_shape = (*self._shape, core.games.width)
        self._masks_shape = (*self._shape, core.config.rules.slots)

    @property
    def unwrapped(self) -> KrigSeatsEnv:
        """This env, as in Gymnasium."""
        return self

    def reset(
        self, *, seed: Seeds = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Deal the games.

        Args:
            seed: Game i gets `seed + i`, or the i-th seed of a list. With None each deals its next.
            options: "reset_mask" says which games to deal, and "deal" gives their piles.

        Returns:
            The observations and `info` of all the games.
        """
        self.core.reset_batch(seed, options)
        if self.render_mode == "human":
            self.core.render(0, self.metadata)
        return self.observe()

    def observe(self) -> tuple[Floats, dict[str, Any]]:
        """Return the observations and `info` as the games stand."""
        games = self.core.games
        observations, masks = self.core.observe()
        ends = self.core.endings()
        active = ends == PLAYING
        if self.max_episode_steps is not None:
            active[games.read("layers") >= self.max_episode_steps] = False
        info = self._infos(masks, games.read("rounds"), games.read("wars"), ends, active)
        return observations.reshape(self._observations_shape), info

    def step(self, slots: ArrayLike) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        """Lay one card from each seat that is in the fight, in every game.

        Args:
            slots: An action for each seat of each game.

        Returns:
            The observations, the rewards, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: Before the first reset.
            KrigValueError: If an action is no slot. No card has then moved.
        """
        shape = self._shape
        step = self.core.step(slots, shape)
        if self.core.renderer.mode == "human":
            self.core.render(0, self.metadata)
        ends = step.ends.reshape(shape)
        active = step.active.reshape(shape)
        return (
            step.observations.reshape(self._observations_shape),
            step.rewards.reshape(shape),
            step.terminated.reshape(shape),
            step.truncated.reshape(shape),
            self._infos(step.masks, step.rounds, step.wars, ends, active),
        )

    def _infos(
        self, masks: Ints, rounds: Ints, wars: Ints, ends: Ints, active: Bools
    ) -> dict[str, Any]:
        info = {
            "action_mask": masks.reshape(self._masks_shape),
            "rounds": rounds,
            "wars": wars,
            "is_success": ends == WON_AS_ARRAY,
        }
        if self.core.config.numeric_info:
            info["outcome"] = ends.astype(np.int64)
        info["active"] = active
        return info

    def action_masks(self) -> Bools:
        """Return which slots hold a card to lay: (games, seats, slots)."""
        return self.core.action_masks().reshape(self._masks_shape)

    def get_state(self) -> tuple[GameState, ...]:
        """Return each game in real cards, the hidden ones too. Never show them to a policy."""
        return self.core.states()

    def get_view(self) -> tuple[tuple[View, ...], ...]:
        """Return what each seat sees and remembers, as `views[game][seat]`."""
        views = self.core.views()
        seats = self.players
        return tuple(views[start : start + seats] for start in range(0, len(views), seats))

    def suggest(self, policy: Policy) -> Ints:
        """Ask a policy what it would do in each seat. Asking changes nothing.

        Args:
            policy: Any policy but one with `state_size`, which must follow a game from its deal.

        Returns:
            Its actions: (games, seats).
        """
        return self.core.suggest(policy)

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Rate each seat's actions, from what that seat can know. Asking changes nothing.

        Args:
            adviser: The policy that rates them; by default the strongest for these rules.

        Returns:
            Each action's probability and value: (games, seats, slots).
        """
        return self.core.advise(adviser)

    def render(self) -> tuple[Frame, ...]:
        """Return each game as text or a picture for seat 0, or show the first in a window."""
        return tuple(self.core.render(row, self.metadata) for row in range(self.num_envs))

    def close(self) -> None:
        """Close the window and end the threads, if there are any."""
        self.core.close()


def env_of_worlds(
    rules: Rules,
    keywords: Mapping[str, Any],
    draw: Callable[[ObservationSpec, float | None], Games],
) -> Fork:
    """Check the keywords of `Position.fork`, draw the worlds, and return an env of them."""
    check_keywords(keywords, ("observation", "sort_hand", "reward", "gamma"))
    config = EnvConfig.checked({"rules": rules, **keywords}, every_seat=True)
    worlds = draw(config.obs_spec, config.shaping_gamma)
    env = KrigSeatsEnv(core=EnvCore(config, Seating(worlds), SELF_PLAY, is_dealt=True))
    observations, info = env.observe()
    return env, observations, info
