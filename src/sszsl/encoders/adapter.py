"""What fine-tuning changed in a checkpoint."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Adapter:
    """By the checkpoint's own names. A tensor is replaced whole, or gains the product of `NAME.up` and `NAME.down`."""

    tensors: Mapping[str, NDArray[np.float16]]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, tensor in sorted(self.tensors.items()):
            digest.update(f"{name}{tensor.shape}".encode() + tensor.tobytes())
        return digest.hexdigest()

    def apply(self, name: str, tensor: NDArray[np.float32]) -> NDArray[np.float32]:
        if f"{name}.up" in self.tensors:
            up, down = (self.tensors[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
            return np.asarray(tensor + up @ down, np.float32)
        return np.asarray(self.tensors.get(name, tensor), np.float32)
