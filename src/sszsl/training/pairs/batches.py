"""Batches of pairs, no two of which share a photo."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from sszsl.errors import SketchError
from sszsl.models.pairs import Framing
from sszsl.sketch import read_picture
from sszsl.training.augment import REMOVED, Strokes, deformed
from sszsl.training.data import log
from sszsl.training.loop import Random
from sszsl.training.pair_data import Pairs

Picture = NDArray[np.uint8]


@dataclass(frozen=True)
class Variation:
    removal: float  # how often strokes are removed
    deformation: float
    shift: float  # of the crop, as a share of the picture's side
    stretch: float = 0  # of a sketch and its photo alike, which makes a new pair
    grey: float = 0  # how often a photo loses its colour


@dataclass(frozen=True)
class Batches:
    photos: list[Picture]
    sketches: list[list[Strokes]]  # of each photo
    framing: Framing

    @classmethod
    def of(cls, pairs: Pairs, framing: Framing) -> Batches:
        drawn: dict[int, list[Strokes]] = {}
        for drawing, row in zip(pairs.sketches, pairs.shown, strict=True):
            drawn.setdefault(row, []).append(Strokes.of(drawing))
        photos = {}
        for row in tqdm(drawn, "Reading photos", delay=1, disable=None, leave=False):
            try:
                photos[row] = framing.photo(
                    read_picture((pairs.edges if framing.edges else pairs.photos)[row], 2 * framing.size)
                )
            except SketchError as error:
                log.warning("Skipped: %s", error)
        if len(photos) < 2:
            raise ValueError("Training needs at least two photos that have sketches.")
        return cls(list(photos.values()), [drawn[row] for row in photos], framing)

    def draw(self, count: int, variation: Variation, random: Random) -> Picture:
        """The sketches and then their photos: (2 * count, size, size, 3)."""
        rows = random.permutation(len(self.photos))[:count]
        pictures = np.empty((2, len(rows), self.framing.size, self.framing.size, 3), np.uint8)
        mirror = np.array([random.choice([-1, 1]), 1])  # of the whole batch, or half of the wrong photos would be easy
        for at, row in enumerate(rows):
            strokes = self.sketches[row][random.integers(len(self.sketches[row]))]
            drawing = strokes.without(random.choice(REMOVED) * (random.random() < variation.removal), random)
            photo = Image.fromarray(self.photos[row])
            pair = (
                Image.fromarray(self.framing.sketch(deformed(drawing, random, variation.deformation))),
                photo.convert("L") if random.random() < variation.grey else photo,
            )
            warp = (np.eye(2) + random.normal(0, variation.stretch, (2, 2))) * mirror
            for side, picture in enumerate(pair):
                moved = _warped(picture, warp, random.uniform(-1, 1, 2) * variation.shift)
                pictures[side, at] = np.atleast_3d(np.asarray(moved))
        return pictures.reshape(-1, *pictures.shape[2:])


def _warped(picture: Image.Image, warp: Any, shift: Any) -> Image.Image:
    centre = np.array(picture.size) / 2
    matrix = np.column_stack([warp, centre * (1 + 2 * shift) - warp @ centre]).ravel().tolist()
    return picture.transform(
        picture.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR, fillcolor=picture.getpixel((0, 0))
    )
