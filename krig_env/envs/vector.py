"""The native Gymnasium vector environment."""

from typing import Any, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from krig_env.core.checks import is_list, one_of
from krig_env.core.errors import KrigValueError
from krig_env.engine import ENDS, WON, Bools, Floats, Ints, Step
from krig_env.envs.adapter import Adapter, metadata
from krig_env.envs.batch import Envs
from krig_env.envs.keywords import EnvKeywords
from krig_env.envs.seats import position_of
from krig_env.envs.seeding import Seeds
from krig_env.policies.contract import Policies
from krig_env.search.worlds import forked

Infos = dict[str, Any]
_WORDS = np.array(ENDS, object)


class KrigVectorEnv(Envs, VectorEnv):
    """`num_envs` copies of `KrigEnv`, equal to `SyncVectorEnv` over them step for step.

    It takes the keywords of `KrigEnv`, `autoreset_mode`, and `max_episode_steps` in layers.
    """

    metadata = metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        opponent: Policies = "top",
        max_episode_steps: int | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        others = "opponent", "autoreset_mode"
        self._set_up_batch(num_envs, keywords, others, False, max_episode_steps, position_of)
        self._note_spec("Krig-v0", keywords, opponent)
        self.metadata["autoreset_mode"] = self._autoreset = AutoresetMode(autoreset_mode)
        self.num_envs = len(self._games)
        self.set_opponent(opponent)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._waiting: Ints = np.empty(0, np.int64)  # finished rows, where autoreset is disabled

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """It is fixed, since wrappers read it once."""
        return self._autoreset

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, Infos]:
        chosen = self._reset(seed, options)
        self._waiting = self._waiting[~chosen[self._waiting]]
        observations, masks = self._games.observe(self._own_seat)
        rounds, wars, ends = np.zeros((3, self.num_envs), np.int64)
        return observations, self._infos(masks * chosen[:, None], rounds, wars, ends, chosen)

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, Infos]:
        if len(self._waiting):
            raise ResetNeeded(
                f"autoreset is disabled and game {self._waiting[0]} has ended: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        step, finals = self._step(actions, (self.num_envs,)), {}
        if step.ended and self._autoreset is AutoresetMode.SAME_STEP:
            finals = self._finals(step)
            self._restart(step, np.flatnonzero(~step.active))
        elif step.ended and self._autoreset is AutoresetMode.DISABLED:
            self._waiting = np.flatnonzero(~step.active)
        ends = step.ends if step.ended or self._numeric else None
        infos = self._infos(step.masks, step.rounds, step.wars, ends, self._everyone)
        infos.update(finals)
        self._show()
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def _infos(
        self, masks: Ints, rounds: Ints, wars: Ints, ends: Ints | None, present: Bools
    ) -> Infos:
        """`_info` for all envs. As under `TimeLimit`, the step limit alone is no ending."""
        infos: Infos = {
            "action_mask": masks,
            "_action_mask": present.copy(),
            "rounds": rounds,
            "_rounds": present.copy(),
            "wars": wars,
            "_wars": present.copy(),
        }
        if ends is None:
            return infos
        if self._numeric:
            infos |= {"is_success": ends == WON, "_is_success": present.copy()}
            infos |= {"outcome": ends.astype(np.int64), "_outcome": present.copy()}
        elif len(rows := (over := ends.astype(bool)).nonzero()[0]):
            words = np.empty(len(ends), object)
            words[rows] = _WORDS[ends[rows]]
            infos |= {"is_success": ends == WON, "_is_success": over, "end": words}
            infos["_end"] = over.copy()
        return infos

    def _finals(self, step: Step) -> Infos:
        done, last = ~step.active, np.empty(self.num_envs, object)
        for row in np.flatnonzero(done).tolist():
            last[row] = step.observations[row].copy()
        masks = step.masks * done[:, None]
        info = self._infos(masks, step.rounds * done, step.wars * done, step.ends, done)
        finals = {"final_obs": last, "final_info": info}
        return finals | {f"_{name}": done.copy() for name in finals}

    def _take_over(self, source: Adapter, seed: int) -> None:
        """Become redealt copies of the game in `source`."""
        self._games.replace_contents(forked(source._games, self._own_seat, self.num_envs, seed))
        self._use(source._seating.copied(self._games, np.zeros(self.num_envs, int)))
        self._seating.clear_memories()
        self._opponents = source._opponents * self.num_envs
        self._seed(seed)
        self._new_series, self._dealt = False, True

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's attribute, or what its method returns."""
        values = self._get_each(name, rows := self._rows(None))
        is_method = callable(getattr(type(self), name, None))
        return tuple(self._call_each(name, rows, *args, **kwargs) if is_method else values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute to one value for all envs, or to one for each."""
        values = [*values] if is_list(values) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise KrigValueError(f"give one value or {self.num_envs} for {name}, not {len(values)}")
        self._set_each(name, values, self._rows(None))

    close = VectorEnv.close  # which notes that it is closed

    def close_extras(self, **_: Any) -> None:
        Adapter.close(self)
