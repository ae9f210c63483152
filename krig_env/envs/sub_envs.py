"""`SubEnvs`: lets one batch pose as many single envs, whose attributes libraries get and set."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from krig_env.core.checks import check_int, is_list, short_repr
from krig_env.core.errors import KrigAttributeError, KrigValueError
from krig_env.engine import Ints
from krig_env.envs.config import SETTINGS
from krig_env.envs.core import EnvCore, opponent_players
from krig_env.envs.options import near_miss

Indices: TypeAlias = int | Sequence[int] | Ints | range | None
Batch: TypeAlias = Any  # the Gymnasium or SB3 env that holds the `SubEnvs`

SHARED = (*SETTINGS, "np_random", "metadata")  # all the envs have one value of each
READ_ONLY = ("core", "num_envs", "spec", "observation_space", "action_space")
BATCH_KEYWORDS = (
    "num_envs",
    "vectorization_mode",
    "autoreset_mode",
    "max_episode_steps",
    "num_threads",
)
METHODS = ("action_masks", "advise", "get_state", "get_view", "render", "set_opponent", "suggest")


class SubEnvs:
    """Does the work of `get_attr`, `set_attr` and `call`. There is an env for each agent.

    Each method is given the batch. Holding it would make a cycle, and a large batch that is
    dropped would then keep its memory until the garbage collector runs.

    Args:
        core: The batch's games.
        id: The id that an env's `spec` names, if the batch has no `spec` of its own.
    """

    def __init__(self, core: EnvCore, id: str = "Krig-v0") -> None:
        self._core = core
        self._id = id
        self._size = len(core.games) * core.games.num_agents
        # By name and row, the values that users have set in some envs only.
        self._own_values: dict[str, dict[int, object]] = {}

    def rows(self, indices: Any = None) -> Ints:
        """Return the rows that some `Indices` stand for. None is all of them."""
        size = self._size
        if indices is None:
            return np.arange(size)
        if not (is_list(indices) or isinstance(indices, Iterator | Set)):
            indices = [indices]
        rows = [check_int("an index", index, -size, size - 1) % size for index in indices]
        return np.array(rows, np.int64)

    def _games_of(self, rows: Ints) -> Ints:
        return rows // self._core.games.num_agents

    def get(self, batch: Batch, name: str, rows: Ints) -> list[Any]:
        """Return an attribute of the envs in some rows."""
        if name in self._own_values:
            own = self._own_values[name]
            return [own[row] if row in own else getattr(batch, name) for row in rows.tolist()]
        if name == "opponent":
            return [self._core.opponents[game] for game in self._games_of(rows)]
        if name == "np_random_seed":
            return self._core.seeder.seeds_of(self._games_of(rows))
        if name == "spec":
            return [self._spec_of_one(batch)] * len(rows)
        if name in ("observation_space", "action_space"):
            name = f"single_{name}"
        if not hasattr(batch, name):
            raise KrigAttributeError(f"the envs have no attribute {short_repr(name)}")
        return [getattr(batch, name)] * len(rows)

    def _spec_of_one(self, batch: Batch) -> EnvSpec:
        """Return what `gym.make` would record for one of these envs."""
        config = self._core.config
        spec = getattr(batch, "spec", None)
        if spec is None:
            spec = gymnasium.spec(self._id)
            keywords = config.as_keywords()
            if config.seat is not None:
                keywords["opponent"] = self._core.opponents[0]
        else:
            keywords = {
                name: value for name, value in spec.kwargs.items() if name not in BATCH_KEYWORDS
            }
        return replace(spec, kwargs=keywords, max_episode_steps=config.max_episode_steps)

    def set(self, batch: Batch, name: str, values: Sequence[Any], rows: Ints) -> None:
        """Give the envs in some rows a value each, or refuse if that could not take effect."""
        is_everywhere = len(np.unique(rows)) == self._size
        if name == "opponent":
            self._set_opponents(values, rows)
        elif name in SHARED:
            is_same = all(one is values[0] or np.array_equal(one, values[0]) for one in values)
            if not (is_everywhere and is_same):
                raise KrigValueError(f"the envs share their {name}: give all of them one value")
            setattr(batch, name, values[0])
        else:
            _check_free_name(batch, name)
            if is_everywhere and all(one is values[0] for one in values):
                self._own_values.pop(name, None)
                setattr(batch, name, values[0])
            else:
                own = self._own_values.setdefault(name, {})
                own.update(zip(rows.tolist(), values, strict=True))

    def _set_opponents(self, opponents: Sequence[Any], rows: Ints) -> None:
        """Seat each distinct opponent in its rows. If one is refused, none is seated."""
        places: dict[int, list[int]] = {}
        for place, opponent in enumerate(opponents):
            places.setdefault(id(opponent), []).append(place)
        for group in places.values():
            opponent_players(self._core.config, opponents[group[0]])
        for group in places.values():
            self._core.set_opponent(opponents[group[0]], rows[group])

    def call(
        self, batch: Batch, name: str, rows: Ints, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> list[Any]:
        """Return what a method of the single env would give in each of some rows."""
        if name not in METHODS:
            raise KrigAttributeError(f"a batch has {', '.join(METHODS)}; not {short_repr(name)}")
        if name == "render":
            return [self._core.render(game, batch.metadata) for game in self._games_of(rows)]
        if name == "get_state":
            return [self._core.state(game) for game in self._games_of(rows)]
        if name == "set_opponent":
            batch.set_opponent(*args, indices=rows, **kwargs)
            return [None] * len(rows)
        answers = getattr(batch, name)(*args, **kwargs)
        if name == "suggest":
            return answers[rows].tolist()
        return [answers[row] for row in rows]


def _check_free_name(batch: Batch, name: str) -> None:
    """Refuse to keep a user's own attribute under a name that is ours, or nearly so."""
    if hasattr(type(batch), name) or name in READ_ONLY or name.startswith("_"):
        raise KrigAttributeError(f"{name} cannot be set")
    meant = near_miss(name, ("opponent", "render_mode"))
    if meant is not None:
        raise KrigAttributeError(
            f"setting {short_repr(name)} would do nothing: did you mean {meant}?"
        )
