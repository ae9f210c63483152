"""`Renderer`: an env's games as text, as pictures or in a window."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from krig_env.core.checks import one_of, require
from krig_env.core.scene import Scene
from krig_env.engine import Games

if TYPE_CHECKING:
    from PIL.Image import Image

    from krig_env.view.window import Window

RENDER_MODES = ("human", "ansi", "rgb_array")
RENDER_FPS = 2
Frame: TypeAlias = str | NDArray[np.uint8] | None


def render_metadata() -> dict[str, Any]:
    """Return a new dict of what an env's `metadata` says about rendering."""
    return {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}


def check_render_mode(mode: object) -> str | None:
    """Return a checked `render_mode`."""
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


class Renderer:
    """Draws games as their first agent may see them.

    Args:
        games: The games.
        mode: One of `RENDER_MODES`, or None.
        reveal: Whether every card is shown.
    """

    def __init__(self, games: Games, mode: str | None, reveal: bool) -> None:
        self.games = games
        self.mode = mode
        self.reveal = reveal
        self.window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens its own window."""
        return {**vars(self), "window": None}

    def scene(self, row: int = 0) -> Scene:
        """Return a game with the agents' hands in the order that their actions use."""
        games = self.games
        scene = games.scene(row, seat=games.agents[0], reveal=self.reveal)
        if not games.obs_spec.sort_hand:
            return scene
        seats = list(scene.seats)
        for agent in games.agents:
            hand = sorted(seats[agent].hand, key=lambda card: card or 0)
            seats[agent] = replace(seats[agent], hand=tuple(hand))
        return replace(scene, seats=tuple(seats))

    def draw(self, row: int, metadata: Mapping[str, Any]) -> Frame:
        """Draw one game in the current mode.

        Args:
            row: Which game. A batch has one window, which shows game 0 only.
            metadata: The env's, whose "render_fps" paces the window.

        Returns:
            Text for "ansi", a picture for "rgb_array", and otherwise None.
        """
        if self.mode == "ansi":
            from krig_env.view.text import describe

            return describe(self.scene(row))
        if self.mode == "rgb_array":
            return np.array(self._picture(row))
        if self.mode == "human" and row == 0:
            self._show(self._picture(row), metadata.get("render_fps", RENDER_FPS))
        return None

    def html(self) -> str | None:
        """Return the first game for a notebook."""
        from krig_env.view.notebook import scene_html

        return scene_html(self.scene())

    def close(self) -> None:
        """Close the window, if one is open."""
        if self.window is not None:
            self.window.close()
            self.window = None

    def _picture(self, row: int) -> "Image":
        require("PIL", "view")
        from krig_env.view.picture import paint

        return paint(self.scene(row))

    def _show(self, picture: "Image", fps: int) -> None:
        require("pygame", "view")
        from krig_env.view.window import Window

        if self.window is None:
            self.window = Window(fps)
        self.window.fps = fps
        self.window.show(picture)
