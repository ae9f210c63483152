"""The PettingZoo environment, in which every seat is an agent."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Space
from pettingzoo import ParallelEnv

from krig_env.core.checks import action_slot, one_of, short_repr
from krig_env.core.errors import KrigTypeError
from krig_env.engine import Floats, ObservationSpec
from krig_env.envs.adapter import NOT_RUNNING, Adapter, metadata
from krig_env.envs.keywords import EnvKeywords
from krig_env.envs.seats import position_of
from krig_env.policies.contract import Policy

ByAgent = dict[str, Any]


class KrigParallelEnv(Adapter, ParallelEnv):  # type: ignore[misc]
    """Seat i is "player_i", with the actions, observations, rewards and `info` of `KrigEnv`.

    A seat is paid in the step that puts it out, and then leaves `agents`.
    """

    metadata = metadata() | {"name": "krig_v0", "is_parallelizable": True}

    def __init__(self, **keywords: Unpack[EnvKeywords]) -> None:
        self._set_up(1, keywords, ("id",), every_seat=True, make_position=position_of)
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: self._box() for agent in self.possible_agents}
        self.action_spaces = {agent: Discrete(self.rules.slots) for agent in self.possible_agents}
        self.state_space = self._box("full")

    def observation_space(self, agent: str) -> Space[Floats]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Discrete:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._deal(seed, self._given_deal(options))
        self.agents = self.possible_agents.copy()
        observations, masks = self._observe()
        self._show()
        infos = dict(zip(self.agents, map(self._info, masks), strict=True))
        return dict(zip(self.agents, observations, strict=True)), infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise ResetNeeded(NOT_RUNNING)
        if not isinstance(actions, Mapping):
            raise KrigTypeError(
                f"actions must be a dict from agent to slot, not {short_repr(actions)}"
            )
        for agent in actions:
            one_of("an agent in actions", agent, self.possible_agents)
        seats = {agent: self.possible_agents.index(agent) for agent in self.agents}
        slots = np.zeros(self.rules.players, np.int64)
        for agent, seat in seats.items():
            slots[seat] = action_slot(
                f"the action of {agent}", actions.get(agent), self.rules.slots
            )
        step = self._stepper.step(slots)
        self.agents = [agent for agent, seat in seats.items() if step.active[seat]]
        self._show()
        counts = int(step.rounds[0]), int(step.wars[0])
        infos = [
            self._info(mask, *counts, int(end))
            for mask, end in zip(step.masks, step.ends, strict=True)
        ]

        def by_agent(values: Any) -> ByAgent:
            return {agent: values[seat] for agent, seat in seats.items()}

        flags = by_agent(step.terminated.tolist()), by_agent(step.truncated.tolist())
        return by_agent(step.observations), by_agent(step.rewards.tolist()), *flags, by_agent(infos)

    def suggest(self, policy: Policy) -> dict[str, int]:
        """The action that a policy would take now for each of `agents`."""
        slots = dict(zip(self.possible_agents, self._suggest(policy)[0].tolist(), strict=True))
        return {agent: slots[agent] for agent in self.agents}

    def state(self) -> Floats:
        """Seat 0's "full" observation: every card in order."""
        self._need_deal()
        return self._games.observe(0, ObservationSpec("full"))[0][0]
