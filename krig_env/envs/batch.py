"""Many games stepped in one compiled call: the core of the vector, seats and SB3 envs."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, Space

from krig_env.advice.adviser import Advice
from krig_env.core.checks import check_int, check_int_array, is_list, short_repr
from krig_env.core.errors import KrigAttributeError, KrigTypeError, KrigValueError
from krig_env.engine import MAX_GAMES, Bools, Ints, PositionMaker, Step
from krig_env.envs.adapter import Adapter
from krig_env.envs.keywords import SETTINGS, near_miss
from krig_env.envs.seeding import Seeds
from krig_env.policies.contract import Policies, Policy

Indices = int | Sequence[int] | Ints | range | None
FIXED = ("num_envs", "spec", "observation_space", "action_space", "observation_fields")
RESET_OPTIONS = ("deal", "reset_mask")


class Batch(Adapter):
    num_envs: int
    single_observation_space: Space[Any]
    single_action_space: Space[Any]

    def _set_up_batch(
        self,
        games: int,
        keywords: Mapping[str, Any],
        others: tuple[str, ...],
        every_seat: bool,
        max_episode_steps: int | None,
        make_position: PositionMaker,
    ) -> None:
        no_limit = isinstance(max_episode_steps, int | np.integer) and max_episode_steps == -1
        limit = None if no_limit else max_episode_steps
        limit = None if limit is None else check_int("max_episode_steps", limit, 1, 2**62)
        size = check_int("num_envs", games, 1, MAX_GAMES)
        self._set_up(
            size,
            keywords,
            (*others, "max_episode_steps"),
            every_seat,
            limit,
            make_position=make_position,
        )
        self.single_observation_space = self._box()
        self.single_action_space = Discrete(self.rules.slots)

    def _reset(self, seed: Seeds, options: Mapping[str, Any] | None) -> Bools:
        """Deal all games, or those of `reset_mask`. Returns which."""
        deal, size = self._given_deal(options, RESET_OPTIONS), len(self._games)
        chosen = (options or {}).get("reset_mask", np.ones(size, bool))
        if not is_list(chosen) or (chosen := np.array(chosen)).dtype != bool:
            raise KrigTypeError(f"reset_mask must be an array of bools, not {short_repr(chosen)}")
        if chosen.shape != (size,) or not chosen.any():
            raise KrigValueError(f"reset_mask must have shape ({size},) and a True in it")
        if not chosen.all():
            self._need_deal()
        self._deal(seed, deal, np.flatnonzero(chosen))
        self._show()
        return chosen

    def render(self) -> Any:
        return tuple(map(self._render, range(len(self._games))))

    def _step(self, actions: object, shape: tuple[int, ...]) -> Step:
        self._need_deal()
        return self._stepper.step(
            check_int_array("actions must be a slot for each agent", actions, shape)
        )

    def _restart(self, step: Step, rows: Ints) -> None:
        """Start the next game in these rows, and put its opening into `step`."""
        games = self._games
        games.start(games.read("seed", rows), games.read("number", rows) + np.uint64(1), rows)
        agents = (rows[:, None] * games.num_agents + np.arange(games.num_agents)).ravel()
        step.observations[agents], step.masks[agents] = self._observe(rows)
        step.rounds[rows] = step.wars[rows] = step.ends[agents] = 0


class Envs(Batch):
    """A batch that poses as `num_envs` single envs, whose attributes libraries get and set."""

    _extras: dict[str, dict[int, object]]  # what users have set that means nothing to us

    def set_opponent(self, opponent: Policies, indices: Indices = None) -> None:
        """Change the other seats' policies from the next step on, in all games or in `indices`."""
        self._seat(opponent, None if indices is None else self._rows(indices))

    def suggest(self, policy: Policy) -> Ints:
        """The action that a policy would take now in each env."""
        return self._suggest(policy).ravel()

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Each action's probability and value, with a row for each env."""
        return self._advise(adviser)[np.divmod(np.arange(self.num_envs), self._games.num_agents)]

    def action_masks(self) -> Bools:
        """Which slots hold a card to lay, in each env."""
        return self._masks()

    def _rows(self, indices: Any) -> Ints:
        size = self.num_envs
        if indices is None:
            return np.arange(size)
        listed = indices if is_list(indices) or isinstance(indices, Iterator | Set) else [indices]
        return np.array(
            [check_int("an index", i, -size, size - 1) % size for i in listed], np.int64
        )

    def _spec_of_one(self) -> EnvSpec:
        """What `gym.make` would record for one of these envs."""
        spec = vars(self).get("spec") or self._made_as
        skipped = ("num_envs", "vectorization_mode", "autoreset_mode", "max_episode_steps")
        keywords = {name: value for name, value in spec.kwargs.items() if name not in skipped}
        return replace(spec, kwargs=keywords, max_episode_steps=self._values["max_episode_steps"])

    def _note_spec(self, id: str, keywords: Mapping[str, Any], opponent: object) -> None:
        given = (
            {}
            if isinstance(opponent, str) and opponent in ("top", "self")
            else {"opponent": opponent}
        )
        self._made_as, self._extras = replace(gymnasium.spec(id), kwargs={**keywords, **given}), {}

    def _get_each(self, name: str, rows: Ints) -> list[Any]:
        games = (rows // self._games.num_agents).tolist()
        if own := self._extras.get(name):
            return [own[row] if row in own else getattr(self, name) for row in rows.tolist()]
        if name == "opponent":
            return [self._opponents[game] for game in games]
        if name == "np_random_seed":
            if not self._new_series:
                return self._games.read("seed", np.array(games, int)).tolist()
            return [self.np_random_seed + game * (self.np_random_seed >= 0) for game in games]
        if name == "spec":
            return [self._spec_of_one()] * len(rows)
        name = f"single_{name}" if name in ("observation_space", "action_space") else name
        if not hasattr(self, name):
            raise KrigAttributeError(f"the envs have no attribute {short_repr(name)}")
        return [getattr(self, name)] * len(rows)

    def _set_each(self, name: str, values: Sequence[Any], rows: Ints) -> None:
        if name == "opponent":
            groups: dict[int, list[int]] = {}
            for i, value in enumerate(values):
                groups.setdefault(id(value), []).append(i)
            for group in groups.values():  # check them all before any is seated
                self._seat(values[group[0]], rows[:0])
            for group in groups.values():
                self._seat(values[group[0]], rows[group])
        elif name in (*SETTINGS, "np_random", "metadata"):
            same = all(value is values[0] or np.array_equal(value, values[0]) for value in values)
            if len({*rows.tolist()}) != self.num_envs or not same:
                raise KrigValueError(f"the envs share their {name}: give all of them one value")
            setattr(self, name, values[0])
        elif hasattr(type(self), name) or name in FIXED or name.startswith("_"):
            raise KrigAttributeError(f"{name} cannot be set")
        elif meant := near_miss(name, ("opponent", "render_mode")):
            raise KrigAttributeError(
                f"setting {short_repr(name)} would do nothing: did you mean {meant}?"
            )
        else:
            self._extras.setdefault(name, {}).update(zip(rows.tolist(), values, strict=True))
            if len(rows) == self.num_envs and all(value is values[0] for value in values):
                del self._extras[name]
                setattr(self, name, values[0])

    def _call_each(self, name: str, rows: Ints, *args: Any, **more: Any) -> list[Any]:
        if name == "action_masks":
            return [*self.action_masks(*args, **more)[rows]]
        if name == "suggest":
            return self.suggest(*args, **more)[rows].tolist()
        if name == "advise":
            return [*map(self.advise(*args, **more).__getitem__, rows)]
        if name == "render":
            return [self._render(row // self._games.num_agents) for row in rows]
        if name == "set_opponent":
            more["indices"] = rows
            self.set_opponent(*args, **more)
            return [None] * len(rows)
        raise KrigAttributeError(
            f"a batch has action_masks, advise, render, set_opponent and suggest, not {short_repr(name)}"
        )
