"""Sketches, photos and labels to unit vectors that can be compared."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders.devices import encoder_on
from sszsl.encoders.siglip import NATIVE_SIZE, Siglip
from sszsl.models import features
from sszsl.models.features import Vectors, unit
from sszsl.models.label_cache import cached_label_features
from sszsl.sketch import Sketch, read_photo, read_sketch

Pixels = NDArray[np.uint8]


def label_text(label: object) -> str:
    """What the encoder reads. Labels with the same text are one label."""
    if not isinstance(label, str):
        raise TypeError(f"A label must be a string, and {label!r} is of type {type(label).__name__}.")
    text = " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").replace("\ufeff", "").lower().split())
    if not text:
        raise ValueError(f"The label {label!r} is blank.")
    return text


@dataclass(frozen=True, eq=False)
class Head:
    """The encoder keeps each kind of input in a region of its own, so each is centred on its own mean."""

    sketch_mean: Vectors
    sketch_map: Vectors
    photo_mean: Vectors
    label_mean: Vectors

    def sketches(self, found: Vectors) -> Vectors:
        # Unlike a matrix product, einsum wakes no BLAS threads to compete with the encoder's.
        return unit(np.einsum("ni,ji->nj", found - self.sketch_mean, self.sketch_map))

    def photos(self, found: Vectors) -> Vectors:
        return unit(found - self.photo_mean)

    def labels(self, found: Vectors) -> Vectors:
        return unit(found - self.label_mean)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    encoder: Siglip = field(repr=False)
    head: Head = field(repr=False)
    temperature: float = field(repr=False)  # of the softmax over distances
    known_labels: Mapping[str, Vectors] = field(repr=False)  # encoder features by text
    sample_sketches: Vectors = field(repr=False)  # typical sketch vectors, for a pre-filter to tune on

    @property
    def dimensions(self) -> int:
        return len(self.head.label_mean)

    def on(self, device: str) -> Model:
        """The same model, with its image encoder on a device. "auto" takes a GPU if torch can use one."""
        return replace(self, encoder=encoder_on(self.encoder.checkpoint, device))

    def pixels(self, kind: str, item: Sketch, *, paths: bool, name: str) -> Pixels:
        """The picture that the encoder sees of a "sketch" or a "photo"."""
        if kind == "photo":
            return np.asarray(read_photo(item, NATIVE_SIZE, paths=paths, name=name))
        return features.render(read_sketch(item, paths=paths, name=name))

    def picture_vectors(self, kind: str, pictures: Sequence[Pixels], threads: int) -> Vectors:
        found = features.picture_features(self.encoder, pictures, threads)
        return self.head.photos(found) if kind == "photo" else self.head.sketches(found)

    def label_vectors(self, texts: Sequence[str], threads: int) -> Vectors:
        """`texts` come from `label_text`. The text encoder loads only if one is neither built in nor cached."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known_labels]
        found = {**self.known_labels, **cached_label_features(self.encoder, new, threads)}
        return self.head.labels(np.array([found[text] for text in texts], np.float32).reshape(-1, self.dimensions))
