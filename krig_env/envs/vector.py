"""The native Gymnasium vector environment."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from krig_env.checks import brief, is_list, one_of
from krig_env.engine.state import ENDS, WON, Array
from krig_env.envs.adapter import metadata
from krig_env.envs.batched import Batched, Step
from krig_env.errors import KrigTypeError, KrigValueError


class KrigVectorEnv(Batched, VectorEnv):
    """`num_envs` copies of `KrigEnv`, equal to `SyncVectorEnv` over them step for step.

    It takes the keywords of `KrigEnv`, `autoreset_mode`, and `max_episode_steps` in layers.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = metadata() | {"autoreset_mode": self.autoreset_mode}
        self._set_up_batch(num_envs, **keywords)
        self.single_observation_space = self._box()
        self.single_action_space = Discrete(self.rules.slots)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._waiting = np.empty(0, np.int64)  # finished rows, where autoreset is disabled

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        seeds = self._seeds_from(seed)
        deal = self._given_deal(options, ("deal", "reset_mask"))
        chosen = (options or {}).get("reset_mask", self._everyone)
        if not isinstance(chosen, np.ndarray) or chosen.dtype != bool:
            raise KrigTypeError(f"reset_mask must be a NumPy array of bools, not {brief(chosen)}")
        if chosen.shape != (self.num_envs,) or not chosen.any():
            raise KrigValueError(f"reset_mask must have shape ({self.num_envs},) and a True in it")
        if not chosen.all():
            self._need_deal()
        super().reset(seed=None if is_list(seed) else seeds[0])
        rows = np.flatnonzero(chosen)
        self._deal(rows, [seeds[row] for row in rows], deal)
        self._waiting = self._waiting[~chosen[self._waiting]]
        observations, masks = self._games.observe(0)
        rounds, wars = np.zeros((2, self.num_envs), np.int64)
        self._show()
        return observations, _infos(masks * chosen[:, None], rounds, wars, chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if len(self._waiting):
            raise ResetNeeded(
                f"autoreset is disabled and game {self._waiting[0]} has ended: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        step = self._step_all(actions)
        infos = _infos(step.masks, step.rounds, step.wars, self._everyone)
        if len(step.finished):
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                infos |= _finals(step)
                self._restart(step)
            else:
                infos |= _endings(step)
            if self.autoreset_mode is AutoresetMode.DISABLED:
                self._waiting = step.finished
        self._show()
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def render(self) -> tuple[Any, ...]:
        return tuple(map(self._render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._close_window()


def _infos(masks: Array, rounds: Array, wars: Array, present: Array) -> dict[str, Any]:
    return {
        "action_mask": masks,
        "_action_mask": present.copy(),
        "rounds": rounds,
        "_rounds": present.copy(),
        "wars": wars,
        "_wars": present.copy(),
    }


def _endings(step: Step) -> dict[str, Any]:
    """`is_success` and `end`. Like `TimeLimit` over one env, the step limit alone adds neither."""
    size, ends = len(step.rewards), step.ends.tolist()
    if not any(ends):
        return {}
    won, present, words = np.zeros(size, bool), np.zeros(size, bool), np.empty(size, object)
    for row, end in zip(step.finished.tolist(), ends, strict=True):
        won[row], present[row], words[row] = end == WON, end, ENDS[end]
    return {"is_success": won, "_is_success": present, "end": words, "_end": present.copy()}


def _finals(step: Step) -> dict[str, Any]:
    done, last = step.terminated | step.truncated, np.empty(len(step.rewards), object)
    for row in step.finished.tolist():
        last[row] = step.observations[row].copy()
    info = _infos(step.masks * done[:, None], step.rounds * done, step.wars * done, done)
    info |= _endings(step)
    return {"final_obs": last, "_final_obs": done, "final_info": info, "_final_info": done.copy()}
