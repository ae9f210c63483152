"""The window of `render_mode="human"`, and the one in which people play."""

import os
import time
from collections.abc import Sequence

from PIL import Image

from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Rules
from krig_env.core.scene import Scene
from krig_env.view.picture import PICTURE_WIDTH, paint, slot_at, text_on_table, with_caption
from krig_env.view.screen import AUTO, DELAY, GO_ON, HELP, QUIT, TIP, Tip, answers, other_keys
from krig_env.view.sprites import Point
from krig_env.view.wording import help_paragraphs, recap, seat_names

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

TITLE = "Krig"
NAMED_KEYS = {
    pygame.K_RETURN: GO_ON,
    pygame.K_KP_ENTER: GO_ON,
    pygame.K_SPACE: GO_ON,
    pygame.K_ESCAPE: QUIT,
    pygame.K_F1: HELP,
    pygame.K_h: HELP,
}
INVISIBLE_DRIVERS = ("offscreen", "dummy")
POLL_SECONDS = 0.01
PASS_BY_DELAYS = 2  # a person needs longer to see a card's result than a watcher
MOST_RECAPS = 3  # lines under the table, about scenes that went by without a question

Input = str | Point
"""A key, or the point of the picture that was clicked."""


class Window:
    """Shows an env's pictures. Once its user closes it, it shows no more.

    Args:
        fps: The most pictures to show in a second.
    """

    def __init__(self, fps: int) -> None:
        self.fps = fps
        self.closed = False
        self._clock = pygame.time.Clock()
        self._display_was_started = pygame.display.get_init()

    def show(self, picture: Image.Image) -> None:
        """Show a picture, and wait until it is time for the next."""
        if self.closed:
            return
        draw(picture)
        if _display_is_ours() and any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
        self._clock.tick(self.fps)

    def close(self) -> None:
        """Close the window, and leave pygame as it was found."""
        self.closed = True
        if _display_is_ours():
            pygame.display.quit()
        if self._display_was_started:
            pygame.display.init()


class PlayWindow:
    """A `Screen` that takes clicks and keys. Close it when the game is over.

    Args:
        rules: The rules that the help explains.
        delay: Seconds between layers that play by themselves.

    Raises:
        KrigRuntimeError: There is no display.
    """

    can_hide = True

    def __init__(self, rules: Rules, delay: float | None = None) -> None:
        _start_display()
        self.rules = rules
        self.delay = DELAY if delay is None else delay
        self._scene: Scene | None = None
        self._names: Sequence[str] | None = None
        self._keys_for: int | None = None
        self._table = text_on_table(rules.players, [])
        self._recaps: list[str] = []

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        """Paint a scene. It comes on the screen with the caption of whatever waits next."""
        self._scene = scene
        self._names = names
        self._keys_for = keys_for
        self._table = paint(scene, names, keys_for)

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        """Wait for a click or a key that answers the question. See `Screen.ask`."""
        if cards:
            caption = f"{question} Click it, or press 1 to {cards}"
        else:
            caption = f"Click or press Enter to {question}"
        notes = self._recaps
        self._recaps = []
        while True:
            key = self._as_key(self._wait(caption, other_keys(tip is not None), notes))
            if key in answers(cards):
                return key
            if key == TIP and tip is not None:
                self._draw("Working out a tip...", "", notes)
                notes = tip()

    def pause(self) -> str | None:
        """Show the scene for the delay, or until a key is pressed. See `Screen.pause`."""
        key = self._wait("", "a = skip to the end, ? = help, q = quit", [], self.delay)
        return _unless_left(key)

    def pass_by(self, reason: str) -> str:
        """Show the scene for a moment, and keep a line about it under the next ones."""
        key = self._wait(reason, other_keys(False), self._recaps, PASS_BY_DELAYS * self.delay)
        if self._scene is not None and self._scene.table:
            line = recap(self._scene, seat_names(self._scene, self._names))
            self._recaps = [*self._recaps, line][-MOST_RECAPS:]
        return _unless_left(key)

    def hide(self) -> None:
        """Do nothing, since the next picture takes the place of this one."""

    def finish(self, last_words: str) -> None:
        """Show the last scene until the window is closed."""
        while self._wait(last_words, "q = close", self._recaps) != QUIT:
            pass

    def close(self) -> None:
        """Close the window."""
        pygame.display.quit()

    def _as_key(self, answer: Input | None) -> str | None:
        """Turn a click on a card into that card's key, and any other click into GO_ON."""
        if not isinstance(answer, tuple):
            return answer
        if self._scene is None or self._keys_for is None:
            return GO_ON
        x, y = answer
        slot = slot_at(self._scene, self._keys_for, x, y)
        return GO_ON if slot is None else str(slot + 1)

    def _draw(self, caption: str, keys: str, notes: Sequence[str]) -> None:
        draw(with_caption(self._table, caption, keys, notes))

    def _wait(
        self, caption: str, keys: str, notes: Sequence[str], seconds: float | None = None
    ) -> Input | None:
        """Return the next key or click, or None once `seconds` pass. It shows the help itself."""
        picture = with_caption(self._table, caption, keys, notes)
        while (answer := next_input(picture, seconds)) == HELP:
            help_table = text_on_table(self.rules.players, help_paragraphs(self.rules))
            if next_input(with_caption(help_table, "Click or press any key to go back")) == QUIT:
                return QUIT
        return answer


def draw(picture: Image.Image) -> pygame.Rect:
    """Show a picture as large as the window allows, and return where in the window it is."""
    pygame.display.init()
    surface = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
    window = pygame.display.get_surface()
    if window is None:
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.9)
        size = min(picture.size, surface.get_rect().fit(desktop).size)
        window = pygame.display.set_mode(size, pygame.RESIZABLE)
        pygame.display.set_caption(TITLE)
    place = surface.get_rect().fit(window.get_rect())
    window.fill("black")
    window.blit(pygame.transform.smoothscale(surface, place.size), place)
    pygame.display.flip()
    return place


def _start_display() -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise KrigRuntimeError(f"cannot open a window ({error}): leave out --window") from None
    # Without a display, pygame falls back on a window that nobody can see or close.
    driver_was_chosen = bool(os.environ.get("SDL_VIDEODRIVER"))
    if pygame.display.get_driver() in INVISIBLE_DRIVERS and not driver_was_chosen:
        raise KrigRuntimeError("there is no display to open a window on: leave out --window")


def _display_is_ours() -> bool:
    """Return False for a display that the user's program opened: it and its events are left."""
    return pygame.display.get_init() and pygame.display.get_caption()[:1] == (TITLE,)


def _unless_left(answer: Input | None) -> str:
    """Return AUTO or QUIT if that was the answer, and GO_ON for any other or none."""
    if isinstance(answer, str) and answer in (AUTO, QUIT):
        return answer
    return GO_ON


def next_input(picture: Image.Image, seconds: float | None = None) -> Input | None:
    """Show a picture until a key or click comes, and return that; or None once `seconds` pass."""
    place = draw(picture)
    started = time.monotonic()
    while True:
        event = pygame.event.poll()
        if event.type == pygame.NOEVENT:
            if seconds is not None and time.monotonic() - started >= seconds:
                return None
            time.sleep(POLL_SECONDS)  # Ctrl-C would go unheard in pygame's own wait
        elif event.type in (pygame.VIDEORESIZE, pygame.WINDOWEXPOSED):
            place = draw(picture)
        elif (answer := _input_of(event, place)) is not None:
            return answer


def _input_of(event: pygame.event.Event, place: pygame.Rect) -> Input | None:
    """Return an event's key or click, if it has one. The picture is at `place` in the window."""
    if event.type == pygame.QUIT:
        return QUIT
    if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
        scale = PICTURE_WIDTH / place.width
        x, y = event.pos
        return (x - place.x) * scale, (y - place.y) * scale
    if event.type != pygame.KEYDOWN:
        return None
    if event.key in NAMED_KEYS:
        return NAMED_KEYS[event.key]
    typed = getattr(event, "unicode", "") or pygame.key.name(event.key).strip("[]")  # [1]: keypad
    return typed.lower() if len(typed) == 1 else None
