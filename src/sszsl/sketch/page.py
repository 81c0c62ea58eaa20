"""What a photo of paper shows beside the drawing: the desk around the page, and the lines that it is ruled with."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

Levels = NDArray[np.uint8]
DESK = 0.4  # of the paper's brightness, in the darkest channel
FEWEST_RULES, STEEPEST = 5, 0.18
FAINTER = 0.72  # of the ink's contrast; weaker lines are rules even if they stop short of the picture's edges


def _darkest(image: Image.Image) -> Levels:
    return np.asarray(np.atleast_3d(np.asarray(image)).min(axis=2))


def desk_of(image: Image.Image) -> NDArray[np.bool_] | None:
    """The dark surround of a photographed page, with a margin."""
    probe = _darkest(image.resize((16, 16), Image.Resampling.NEAREST))
    paper = np.sort(probe[4:12, 4:12], axis=None)[32]
    rim = np.concatenate([probe[0], probe[-1], probe[:, 0], probe[:, -1]])
    if paper < 100 or np.mean(rim < DESK * paper) < 0.4 or min(image.size) < 200:
        return None
    dark = _darkest(image.resize((96, 96), Image.Resampling.BOX)) < DESK * paper
    outside = np.zeros_like(dark)
    for turns in range(4):
        outside |= np.rot90(np.logical_and.accumulate(np.rot90(dark, turns)), -turns)
    if outside.mean() < 0.1:  # a frame that was drawn
        return None
    grown = Image.fromarray(outside.astype(np.uint8)).filter(ImageFilter.MaxFilter(7))
    return np.asarray(grown.resize(image.size, Image.Resampling.NEAREST), bool)


def without_rules(levels: Levels, floor: int) -> Levels:
    """`levels` is the contrast with the paper, which is noise up to `floor`."""
    if min(levels.shape) < 100:
        return levels
    for across, turn in ((levels, np.asarray), (levels.T, np.transpose)):
        if _crosses_many(across, floor) and (cleared := _cleared(across, floor, FEWEST_RULES)) is not None:
            squared = _cleared(across.T, floor, 1)  # the margin's line, or the other half of a grid
            cleared = cleared if squared is None else np.minimum(cleared, squared.T)
            return np.ascontiguousarray(turn(cleared * (cleared > 1.5 * floor)))
    return levels


def _starts(marks: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(marks[1:] & ~marks[:-1])


def _crosses_many(levels: Levels, floor: int) -> bool:
    probes = (levels[:, int(at * levels.shape[1])] > floor for at in (0.2, 0.33, 0.5, 0.68, 0.8))
    return sum(len(_starts(probe)) >= FEWEST_RULES for probe in probes) >= 4


def _sharpest(slopes: NDArray[np.float64], marks: NDArray[np.bool_], xs: NDArray[np.intp]) -> float:
    """The slope along which the marks in the columns at `xs` fall on the fewest lines."""
    ys, at = np.nonzero(marks)
    lines = len(marks) + 2 * xs[-1]
    firsts = np.arange(len(slopes))[:, None] * lines + xs[-1] - np.rint(slopes[:, None] * xs).astype(int)
    counts = np.bincount((firsts[:, at] + ys).ravel(), minlength=len(slopes) * lines).reshape(len(slopes), -1)
    return float(slopes[np.einsum("ij,ij->i", counts, counts).argmax()])


def _cleared(levels: Levels, floor: int, fewest: int) -> Levels | None:
    """Without the straight lines that cross the whole page from left to right, or None if there are too few."""
    height, width = levels.shape
    xs = np.linspace(0, width - 1, 100).astype(int)
    reach = 1 + height // 500
    columns = np.max([np.roll(levels[:, xs], shift, axis=0) for shift in range(-reach, reach + 1)], axis=0)
    inked = np.flatnonzero((columns > floor).any(axis=0))
    if len(inked) < 60:
        return None
    slope = _sharpest(np.linspace(-STEEPEST, STEEPEST, 73), columns[:, ::4] > floor, xs[::4])
    slope = _sharpest(slope + np.linspace(-0.005, 0.005, 21), columns > floor, xs)
    drop = np.rint(slope * np.arange(width)).astype(int)
    rows = np.arange(-drop.max(), height - drop.min())[:, None] + drop[xs]
    inside = (rows >= 0) & (rows < height)
    # A line that leaves by the top or the bottom is judged by what shows of it.
    along = np.sort(np.where(inside, columns[rows.clip(0, height - 1), np.arange(100)], 255)[:, inked], axis=1)
    shown = inside[:, inked].sum(axis=1)
    weakest, usual = (along[np.arange(len(along)), (share * shown).astype(int)] for share in (0.15, 0.6))
    ruled = (weakest > floor) & (shown > 10)
    if len(_starts(ruled)) < fewest:
        return None

    rule, peak = float(np.median(usual[ruled])), float(columns.max())
    profile = np.where(ruled, np.minimum(1.45 * np.minimum(usual, 1.5 * weakest), 255), 0)
    profile = np.max([np.roll(profile, shift) for shift in range(-reach, reach + 1)], axis=0).astype(np.uint8)
    if rule < FAINTER * peak:  # This also takes the lines that bend or converge too much to be found.
        profile = np.maximum(profile, np.uint8(min(1.25 * rule, 0.6 * peak) * (fewest > 1)))
    elif inked[0] > 2 or inked[-1] < 97 or (fewest > 1 and np.ptp(np.flatnonzero(ruled)) < 0.6 * height):
        return None
    cleared = levels.copy()
    for shift in np.unique(drop):
        part = slice(*(np.flatnonzero(drop == shift)[[0, -1]] + (0, 1)))
        cleared[:, part] *= levels[:, part] > profile[drop.max() - shift :][:height, None]
    return cleared
