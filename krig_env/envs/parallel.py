"""`KrigParallelEnv`: the PettingZoo environment, in which every seat is an agent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Space
from pettingzoo import ParallelEnv

from krig_env.core.checks import action_slot, one_of, short_repr
from krig_env.core.errors import KrigTypeError
from krig_env.core.game_state import GameState
from krig_env.engine import Floats, Ints, ObservationSpec
from krig_env.envs.attributes import EnvAttributes
from krig_env.envs.config import EnvConfig, EnvKeywords
from krig_env.envs.core import NOT_RUNNING, EnvCore
from krig_env.envs.rendering import Frame, render_metadata

if TYPE_CHECKING:
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policy
    from krig_env.policies.view import View

ByAgent: TypeAlias = dict[str, Any]


class KrigParallelEnv(EnvAttributes, ParallelEnv):  # type: ignore[misc]
    """One game of War as a PettingZoo `ParallelEnv`. Seat i is the agent "player_i".

    Make it with `krig_env.parallel_env`. Each agent has the actions, observations, rewards and
    `info` of `KrigEnv`. One that goes out gets its reward in that step, and then leaves `agents`.

    Args:
        **keywords: The keywords of `KrigEnv`, but for `opponent` and `seat`.
    """

    metadata = render_metadata() | {"name": "krig_v0", "is_parallelizable": True}

    def __init__(self, **keywords: Unpack[EnvKeywords]) -> None:
        config = EnvConfig.checked(keywords, every_seat=True)
        self.core = EnvCore.undealt(config, 1)
        self.metadata = render_metadata() | type(self).metadata
        self._seats = {f"player_{seat}": seat for seat in config.agents}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {agent: config.observation_space() for agent in self._seats}
        self.action_spaces = {agent: config.action_space() for agent in self._seats}
        self.state_space = config.observation_space("full")

    def observation_space(self, agent: str) -> Space[Floats]:
        """Return the space of an agent's observations."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        """Return the space of an agent's actions."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """Deal a game.

        Args:
            seed: As in `KrigEnv.reset`.
            options: `{"deal": piles}` gives the piles of this one game.

        Returns:
            Each agent's observation, and each agent's `info`.
        """
        self.core.reset(seed, options)
        self.agents = self.possible_agents.copy()
        if self.render_mode == "human":
            self.render()
        observations, masks = self.core.observe()
        return (
            {agent: observations[seat] for agent, seat in self._seats.items()},
            {agent: self.core.info(masks[seat]) for agent, seat in self._seats.items()},
        )

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """Lay one card from each seat that is in the fight.

        Args:
            actions: A slot for each of `agents`.

        Returns:
            For those agents: the observations, rewards, terminations, truncations and `info`.

        Raises:
            ResetNeeded: If no game is running.
            KrigValueError: If an action is no slot. No card has then moved.
        """
        if not self.agents:
            raise ResetNeeded(NOT_RUNNING)
        step = self.core.lay(self._checked_slots(actions))
        seats = [(agent, self._seats[agent]) for agent in self.agents]
        self.agents = [agent for agent, seat in seats if step.active[seat]]
        if self.render_mode == "human":
            self.render()
        rounds = int(step.rounds[0])
        wars = int(step.wars[0])
        infos = {
            agent: self.core.info(step.masks[seat], rounds, wars, step.ends.item(seat))
            for agent, seat in seats
        }
        return (
            {agent: step.observations[seat] for agent, seat in seats},
            {agent: step.rewards.item(seat) for agent, seat in seats},
            {agent: step.terminated.item(seat) for agent, seat in seats},
            {agent: step.truncated.item(seat) for agent, seat in seats},
            infos,
        )

    def _checked_slots(self, actions: object) -> Ints:
        """Return a slot for every seat, which is 0 for one that is out."""
        if not isinstance(actions, Mapping):
            raise KrigTypeError(
                f"actions must be a dict from agent to slot, not {short_repr(actions)}"
            )
        for agent in actions:
            one_of("an agent in actions", agent, self._seats)
        rules = self.core.config.rules
        slots = np.zeros(rules.players, np.int64)
        for agent in self.agents:
            name = f"the action of {agent}"
            slots[self._seats[agent]] = action_slot(name, actions.get(agent), rules.slots)
        return slots

    def state(self) -> Floats:
        """Return seat 0's "full" observation, which has every card in order."""
        self.core.check_dealt()
        observations, _ = self.core.games.observe(0, ObservationSpec("full"))
        return observations[0]

    def get_state(self) -> GameState:
        """Return the game in real cards, the hidden ones too. Never show it to a policy."""
        return self.core.state()

    def get_view(self) -> dict[str, View]:
        """Return what each of `possible_agents` sees and remembers."""
        return dict(zip(self._seats, self.core.views(), strict=True))

    def suggest(self, policy: Policy) -> dict[str, int]:
        """Return the action of each of `agents` by a `policy`, as `KrigEnv.suggest` does."""
        slots = self.core.suggest(policy)
        return {agent: int(slots[0, self._seats[agent]]) for agent in self.agents}

    def advise(self, adviser: Policy | None = None) -> dict[str, Advice]:
        """Return the advice of an `adviser` for each of `agents`, as `KrigEnv.advise` does."""
        advice = self.core.advise(adviser)
        return {agent: advice[0, self._seats[agent]] for agent in self.agents}

    def render(self) -> Frame:
        """Return the game as seat 0 sees it, as text or a picture, or show it in a window."""
        return self.core.render(0, self.metadata)

    def close(self) -> None:
        """Close the window, if one is open."""
        self.core.close()
