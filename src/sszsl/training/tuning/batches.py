"""What the sketch tower learns from in one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from sszsl.encoders.patches import SIDE
from sszsl.encoders.siglip_torch import padded
from sszsl.models.features import Framed, Vectors, framed, framed_photo
from sszsl.sketch import Drawing
from sszsl.training.augment import Random, deformed, mirrored
from sszsl.training.tuning import scenes


class Shown(NamedTuple):
    drawing: Drawing
    photo: Image.Image
    number: int  # of its class


@dataclass(frozen=True)
class Mix:
    """How many of each kind a batch has. Those from `pairs` on come with photos."""

    singles: int
    scenes: int = 0
    pairs: int = 0
    collages: int = 0
    traced: int = 0


@dataclass(frozen=True)
class Batches:
    mix: Mix
    classes: Sequence[Sequence[Drawing]]
    pairs: Sequence[Shown] = ()
    traced: Sequence[scenes.Traced] = ()

    def __call__(self, random: Random) -> dict[str, Any]:
        sketches, photos, shares = self.views(random)
        batch = {"sketches": padded([view.patches for view in sketches]), "shares": shares}
        return batch | ({"photos": padded([view.patches for view in photos])} if photos else {})

    def views(self, random: Random) -> tuple[list[Framed], list[Framed], Vectors]:
        """Sketches; the photos of the last ones; and the first ones' shares of each class."""
        mix, drawings, photos = self.mix, [], []
        shares = np.zeros((mix.singles + mix.scenes + mix.pairs + mix.collages, len(self.classes)), np.float32)
        rows = iter(shares)
        for _ in range(mix.singles):
            drawing, number = self._single(random)
            drawings.append(drawing)
            next(rows)[number] = 1
        for _ in range(mix.scenes):
            parts = [self._single(random, detailed=0.4) for _ in range(random.integers(2, 5))]
            parts += [parts[at] for at in random.integers(len(parts), size=random.integers(4))]
            drawings.append(_scene(parts, next(rows), random)[0])
        for _ in range(mix.pairs):
            drawing, photo, number = self._pair(random)
            drawings.append(drawing)
            photos.append(photo)
            next(rows)[number] = 1
        for _ in range(mix.collages):
            shown = [self._pair(random) for _ in range(random.integers(1, 4))]
            drawing, boxes, height = _scene([(one.drawing, one.number) for one in shown], next(rows), random)
            drawings.append(drawing)
            photos.append(scenes.collage([one.photo for one in shown], boxes, height))
        for at in random.integers(len(self.traced) or 1, size=mix.traced).tolist():
            drawing, photo = self.traced[at].pair(random)
            drawings.append(drawing)
            photos.append(photo)

        views = [
            framed(deformed(drawing, random, 0.8), zoom=random.uniform(0.92, 1.02), boldness=random.uniform(0.8, 1.2))
            for drawing in drawings
        ]
        return views, [framed_photo(photo) for photo in photos], shares

    def _single(self, random: Random, detailed: float = 0) -> tuple[Drawing, int]:
        if self.pairs and random.random() < detailed:
            drawing, _, number = self._pair(random)
            return drawing, number
        number = int(random.integers(len(self.classes)))
        drawing = self.classes[number][int(random.integers(len(self.classes[number])))]
        return mirrored(drawing) if random.random() < 0.3 else drawing, number

    def _pair(self, random: Random) -> Shown:
        drawing, photo, number = self.pairs[int(random.integers(len(self.pairs)))]
        return Shown(*scenes.maybe_mirrored(drawing, photo, random), number)


def _scene(parts: list[tuple[Drawing, int]], shares: Any, random: Random) -> tuple[Drawing, scenes.Boxes, float]:
    drawings, height = [drawing for drawing, _ in parts], random.uniform(0.6, 1.1)
    boxes = scenes.arrange(drawings, height, random)
    sizes = (boxes[:, 1] - boxes[:, 0]).max(axis=1)
    np.add.at(shares, [number for _, number in parts], sizes / sizes.sum())
    return scenes.compose(drawings, boxes, height, random), boxes, height


def with_blanks(pixels: Any, places: Any) -> tuple[Any, Any]:
    """Padded sketches with their blank patches put back, as the frozen tower needs them."""
    whole = torch.full((len(pixels), SIDE * SIDE + 1, *pixels.shape[2:]), 255, dtype=torch.uint8)
    whole[torch.arange(len(pixels))[:, None], places] = pixels
    return whole[:, :-1], torch.arange(SIDE * SIDE).expand(len(pixels), -1)
