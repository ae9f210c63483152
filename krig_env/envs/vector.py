"""`KrigVectorEnv`: the native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from krig_env.core.checks import is_list, one_of
from krig_env.core.errors import KrigValueError
from krig_env.core.game_state import GameState
from krig_env.engine import ENDS, WON, Bools, Floats, Ints, Step
from krig_env.envs.attributes import EnvAttributes
from krig_env.envs.config import EnvConfig, EnvKeywords
from krig_env.envs.core import EnvCore
from krig_env.envs.rendering import render_metadata
from krig_env.envs.seeding import Seeds
from krig_env.envs.sub_envs import Indices, SubEnvs

if TYPE_CHECKING:
    from krig_env.envs.series import Series
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policies, Policy
    from krig_env.policies.view import View

Infos: TypeAlias = dict[str, Any]
OWN_KEYWORDS = ("opponent", "seat", "autoreset_mode", "max_episode_steps", "num_threads")
END_WORDS = np.array(ENDS, object)
NO_ROWS = np.empty(0, np.int64)


def check_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """Return a mode of autoreset that may be given by its value."""
    if not isinstance(mode, AutoresetMode):
        one_of("autoreset_mode", mode, [known.value for known in AutoresetMode])
    return AutoresetMode(mode)


class KrigVectorEnv(EnvAttributes, VectorEnv):
    """Many games of War in one compiled call. It equals `SyncVectorEnv` of `KrigEnv` step for step.

    Make it with `gymnasium.make_vec(id, num_envs, ...)`.

    Args:
        num_envs: The number of games.
        autoreset_mode: When a game that has ended is dealt anew, as in Gymnasium.
        opponent: Who plays the other seats, as in `KrigEnv`. A function is called once in each
            step, for all its games.
        seat: The agent's seat.
        max_episode_steps: The number of steps after which an episode is truncated.
        num_threads: How many threads share a step. The results are the same for any number.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        core: Games in progress, as `KrigEnv.fork` makes them. They come with all their settings.
        **keywords: The other keywords of `KrigEnv`.
    """

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        opponent: Policies = "top",
        seat: int = 0,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        series: Series | None = None,
        core: EnvCore | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        self._autoreset_mode = check_autoreset_mode(autoreset_mode)
        if core is None:
            config = EnvConfig.checked(
                keywords,
                OWN_KEYWORDS,
                seat=seat,
                max_episode_steps=max_episode_steps,
                num_threads=num_threads,
            )
            core = EnvCore.undealt(config, num_envs, opponent, series)
        self.core = core
        self.num_envs = len(core.games) * core.games.num_agents
        self.metadata = render_metadata() | type(self).metadata
        self.metadata["autoreset_mode"] = self._autoreset_mode
        self.single_observation_space = core.config.observation_space()
        self.single_action_space = core.config.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._sub_envs = SubEnvs(core)
        self._everyone = np.ones(self.num_envs, bool)
        self._waiting = NO_ROWS  # the games that have ended, if autoreset is disabled

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When a game that has ended is dealt anew. It is fixed, since wrappers read it once."""
        return self._autoreset_mode

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, Infos]:
        """Deal the games.

        Args:
            seed: Game i gets `seed + i`, or the i-th seed of a list. With None each deals its next.
            options: "reset_mask" says which games to deal, and "deal" gives their piles.

        Returns:
            The observations and `info`.
        """
        chosen = self._deal(seed, options)
        if self.render_mode == "human":
            self.core.render(0, self.metadata)
        observations, masks = self.core.observe()
        rounds, wars, ends = np.zeros((3, self.num_envs), np.int64)
        return observations, self._infos(masks * chosen[:, None], rounds, wars, ends, chosen)

    def _deal(self, seed: Seeds, options: Mapping[str, Any] | None) -> Bools:
        """Deal the games of a reset, and return which they are."""
        chosen = self.core.reset_batch(seed, options)
        self._stop_waiting(chosen)
        return chosen

    def _stop_waiting(self, chosen: Bools) -> None:
        if len(self._waiting):
            self._waiting = self._waiting[~chosen[self._waiting]]

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, Bools, Bools, Infos]:
        """Lay one card in every game.

        Args:
            actions: A slot for each game.

        Returns:
            The observations, the rewards, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: Before the first reset, or if a game has ended and autoreset is disabled.
            KrigValueError: If an action is not in the action space. No card has then moved.
        """
        core = self.core
        step = self._step(actions)
        finals = self._end_episodes(step) if step.ended else None
        ends = step.ends if step.ended else None
        infos = self._infos(step.masks, step.rounds, step.wars, ends, self._everyone)
        if finals:
            infos.update(finals)
        if core.renderer.mode == "human":
            core.render(0, self.metadata)
        return step.observations, step.rewards, step.terminated, step.truncated, infos

    def _step(self, actions: object) -> Step:
        """Step the core, unless a game waits for its reset."""
        if len(self._waiting):
            raise ResetNeeded(
                f"autoreset is disabled and game {self._waiting[0]} has ended: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        return self.core.step(actions, (self.num_envs,))

    def _end_episodes(self, step: Step) -> Infos | None:
        """See to the games that have just ended. Return what that adds to `info`."""
        if self._autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._finals(step)
            self.core.restarted(step, ~step.active)
            return finals
        if self._autoreset_mode is AutoresetMode.DISABLED:
            self._waiting = np.flatnonzero(~step.active)
        return None

    def _finals(self, step: Step) -> Infos:
        """Return the last observations and `info` of the episodes that have just ended."""
        done = ~step.active
        observations = np.empty(self.num_envs, object)
        for row in np.flatnonzero(done).tolist():
            observations[row] = step.observations[row].copy()
        masks = step.masks * done[:, None]
        return {
            "final_obs": observations,
            "final_info": self._infos(masks, step.rounds * done, step.wars * done, step.ends, done),
            "_final_obs": done.copy(),
            "_final_info": done.copy(),
        }

    def _infos(
        self, masks: Ints, rounds: Ints, wars: Ints, ends: Ints | None, present: Bools
    ) -> Infos:
        """Return the `info` of the envs that are `present`, batched as Gymnasium does it.

        `ends` is None if all are playing. As under `TimeLimit`, the step limit alone is no ending.
        """
        size = self.num_envs
        infos: Infos = {
            "action_mask": masks,
            "_action_mask": present.copy(),
            "rounds": rounds,
            "_rounds": present.copy(),
            "wars": wars,
            "_wars": present.copy(),
            "is_success": np.zeros(size, bool) if ends is None else ends == WON,
            "_is_success": present.copy(),
        }
        if self.core.config.numeric_info:
            infos["outcome"] = np.zeros(size, np.int64) if ends is None else ends.astype(np.int64)
            infos["_outcome"] = present.copy()
        elif ends is not None:
            is_over = ends.astype(bool)
            (rows,) = is_over.nonzero()
            if len(rows):
                infos["end"] = np.empty(size, object)
                infos["end"][rows] = END_WORDS[ends[rows]]
                infos["_end"] = is_over
        return infos

    def action_masks(self) -> Bools:
        """Return which slots hold a card to lay, with a row for each game."""
        return self.core.action_masks()

    def get_state(self) -> tuple[GameState, ...]:
        """Return each game in real cards, the hidden ones too. Never show them to a policy."""
        return self.core.states()

    def get_view(self) -> tuple[View, ...]:
        """Return what the agent sees and remembers in each game."""
        return self.core.views()

    def suggest(self, policy: Policy) -> Ints:
        """Ask a policy what it would do in the agent's place. Asking changes nothing.

        Args:
            policy: Any policy but one with `state_size`, which must follow a game from its deal.

        Returns:
            Its action in each game.
        """
        return self.core.suggest(policy).ravel()

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Rate each action, from what the agent can know. Asking changes nothing.

        Args:
            adviser: The policy that rates them; by default the strongest for these rules.

        Returns:
            Each action's probability and value, with a row for each game.
        """
        return self.core.advice_by_row(adviser)

    def set_opponent(self, opponent: Policies, indices: Indices = None) -> None:
        """Change who plays the other seats, from the next step on.

        Args:
            opponent: One policy for all of them, or a list with one for each.
            indices: In which games; by default in all.
        """
        self.core.set_opponent(opponent, self._sub_envs.rows(indices))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each env, or read an attribute, as `SyncVectorEnv` does.

        Args:
            name: The method or the attribute.
            *args: For the method.
            **kwargs: For the method.

        Returns:
            Each env's answer.
        """
        rows = self._sub_envs.rows()
        if callable(getattr(type(self), name, None)):
            return tuple(self._sub_envs.call(self, name, rows, args, kwargs))
        return tuple(self._sub_envs.get(self, name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return each env's value of the attribute `name`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. Of their keywords, only `opponent` may differ among them.

        Args:
            name: The attribute.
            values: One value for all envs, or a list with one for each.
        """
        values = list(values) if is_list(values) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise KrigValueError(f"give one value or {self.num_envs} for {name}, not {len(values)}")
        self._sub_envs.set(self, name, values, self._sub_envs.rows())

    def render(self) -> tuple[Any, ...]:
        """Return each game as text or as a picture, or show the first in a window."""
        return tuple(self.core.render(row, self.metadata) for row in range(len(self.core.games)))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window and end the threads. `close` calls this."""
        if hasattr(self, "core"):  # Gymnasium 1.1 also closes an env whose constructor has failed
            self.core.close()
