"""`KrigVecEnv`: the native Stable-Baselines3 `VecEnv`."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from krig_env.core.checks import is_list
from krig_env.core.errors import KrigValueError
from krig_env.core.game_state import GameState
from krig_env.core.rules import Piles
from krig_env.engine import CAP, PLAYING, Bools, Floats, Ints, Step
from krig_env.envs.attributes import EnvAttributes
from krig_env.envs.config import EnvKeywords
from krig_env.envs.core import EnvCore
from krig_env.envs.rendering import render_metadata
from krig_env.envs.rows import config_for_rows
from krig_env.envs.sub_envs import Indices, SubEnvs

if TYPE_CHECKING:
    from krig_env.envs.series import Series
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policies, Policy
    from krig_env.policies.view import View

OWN_KEYWORDS = ("id", "seed", "opponent", "seat", "max_episode_steps", "num_threads")


class KrigVecEnv(EnvAttributes, VecEnv):
    """Many games of War in one compiled call, as a Stable-Baselines3 `VecEnv`.

    Make it with `krig_env.sb3_env`. It equals a `DummyVecEnv` of `KrigEnv`s, each in a `Monitor`.

    With `opponent="self"`, row `i * players + s` is seat `s` of game `i`. A seat that goes out gets
    its reward then, and idles. All of a game's rows are done together, in its last step.

    Args:
        num_envs: The number of rows.
        seed: Game i gets `seed + i`.
        id: The id that the envs' `spec` names. `sb3_env` has put its defaults in the keywords.
        opponent: Who plays the other seats, as in `KrigEnv`; or "self" to make every seat a row.
        seat: The agent's seat.
        max_episode_steps: The number of steps after which an episode is truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        **keywords: The other keywords of `KrigEnv`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        seed: int | None = None,
        *,
        id: str = "Krig-v0",
        opponent: Policies = "top",
        seat: int = 0,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        series: Series | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        config, size = config_for_rows(
            num_envs, opponent, keywords, OWN_KEYWORDS, seat, max_episode_steps, num_threads
        )
        agents = len(config.agents)
        rows = size * agents
        self.core = EnvCore.undealt(config, size, opponent, series)
        self.single_observation_space = config.observation_space()
        self.single_action_space = config.action_space()
        self._sub_envs = SubEnvs(self.core, id)
        self._agents = agents
        self._returns = np.zeros(rows)
        self._actions: np.ndarray | None = None
        self._start_time = time.time()
        super().__init__(rows, self.single_observation_space, self.single_action_space)
        self.metadata = render_metadata()
        if seed is not None:
            self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Choose the games that the next reset deals.

        Args:
            seed: Game i gets `seed + i`. With None a fresh seed is drawn.

        Returns:
            The seed of each row.
        """
        self.core.seeder.reseed(seed)
        return self.get_attr("np_random_seed")

    def reset(self) -> Floats:
        """Deal every game, with any "deal" that `set_options` gave it. Return the observations."""
        deals = self._given_deals()
        self.core.reset(None)
        games = self.core.games
        for game, deal in enumerate(deals):
            if deal is not None:
                origin = games.history.origin(game)
                games.start(origin.seed, origin.number, np.array([game]), deal)
        self._reset_options()
        self._returns = np.zeros(self.num_envs)
        observations, masks = self.core.observe()
        self.reset_infos = [self.core.info(mask) for mask in masks]
        if self.render_mode == "human":
            self.core.render(0, self.metadata)
        return observations

    def _given_deals(self) -> list[Piles | None]:
        """Check the options that were set for the next reset, and return each game's deal."""
        if not is_list(self._options) or len(self._options) != self.num_envs:
            raise KrigValueError(f"set_options takes one dict, or a list of {self.num_envs}")
        by_row = [self.core.deal_in(options) for options in self._options]
        by_game = by_row[:: self._agents]
        if any(deal != by_game[row // self._agents] for row, deal in enumerate(by_row)):
            raise KrigValueError("the rows of one game must be given the same deal")
        return by_game

    def step_async(self, actions: np.ndarray) -> None:
        """Keep `actions`, a slot for each row, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        """Lay one card in every game, and deal anew those that end.

        Returns:
            The observations, the rewards, which rows are done, and each row's `info`.
        """
        step = self.core.step(self._actions, (self.num_envs,))
        self._returns = self._returns + step.rewards  # not in place: a pickle's may be read-only
        infos = self._running_infos(step)
        dones = self._end_episodes(step, infos) if step.ended else np.zeros(self.num_envs, bool)
        if self.core.renderer.mode == "human":
            self.core.render(0, self.metadata)
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def _running_infos(self, step: Step) -> list[dict[str, Any]]:
        """Return `core.info` for every row as if its game went on. It is most of a step's time."""
        # Copying a small dict and setting some of its keys is quicker than building one.
        template = self.core.info(step.masks) | {"TimeLimit.truncated": False}
        all_rounds = step.rounds.repeat(self._agents).tolist()
        all_wars = step.wars.repeat(self._agents).tolist()
        infos = []
        for mask, rounds, wars in zip(step.masks.copy(), all_rounds, all_wars, strict=True):
            info = template.copy()
            info["action_mask"] = mask
            info["rounds"] = rounds
            info["wars"] = wars
            infos.append(info)
        if self._agents > 1 and self.core.config.numeric_info:
            for row in np.flatnonzero(step.ends).tolist():  # seats that are out, and idle
                infos[row]["outcome"] = int(step.ends[row])
        return infos

    def _end_episodes(self, step: Step, infos: list[dict[str, Any]]) -> Bools:
        """Give the games that are over their last `info`, and deal them anew. Return their rows."""
        is_over = ~step.active.reshape(-1, self._agents).any(axis=1)
        dones = is_over.repeat(self._agents)
        rows = np.flatnonzero(dones).tolist()
        if not rows:
            return dones
        for row in rows:
            infos[row] = self._last_info(step, row)
        self.core.restart(step, np.flatnonzero(is_over))
        self._returns[dones] = 0
        for row in rows:
            self.reset_infos[row] = self.core.info(step.masks[row].copy())
        return dones

    def _last_info(self, step: Step, row: int) -> dict[str, Any]:
        game = row // self._agents
        end = int(step.ends[row])
        if end == PLAYING:  # `max_episode_steps` has stopped it
            end = CAP
        mask = step.masks[row].copy()
        info = self.core.info(mask, int(step.rounds[game]), int(step.wars[game]), end)
        info["terminal_observation"] = step.observations[row].copy()
        info["TimeLimit.truncated"] = end == CAP
        info["episode"] = {
            "r": float(self._returns[row]),
            "l": int(self.core.games.read("layers", game)),
            "t": round(time.time() - self._start_time, 6),
        }
        return info

    def action_masks(self) -> Bools:
        """Return which slots hold a card to lay, for each row."""
        return self.core.action_masks()

    def get_state(self) -> tuple[GameState, ...]:
        """Return each game in real cards, the hidden ones too. Never show them to a policy."""
        return self.core.states()

    def get_view(self) -> tuple[View, ...]:
        """Return what the agent of each row sees and remembers."""
        return self.core.views()

    def suggest(self, policy: Policy) -> Ints:
        """Return each row's action by a `policy`, as `KrigEnv.suggest` does."""
        return self.core.suggest(policy).ravel()

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Return each row's actions as an `adviser` rates them, as `KrigEnv.advise` does."""
        return self.core.advice_by_row(adviser)

    def set_opponent(self, opponent: Policies, indices: Indices = None) -> None:
        """Seat another `opponent` from the next step on, in all games or in those of `indices`."""
        self.core.set_opponent(opponent, self._sub_envs.rows(indices))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Return an attribute of all envs, or of those of `indices`."""
        return self._sub_envs.get(self, attr_name, self._sub_envs.rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set an attribute of all envs, or of those of `indices`."""
        rows = self._sub_envs.rows(indices)
        self._sub_envs.set(self, attr_name, [value] * len(rows), rows)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of all envs, or of those of `indices`, and return their answers."""
        return self._sub_envs.call(self, method_name, self._sub_envs.rows(indices), args, kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Return whether each env has a wrapper. They count as having a `Monitor`, and no other."""
        return [wrapper_class is Monitor] * len(self._sub_envs.rows(indices))

    def get_images(self) -> list[Any]:
        """Return a picture for each row."""
        if self.render_mode != "rgb_array":
            raise KrigValueError("get_images needs an env made with render_mode='rgb_array'")
        return self.env_method("render")

    def close(self) -> None:
        """Close the window and end the threads, if there are any."""
        self.core.close()
