"""What every kind of model offers."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders.checkpoint import Checkpoint
from sszsl.models.examples import Examples
from sszsl.models.features import Vectors
from sszsl.models.scoring import Scoring
from sszsl.sketch import Sketch, is_single

Tensors = Mapping[str, NDArray[Any]]
View = Any  # what a model's encoder is to see of a picture


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    kind: ClassVar[str]
    name: str
    source: str | None = None  # the shipped name or the folder that opens it
    device: str = "cpu"

    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @property
    def match_dimensions(self) -> int:
        """Of `match_vectors`, or 0 if it has none for photos."""
        return self.dimensions

    @property
    def batch(self) -> int:
        """How many pictures are best encoded together."""
        return 1

    @property
    def checkpoint(self) -> Checkpoint | None:
        """The pretrained files that it needs beside its own."""
        return None

    def on(self, device: str) -> Self:
        """The same model with its encoders on a device, if they can run there."""
        return self

    def is_single(self, items: object) -> bool:
        return is_single(items)

    @abstractmethod
    def view(self, kind: str, item: Sketch, *, paths: bool, name: str) -> View:
        """Reads a "sketch", a "photo" or a "cartoon"."""

    @abstractmethod
    def vectors(self, kind: str, views: Sequence[View], threads: int) -> Vectors: ...

    def match_vectors(self, kind: str, views: Sequence[View], threads: int) -> Vectors:
        """For finding the one photo that a sketch shows."""
        return self.vectors(kind, views, threads)

    @abstractmethod
    def parts(self) -> tuple[dict[str, Any], Tensors]:
        """What its folder holds, as JSON and as safetensors."""

    @classmethod
    @abstractmethod
    def from_parts(
        cls, about: Mapping[str, Any], tensors: Tensors, checkpoint: Checkpoint, **identity: Any
    ) -> Model: ...

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models whose vectors are comparable."""
        about, tensors = self.parts()
        digest = hashlib.sha256(json.dumps([self.kind, about], sort_keys=True).encode())
        for name, tensor in sorted(tensors.items()):
            digest.update(name.encode() + np.ascontiguousarray(tensor).tobytes())
        return digest.hexdigest()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a new folder that `model=` opens, whole or not at all."""
        from sszsl.models.folder import new_folder, write_model

        with new_folder(Path(folder)) as partial:
            write_model(self, partial)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """One that was opened pickles as its name or folder."""
        from sszsl.models.folder import reference_to, reopen

        return (reopen, (reference_to(self), self.device)) if self.source else super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<sszsl model {self.name}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelModel(Model):
    """A model that can name a sketch. Its methods take labels as `label_text` gives them."""

    labels: tuple[str, ...]  # what a classifier offers by default
    trained_labels: frozenset[str]
    scoring: Scoring
    sample_sketches: Vectors  # typical sketch vectors, for a pre-filter to tune on

    @abstractmethod
    def label_vectors(self, texts: Sequence[str], threads: int) -> Vectors: ...

    @abstractmethod
    def named(self, text: str, threads: int) -> Examples:
        """What is known of a class before it is taught."""

    @abstractmethod
    def example_vectors(self, kind: str, views: Sequence[View], threads: int) -> Vectors:
        """Of pictures, or of descriptions where `kind` is "text"."""

    @abstractmethod
    def fused(self, text: str, examples: Examples) -> Vectors: ...

    def parts(self) -> tuple[dict[str, Any], Tensors]:
        about = {"labels": list(self.labels), "trained": sorted(self.trained_labels), "scoring": asdict(self.scoring)}
        return about, {"sample_sketches": self.sample_sketches.astype(np.float16)}

    @staticmethod
    def _label_fields(about: Mapping[str, Any], tensors: Tensors) -> dict[str, Any]:
        return {
            "labels": tuple(about["labels"]),
            "trained_labels": frozenset(about["trained"]),
            "scoring": Scoring(**about["scoring"]),
            "sample_sketches": tensors["sample_sketches"].astype(np.float32),
        }


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {prefix + name: tensor for name, tensor in tensors.items()}
