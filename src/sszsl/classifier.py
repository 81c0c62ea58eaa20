"""Names a sketch from a list of labels."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, overload

import numpy as np

from sszsl.embedding import all_vectors, label_list, stream_vectors, thread_count
from sszsl.errors import SketchError
from sszsl.labels import BUILT_IN
from sszsl.models import Model, ModelLike, open_model
from sszsl.models.classes import Classes, read_classes, write_classes
from sszsl.models.features import Vectors
from sszsl.models.fusion import Examples
from sszsl.models.model import label_text
from sszsl.search import Index
from sszsl.search.arguments import as_count
from sszsl.sketch import Sketch

SCORED = 64  # the nearest labels, which share a score of 1

_edits = threading.Lock()  # shared, since a classifier with a lock of its own could not be pickled
os.register_at_fork(before=_edits.acquire, after_in_parent=_edits.release, after_in_child=_edits.release)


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
        self._start(open_model(model), device, prefilter, threads)
        self._fill(list(spellings.values()), self.model.label_vectors(list(spellings), thread_count(threads)))

    def _start(self, model: Model, device: str, prefilter: str | None, threads: int | None) -> None:
        self._prefilter, self._threads = prefilter, threads
        empty = np.empty((0, model.dimensions))
        self._index = Index(
            empty, device=device, prefilter=prefilter, sample_queries=model.sample_sketches, threads=threads
        )
        self.model = model.on(str(device))

    def _fill(self, labels: list[str], vectors: Vectors) -> None:
        self._spellings = labels  # by id; a removed label stays, for a search that is still under way
        self._ids = {label_text(label): id_ for id_, label in enumerate(labels)}
        self._examples: dict[int, Examples] = {}
        self._index.add(vectors)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._spellings[id_] for id_ in list(self._ids.values()))

    def classify(
        self, sketch: Sketch, k: int = 5, *, allow: Iterable[str] | None = None, paths: bool = True
    ) -> list[Prediction]:
        """The `k` best labels, among those in `allow` if given. With `paths=False`, no string is opened as a file."""
        k, allowed = as_count(k, "k"), self._allowed(allow)
        picture = self.model.views("sketch", sketch, paths=paths, name="The sketch")
        return self._rank(self.model.picture_vectors([picture], thread_count(self._threads)), k, allowed)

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
        return [
            Prediction(self._spellings[id_], score, distance) for id_, score, distance in zip(*columns, strict=True)
        ]

    def add(
        self,
        label: str,
        *,
        text: str | Iterable[str] | None = None,
        cartoons: Iterable[Sketch] | None = None,
        photos: Iterable[Sketch] | None = None,
        sketches: Iterable[Sketch] | None = None,
        paths: bool = True,
    ) -> None:
        """Teaches a class from its name and any descriptions and pictures. A known label keeps its earlier examples.

        If one example is bad, nothing is added.
        """
        key, threads = label_text(label), thread_count(self._threads)
        name = self.model.head.upright(self.model.label_vectors([key], threads)[0])
        pictures = {"cartoon": cartoons, "photo": photos, "sketch": sketches}
        found = {
            kind: all_vectors(self.model, kind, items, paths, threads)
            for kind, items in pictures.items()
            if items is not None
        }
        if texts := _descriptions(text):
            found["text"] = self.model.text_vectors(texts, threads)
        with _edits:
            id_ = self._ids.get(key, len(self._spellings))
            examples = (self._examples.get(id_) or Examples.named(name)).plus(found)
            if key not in self._ids:
                self._spellings.append(str(label))
            self._index.add(examples.fused(self.model.head, self.model.reach(key)), ids=id_, replace=True)
            self._ids[key], self._examples[id_] = id_, examples

    def remove(self, label: str) -> None:
        """Forgets a label and its examples. An unknown one raises `KeyError`."""
        with _edits:
            if (id_ := self._ids.pop(label_text(label), None)) is None:
                raise KeyError(f"{label!r} is not one of this classifier's labels.")
            self._index.remove(id_)
            self._examples.pop(id_, None)

    def save(self, path: str | os.PathLike[str], *, with_model: bool = False) -> None:
        """Writes one file, which names the model. `with_model` writes a folder that holds the model too."""
        with _edits:
            ids = list(self._ids.values())
            taught = {row: self._examples[id_] for row, id_ in enumerate(ids) if id_ in self._examples}
            classes = Classes(self.model, list(self.labels), self._index.get(ids), taught, self._prefilter)
        write_classes(classes, Path(path), with_model)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, model: ModelLike = None, device: str = "auto", threads: int | None = None
    ) -> Classifier:
        """Opens what `save` wrote. `model` is needed only if the model's folder has moved."""
        classes, classifier = read_classes(Path(path), model), cls.__new__(cls)
        classifier._start(classes.model, device, classes.prefilter, threads)
        classifier._fill(classes.labels, classes.vectors)
        classifier._examples.update(classes.examples)
        return classifier

    def __repr__(self) -> str:
        return f"<sszsl.Classifier of {len(self._ids):,} labels, on {self.model.name}>"


def _descriptions(text: str | Iterable[str] | None) -> list[str]:
    texts = [text] if isinstance(text, str) else [] if text is None else list(text)
    if not all(isinstance(one, str) for one in texts):
        raise TypeError("text must be a string or a list of strings.")
    return [one for one in texts if one.strip()]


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
