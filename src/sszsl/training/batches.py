"""Training pictures for the doodle tower: doodles, detailed sketches and scenes composed of doodles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sszsl.models.features import Vectors, render
from sszsl.sketch import Drawing, Sketch, read_sketch

DOODLES, SKETCHES, SCENES = 13, 2, 1  # in a batch
TILT, STRETCH = 0.08, 0.08  # standard deviations, in radians and as a share

Classes = dict[str, list[Sketch]]


@dataclass(frozen=True)
class Batches:
    """A step's batch depends on its number alone, so a run can resume."""

    doodles: Classes
    sketches: Classes
    size: int

    def __call__(self, step: int) -> tuple[NDArray[np.uint8], Vectors]:
        """Pictures, and each one's share of each class of `doodles`."""
        random = np.random.default_rng(step)
        singles = [_in_turn(self.doodles, DOODLES * step + i) for i in range(DOODLES)]
        singles += [_in_turn(self.sketches, SKETCHES * step + i) for i in range(SKETCHES)]
        groups = [[single] for single in singles]
        groups += [
            [_in_turn(self.doodles, turn) for turn in random.integers(2**30, size=random.integers(2, 5))]
            for _ in range(SCENES)
        ]
        labels = list(self.doodles)
        shares = np.zeros((len(groups), len(labels)), np.float32)
        for row, group in zip(shares, groups, strict=True):
            np.add.at(row, [labels.index(label) for label, _ in group], 1 / len(group))
        drawings = [compose([read_sketch(sketch) for _, sketch in group], random) for group in groups]
        return np.stack([render(drawing, self.size) for drawing in drawings]), shares


def _in_turn(classes: Classes, turn: int) -> tuple[str, Sketch]:
    """Each round takes the next sketch of every class, in a new order."""
    round_, place = divmod(int(turn), len(classes))
    label = list(classes)[np.random.default_rng(round_).permutation(len(classes))[place]]
    return label, classes[label][round_ % len(classes[label])]


def compose(drawings: list[Drawing], random: np.random.Generator) -> Drawing:
    """The drawings in different quarters of a page, each a little tilted, stretched and moved."""
    parts = []
    for drawing, quarter in zip(drawings, random.permutation(4), strict=False):
        tilt, stretch = random.normal(0, TILT), random.normal(0, STRETCH)
        warp = np.array([[1 + stretch, tilt], [-tilt, 1 - stretch]]) * random.uniform(0.6, 1.2)
        parts.append(drawing.segments @ warp + divmod(quarter, 2) + random.normal(0, 0.12, 2))
    return Drawing.fit(np.concatenate(parts))
