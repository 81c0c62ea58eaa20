"""Names a sketch from a list of labels."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, overload

import numpy as np

from sszsl.embedding import label_list, stream_vectors, thread_count
from sszsl.errors import SketchError
from sszsl.labels import BUILT_IN
from sszsl.models import Model, ModelLike, open_model
from sszsl.models.features import Vectors
from sszsl.models.model import label_text
from sszsl.search import Index
from sszsl.search.arguments import as_count
from sszsl.sketch import Sketch

SCORED = 64  # the nearest labels, which share a score of 1


@dataclass(frozen=True)
class Prediction:
    """`score` estimates the chance that `label` is right, given that one of the labels is. `distance` is EC."""

    label: str
    score: float
    distance: float


class Classifier:
    """Ranks `labels`, by default `THINGS` and `PLACES`, by their distance to a sketch. Any thread may call it.

    Labels that differ only in case, spacing or underscores are one label, under its first spelling.
    """

    def __init__(
        self,
        labels: Iterable[str] | None = None,
        *,
        model: ModelLike = None,
        device: str = "auto",
        prefilter: str | None = None,
        threads: int | None = None,
    ) -> None:
        spellings: dict[str, str] = {}
        for label in BUILT_IN if labels is None else label_list(labels, "labels"):
            spellings.setdefault(label_text(label), str(label))
        if not spellings:
            raise ValueError("labels is empty. Pass at least one, or None for the built-in ones.")
        self.labels, self._threads, opened = tuple(spellings.values()), threads, open_model(model)
        self._ids = {text: place for place, text in enumerate(spellings)}
        self._index = Index(
            np.empty((0, opened.dimensions)),
            device=device,
            prefilter=prefilter,
            sample_queries=opened.sample_sketches,
            threads=threads,
        )
        self.model = opened.on(str(device))
        self._index.add(self.model.label_vectors(list(spellings), thread_count(threads)))

    def classify(
        self, sketch: Sketch, k: int = 5, *, allow: Iterable[str] | None = None, paths: bool = True
    ) -> list[Prediction]:
        """The `k` best labels, among those in `allow` if given. With `paths=False`, no string is opened as a file."""
        k, allowed = as_count(k, "k"), self._allowed(allow)
        picture = self.model.pixels("sketch", sketch, paths=paths, name="The sketch")
        return self._rank(self.model.picture_vectors("sketch", [picture], thread_count(self._threads)), k, allowed)

    @overload
    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Iterable[str] | None = None,
        errors: Literal["raise"] = "raise",
        paths: bool = True,
    ) -> list[list[Prediction]]: ...

    @overload
    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Iterable[str] | None = None,
        errors: Literal["return"],
        paths: bool = True,
    ) -> list[list[Prediction] | SketchError]: ...

    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Iterable[str] | None = None,
        errors: str = "raise",
        paths: bool = True,
    ) -> list[list[Prediction]] | list[list[Prediction] | SketchError]:
        """What `classify` gives for each sketch. `errors="return"` puts a `SketchError` in a bad sketch's place."""
        if errors not in ("raise", "return"):
            raise ValueError(f"errors is {errors!r}, but must be 'raise' or 'return'.")
        results = []
        for result in self._stream(sketches, k, allow, paths):
            if errors == "raise" and isinstance(result, SketchError):
                raise result
            results.append(result)
        return results

    def _stream(
        self, sketches: Iterable[Sketch], k: int, allow: Iterable[str] | None = None, paths: bool = True
    ) -> Iterator[list[Prediction] | SketchError]:
        k, allowed = as_count(k, "k"), self._allowed(allow)
        for found in stream_vectors(self.model, "sketch", sketches, paths, thread_count(self._threads)):
            yield found if isinstance(found, SketchError) else self._rank(found, k, allowed)

    def _allowed(self, allow: Iterable[str] | None) -> list[int] | None:
        try:
            return None if allow is None else [self._ids[label_text(label)] for label in label_list(allow, "allow")]
        except KeyError as error:
            raise ValueError(f"allow names {error}, which is not one of this classifier's labels.") from None

    def _rank(self, vector: Vectors, k: int, allowed: list[int] | None) -> list[Prediction]:
        (distances,), (ids,) = self._index.search(vector, max(k, SCORED), allow=allowed)
        weights = np.exp((distances[:1] - distances.astype(np.float64)) / self.model.temperature)
        weights[SCORED:] = 0
        columns = (ids[:k].tolist(), (weights[:k] / weights.sum()).tolist(), distances[:k].tolist())
        return [Prediction(self.labels[id_], score, distance) for id_, score, distance in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        return f"<sszsl.Classifier of {len(self.labels):,} labels, on {self.model.name}>"


def classify(
    sketch: Sketch, labels: Iterable[str] | None = None, k: int = 5, *, model: ModelLike = None, paths: bool = True
) -> list[Prediction]:
    """The `k` labels that best name a sketch, best first. The default labels are `THINGS` and `PLACES`.

    A sketch is a path, a file's bytes, a PIL image, an array or tensor of pixels, or strokes: `[[xs, ys], ...]`.
    """
    names = None if labels is None else tuple(label_list(labels, "labels"))
    which = model if model is None or isinstance(model, Model) else os.fspath(model)
    return _recent_classifier(names, which).classify(sketch, k, paths=paths)


@lru_cache(maxsize=8)
def _recent_classifier(labels: tuple[str, ...] | None, model: Model | str | None) -> Classifier:
    return Classifier(labels, model=model)
