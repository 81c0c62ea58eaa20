"""Sketches, pictures and text to unit vectors that can be compared."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sszsl.encoders.devices import encoder_on
from sszsl.encoders.siglip import Siglip
from sszsl.models import features
from sszsl.models.features import Vectors, unit
from sszsl.models.head import Head
from sszsl.models.label_cache import cached_label_features
from sszsl.sketch import Sketch, read_photo, read_sketch

# Up to the first detail a sketch is a doodle, and from the second a scene. Between them it is a blend of both, so that
# a small change to a sketch never makes a large one to its vector.
DOODLE_DETAIL, SCENE_DETAIL = 7.0, 8.0


class View(NamedTuple):
    """What an encoder is to see of a picture."""

    kind: str
    weight: float
    pixels: NDArray[np.uint8]


def label_text(label: object) -> str:
    """What the encoder reads. Labels with the same text are one label."""
    if not isinstance(label, str):
        raise TypeError(f"A label must be a string, and {label!r} is of type {type(label).__name__}.")
    text = " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").replace("\ufeff", "").lower().split())
    if not text:
        raise ValueError(f"The label {label!r} is blank.")
    return text


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    encoder: Siglip = field(repr=False)  # frozen
    doodle_encoder: Siglip = field(repr=False)  # fine-tuned, at a lower resolution
    head: Head = field(repr=False)
    temperature: float = field(repr=False)  # of the softmax over distances
    trained_labels: frozenset[str] = field(repr=False)
    trained_reach: float = field(repr=False)  # offsets the pull that training gave those labels
    known_labels: Mapping[str, Vectors] = field(repr=False)  # encoder features by text
    sample_sketches: Vectors = field(repr=False)  # typical sketch vectors, for a pre-filter to tune on
    folder: str | None = None  # where it was opened from, unless it is shipped

    @property
    def dimensions(self) -> int:
        return len(self.head.scene_map)

    def on(self, device: str) -> Model:
        """The same model, with its image encoders on a device. "auto" takes a GPU if torch can use one."""
        frozen, tuned = (encoder_on(encoder.checkpoint, device) for encoder in (self.encoder, self.doodle_encoder))
        return replace(self, encoder=frozen, doodle_encoder=tuned)

    def views(self, kind: str, item: Sketch, *, paths: bool, name: str) -> list[View]:
        """Reads a "sketch", a "photo" or a "cartoon"."""
        if kind != "sketch":
            return [View(kind, 1, np.asarray(read_photo(item, self.encoder.size, paths=paths, name=name)))]
        drawing = read_sketch(item, paths=paths, name=name)
        share = min(max((drawing.detail - DOODLE_DETAIL) / (SCENE_DETAIL - DOODLE_DETAIL), 0), 1)
        weights = {"doodle": 1 - share, "scene": share}
        return [
            View(as_, weight, features.render(drawing, self._encoder(as_).size))
            for as_, weight in weights.items()
            if weight
        ]

    def picture_vectors(self, pictures: Sequence[list[View]], threads: int) -> Vectors:
        vectors = np.zeros((len(pictures), self.dimensions), np.float32)
        for kind in sorted({view.kind for views in pictures for view in views}):
            chosen = {row: view for row, views in enumerate(pictures) for view in views if view.kind == kind}
            found = features.picture_features(self._encoder(kind), [view.pixels for view in chosen.values()], threads)
            vectors[list(chosen)] += self.head.place(kind, found) * [[view.weight] for view in chosen.values()]
        return unit(vectors)

    def _encoder(self, kind: str) -> Siglip:
        return self.doodle_encoder if kind == "doodle" else self.encoder

    def text_vectors(self, texts: Sequence[str], threads: int) -> Vectors:
        """Of descriptions, of any length."""
        return self.head.place(
            "text", np.array([features.text_features(self.encoder, text, threads) for text in texts])
        )

    def label_vectors(self, texts: Sequence[str], threads: int) -> Vectors:
        """`texts` come from `label_text`. The text encoder loads only if one is neither built in nor cached."""
        new = [text for text in dict.fromkeys(texts) if text not in self.known_labels]
        found = {**self.known_labels, **cached_label_features(self.encoder, new, threads)}
        stacked = np.array([found[text] for text in texts], np.float32).reshape(-1, self.dimensions)
        return self.head.leaning(self.head.place("label", stacked), [self.reach(text) for text in texts])

    def reach(self, text: str) -> float:
        return self.trained_reach if text in self.trained_labels else 1
