"""Brings the SigLIP towers' features of every kind into one space."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sszsl.models.features import Framed, Vectors, batch_product, product, unit
from sszsl.models.layout import cell_weights

LAYOUT_SHARE = 0.25  # of the cosine between a sketch and a photo
TILT = 0.75  # of the fine-tuned tower's sketches, away from handicapped labels


@dataclass(frozen=True, eq=False)
class Head:
    """The encoder keeps each kind of input in a region of its own, so each is centred on its own mean.

    Two directions are kept free of all of them. Leaning a label along the first is a handicap, which only sketches that
    tilt the other way feel. Leaning it along the second shrinks its cosine with every sketch.
    """

    tensors: Mapping[str, Vectors]  # KIND.mean, KIND.layout, KIND.layout_bias, branch, match_axes

    def place(self, kind: str, features: Vectors) -> Vectors:
        return self.upright(features - self.tensors[f"{kind}.mean"])

    @cached_property
    def _free(self) -> tuple[Vectors, Vectors]:
        first, other = unit(self.tensors["label.mean"]), self.tensors["text.mean"]
        return first, unit(other - (other @ first) * first)

    def upright(self, vectors: Vectors) -> Vectors:
        """Unit vectors with no lean."""
        for free in self._free:
            vectors = vectors - np.einsum("...i,i->...", vectors, free)[..., None] * free
        return unit(vectors)

    def tilted(self, sketches: Vectors) -> Vectors:
        return unit(sketches - TILT * self._free[0])

    def leaning(self, labels: Vectors, handicap: ArrayLike, reach: ArrayLike = 1) -> Vectors:
        """Unit vectors whose cosines with tilted sketches rank as `reach * cosine - handicap` does, or nearly."""
        lean, kept = np.asarray(handicap, np.float32)[..., None] / TILT, np.asarray(reach, np.float32)[..., None]
        shrunk = kept * labels + np.sqrt(1 - kept * kept) * self._free[1]
        return unit(shrunk + lean * self._free[0])

    def visual(self, semantic: Vectors) -> Vectors:
        """The residual S->V branch."""
        return self.upright(semantic + batch_product(semantic, self.tensors["branch"]))

    def content(self, kind: str, view: Framed, pooled: Vectors, tokens: Vectors) -> Vectors:
        """What a picture shows."""
        vector = self.place(kind, unit(pooled))
        return self.tilted(vector) if kind == "sketch" else vector

    def match(self, kind: str, view: Framed, pooled: Vectors, tokens: Vectors) -> Vectors:
        """What a picture shows, and then where."""
        content = product(self.place(kind, unit(pooled)), self.tensors["match_axes"])
        cells = product(product(cell_weights(view), tokens), self.tensors[f"{kind}.layout"])
        layout = (cells + self.tensors[f"{kind}.layout_bias"]).ravel()
        return np.concatenate([unit(content) * (1 - LAYOUT_SHARE) ** 0.5, unit(layout) * LAYOUT_SHARE**0.5])
