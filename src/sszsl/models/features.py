"""What the SigLIP towers see of pictures and text, and what they make of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders.patches import SIZE, Patches
from sszsl.encoders.siglip import Siglip
from sszsl.sketch import Drawing, Sketch, read_photo

Vectors = NDArray[np.float32]
FILL = 0.835  # with the boldest pen, a drawing stays within 12 x 12 patches
# The pen is INK / detail pixels wide: bold for doodles, fine for scenes.
THINNEST, THICKEST, INK = 2.5, 4.0, 16.0


class Framed(NamedTuple):
    patches: Patches
    extent: tuple[float, float] = (1, 1)  # the shares of the canvas's width and height that the subject spans


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)), np.float32)


def product(vectors: Vectors, matrix: Vectors) -> Vectors:
    """Unlike `@`, this wakes no BLAS threads to compete with the encoder's, and a row never depends on its batch."""
    return np.asarray(np.einsum("...i,ij->...j", vectors, matrix))


def batch_product(vectors: Vectors, matrix: Vectors) -> Vectors:
    """For many rows at once. Double precision keeps each row's result apart from its batch."""
    return np.asarray(vectors.astype(np.float64) @ matrix, np.float32)


def render(drawing: Drawing, size: int = SIZE, *, zoom: float = 1, boldness: float = 1) -> NDArray[np.uint8]:
    pen = max(THINNEST, INK / max(drawing.detail, INK / THICKEST))
    return drawing.render(size, pen=pen * boldness * (size / SIZE) ** 0.5, fill=FILL * zoom)


def framed_scene(drawing: Drawing, *, zoom: float = 1, boldness: float = 1) -> Framed:
    """What the frozen tower sees of a drawing. It needs the blank patches."""
    width, height = drawing.extent
    patches = Patches.of(render(drawing, zoom=zoom, boldness=boldness))
    return Framed(patches, (width * FILL * zoom, height * FILL * zoom))


def framed(drawing: Drawing, *, zoom: float = 1, boldness: float = 1) -> Framed:
    """What the sketch tower sees."""
    patches, extent = framed_scene(drawing, zoom=zoom, boldness=boldness)
    return Framed(patches.inked(), extent)


def framed_photo(photo: Sketch, *, paths: bool = True, name: str = "The photo") -> Framed:
    return Framed(Patches.of(np.asarray(read_photo(photo, SIZE, paths=paths, name=name))))


def picture_features(encoder: Siglip, views: Sequence[Framed], threads: int) -> Vectors:
    return unit(np.array([pooled for pooled, _ in encoder.pictures([view.patches for view in views], threads)]))
