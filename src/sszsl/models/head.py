"""Brings the encoders' features of every kind into one space."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sszsl.models.features import Vectors, unit

KINDS = ("doodle", "scene", "photo", "cartoon", "text", "label")


@dataclass(frozen=True, eq=False)
class Head:
    """The encoder keeps each kind of input in a region of its own, so each is centred on its own mean.

    One direction, that of the labels' mean, is kept free of all of them. Leaning a label that way lowers its cosine
    with every sketch alike.
    """

    means: Mapping[str, Vectors]
    scene_map: Vectors

    def place(self, kind: str, features: Vectors) -> Vectors:
        # Unlike a matrix product, einsum wakes no BLAS threads to compete with the encoder's.
        centred = features - self.means[kind]
        return self.upright(np.einsum("ni,ji->nj", centred, self.scene_map) if kind == "scene" else centred)

    def upright(self, vectors: Vectors) -> Vectors:
        """Unit vectors with no lean."""
        free = unit(self.means["label"])
        return unit(vectors - np.einsum("...i,i->...", vectors, free)[..., None] * free)

    def leaning(self, vectors: Vectors, reach: ArrayLike) -> Vectors:
        """Unit vectors whose cosines with sketches are `reach` times those of these upright ones."""
        kept = np.asarray(reach, np.float32)[..., None]
        return np.asarray(kept * vectors + np.sqrt(1 - kept * kept) * unit(self.means["label"]))
