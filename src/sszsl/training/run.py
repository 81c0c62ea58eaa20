"""One training run: its seed, its device, and what it has finished so far."""

import hashlib
import io
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from sszsl import __version__, cache
from sszsl.models.features import Vectors
from sszsl.sketch import Drawing


@dataclass(frozen=True)
class Run:
    """A piece of work is stored under a digest of all that it depends on, so other data never resumes from it."""

    seed: int = 0
    device: str = "cpu"
    _files: set[str] = field(default_factory=set)

    def name(self, inputs: object) -> str:
        pickler = _Digester(digest := _Digest(), pickle.HIGHEST_PROTOCOL)
        pickler.fast = True  # Equal values then pickle alike, whether or not they are one object.
        pickler.dump((__version__, self.seed, inputs))
        self._files.add(name := f"training-{digest.sum.hexdigest()[:32]}.pt")
        return name

    def load(self, name: str) -> Any:
        with suppress(OSError):
            data = (cache.folder() / name).read_bytes()
            if data[:4] == zlib.crc32(data[4:]).to_bytes(4, "little"):
                return torch.load(io.BytesIO(data[4:]), "cpu", weights_only=True)
        return None

    def save(self, name: str, value: object) -> None:
        torch.save(value, file := io.BytesIO())
        cache.store(name, zlib.crc32(file.getbuffer()).to_bytes(4, "little") + file.getvalue())

    def remember(self, inputs: object, compute: Callable[[], Vectors]) -> Vectors:
        if (found := self.load(name := self.name(inputs))) is None:
            self.save(name, found := torch.from_numpy(compute()))
        return np.asarray(found.numpy())

    def finish(self) -> None:
        for name in self._files:
            with suppress(OSError):
                (cache.folder() / name).unlink()


class _Digest:
    def __init__(self) -> None:
        self.sum = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.sum.update(data)


class _Digester(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Drawing):
            value = value.segments
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu().float().numpy()
        if isinstance(value, np.ndarray):
            return f"{value.shape}{hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()}"
        return None
