"""The CAT loss and the elastic net, as reconstructed from Cai, Xu and Hu 2020.

Each loss takes squared distances (sketches, photos) with the true pairs on the diagonal.
"""

from collections.abc import Iterable
from typing import Any

import torch


def _wrong(distances: Any) -> Any:
    """Each row without its true pair: (n, n) -> (n, n - 1)."""
    count = len(distances)
    return distances.flatten()[1:].view(count - 1, count + 1)[:, :-1].reshape(count, count - 1)


def triplet(distances: Any, margin: float, softness: float = 0) -> Any:
    """The mean of `max(0, margin + d(s, p+) - d(s, p-))`. With `softness`, a smooth maximum over each sketch's p-."""
    shortfalls = margin + distances.diagonal()[:, None] - _wrong(distances)
    if not softness:
        return shortfalls.clamp(min=0).mean()
    return softness * torch.nn.functional.softplus((shortfalls / softness).logsumexp(1)).mean()


def contrastive(distances: Any, margin: float) -> Any:
    """Pulls a sketch onto its photo, and pushes the others out to `margin`."""
    return (
        distances.diagonal().mean() + (margin - _wrong(distances).clamp(min=1e-6).sqrt()).clamp(min=0).square().mean()
    )


def elastic_net(weights: Iterable[Any], l1: float, l2: float) -> Any:
    flat = torch.cat([weight.flatten() for weight in weights])
    return l1 * flat.abs().sum() + l2 * flat.square().sum()


def squared_distances(sketches: Any, photos: Any, holef: Any = None) -> Any:
    """With `holef` (d, d), `sum W_jk (x_j - y_k)^2`, as in Song et al. 2017."""
    if holef is None:
        return sketches.square().sum(1)[:, None] + photos.square().sum(1) - 2 * sketches @ photos.T
    return (
        (sketches.square() @ holef.sum(1))[:, None] + photos.square() @ holef.sum(0) - 2 * sketches @ holef @ photos.T
    )
