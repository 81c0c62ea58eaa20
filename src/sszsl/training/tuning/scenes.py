"""Scenes to train on, made of object drawings and of photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sszsl.encoders.patches import SIZE
from sszsl.sketch import Drawing
from sszsl.sketch.edges import edge_map
from sszsl.training.augment import Random, mirrored

Boxes = NDArray[np.float64]  # (n, low and high, xy), on a page that is 1 wide


def arrange(drawings: Sequence[Drawing], height: float, random: Random) -> Boxes:
    """The first is the largest. Each takes the emptiest of a few places."""
    boxes: Boxes = np.empty((0, 2, 2))
    page = np.array([1, height])
    for drawing in drawings:
        size = np.maximum(drawing.extent, 0.02) * (
            random.uniform(0.15, 0.42) if len(boxes) else random.uniform(0.3, 0.7)
        )
        size /= max(1, (size / page).max())
        lows = random.random((8, 1, 2)) * (page - size)
        overlaps = (
            (np.minimum(lows + size, boxes[:, 1]) - np.maximum(lows, boxes[:, 0])).clip(0).prod(axis=2).sum(axis=1)
        )
        low = lows[overlaps.argmin(), 0]
        boxes = np.concatenate([boxes, [[low, low + size]]])
    return boxes


def compose(drawings: Sequence[Drawing], boxes: Boxes, height: float, random: Random) -> Drawing:
    """With a few of the horizons and tufts that people add, which pass behind the objects."""
    parts = [
        drawing.segments * (high - low).max() + (low + high) / 2
        for drawing, (low, high) in zip(drawings, boxes, strict=True)
    ]
    lines = []
    for _ in range(random.integers(3)):
        xs, waves = np.linspace(0, 1, 40), random.normal(0, 7, 3)
        ys = (
            random.uniform(0.25, 1)
            + random.normal(0, 0.12) * (xs - 0.5)
            + np.sin(np.outer(xs, waves) + waves) @ random.normal(0, 0.02, 3)
        )
        lines.append(np.column_stack([xs, ys.clip(0, 1) * height]))
    for _ in range(random.integers(14) * (random.random() < 0.5)):
        blades = np.arange(random.integers(2, 8))
        tuft = np.column_stack([blades * 0.01, blades % 2 * -random.uniform(0.01, 0.04, len(blades))])
        lines.append(tuft + random.uniform((0, 0.5 * height), (0.93, height)))
    for points in lines:
        hidden = np.any(np.all((points[1:, None] > boxes[:, 0]) & (points[1:, None] < boxes[:, 1]), axis=2), axis=1)
        parts.append(np.stack([points[:-1], points[1:]], axis=1)[~hidden])
    return Drawing.fit(np.concatenate(parts))


def collage(photos: Sequence[Image.Image], boxes: Boxes, height: float) -> Image.Image:
    """The photos in their boxes, over the colours of the first."""
    page = photos[0].resize((3, 3)).resize((SIZE, SIZE), Image.Resampling.BICUBIC)
    for photo, (low, high) in zip(photos, boxes * SIZE / (1, height), strict=True):
        page.paste(
            photo.resize(np.ceil(1.2 * (high - low)).astype(int).tolist()),
            (1.1 * low - 0.1 * high).astype(int).tolist(),
        )
    return page


@dataclass(frozen=True)
class Traced:
    """A picture with its edges, the longest and strongest first."""

    picture: Image.Image
    dots: NDArray[np.float32]

    @classmethod
    def of(cls, picture: Image.Image) -> Traced:
        from scipy import ndimage

        picture = picture.resize((SIZE, SIZE), Image.Resampling.BILINEAR)
        ink = 255 - np.asarray(edge_map(picture, blur=1.8))
        lines, _ = ndimage.label(ink > 60, np.ones((3, 3)))
        ys, xs = np.nonzero(lines)
        order = np.argsort(-np.bincount(lines.ravel(), ink.ravel())[lines[ys, xs]], kind="stable")
        return cls(picture, np.column_stack([xs, ys])[order].astype(np.float32))

    def pair(self, random: Random) -> tuple[Drawing, Image.Image]:
        """Some of the edges, and the part of the picture that they span."""
        dots = self.dots[: random.integers(800, 2500)]
        picture = self.picture.resize((SIZE, SIZE), box=(*dots.min(axis=0).tolist(), *(dots.max(axis=0) + 1).tolist()))
        drawing = Drawing.fit(np.stack([dots, dots], axis=1) * [1, random.uniform(0.65, 1.1)])
        return maybe_mirrored(drawing, picture, random)


def maybe_mirrored(drawing: Drawing, photo: Image.Image, random: Random) -> tuple[Drawing, Image.Image]:
    return (
        (mirrored(drawing), photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
        if random.random() < 0.5
        else (drawing, photo)
    )
