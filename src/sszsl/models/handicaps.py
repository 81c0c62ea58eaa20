"""What a label's cosine with the fine-tuned tower's sketches is lowered by, so that no label wins too often.

The settings were chosen on held-out classes.
"""

import numpy as np

from sszsl.models.features import Vectors, batch_product

# A label that is near many sketches of other things is a hub (as in CSLS, Conneau et al. 2018).
NEAREST_SHARE, HUB_WEIGHT, USUAL_NEARNESS = 0.05, 0.75, 0.25
# A place's hint is near the things in it, so a doodle of a house would be named an inn. A hint lengthens a name's
# vector, and a full one to the second length.
HINTED_LENGTHS, PLACE_HANDICAP = (1.02, 1.4), 0.06


def of_hubs(labels: Vectors, sketches: Vectors) -> Vectors:
    """(n, d), and typical sketches (m, d) -> (n,)."""
    count = max(1, round(NEAREST_SHARE * len(sketches)))
    nearest = np.sort(batch_product(labels, sketches.T))[..., -count:]
    return np.asarray(HUB_WEIGHT * (nearest.mean(axis=-1) - USUAL_NEARNESS), np.float32)


def of_places(semantic: Vectors) -> Vectors:
    return np.asarray(np.interp(np.linalg.norm(semantic, axis=-1), HINTED_LENGTHS, (0, PLACE_HANDICAP)), np.float32)
