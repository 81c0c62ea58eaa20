"""Strokes to line segments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.errors import SketchError

MAX_POINTS = 1_000_000
MAX_LENGTH = 5_000  # in multiples of the drawing's extent; a dense scene has about 50
_FORM = "Strokes are [[xs, ys], ...], one pair of equally long lists of numbers for each stroke."


def stroke_segments(strokes: Sequence[Any], name: str) -> NDArray[np.float64]:
    """Strokes as `[xs, ys]`, `[xs, ys, times]` or lists of points -> (n, 2 ends, xy)."""
    try:
        arrays = [array for stroke in strokes if (array := np.asarray(stroke, np.float64)).size]
    except (TypeError, ValueError, OverflowError) as error:
        raise SketchError(f"{name} is not a list of strokes. {_FORM}") from error
    if not arrays:
        raise SketchError(f"{name} has no strokes. Draw something first.", "blank")
    if all(array.ndim == 2 and len(array) in (2, 3) for array in arrays):
        arrays = [array.T for array in arrays]
    elif not all(array.ndim == 2 and array.shape[1] in (2, 3) for array in arrays):
        raise SketchError(f"{name} is not a list of strokes. {_FORM}")
    lengths = [len(array) for array in arrays]
    if sum(lengths) > MAX_POINTS:
        raise SketchError(f"{name} has {sum(lengths):,} points, and the limit is {MAX_POINTS:,}.", "limit")

    ends = np.concatenate([array[:, :2] for array in arrays])
    if not np.abs(ends).max() < 1e300:
        raise SketchError(f"{name} has a coordinate that is NaN or infinite.")
    starts = np.roll(ends, 1, axis=0)
    firsts = np.cumsum([0, *lengths[:-1]])
    starts[firsts] = ends[firsts]
    if np.hypot(*(ends - starts).T).sum() > MAX_LENGTH * np.ptp(ends, axis=0).max():
        raise SketchError(f"{name} has lines over {MAX_LENGTH:,} times its own size, which is the limit.", "limit")
    return np.stack([starts, ends], axis=1)
