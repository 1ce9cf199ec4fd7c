"""Pictures of points in the square -1..1, as arrays or in a window."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.uint8]
SIZE = 512


def blank() -> Picture:
    """A white picture."""
    return np.full((SIZE, SIZE, 3), 255, dtype=np.uint8)


def draw_discs(picture: Picture, centres: Any, radius: float, colour: Sequence[int]) -> None:
    """Draws a disc around each (x, y), with y upwards."""
    reach = max(round(radius * SIZE / 2), 1)
    span = np.arange(-reach, reach + 1)
    disc = np.argwhere(np.hypot(span[:, None], span) <= reach) - reach
    pixels = np.rint((np.reshape(centres, (-1, 2))[:, ::-1] * (-1, 1) + 1) * (SIZE - 1) / 2)
    covered = (pixels.astype(int)[:, None] + disc).reshape(-1, 2)
    rows, columns = covered[((covered >= 0) & (covered < SIZE)).all(axis=1)].T
    picture[rows, columns] = colour


class Window:
    """Shows pictures at a steady rate, with pygame."""

    def __init__(self, title: str, rate: float) -> None:
        import pygame

        self._pygame = pygame
        self._rate = rate
        pygame.display.init()
        pygame.display.set_caption(title)
        self._screen = pygame.display.set_mode((SIZE, SIZE))
        self._clock = pygame.time.Clock()

    def show(self, picture: Picture) -> None:
        """Waits for the picture's turn, and shows it."""
        self._pygame.surfarray.blit_array(self._screen, picture.swapaxes(0, 1))
        self._pygame.event.pump()
        self._clock.tick(self._rate)
        self._pygame.display.flip()

    def close(self) -> None:
        """Closes the window."""
        self._pygame.display.quit()
