"""Other drawings of the same thing: stroke removal and deformation (Yu et al. 2016)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.sketch import Drawing

REMOVED = (0.1, 0.3, 0.5)  # shares of the strokes
Random = np.random.Generator


@dataclass(frozen=True)
class Strokes:
    drawing: Drawing
    numbers: NDArray[np.intp]  # each segment's stroke
    odds: NDArray[np.float64]  # of each stroke's removal

    @classmethod
    def of(cls, drawing: Drawing) -> Strokes:
        """Late and short strokes go first. A picture has no order, and its strokes are the lines between junctions."""
        steps = np.linalg.norm(drawing.segments[:, 1] - drawing.segments[:, 0], axis=1)
        if steps.any():
            numbers = np.cumsum(np.append(False, (drawing.segments[1:, 0] != drawing.segments[:-1, 1]).any(axis=1)))
            order, lengths = np.arange(numbers[-1] + 1), np.bincount(numbers, steps)
        else:
            numbers = _traced(drawing.segments[:, 0])
            order, lengths = np.zeros(1), np.bincount(numbers).astype(np.float64)
        return cls(drawing, numbers, np.exp(0.5 * order / max(order.max(), 1) - 2 * lengths / lengths.max()))

    def without(self, share: float, random: Random) -> Drawing:
        gone = random.choice(len(self.odds), int(share * len(self.odds) + 0.49), False, self.odds / self.odds.sum())
        return Drawing(self.drawing.segments[~np.isin(self.numbers, gone)])


def _traced(dots: NDArray[np.float32]) -> NDArray[np.intp]:
    from scipy import ndimage

    gaps = np.concatenate([np.diff(np.unique(values)) for values in dots.T])
    pitch = max(gaps.min(initial=1), 1 / 1024)  # of the grid that the ink was traced on
    at = tuple(np.rint((dots - dots.min(axis=0)) / pitch).astype(int).T)
    lines = np.zeros(np.max(at, axis=1) + 1, np.uint8)
    lines[at] = 1
    around = np.ones((3, 3), np.uint8)
    labels, count = ndimage.label(lines & (ndimage.convolve(lines, around, mode="constant") <= 3), around)
    if not count:
        return np.zeros(len(dots), np.intp)
    nearest = ndimage.distance_transform_edt(labels == 0, return_distances=False, return_indices=True)
    return np.asarray(labels[tuple(nearest)][at] - 1, np.intp)


def deformed(drawing: Drawing, random: Random, amount: float = 1) -> Drawing:
    """A little tilted, stretched and sheared, and bent by a few smooth waves."""
    warp = np.eye(2) + random.normal(0, 0.05 * amount, (2, 2))
    points: Any = drawing.segments.reshape(-1, 2) @ warp.astype(np.float32)
    waves, phases, heights = (
        values.astype(np.float32)
        for values in (random.normal(0, 4, (2, 4)), random.uniform(0, 7, 4), random.normal(0, 0.01 * amount, (4, 2)))
    )
    return Drawing.fit((points + np.sin(points @ waves + phases) @ heights).reshape(-1, 2, 2))


def mirrored(drawing: Drawing) -> Drawing:
    return Drawing(drawing.segments * np.array([-1, 1], np.float32))
