"""The window of `render_mode="human"`, and the one in which people play."""

import os
import time
from collections.abc import Sequence

from PIL import Image

from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Rules
from krig_env.core.scene import Scene
from krig_env.view.picture import captioned, paint, slot_at
from krig_env.view.screen import AUTO, DELAY, GO_ON, HELP, QUIT, TIP, Tip, explain

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

NAMED_KEYS = {pygame.K_RETURN: GO_ON, pygame.K_KP_ENTER: GO_ON, pygame.K_SPACE: GO_ON}
NAMED_KEYS |= {pygame.K_ESCAPE: QUIT, pygame.K_F1: HELP, pygame.K_h: HELP}
TITLE = "Krig"
Point = tuple[float, float]


class Window:
    """Shows pictures at most `fps` a second. Once its user closes it, it shows no more."""

    def __init__(self, fps: int) -> None:
        self.fps, self.clock, self.closed = fps, pygame.time.Clock(), False
        self.was_init = pygame.display.get_init()

    def show(self, picture: Image.Image) -> None:
        if self.closed:
            return
        _draw(picture)
        if _is_ours() and any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
        self.clock.tick(self.fps)

    def close(self) -> None:
        self.closed = True
        if _is_ours():
            pygame.display.quit()
        if self.was_init:
            pygame.display.init()


class PlayWindow:
    """A `Screen` that takes clicks and keys. Close it when the game is over."""

    can_hide = True

    def __init__(self, rules: Rules, delay: float | None = None) -> None:
        self.rules, self.delay = rules, DELAY if delay is None else delay
        try:
            pygame.display.init()
        except pygame.error as error:
            raise KrigRuntimeError(f"cannot open a window ({error}): leave out --window") from None
        # Without a display, pygame falls back on a window that nobody can see or close.
        if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get(
            "SDL_VIDEODRIVER"
        ):
            raise KrigRuntimeError("there is no display to open a window on: leave out --window")

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        self.scene, self.seat, self.picture = scene, keys_for, paint(scene, names, keys_for)

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        keys = [str(slot + 1) for slot in range(cards)] if cards > 1 else [GO_ON, "1"]
        caption = f"Click or press Enter to {question}"
        if cards > 1:
            caption = f"{question} Click it, or press 1 to {cards}"
        others, told = (
            "t = tip, " * bool(tip) + "a = play out the rest, ? = help, q = quit",
            list[str](),
        )
        while True:
            key = self._wait(caption, others, told=told)
            if key == TIP and tip:
                told = tip()
            if isinstance(key, tuple):
                slot = None if self.seat is None else slot_at(self.scene, self.seat, *key)
                key = str(slot + 1) if cards > 1 and slot is not None else GO_ON
            if key in (*keys, AUTO, QUIT):
                return key

    def pause(self) -> str | None:
        key = self._wait("", "a = skip to the end, ? = help, q = quit", self.delay)
        return key if key in (AUTO, QUIT) else GO_ON

    def hide(self) -> None:
        """The next picture takes the place of this one."""

    def finish(self, last_words: str) -> None:
        while self._wait(last_words, "q = close") != QUIT:
            pass

    def close(self) -> None:
        pygame.display.quit()

    def _wait(
        self, caption: str, keys: str, seconds: float | None = None, told: Sequence[str] = ()
    ) -> str | Point | None:
        """The next key or click, or None if `seconds` pass. It shows the help by itself."""
        until = None if seconds is None else time.monotonic() + seconds
        plain = picture = captioned(self.picture, caption, keys, told=told)
        place = _draw(picture)
        while True:
            event = pygame.event.poll()
            if event.type == pygame.NOEVENT:
                if until is not None and picture is plain and time.monotonic() >= until:
                    return None
                time.sleep(0.01)  # Ctrl-C would go unheard in pygame's own wait
            elif event.type in (pygame.VIDEORESIZE, pygame.WINDOWEXPOSED):
                place = _draw(picture)
            elif (key := _meaning(event, place, picture.width)) is not None:
                if key == QUIT or (picture is plain and key != HELP):
                    return key
                back = "Click or press any key to go back"
                helped = captioned(self.picture, back, "", explain(self.rules))
                picture = helped if picture is plain else plain
                place = _draw(picture)


def _is_ours() -> bool:
    """A display that the user's program has opened is left to it, with its events."""
    return pygame.display.get_init() and pygame.display.get_caption()[:1] == (TITLE,)


def _meaning(event: pygame.event.Event, place: pygame.Rect, width: int) -> str | Point | None:
    """The key of an event, or the point of the picture that was clicked."""
    if event.type == pygame.QUIT:
        return QUIT
    if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
        scale = width / place.width
        return (event.pos[0] - place.x) * scale, (event.pos[1] - place.y) * scale
    if event.type != pygame.KEYDOWN:
        return None
    typed = getattr(event, "unicode", "") or pygame.key.name(event.key).strip("[]")  # [1]: keypad
    return NAMED_KEYS.get(event.key, typed.lower() if len(typed) == 1 else None)


def _draw(picture: Image.Image) -> pygame.Rect:
    """Show a picture as large as the window allows, and return where it is."""
    pygame.display.init()
    surface = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
    if (screen := pygame.display.get_surface()) is None:
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0]).scale_by(0.9)
        size = min(picture.size, surface.get_rect().fit(desktop).size)
        screen = pygame.display.set_mode(size, pygame.RESIZABLE)
        pygame.display.set_caption(TITLE)
    place = surface.get_rect().fit(screen.get_rect())
    screen.fill("black")
    screen.blit(pygame.transform.smoothscale(surface, place.size), place)
    pygame.display.flip()
    return place
