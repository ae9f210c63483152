"""What every environment shares: its keywords as attributes, its `info`, and rendering."""

from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from krig_env.advice.adviser import Advice, Adviser
from krig_env.core.checks import require, true_or_false
from krig_env.core.errors import KrigAttributeError, KrigValueError
from krig_env.core.rules import Piles, Rules, check_deal
from krig_env.core.scene import Scene
from krig_env.engine import (
    ENDS,
    WON,
    Bools,
    Games,
    Ints,
    ObservationSpec,
    PositionMaker,
    Seating,
    Stepper,
    fields,
    lows,
)
from krig_env.envs.keywords import RENDER_MODES, SETTINGS, check_mode, check_options, checked
from krig_env.envs.seeding import Seeded
from krig_env.policies.contract import Policy, player_for, players_for
from krig_env.view.notebook import scene_html
from krig_env.view.text import describe

if TYPE_CHECKING:
    from krig_env.view.window import Window

RENDER_FPS = 2
NOT_RUNNING = "no game is in progress: call reset() first, and again when an episode has ended"


def metadata() -> dict[str, Any]:
    return {"render_modes": [*RENDER_MODES], "render_fps": RENDER_FPS}


class Adapter(Seeded):
    """A batch of games behind an environment. Setting a keyword takes effect, or is refused."""

    metadata: dict[str, Any]
    rules: Rules
    obs_spec: ObservationSpec
    observation_fields: dict[str, slice]
    _window: "Window | None" = None
    _own_seat = 0  # another only in an env from `env_at`

    def _set_up(
        self,
        size: int,
        keywords: Mapping[str, Any],
        others: tuple[str, ...] = (),
        every_seat: bool = False,
        max_episode_steps: int | None = None,
        *,
        make_position: PositionMaker,
    ) -> None:
        """`others` are the env's own keywords. Unless `every_seat` is an agent, `_own_seat` is."""
        rules, values = checked(keywords, others)
        self._games = Games(
            rules,
            size,
            deal=values["deal"],
            agents=range(rules.players)
            if every_seat
            else range(self._own_seat, self._own_seat + 1),
            obs_spec=(obs_spec := ObservationSpec(values["observation"], values["sort_hand"])),
            gamma=values["gamma"] if values["reward"] == "shaped" else None,
            max_layers=max_episode_steps or 0,
        )
        self._use(Seating(self._games, make_position))
        self._values: dict[str, Any] = values | {"rules": rules, "obs_spec": obs_spec}
        self._values["max_episode_steps"] = max_episode_steps
        self._numeric, self._mode = values["numeric_info"], values["render_mode"]
        self._opponents: list[Any] = ["self"] * size
        self.observation_fields = fields(rules, obs_spec.observation)
        self.metadata = metadata() | getattr(type(self), "metadata", {})

    def _use(self, seating: Seating) -> None:
        self._games = seating.games
        self._seating = seating
        self._stepper = Stepper(seating)

    @classmethod
    def _seated_at(cls, seat: int, *arguments: Any, **keywords: Any) -> Self:
        (env := cls.__new__(cls))._own_seat = seat
        env.__init__(*arguments, **keywords)  # type: ignore[misc]
        return env

    @property
    def render_mode(self) -> str | None:
        return self._mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._mode = check_mode(mode)

    @property
    def reveal(self) -> bool:
        return self._values["reveal"]

    @reveal.setter
    def reveal(self, reveal: bool) -> None:
        self._values["reveal"] = true_or_false("reveal", reveal)

    @property
    def opponent(self) -> Any:
        """Who plays the other seats; in a batch, those of its first game."""
        return self._opponents[0]

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self._seat(opponent)

    def _seat(self, opponent: Any, rows: Ints | None = None) -> None:
        games = self._games
        if games.num_agents > 1:
            raise KrigValueError("every seat of this env is an agent, so it takes no opponent")
        players = players_for(
            opponent, games.rules.players - 1, games.rules, "opponent", games.obs_spec
        )
        self._seating.assign(players, rows)
        if rows is None:
            self._opponents = [opponent] * len(games)
        for row in () if rows is None else rows.tolist():
            self._opponents[row] = opponent

    def _box(self, observation: str = "") -> spaces.Space[Any]:
        low = lows(self.rules, observation or self.obs_spec.observation)
        return spaces.Box(low, np.ones_like(low))

    def _given_deal(self, options: object, ours: tuple[str, ...] = ("deal",)) -> Piles | None:
        """Check reset's options, and return their deal."""
        deal = check_options(options, ours).get("deal")
        return None if deal is None else check_deal(self.rules, deal, from_deck=True)

    def _need_deal(self) -> None:
        if not self._dealt:
            raise ResetNeeded(NOT_RUNNING)

    def _observe(
        self, rows: Ints | None = None, obs_spec: ObservationSpec | None = None
    ) -> tuple[Any, Ints]:
        """Observations and masks, with a row for each agent of each game."""
        self._need_deal()
        seen = [self._games.observe(seat, obs_spec, rows) for seat in self._games.agents]
        observations, masks = (np.stack(part, 1) for part in zip(*seen, strict=True))
        return observations.reshape(-1, observations.shape[2]), masks.reshape(-1, masks.shape[2])

    def _masks(self) -> Bools:
        return self._observe(obs_spec=ObservationSpec())[1].view(bool)

    def _suggest(self, policy: Policy) -> Ints:
        self._need_deal()
        return self._seating.suggest(player_for(policy, self.rules, obs_spec=self.obs_spec))

    def _advise(self, adviser: Policy | None) -> Advice:
        """With the axes (games, agents, slots)."""
        self._need_deal()
        ask = Adviser(adviser, self.rules)
        each = [
            astuple(ask(self._games, seat, self.obs_spec.sort_hand)) for seat in self._games.agents
        ]
        return Advice(*(np.stack(part, 1) for part in zip(*each, strict=True)))

    def _info(self, mask: Ints, rounds: int = 0, wars: int = 0, end: int = 0) -> dict[str, Any]:
        info = {"action_mask": mask, "rounds": rounds, "wars": wars}
        if self._numeric:
            info["is_success"], info["outcome"] = end == WON, end
        elif end:
            info["is_success"], info["end"] = end == WON, ENDS[end]
        return info

    def _scene(self, row: int = 0) -> Scene:
        """A game with the agents' hands in the order that their actions use."""
        scene = self._games.scene(row, seat=self._own_seat, reveal=self.reveal)
        seats = [*scene.seats]
        for i in self._games.agents if self.obs_spec.sort_hand else ():
            seats[i] = replace(seats[i], hand=tuple(sorted(seats[i].hand, key=lambda c: c or 0)))
        return replace(scene, seats=tuple(seats))

    def _render(self, row: int = 0) -> Any:
        if self._mode is None:
            return None
        self._need_deal()
        scene = self._scene(row)
        if self._mode == "ansi":
            return describe(scene)
        require("PIL", "view")
        from krig_env.view.picture import paint

        if self._mode == "rgb_array":
            return np.array(paint(scene))
        if row == 0:  # a batch has one window
            require("pygame", "view")
            from krig_env.view.window import Window

            self._window = self._window or Window(RENDER_FPS)
            self._window.fps = self.metadata.get("render_fps", RENDER_FPS)
            self._window.show(paint(scene))
        return None

    def _repr_html_(self) -> str | None:
        """In a notebook, the first game's picture."""
        return scene_html(self._scene()) if self._dealt else None

    def _show(self) -> None:
        if self._mode == "human":
            self._render()

    def render(self) -> Any:
        return self._render()

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays may be read-only, as Ray's are."""
        vars(self).update(
            {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in state.items()}
        )


def _fixed(name: str) -> property:
    def refuse(env: Adapter, value: object) -> None:
        if name in vars(env).get("_values", ()) and repr(value) == repr(env._values[name]):
            return
        raise KrigAttributeError(
            f"{name} is fixed when an env is made: make a new env to change it"
        )

    return property(lambda env: env._values[name], refuse)


for _name in SETTINGS:
    if not hasattr(Adapter, _name):
        setattr(Adapter, _name, _fixed(_name))
