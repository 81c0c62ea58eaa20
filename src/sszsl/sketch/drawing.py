"""The normal form of a sketch: centre lines, free of position, scale, colour and pen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sszsl import _raster


@dataclass(frozen=True)
class Drawing:
    """Line segments (n, 2 ends, xy), centred on the origin, with a longer side of 1. A dot has equal ends."""

    segments: NDArray[np.float32]

    @classmethod
    def fit(cls, segments: NDArray[np.floating]) -> Drawing:
        """Centres and scales segments given in any units."""
        xs, ys = segments[..., 0], segments[..., 1]
        low, high = np.array([xs.min(), ys.min()]), np.array([xs.max(), ys.max()])
        extent = (high - low).max() or 1.0
        return cls(((segments - (low + high) / 2) / extent).astype(np.float32, copy=False))

    def render(self, size: int, *, pen: float, fill: float) -> NDArray[np.uint8]:
        """Black lines `pen` pixels wide on white, (size, size), spanning the share `fill` of it."""
        return _raster.draw(self.segments * (size * fill) + size / 2, size, pen)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """Its width and height."""
        return 2 * float(self.segments[..., 0].max()), 2 * float(self.segments[..., 1].max())

    @cached_property
    def detail(self) -> float:
        """The length of line, in multiples of the drawing's extent. Retraced lines count once."""
        size, pen, fill = 128, 2.0, 0.95
        ink = size * size - int(self.render(size, pen=pen, fill=fill).sum()) / 255
        return ink / (pen * size * fill)
