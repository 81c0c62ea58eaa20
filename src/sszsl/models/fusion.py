"""A class's vector, from its name and from any examples of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sszsl.models.features import Vectors
from sszsl.models.head import Head

KINDS = ("label", "text", "cartoon", "photo", "sketch")
SKETCH = KINDS.index("sketch")
# These were chosen on held-out classes. Beside the name, n examples of a kind weigh WEIGHT * n / (n + HALF).
WEIGHT = np.array([1, 0.25, 0.5, 0.5, 1], np.float32)
HALF = np.array([0, 0, 1, 1, 4], np.float32)
AGREEMENT = 0.15  # a name whose mean cosine with its sketches is less counts for less, and a made-up one for nothing
# Sketches resemble each other more than they do any name, so a class that they teach would win too often. Its reach
# falls toward this as they grow in number.
SKETCH_REACH = 0.4


@dataclass(frozen=True, eq=False)
class Examples:
    """The sum and the count of a class's upright vectors, for each of `KINDS`."""

    sums: Vectors
    counts: NDArray[np.int64]

    @classmethod
    def named(cls, name: Vectors) -> Examples:
        return cls(np.zeros((len(KINDS), len(name)), np.float32), np.zeros(len(KINDS), np.int64)).plus(
            {"label": name[None]}
        )

    def plus(self, vectors: Mapping[str, Vectors]) -> Examples:
        sums, counts = self.sums.copy(), self.counts.copy()
        for kind, found in vectors.items():
            sums[KINDS.index(kind)] += found.sum(axis=0)
            counts[KINDS.index(kind)] += len(found)
        return Examples(sums, counts)

    def fused(self, head: Head, name_reach: float) -> Vectors:
        each, sketches = WEIGHT / np.maximum(self.counts + HALF, 1), self.counts[SKETCH]
        if sketches:
            each[0] *= np.clip(self.sums[0] @ self.sums[SKETCH] / sketches / AGREEMENT, 0, 1)
        reach = name_reach + sketches / (sketches + HALF[SKETCH]) * (SKETCH_REACH - name_reach)
        return head.leaning(head.upright((each @ self.sums).astype(np.float32)), reach)
