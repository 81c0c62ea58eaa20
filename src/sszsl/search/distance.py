"""All-pairs distances."""

from __future__ import annotations

from numpy.typing import ArrayLike

from sszsl import _core
from sszsl.search.arguments import Floats, as_threads, as_vectors


def ec_distance(
    a: ArrayLike, b: ArrayLike, *, eta: float = 0.9, device: str = "cpu", threads: int | None = None
) -> Floats:
    """Euclidean-cosine distance `(1 - eta * cos(a, b)) * |a - b|^2` for all pairs: (n, d), (m, d) -> (n, m)."""
    return _core.ec_distance(as_vectors(a, "a"), as_vectors(b, "b"), eta, as_threads(threads))
