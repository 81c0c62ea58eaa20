"""Names a sketch from a list of labels."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, overload

import numpy as np

from sszsl.embedding import as_asked, search_device, stream_vectors, thread_count, without_errors
from sszsl.errors import SketchError
from sszsl.locks import Locked
from sszsl.models import LabelModel, ModelLike, open_label_model
from sszsl.models.classes import Classes, read_classes, write_classes
from sszsl.models.examples import Examples
from sszsl.models.features import Vectors
from sszsl.models.scoring import SCORED
from sszsl.names import description_list, label_list, label_text, read_labels
from sszsl.search import Index
from sszsl.search.arguments import as_count
from sszsl.sketch import Sketch

type Labels = Iterable[str] | os.PathLike[str]


@dataclass(frozen=True)
class Prediction:
    """`score` estimates the chance that `label` is right, given that one of the labels is. `distance` is EC."""

    label: str
    score: float
    distance: float


class Classifier(Locked):
    """Ranks `labels`, by default the model's own, by their distance to a sketch. Any thread may call it.

    Labels that differ only in case, spacing or underscores are one label, under its first spelling. A `pathlib.Path`
    names a file of labels, whose descriptions, if it has any, are taught.
    """

    def __init__(
        self,
        labels: Labels | None = None,
        *,
        model: ModelLike = None,
        device: str = "auto",
        prefilter: str | None = None,
        threads: int | None = None,
    ) -> None:
        opened, spellings = open_label_model(model), dict[str, str]()
        described = read_labels(labels) if isinstance(labels, os.PathLike) else {}
        for label in opened.labels if labels is None else label_list(described or labels, "labels"):
            spellings.setdefault(label_text(label), str(label))
        if not spellings:
            raise ValueError("labels is empty. Pass at least one, or None for the built-in ones.")
        self._start(opened, str(device), prefilter, threads)
        self._fill(list(spellings.values()), self.model.label_vectors(list(spellings), thread_count(threads)))
        if texts := [text for found in described.values() for text in found]:
            self.model.example_vectors("text", texts, thread_count(threads))  # in batches, into the cache
        for label, found in described.items():
            if found:
                self.add(label, text=found)

    def _start(self, model: LabelModel, device: str, prefilter: str | None, threads: int | None) -> None:
        self._prefilter, self._threads = prefilter, threads
        self.model = model.on(device)
        self._index = Index(
            np.empty((0, model.dimensions)),
            device=search_device(self.model, device),
            prefilter=prefilter,
            sample_queries=model.sample_sketches,
            threads=threads,
        )

    def _fill(self, labels: list[str], vectors: Vectors) -> None:
        self._spellings = labels  # by id; a removed label stays, for a search that is still under way
        self._ids = {label_text(label): id_ for id_, label in enumerate(labels)}
        self._examples: dict[int, Examples] = {}
        self._index.add(vectors)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._spellings[id_] for id_ in list(self._ids.values()))

    def classify(
        self,
        sketch: Sketch,
        k: int = 5,
        *,
        allow: Labels | None = None,
        none: str | None = None,
        paths: bool = True,
    ) -> list[Prediction]:
        """The `k` best labels, among those in `allow` if given. With `paths=False`, no string is opened as a file.

        `none` names one more answer, which is that no label is right.
        """
        k, allowed = as_count(k, "k"), self._allowed(allow)
        view = self.model.view("sketch", sketch, paths=paths, name="The sketch")
        return self._rank(self.model.vectors("sketch", [view], thread_count(self._threads)), k, allowed, none)

    @overload
    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Labels | None = None,
        none: str | None = None,
        errors: Literal["raise"] = "raise",
        paths: bool = True,
    ) -> list[list[Prediction]]: ...

    @overload
    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Labels | None = None,
        none: str | None = None,
        errors: Literal["return"],
        paths: bool = True,
    ) -> list[list[Prediction] | SketchError]: ...

    def classify_many(
        self,
        sketches: Iterable[Sketch],
        k: int = 5,
        *,
        allow: Labels | None = None,
        none: str | None = None,
        errors: str = "raise",
        paths: bool = True,
    ) -> list[list[Prediction]] | list[list[Prediction] | SketchError]:
        """What `classify` gives for each sketch. `errors="return"` puts a `SketchError` in a bad sketch's place."""
        return as_asked(self._stream(sketches, k, allow, none, paths), errors)

    def _stream(
        self, sketches: Iterable[Sketch], k: int, allow: Labels | None, none: str | None, paths: bool
    ) -> Iterator[list[Prediction] | SketchError]:
        k, allowed = as_count(k, "k"), self._allowed(allow)
        for found in stream_vectors(self.model, "sketch", sketches, paths, thread_count(self._threads)):
            yield found if isinstance(found, SketchError) else self._rank(found, k, allowed, none)

    def _allowed(self, allow: Labels | None) -> list[int] | None:
        try:
            return None if allow is None else [self._ids[label_text(label)] for label in label_list(allow, "allow")]
        except KeyError as error:
            raise ValueError(f"allow names {error}, which is not one of this classifier's labels.") from None

    def _rank(self, vector: Vectors, k: int, allowed: list[int] | None, none: str | None) -> list[Prediction]:
        (found,), (ids,) = self._index.search(vector, max(k, SCORED), allow=allowed)
        labels, distances = [self._spellings[id_] for id_ in ids[:k].tolist()], found.astype(np.float64)
        scored = SCORED
        if none is not None:
            count = len(self._ids) if allowed is None else len(set(allowed))
            distance = float(self.model.scoring.distance_of_none(distances, count)) if len(ids) else 0
            place, scored = int(np.searchsorted(distances, distance)), SCORED + 1
            labels.insert(place, none)
            distances = np.insert(distances, place, distance)
        columns = (labels[:k], self.model.scoring.scores(distances, scored).tolist(), distances.tolist())
        return [Prediction(label, score, max(distance, 0)) for label, score, distance in zip(*columns, strict=False)]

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
        named, pictures = self.model.named(key, threads), {"cartoon": cartoons, "photo": photos, "sketch": sketches}
        found = {
            kind: np.array(
                without_errors(stream_vectors(self.model, kind, items, paths, threads, self.model.example_vectors))
            )
            for kind, items in pictures.items()
            if items is not None
        }
        if texts := description_list(text):
            found["text"] = self.model.example_vectors("text", texts, threads)
        with self._lock:
            id_ = self._ids.get(key, len(self._spellings))
            examples = self._examples.get(id_, named).plus(found)
            vector = self.model.fused(key, examples)
            if key not in self._ids:
                self._spellings.append(str(label))
            self._index.add(vector, ids=id_, replace=True)
            self._ids[key], self._examples[id_] = id_, examples

    def remove(self, label: str) -> None:
        """Forgets a label and its examples. An unknown one raises `KeyError`."""
        with self._lock:
            if (id_ := self._ids.pop(label_text(label), None)) is None:
                raise KeyError(f"{label!r} is not one of this classifier's labels.")
            self._index.remove(id_)
            self._examples.pop(id_, None)

    def save(self, path: str | os.PathLike[str], *, with_model: bool = False) -> None:
        """Writes one file, which names the model. `with_model` writes a folder that holds the model too."""
        with self._lock:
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
        classifier._start(classes.model, str(device), classes.prefilter, threads)
        classifier._fill(classes.labels, classes.vectors)
        classifier._examples.update(classes.examples)
        return classifier

    def __repr__(self) -> str:
        return f"<sszsl.Classifier of {len(self._ids):,} labels, on {self.model.name}>"


def classify(
    sketch: Sketch,
    labels: Labels | None = None,
    k: int = 5,
    *,
    model: ModelLike = None,
    none: str | None = None,
    paths: bool = True,
) -> list[Prediction]:
    """The `k` labels that best name a sketch, best first. The default labels are `THINGS` and `PLACES`.

    A sketch is a path, a file's bytes, a PIL image, an array or tensor of pixels, or strokes: `[[xs, ys], ...]`.
    """
    if isinstance(labels, os.PathLike):
        classifier = _recent_classifier(Path(labels).absolute(), open_label_model(model), os.stat(labels).st_mtime_ns)
    else:
        names = None if labels is None else tuple(label_list(labels, "labels"))
        classifier = _recent_classifier(names, open_label_model(model), 0)
    return classifier.classify(sketch, k, none=none, paths=paths)


@lru_cache(maxsize=8)
def _recent_classifier(labels: tuple[str, ...] | Path | None, model: LabelModel, changed: int) -> Classifier:
    return Classifier(labels, model=model)
