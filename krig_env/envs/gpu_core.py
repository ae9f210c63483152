"""`GpuCore`: an `EnvCore` whose games are on a GPU. Its arrays are tensors there."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from krig_env.core.checks import check_int_array
from krig_env.core.errors import KrigValueError
from krig_env.core.game_state import GameState
from krig_env.engine import Ints, ObservationSpec, Step
from krig_env.envs.config import EnvConfig
from krig_env.envs.core import WANTED_ACTIONS, EnvCore, opponent_players
from krig_env.envs.gpu import Gpu
from krig_env.envs.gpu_games import GpuGames
from krig_env.envs.rendering import Frame
from krig_env.envs.seeding import Seeds
from krig_env.policies.player import Player
from krig_env.policies.seating import Seating

if TYPE_CHECKING:
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policies, Policy
    from krig_env.policies.view import View

WHOLE_NUMBERS = torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool


def on_host(values: object) -> Any:
    """Return a tensor as something that NumPy reads, and any other value as it is."""
    if not isinstance(values, torch.Tensor):
        return values
    if values.dtype is torch.int64 and values.is_cpu:  # the usual actions, in a third of the time
        return values.numpy()
    return values.detach().cpu()


class GpuCore(EnvCore):
    """Steps, restarts and observes its games on a GPU, and reads nothing back for that.

    For all else it fetches the games, and lets `EnvCore` work on the copy.

    Args:
        config: What the env is made with.
        size: The number of games.
        opponent: The scripted policies in the seats that are no agents, if there are any.
        gpu: Where the games live.
        stays_ended: Whether a game whose episodes are over is left so, and not dealt anew.
    """

    games: GpuGames

    def __init__(
        self, config: EnvConfig, size: int, opponent: Policies, gpu: Gpu, stays_ended: bool
    ) -> None:
        if config.num_threads != 1:
            raise KrigValueError("on a GPU each game has a thread: leave out num_threads")
        players = [] if config.seat is None else _scripted_players(config, opponent)
        kind = partial(GpuGames, keeps_log=False, stays_ended=stays_ended)

        def seated(size: int) -> Seating:
            seating = Seating(config.make_games(size, kind=kind))
            seating.assign(players)
            return seating

        needed = size * seated(1).games.bytes_in_play
        free = gpu.free_bytes()
        if needed > free:
            raise KrigValueError(
                f"{size:,} games need {needed / 1e9:,.1f} GB, and {gpu.device} has "
                f"{free / 1e9:,.1f} GB free: lower num_envs"
            )
        super().__init__(config, seated(size), opponent)
        self.device = gpu.device
        self.games.move_to(gpu)

    # On the GPU

    def step(self, actions: object, shape: tuple[int, ...]) -> Step:
        """Queue a step. Actions that are not on the GPU yet are checked here, and copied there."""
        self.check_dealt()
        is_ready = (
            isinstance(actions, torch.Tensor)
            and actions.device == self.device
            and actions.dtype in WHOLE_NUMBERS
            and actions.shape == shape
        )
        if not is_ready:
            slots = check_int_array(WANTED_ACTIONS, on_host(actions), shape)
            self.stepper.check_actions(slots)
            actions = slots.astype(np.int64)
        on_gpu = torch.as_tensor(actions, dtype=torch.int64, device=self.device)
        return self.games.step(on_gpu.contiguous())

    def restarted(self, step: Step, chosen: Any) -> Step:
        """Deal the next game where a mask says so, and return the step with those openings."""
        return self.games.restart(chosen)._replace(
            rewards=step.rewards, terminated=step.terminated, truncated=step.truncated
        )

    def observe(self, obs_spec: ObservationSpec | None = None) -> tuple[Any, Any]:
        """Return the agents' own kind of observations, and their int8 masks."""
        self.check_dealt()
        no_game = torch.zeros(len(self.games), dtype=torch.bool, device=self.device)
        step = self.games.restart(no_game)
        return step.observations, step.masks

    def action_masks(self) -> Any:
        """Return which slots hold a card to lay."""
        _, masks = self.observe()
        return masks.view(torch.bool)

    def deal_next(self, chosen: Any) -> None:
        """Deal the next game of its sequence where a mask says so."""
        self.games.restart(chosen)

    # By way of the copy

    def reset_batch(self, seed: Seeds, options: Mapping[str, Any] | None) -> Any:
        """Deal as `EnvCore` does, and send the games to the GPU."""
        self.games.fetch()
        chosen = super().reset_batch(seed, options)
        self.games.send()
        return torch.as_tensor(chosen, device=self.device)

    def set_opponent(self, opponent: Policies, rows: Ints | None = None) -> None:
        """Seat other scripted policies in all games, or in `rows`."""
        _scripted_players(self.config, opponent)
        self.games.fetch()
        super().set_opponent(opponent, rows)
        self.games.send()

    def state(self, row: int = 0) -> GameState:
        """Return one game with all its cards."""
        self.games.fetch(slice(row, row + 1))
        return super().state(row)

    def states(self) -> tuple[GameState, ...]:
        """Return every game with all its cards."""
        self.games.fetch()
        return super().states()

    def views(self) -> tuple[View, ...]:
        """Return what each agent knows."""
        self.games.fetch()
        return super().views()

    def suggest(self, policy: Policy) -> Ints:
        """Return the action that a policy would take for each agent, in NumPy."""
        self.games.fetch()
        return super().suggest(policy)

    def advise(self, adviser: Policy | None) -> Advice:
        """Return advice, in NumPy."""
        self.games.fetch()
        return super().advise(adviser)

    def render(self, row: int, metadata: Mapping[str, Any]) -> Frame:
        """Draw one game."""
        self.games.fetch(slice(row, row + 1))
        return super().render(row, metadata)

    def html(self) -> str | None:
        """Return the first game for a notebook, or None before the first reset."""
        self.games.fetch(slice(1))
        return super().html()


def _scripted_players(config: EnvConfig, opponent: Policies) -> list[Player]:
    """Return the players of an `opponent`, and refuse one that cannot play inside the step."""
    players = opponent_players(config, opponent)
    for player in players:
        if player.scripted is None:
            raise KrigValueError(
                f"on a GPU only the scripted policies can be opponents, and {player.name!r} is "
                "none. With opponent='self' every seat is a row, which your own network can play"
            )
    return players
