"""Where things are in a picture: its patches' features, pooled over a coarse grid on its subject."""

import numpy as np

from sszsl.encoders.patches import SIDE
from sszsl.models.features import Framed, Vectors

GRID, CHANNELS = 4, 8
SPREAD = 0.6  # a cell's standard deviation, in cells; people place things only roughly
NARROWEST = 0.2  # of the canvas


def cell_weights(view: Framed) -> Vectors:
    """(GRID * GRID, tokens). A patch that was left out as blank counts as zero."""
    width, height = np.maximum(view.extent, NARROWEST)
    centres = np.arange(GRID)[:, None] + 0.5 - GRID / 2
    down, across = (
        np.exp(-((((place + 0.5) / SIDE - 0.5) * GRID / extent - centres) ** 2) / (2 * SPREAD**2))
        for place, extent in zip(np.divmod(view.patches.places, SIDE), (height, width), strict=True)
    )
    patches_in_a_cell = 2 * np.pi * (SPREAD * SIDE / GRID) ** 2 * width * height
    return np.asarray((down[:, None] * across).reshape(GRID * GRID, -1) / patches_in_a_cell, np.float32)
