"""The native Stable-Baselines3 `VecEnv`."""

import time
from typing import Any, Unpack

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from krig_env.core.checks import check_int, is_list
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import CAP, MAX_GAMES, PLAYING, WON, Bools, Floats, Step
from krig_env.envs.adapter import metadata
from krig_env.envs.batch import Envs
from krig_env.envs.keywords import EnvKeywords, with_id
from krig_env.envs.seats import position_of
from krig_env.policies.contract import Policies
from krig_env.policies.names import is_name


class KrigVecEnv(Envs, VecEnv):
    """`num_envs` copies of `KrigEnv` in one compiled call, with a `Monitor`'s episode logs.

    With `opponent="self"`, row `i * players + s` is seat `s` of game `i`. A seat that goes out is
    paid then, and idles. All of a game's rows are done together, in its last step.
    """

    def __init__(
        self,
        num_envs: int = 1,
        seed: int | None = None,
        *,
        id: str = "Krig-v0",
        opponent: Policies = "top",
        max_episode_steps: int | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        keywords, rows = with_id(id, keywords), check_int("num_envs", num_envs, 1, MAX_GAMES)
        every_seat = is_name(opponent, "self")
        seats = Rules(players=keywords.get("players", 2)).players if every_seat else 1
        if rows % seats:
            raise KrigValueError(
                f"with opponent='self', num_envs must be a multiple of players={seats}, not {rows}"
            )
        others = "id", "seed", "opponent"
        self._set_up_batch(
            rows // seats, keywords, others, every_seat, max_episode_steps, position_of
        )
        self._note_spec(id, keywords, opponent)
        VecEnv.__init__(self, rows, self.single_observation_space, self.single_action_space)
        self.metadata = metadata()
        if not every_seat:
            self.set_opponent(opponent)
        self._returns = np.zeros(rows)
        self._actions: Any = None
        self._started = time.time()
        if seed is not None:
            self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Game i gets `seed + i` at the next reset."""
        self._seed(seed)
        return self.get_attr("np_random_seed")

    def reset(self) -> Floats:
        games, seats = self._games, self._games.num_agents
        if not is_list(self._options) or len(self._options) != self.num_envs:
            raise KrigValueError(f"set_options takes one dict, or a list of {self.num_envs}")
        deals = [self._given_deal(options) for options in self._options]
        if any(deal != deals[row - row % seats] for row, deal in enumerate(deals)):
            raise KrigValueError("the rows of one game must be given the same deal")
        self._deal(None)
        for game, deal in enumerate(deals[::seats]):
            if deal is not None:
                games.start(
                    games.read("seed", game), games.read("number", game), np.array([game]), deal
                )
        self._reset_options()
        self._returns[:] = 0
        observations, masks = self._observe()
        self.reset_infos = [*map(self._info, masks)]
        self._show()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        step, seats = self._step(self._actions, (self.num_envs,)), self._games.num_agents
        self._returns += step.rewards
        self._last = step._replace(ends=step.ends.copy())  # with each seat's own ending
        infos, dones = self._running_infos(step), np.zeros(self.num_envs, bool)
        if step.ended:
            over = ~step.active.reshape(-1, seats).any(axis=1)
            rows = np.flatnonzero(dones := over.repeat(seats)).tolist()
            for row in rows:
                infos[row] = self._last_info(step, row)
            if rows:
                self._restart(step, np.flatnonzero(over))
            for row in rows:
                self._returns[row], self.reset_infos[row] = 0, self._info(step.masks[row].copy())
        self._show()
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def _running_infos(self, step: Step) -> list[dict[str, Any]]:
        """`_info` for every row, spelled out: this is most of a step's time."""
        rounds, wars = (
            part.repeat(self._games.num_agents).tolist() for part in (step.rounds, step.wars)
        )
        each = zip(step.masks.copy(), rounds, wars, step.ends.tolist(), strict=True)
        if not self._numeric:
            return [
                {"action_mask": m, "rounds": r, "wars": w, "TimeLimit.truncated": False}
                for m, r, w, _ in each
            ]
        return [
            {"action_mask": m, "rounds": r, "wars": w, "is_success": e == WON, "outcome": e,
             "TimeLimit.truncated": False}
            for m, r, w, e in each
        ]  # fmt: skip

    def _last_info(self, step: Step, row: int) -> dict[str, Any]:
        game, end = row // self._games.num_agents, int(step.ends[row])
        counts = int(step.rounds[game]), int(step.wars[game])
        return self._info(step.masks[row].copy(), *counts, end or CAP) | {
            "terminal_observation": step.observations[row].copy(),
            "TimeLimit.truncated": end in (PLAYING, CAP),
            "episode": {
                "r": float(self._returns[row]),
                "l": int(self._games.read("layers", game)),
                "t": round(time.time() - self._started, 6),
            },
        }

    render = VecEnv.render

    def get_images(self) -> list[Any]:
        if self.render_mode != "rgb_array":
            raise KrigValueError("get_images needs an env made with render_mode='rgb_array'")
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._get_each(attr_name, self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._set_each(attr_name, [value] * len(rows := self._rows(indices)), rows)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **more: Any
    ) -> list[Any]:
        return self._call_each(method_name, self._rows(indices), *args, **more)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor] * len(self._rows(indices))
