from typing import Any

import numpy as np
from numpy.typing import NDArray

from sszsl._core import Index

_Ids = NDArray[np.int64]

# Each matrix is a float32 NumPy array or a DLPack capsule.
def device_names() -> list[str]: ...
def ec_distance(a: object, b: object, eta: float, device: int, stream: int, /) -> Array: ...

class Array:
    @property
    def device(self) -> int: ...
    def to_numpy(self) -> NDArray[Any]: ...
    def to_capsule(self) -> object: ...

class Searcher:
    def __init__(self, index: Index, device: int, /) -> None: ...
    def search(
        self, queries: object, k: int, allow: _Ids | None, candidates: _Ids | None, stream: int, /
    ) -> tuple[Array, Array]: ...
