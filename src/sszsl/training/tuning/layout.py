"""What a cell of a sketch has in common with the same cell of its photo, by canonical correlation."""

from functools import partial

import numpy as np
from tqdm import trange

from sszsl.embedding import thread_count
from sszsl.encoders.siglip import Siglip
from sszsl.models.features import Framed, Vectors
from sszsl.models.layout import CHANNELS, cell_weights
from sszsl.training.run import Run
from sszsl.training.tuning.batches import Batches

ROUNDS = 50  # batches
RIDGE = 3.0  # in multiples of the mean variance


def cells_of(encoder: Siglip, views: list[Framed]) -> Vectors:
    found = encoder.pictures([view.patches for view in views], thread_count(None))
    return np.array([cell_weights(view) @ tokens for view, (_, tokens) in zip(views, found, strict=True)])


def paired_cells(batches: Batches, sketch_encoder: Siglip, photo_encoder: Siglip, run: Run) -> Vectors:
    """(2 sides, pairs, cells, width)."""

    def compute(sides: list[tuple[Siglip, list[Framed]]]) -> Vectors:
        return np.array([cells_of(*side) for side in sides])

    parts = []
    for number in trange(ROUNDS, desc="Layout", disable=None, leave=False):
        sketches, photos, _ = batches.views(np.random.default_rng([run.seed, number, 1]))
        sides = [(sketch_encoder, sketches), (photo_encoder, photos)]
        parts.append(run.remember((sketch_encoder.key, sketches, photos), partial(compute, sides)))
    return np.concatenate(parts, axis=1)


def correlated(cells: Vectors) -> dict[str, Vectors]:
    """Each picture's own mean is left out of the fit, since the content's vector covers that."""
    means = cells.mean(axis=1)
    varying = cells - means[:, None]
    sides = (varying - varying.mean(axis=2, keepdims=True)).reshape(2, -1, cells.shape[-1])
    whitenings = []
    for side in sides:
        variances, axes = np.linalg.eigh(side.T @ side / len(side))
        whitenings.append(axes / np.sqrt(variances + RIDGE * variances.mean()))
    left, strengths, right = np.linalg.svd(whitenings[0].T @ (sides[0].T @ sides[1] / len(sides[0])) @ whitenings[1])
    tensors = {}
    for kind, whitening, axes, mean in zip(("sketch", "photo"), whitenings, (left, right.T), means, strict=True):
        tensors[f"{kind}.layout"] = whitening @ axes[:, :CHANNELS] * strengths[:CHANNELS]
        tensors[f"{kind}.layout_bias"] = -mean @ tensors[f"{kind}.layout"]
    return tensors


def fit_layouts(batches: Batches, sketch_encoder: Siglip, photo_encoder: Siglip, run: Run) -> dict[str, Vectors]:
    return correlated(paired_cells(batches, sketch_encoder, photo_encoder, run))
