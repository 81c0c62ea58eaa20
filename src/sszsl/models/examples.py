"""What a class was taught, with none of the pictures."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sszsl.models.features import Vectors


@dataclass(frozen=True, eq=False)
class Examples:
    """The sum and the count of a class's vectors of each kind."""

    sums: Mapping[str, Vectors] = field(default_factory=dict)
    counts: Mapping[str, int] = field(default_factory=dict)

    def plus(self, vectors: Mapping[str, Vectors]) -> Examples:
        sums, counts = dict(self.sums), dict(self.counts)
        for kind, found in vectors.items():
            if len(found):
                sums[kind], counts[kind] = found.sum(axis=0) + sums.get(kind, 0), len(found) + counts.get(kind, 0)
        return Examples(sums, counts)

    def mean(self, kind: str) -> Vectors:
        return self.sums[kind] / np.float32(self.counts[kind])
