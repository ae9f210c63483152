"""The window of `render_mode="human"`."""

import os

from PIL import Image

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame


class Window:
    """Shows pictures at most `fps` a second. Once its user closes it, it shows no more."""

    def __init__(self, fps: int) -> None:
        self.fps, self.clock, self.closed = fps, pygame.time.Clock(), False

    def show(self, picture: Image.Image) -> None:
        if self.closed:
            return
        pygame.display.init()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.size:
            screen = pygame.display.set_mode(picture.size)
            pygame.display.set_caption("Krig")
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.display.flip()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
        self.clock.tick(self.fps)

    def close(self) -> None:
        self.closed = True
        pygame.display.quit()
