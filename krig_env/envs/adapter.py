"""What every environment shares: its keywords, spaces, seeding and rendering."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from krig_env.checks import brief, one_of, require, seed_or_random, true_or_false
from krig_env.engine.games import Games
from krig_env.engine.observe import fields
from krig_env.engine.setup import Policy, check_policies
from krig_env.engine.state import ENDS, WON, Array
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.policies.names import resolve
from krig_env.rules import Deal, check_deal, rules_from
from krig_env.view.text import describe

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 2
KEYWORDS = "opponent (not in PettingZoo), observation, reward, gamma, deal, render_mode, reveal, "
NOT_RUNNING = "no game is in progress: call reset() first, and again when an episode has ended"


def metadata() -> dict[str, Any]:
    return {"render_modes": [*RENDER_MODES], "render_fps": RENDER_FPS}


def last_info(end: int) -> dict[str, Any]:
    """What an episode's last step adds to `info`."""
    return {"is_success": end == WON, "end": ENDS[end]}


class Adapter:
    """A batch of games behind an environment."""

    render_mode: str | None
    reveal: bool
    _games: Games
    _dealt: bool

    def _set_up(
        self,
        size: int,
        /,
        *,
        observation: str = "table",
        reward: str = "win",
        gamma: float = 0.999,
        deal: Deal | None = None,
        render_mode: str | None = None,
        reveal: bool = False,
        **rules: Any,
    ) -> None:
        self.rules = rules_from(rules, KEYWORDS)
        deal = None if deal is None else check_deal(self.rules, deal, from_deck=True)
        if not isinstance(gamma, Real) or isinstance(gamma, bool) or not 0 <= float(gamma) <= 1:
            raise KrigValueError(f"gamma must be a number from 0 to 1, not {brief(gamma)}")
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        self.render_mode, self.reveal = render_mode, true_or_false("reveal", reveal)
        self._games = Games(self.rules, size, deal=deal, observation=observation)
        if one_of("reward", reward, ("win", "shaped")) == "shaped":
            self._games.setup["shaped"], self._games.setup["gamma"] = True, gamma
        self.observation_fields = fields(self.rules, observation)
        self._dealt = False
        self._window: Any = None

    def _box(self, observation: str = "") -> spaces.Box:
        observation = observation or self._games.observation
        low = np.zeros(self._games.widths[observation], np.float32)
        low[fields(self.rules, observation).get("matchups", slice(0))] = -1
        return spaces.Box(low, np.ones_like(low))

    def _opponents(self, opponent: Any) -> list[Policy | None]:
        """A policy for each seat but the agent's. The path of a saved run stands for that run."""
        seats = self.rules.players - 1
        return [None, *check_policies(resolve(opponent), seats, self.rules, "opponent")]

    def _given_deal(self, options: Any, known: Sequence[str] | None = ("deal",)) -> Deal | None:
        """Check reset's options, and return their deal. With `known=None` any option passes."""
        if options is None:
            return None
        if not isinstance(options, Mapping):
            raise KrigTypeError(
                f"options must be a dict, like {{'deal': ...}}, not {brief(options)}"
            )
        for name in options if known else ():
            one_of("a reset option", name, known or ())
        deal = options.get("deal")
        return None if deal is None else check_deal(self.rules, deal, from_deck=True)

    def _deal(self, rows: Array, seeds: Sequence[int | None], deal: Deal | None) -> None:
        """Start game 0 of a row's seed; without a seed, the row's next game."""
        state = self._games.state
        old_seeds, old_numbers = state["seed"][rows].tolist(), state["number"][rows].tolist()
        games = [
            (old_seed, number + 1) if seed is None and self._dealt else (seed_or_random(seed), 0)
            for seed, old_seed, number in zip(seeds, old_seeds, old_numbers, strict=True)
        ]
        new_seeds, numbers = np.array(games, np.uint64).T
        self._games.start(rows, new_seeds, numbers, deal)
        self._dealt = True

    def _need_deal(self) -> None:
        if not self._dealt:
            raise ResetNeeded(NOT_RUNNING)

    def _info(self, row: int, mask: Array) -> dict[str, Any]:
        game = self._games.state[row]
        return {"action_mask": mask, "rounds": int(game["rounds"]), "wars": int(game["wars"])}

    def _render(self, row: int = 0) -> Any:
        if self.render_mode is None:
            return None
        self._need_deal()
        scene = self._games.scene(row, reveal=self.reveal)
        if self.render_mode == "ansi":
            return describe(scene)
        require("PIL", "view")
        from krig_env.view.picture import paint

        if self.render_mode == "rgb_array":
            return np.array(paint(scene))
        if row == 0:  # a batch has one window
            require("pygame", "view")
            from krig_env.view.window import Window

            self._window = self._window or Window(RENDER_FPS)
            self._window.show(paint(scene))
        return None

    def _show(self) -> None:
        if self.render_mode == "human":
            self._render()

    def _close_window(self) -> None:
        if getattr(self, "_window", None) is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_window": None}
