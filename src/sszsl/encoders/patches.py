"""A picture as the 16 x 16 patches that the image tower reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PATCH, SIDE = 16, 14
SIZE = PATCH * SIDE
CORNERS = [0, SIDE - 1, SIDE * (SIDE - 1), SIDE * SIDE - 1]
FAINTEST = 2 * 255  # the ink, summed over a patch, below which it is blank


class Patches(NamedTuple):
    pixels: NDArray[np.uint8]  # (tokens, 1 or 3 channels, 256)
    places: NDArray[np.int64]  # (tokens,), row by row on the 14 x 14 grid

    @classmethod
    def of(cls, picture: NDArray[np.uint8]) -> Patches:
        """All those of a grey (224, 224) or an RGB (224, 224, 3) picture."""
        grid = picture.reshape(SIDE, PATCH, SIDE, PATCH, -1).transpose(0, 2, 4, 1, 3)
        return cls(grid.reshape(SIDE * SIDE, -1, PATCH * PATCH), np.arange(SIDE * SIDE, dtype=np.int64))

    def inked(self) -> Patches:
        """Without the blank ones, but for the corners: a transformer uses empty patches as working space."""
        kept = (255 - self.pixels).sum(axis=(1, 2), dtype=np.int32) >= FAINTEST
        kept[CORNERS] = True
        return Patches(self.pixels[kept], self.places[kept])
