"""Brings the SigLIP towers' features of every kind into one space."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sszsl.models.features import Framed, Vectors, batch_product, product, unit
from sszsl.models.layout import cell_weights

LAYOUT_SHARE = 0.25  # of the cosine between a sketch and a photo
# Labels lean to offset the fine-tuned tower's pull. The frozen one has none, so this gives a usual match its loss back.
SCENE_TILT = 0.09


@dataclass(frozen=True, eq=False)
class Head:
    """The encoder keeps each kind of input in a region of its own, so each is centred on its own mean.

    One direction, that of the labels' mean, is kept free of all of them. Leaning a label that way lowers its cosine
    with every sketch alike.
    """

    tensors: Mapping[str, Vectors]  # KIND.mean, KIND.layout, KIND.layout_bias, branch, match_axes

    def place(self, kind: str, features: Vectors) -> Vectors:
        return self.upright(features - self.tensors[f"{kind}.mean"])

    def upright(self, vectors: Vectors) -> Vectors:
        """Unit vectors with no lean."""
        free = unit(self.tensors["label.mean"])
        return unit(vectors - np.einsum("...i,i->...", vectors, free)[..., None] * free)

    def leaning(self, vectors: Vectors, reach: ArrayLike) -> Vectors:
        """Unit vectors whose cosines with sketches are `reach` times those of these upright ones."""
        kept = np.asarray(reach, np.float32)[..., None]
        return np.asarray(kept * vectors + np.sqrt(1 - kept * kept) * unit(self.tensors["label.mean"]))

    def visual(self, semantic: Vectors) -> Vectors:
        """The residual S->V branch."""
        return self.upright(semantic + batch_product(semantic, self.tensors["branch"]))

    def content(self, kind: str, view: Framed, pooled: Vectors, tokens: Vectors) -> Vectors:
        """What a picture shows."""
        vector = self.place(kind, unit(pooled))
        return vector + SCENE_TILT * unit(self.tensors["label.mean"]) if kind == "scene" else vector

    def match(self, kind: str, view: Framed, pooled: Vectors, tokens: Vectors) -> Vectors:
        """What a picture shows, and then where."""
        content = product(self.place(kind, unit(pooled)), self.tensors["match_axes"])
        cells = product(product(cell_weights(view), tokens), self.tensors[f"{kind}.layout"])
        layout = (cells + self.tensors[f"{kind}.layout_bias"]).ravel()
        return np.concatenate([unit(content) * (1 - LAYOUT_SHARE) ** 0.5, unit(layout) * LAYOUT_SHARE**0.5])
