"""A class's vector in the SigLIP towers' space, from its name and from any examples of it."""

import numpy as np

from sszsl.models.examples import Examples
from sszsl.models.features import Vectors, batch_product, unit
from sszsl.models.head import Head

# These were chosen on held-out classes. Beside the name, n examples of a kind weigh WEIGHT * n / (n + HALF).
WEIGHT = {"text": 0.1, "cartoon": 0.2, "photo": 0.2, "sketch": 1.5}
HALF = {"text": 0, "cartoon": 1, "photo": 1, "sketch": 4}
AGREEMENT = 0.15  # a name whose mean cosine with its sketches is less counts for less, and a made-up one for nothing
DESCRIBED_AGREEMENT = 0.05, 0.25  # likewise with its descriptions and pictures
# Sketches resemble each other more than they do any name, so a class that they teach would win too often. Its reach
# falls toward this as they grow in number.
SKETCH_REACH = 0.45
# A new name takes the hints of the known names that it resembles: none at the first cosine, and all from the second.
BORROWING, BORROWING_SHARPNESS = (0.4, 0.7), 20.0


def weighed(examples: Examples, kind: str) -> Vectors:
    return np.asarray(examples.sums[kind] * (WEIGHT[kind] / (examples.counts[kind] + HALF[kind])), np.float32)


def reach(sketches: int) -> float:
    return 1 + sketches / (sketches + HALF["sketch"]) * (SKETCH_REACH - 1)


def fuse(head: Head, examples: Examples) -> Vectors:
    """With no lean yet."""
    name, sketches = examples.sums["label"], examples.counts.get("sketch", 0)
    if sketches:
        name = name * np.clip(name @ examples.mean("sketch") / AGREEMENT, 0, 1)
    semantic = name
    if kinds := sorted(examples.sums.keys() - {"label", "sketch"}):
        described = np.sum([weighed(examples, kind) for kind in kinds], axis=0)
        semantic = name * np.float32(np.interp(name @ unit(described), DESCRIBED_AGREEMENT, (0.02, 1))) + described
    vector = head.visual(semantic)
    if sketches:
        vector = head.upright(vector * np.linalg.norm(semantic) + weighed(examples, "sketch"))
    return vector


def borrowed(names: Vectors, known_names: Vectors, hints: Vectors) -> Vectors:
    """So "railway" is described as "railroad track" is: (n, d), (known, d), (known, d) -> (n, d)."""
    cosines = batch_product(names, known_names.T)
    nearest = cosines.max(axis=1, keepdims=True)
    weights = np.exp(BORROWING_SHARPNESS * (cosines - nearest))
    weights *= np.interp(nearest, BORROWING, (0, 1)) / weights.sum(axis=1, keepdims=True)
    return batch_product(weights, hints)
