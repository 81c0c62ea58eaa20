"""A picture to the centre lines of its ink."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from sszsl import _raster
from sszsl.errors import SketchError
from sszsl.sketch.page import desk_of, without_rules
from sszsl.sketch.picture import flatten

TRACE_SIZE = 448  # twice the largest rendering, so that the pixel grid leaves no steps in it
FAINTEST = 14  # grey levels between paper and ink, below which a page is blank
COARSEST_GRAIN = 8.0  # grey levels
INK_LEVEL = 0.38  # of the strongest contrast
TINY, TINY_LEVEL = 40, 0.58  # pixels across a drawing such as a 28 x 28 bitmap, and its ink level
DEEPEST_SHADOW = 0.35  # of the brightest paper; a darker area is solid ink
CELLS, CLOSING = 32, 3  # the paper is estimated on a grid, across marks up to 2 * CLOSING cells wide


def ink_segments(image: Image.Image, name: str) -> NDArray[np.float32]:
    """The centre lines of a picture's ink, as dots: (n, 2 equal ends, xy)."""
    image = _opaque(image) if image.mode == "RGBA" else image
    desk = desk_of(image)
    levels = np.asarray(_contrast(image, desk is None and _ink_is_light(image)))
    levels = levels if desk is None else levels * ~desk
    grain = _grain(levels)
    levels = without_rules(levels, int(max(FAINTEST, 3 * grain)))
    peak = int(levels.max())
    if peak < max(FAINTEST, 6.5 * grain):
        raise SketchError(
            f"{name} has no ink: the whole picture is one shade. Draw something, or check how the canvas was exported.",
            "blank",
        )
    level = int(max(INK_LEVEL * peak, 4.5 * grain))
    ink = levels > level
    rows, columns = (np.flatnonzero(ink.any(axis=axis)).tolist() for axis in (1, 0))
    crop = Image.fromarray(levels).crop((columns[0] - 1, rows[0] - 1, columns[-1] + 2, rows[-1] + 2))
    scale, tiny = TRACE_SIZE / max(crop.size), max(crop.size) <= TINY
    size = (max(1, round(crop.width * scale)), max(1, round(crop.height * scale)))
    if scale < 1:  # Thresholding comes first, or a hairline would fade away.
        hard = crop.point([255 * (value > level) for value in range(256)])
        mask = np.asarray(hard.resize(size, Image.Resampling.BOX)) > min(127 * scale, 64)
    elif tiny:  # Neighbouring strokes touch, and only their ridges tell them apart.
        mask = np.asarray(crop.resize(size, Image.Resampling.BICUBIC)) > max(level, TINY_LEVEL * peak)
    else:
        mask = _raster.enlarge_above(np.asarray(crop), level + 0.5, *size).view(bool)
    points = _raster.centre_lines(mask.view(np.uint8), not tiny)
    if not len(points):
        raise SketchError(f"{name} has no ink, only a few stray specks.", "blank")
    return np.stack([points, points], axis=1)


def _grain(levels: NDArray[np.uint8]) -> float:
    """The standard deviation of a photo's noise. Half of it is brighter than the paper, and so shows as no contrast."""
    step = 1 + max(levels.shape) // 128
    sample = levels[::step, ::step]
    faint = sample[sample < 4 * COARSEST_GRAIN].astype(np.float32)
    # Where there is no noise, most of the paper has no contrast at all, and faint pixels are the edges of strokes.
    if not faint.size or np.mean(faint == 0) > 0.7:
        return 0
    return min(float(np.quantile(faint, 0.75)) / 0.67, COARSEST_GRAIN)


def _opaque(image: Image.Image) -> Image.Image:
    """Fills the transparent parts of a picture with whatever its paper would be."""
    alpha = image.getchannel("A")
    box = alpha.getbbox()
    if box is None or np.asarray(alpha).min() == 255:
        return flatten(image, (255, 255, 255))
    pixels = np.asarray(image.crop(box))
    solid = pixels[..., 3] > pixels[..., 3].max() // 2
    if solid.mean() > 0.9:  # a sheet of paper with transparent margins, unless it is one plain bar of ink
        colours = pixels[solid, :3]
        if np.ptp(colours, axis=0).max() >= FAINTEST or solid.size == image.width * image.height:
            return flatten(image, tuple(int(value) for value in np.median(colours[:: 1 + len(colours) // 4096], 0)))
    # The colour that borders on transparency is ink, whatever the shapes are filled with.
    padded = np.pad(solid, 1)
    rim = solid & ~(padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:])
    darkest = pixels[rim, :3].min(axis=1)
    return flatten(image, (255, 255, 255) if np.mean(darkest < 170) > 0.25 else (0, 0, 0))


def _contrast(image: Image.Image, light_ink: bool) -> Image.Image:
    """How far each pixel stands out from the paper around it, in the channel where it does so most."""
    bands = image.split()
    if all(band == bands[0] for band in bands[1:]):
        bands = bands[:1]
    if light_ink:
        bands = tuple(map(ImageChops.invert, bands))
    return reduce(ImageChops.lighter, (ImageChops.subtract(_paper(band), band) for band in bands))


def _ink_is_light(image: Image.Image) -> bool:
    """Ink is the rare extreme, so it skews the differences from the local mean to its own side."""
    small = image.reduce(1 + max(image.size) // 128).convert("F")
    local = small.resize((4, 4), Image.Resampling.BOX).resize(small.size, Image.Resampling.BILINEAR)
    differences = np.asarray(small) - np.asarray(local)
    return bool((differences * differences * differences).sum() > 0)


def _paper(band: Image.Image) -> Image.Image:
    """The page without its dark ink: a morphological closing, which follows shadows and bridges strokes."""
    cell = -(-max(band.size) // CELLS)
    cells = np.asarray(band.reduce(cell))
    # The extra cell of erosion keeps the estimate on the dark side of a shadow's edge.
    closed = _spread(_spread(cells, CLOSING, np.maximum), CLOSING + 1, np.minimum)
    if closed.min() == cells.max():  # as on a screen
        return Image.new("L", band.size, int(cells.max()))
    paper = Image.fromarray(np.maximum(closed, np.uint8(DEEPEST_SHADOW * cells.max())))
    return paper.resize(band.size, Image.Resampling.BILINEAR, (0, 0, band.width / cell, band.height / cell))


def _spread(cells: NDArray[np.uint8], radius: int, pick: np.ufunc) -> NDArray[np.uint8]:
    for _ in range(2):
        near = np.arange(len(cells)) + np.arange(-radius, radius + 1)[:, None]
        cells = pick.reduce(cells.take(near, axis=0, mode="clip")).T
    return cells
