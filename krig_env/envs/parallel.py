"""The PettingZoo environment, in which every seat is an agent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from krig_env.checks import brief, one_of, whole
from krig_env.engine.state import CAP, Array
from krig_env.envs.adapter import NOT_RUNNING, Adapter, last_info, metadata
from krig_env.errors import KrigTypeError

ByAgent = dict[str, Any]


class KrigParallelEnv(Adapter, ParallelEnv):  # type: ignore[misc]
    """Seat i is "player_i", with the actions, observations, rewards and `info` of `KrigEnv`.

    A seat is paid in the step that puts it out, and then leaves `agents`.
    """

    metadata = metadata() | {"name": "krig_v0", "is_parallelizable": True}

    def __init__(self, **keywords: Any) -> None:
        self._set_up(1, **keywords)
        self._games.seat([None] * self.rules.players)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._box() for agent in self.possible_agents}
        self.action_spaces = {agent: Discrete(self.rules.slots) for agent in self.possible_agents}
        self.state_space = self._box("full")

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._deal(np.arange(1), [seed], self._given_deal(options, known=None))
        self.agents = self.possible_agents.copy()
        return self._observe_all()

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise ResetNeeded(NOT_RUNNING)
        if not isinstance(actions, Mapping):
            raise KrigTypeError(f"actions must be a dict from agent to slot, not {brief(actions)}")
        for agent in actions:
            one_of("an agent in actions", agent, self.possible_agents)
        seats = {agent: self.possible_agents.index(agent) for agent in self.agents}
        self._games.state["slot"][0, [*seats.values()]] = [
            whole(f"the action of {agent}", actions.get(agent), 0, self.rules.slots - 1)
            for agent in seats
        ]
        paid, ended = (by_seat[0].tolist() for by_seat in self._games.step())
        observations, infos = self._observe_all()
        ends = {agent: ended[seat] for agent, seat in seats.items()}
        for agent, end in ends.items():
            if end:
                infos[agent] |= last_info(end)
        self.agents = [agent for agent, end in ends.items() if not end]
        rewards = {agent: paid[seat] for agent, seat in seats.items()}
        terminations = {agent: bool(end) and end != CAP for agent, end in ends.items()}
        truncations = {agent: end == CAP for agent, end in ends.items()}
        return observations, rewards, terminations, truncations, infos

    def _observe_all(self) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for agent in self.agents:
            seen, masks = self._games.observe(self.possible_agents.index(agent))
            observations[agent], infos[agent] = seen[0], self._info(0, masks[0])
        self._show()
        return observations, infos

    def state(self) -> Array:
        """Seat 0's "full" observation: every card in order."""
        self._need_deal()
        return self._games.observe(0, "full")[0][0]

    def render(self) -> Any:
        return self._render()

    def close(self) -> None:
        self._close_window()
