"""Strokes to line segments."""

from collections.abc import Sequence
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl.errors import SketchError

MAX_POINTS, MAX_STROKES = 1_000_000, 100_000
MAX_LENGTH = 5_000  # in multiples of the drawing's extent; a dense scene has about 50
_FORM = "Strokes are [[xs, ys], ...], one pair of equally long lists of numbers for each stroke."


def offset_strokes(table: NDArray[Any]) -> list[NDArray[np.float64]] | None:
    """sketch-rnn's rows of (dx, dy, pen up) or (dx, dy, pen down, pen up, end) as strokes. None for any other table."""
    if table.ndim != 2 or table.shape[1] not in (3, 5) or table.dtype.kind not in "uif":
        return None
    if not ((table[:, 2:] == 0) | (table[:, 2:] == 1)).all():
        return None
    if len(table) > MAX_POINTS:
        return [table[:, :2].T]  # for `stroke_segments` to refuse
    if table.shape[1] == 5:
        table = table[: np.argmax(np.append(table[:, 4], 1)), [0, 1, 3]]
    points = table[:, :2].astype(np.float64)
    if len(table) < 4 or (points < 0).any():  # A pen that never moves left or up is giving positions.
        with np.errstate(all="ignore"):
            points = points.cumsum(axis=0)
    return [stroke.T for stroke in np.split(points, np.flatnonzero(table[:, 2]) + 1)]


def _as_points(arrays: list[NDArray[np.float64]]) -> list[NDArray[np.float64]] | None:
    """Each stroke as (points, 2 or 3). What fits both forms is [xs, ys], or [xs, ys, times] if time runs forward."""
    if not all(array.ndim == 2 for array in arrays):
        return None
    rows, columns = ({array.shape[axis] for array in arrays} for axis in (0, 1))
    listed = columns in ({2}, {3})
    if rows == {2} or (rows <= {2, 3} and not listed):
        return [array.T for array in arrays]
    if rows == {3}:
        times = np.concatenate([array[2] for array in arrays])
        if (times[1:] >= times[:-1]).all() or not any(array[2, 0] for array in arrays):
            return [array.T for array in arrays]
    return arrays if columns <= {2, 3} else None


def _numbers(stroke: Any) -> NDArray[np.float64]:
    if isinstance(stroke, list) and stroke and isinstance(stroke[0], dict):
        stroke = [[point["x"] for point in stroke], [point["y"] for point in stroke]]
    if (
        isinstance(stroke, list | tuple | np.ndarray)
        and max(len(stroke), length_hint(next(iter(stroke), 0))) > MAX_POINTS
    ):
        raise OverflowError
    return np.asarray(stroke, np.float64)


def stroke_segments(strokes: Sequence[Any], name: str) -> NDArray[np.float64]:
    """Strokes as `[xs, ys]`, `[xs, ys, times]`, lists of points or sketch-rnn's rows -> (n, 2 ends, xy)."""
    too_many = SketchError(
        f"{name} has more than {MAX_POINTS:,} points or {MAX_STROKES:,} strokes, the limit.", "limit"
    )
    if len(strokes) > MAX_STROKES:
        raise too_many
    try:
        found = [array for stroke in strokes if (array := _numbers(stroke)).size]
    except OverflowError:
        raise too_many from None
    except (KeyError, TypeError, ValueError) as error:
        raise SketchError(f"{name} is not a list of strokes. {_FORM}") from error
    if {array.shape for array in found} in ({(3,)}, {(5,)}):
        found = [array for array in offset_strokes(np.array(found)) or found if array.size]
    if not found:
        raise SketchError(f"{name} has no strokes. Draw something first.", "blank")
    if (arrays := _as_points(found)) is None:
        raise SketchError(f"{name} is not a list of strokes. {_FORM}")
    lengths = [len(array) for array in arrays]
    if sum(lengths) > MAX_POINTS:
        raise too_many

    ends = np.concatenate([array[:, :2] for array in arrays])
    if not np.abs(ends).max() < 1e300:
        raise SketchError(f"{name} has a coordinate that is NaN or infinite.")
    starts = np.roll(ends, 1, axis=0)
    firsts = np.cumsum([0, *lengths[:-1]])
    starts[firsts] = ends[firsts]
    if np.hypot(*(ends - starts).T).sum() > MAX_LENGTH * np.ptp(ends, axis=0).max():
        raise SketchError(f"{name} has lines over {MAX_LENGTH:,} times its own size, which is the limit.", "limit")
    return np.stack([starts, ends], axis=1)
