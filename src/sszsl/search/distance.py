"""All-pairs distances."""

from typing import cast

from numpy.typing import ArrayLike

from sszsl import _core
from sszsl.search import cuda
from sszsl.search.arguments import Floats, as_threads, as_vectors


def ec_distance(
    a: ArrayLike,
    b: ArrayLike,
    *,
    eta: float = 0.9,
    device: str = "cpu",
    threads: int | None = None,
    stream: int | None = None,
) -> Floats:
    """Euclidean-cosine distance `(1 - eta * cos(a, b)) * |a - b|^2` for all pairs: (n, d), (m, d) -> (n, m).

    With `device="cuda"`, inputs that are on the GPU give a result on the GPU, in an array of their own library.
    """
    if device != "cpu" and (gpu := cuda.device_number(device)) is not None:
        return cast(Floats, cuda.ec_distance(a, b, eta, gpu, stream))
    return _core.ec_distance(as_vectors(a, "a"), as_vectors(b, "b"), eta, as_threads(threads))
