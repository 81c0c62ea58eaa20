"""Measures a model on classes of sketches, or on sketch-photo pairs."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sszsl.embedding import stream_vectors, thread_count
from sszsl.errors import SketchError
from sszsl.models import LabelModel, Model, ModelLike, open_label_model, open_model
from sszsl.models.features import Vectors
from sszsl.names import label_text
from sszsl.search import ec_distance
from sszsl.training.data import class_items, log, part_of, split_of
from sszsl.training.feature_data import holds_features, read_features
from sszsl.training.pair_data import is_pair_task, read_pairs

Numbers = NDArray[np.intp]
Figures = dict[str, Any]


def evaluate(
    model: ModelLike,
    data: Any,
    *,
    seen: Any = None,
    task: str | None = None,
    plot: str | os.PathLike[str] | None = None,
    per_class: int | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Figures:
    """Shares from 0 to 1, in a dictionary that JSON can hold. docs/train.md lists them.

    `seen` is more data, of classes that the model trained on, for the generalised setting.
    """
    source, count = split_of(data, "test", "val", "unseen"), thread_count(threads)
    if is_pair_task(source, task):
        if seen is not None or plot is not None or per_class is not None:
            raise ValueError("seen, plot and per_class apply to classes, and the data holds pairs.")
        return _on_pairs(open_model(model).on(str(device)), source, count)
    if per_class is not None and per_class < 1:
        raise ValueError(f"per_class is {per_class}, but must be at least 1.")
    if plot is not None:
        from sszsl.training.confusion import plot_confusion  # so that a missing library shows before the work

    opened = open_label_model(model).on(str(device))
    labels, sketches, classes, skipped = _classes(opened, source, per_class, count)
    distances = ec_distance(sketches, opened.label_vectors([label_text(label) for label in labels], count))
    ranks = ranks_of(distances, classes)
    figures = {"sketches": len(classes), "skipped": skipped, "classes": len(labels), **_tops(ranks)}
    figures["mean_per_class"] = _mean_per_class(ranks, classes)
    mixed = labels, sketches, classes
    if seen is not None:
        more, vectors, numbers, _ = _classes(opened, split_of(seen, "test", "val", "seen"), per_class, count)
        if both := set(map(label_text, labels)) & set(map(label_text, more)):
            raise ValueError(f"The seen and unseen classes overlap, as in {min(both)!r}.")
        mixed = labels + more, np.concatenate([sketches, vectors]), np.concatenate([classes, numbers + len(labels)])
        trained = np.arange(len(mixed[0])) >= len(labels)
    else:
        trained = np.array([label_text(label) in opened.trained_labels for label in labels])
    if trained.any() and not trained.all():
        figures["generalised"] = _generalised(opened, *mixed, trained, count)
    figures["per_class"] = {
        label: {"sketches": int(np.sum(classes == number)), **_tops(ranks[classes == number])}
        for number, label in enumerate(labels)
    }
    if plot is not None:
        plot_confusion(labels, classes, distances.argmin(axis=1), plot)
    return figures


def ranks_of(distances: NDArray[np.floating], truth: Numbers) -> Numbers:
    """From 1. A tie goes to the earlier column, as in a search."""
    own = distances[np.arange(len(truth)), truth][:, None]
    earlier = np.arange(distances.shape[1]) < truth[:, None]
    return np.asarray(1 + ((distances < own) | ((distances == own) & earlier)).sum(axis=1))


def retrieval_figures(ranks: Numbers) -> Figures:
    """With one right photo for each sketch, its average precision is the reciprocal of that photo's rank."""
    return {"acc1": float(np.mean(ranks <= 1)), "acc10": float(np.mean(ranks <= 10)), "map": float(np.mean(1 / ranks))}


def _tops(ranks: Numbers) -> Figures:
    return {"top1": float(np.mean(ranks <= 1)), "top5": float(np.mean(ranks <= 5))}


def _mean_per_class(ranks: Numbers, classes: Numbers) -> float:
    return float(np.mean([np.mean(ranks[classes == number] == 1) for number in np.unique(classes)]))


def _generalised(
    model: LabelModel, labels: list[str], sketches: Vectors, classes: Numbers, trained: NDArray[np.bool_], threads: int
) -> Figures:
    ranks = ranks_of(
        ec_distance(sketches, model.label_vectors([label_text(label) for label in labels], threads)), classes
    )
    seen, unseen = (_mean_per_class(ranks[rows], classes[rows]) for rows in (trained[classes], ~trained[classes]))
    return {"seen": seen, "unseen": unseen, "harmonic": 2 * seen * unseen / ((seen + unseen) or 1)}


def _embedded(
    model: Model, kind: str, items: Sequence[Any], threads: int, method: Callable[..., Vectors]
) -> tuple[Vectors, Numbers]:
    """The vectors of those that can be read, and their places."""
    found, stream = {}, stream_vectors(model, kind, items, True, threads, method)
    for at, result in enumerate(tqdm(stream, f"Embedding {kind}", len(items), delay=1, disable=None, leave=False)):
        if isinstance(result, SketchError):
            log.warning("Skipped: %s", result)
        else:
            found[at] = result
    if not found:
        raise ValueError(f"No {kind} in the data can be read.")
    return np.array(list(found.values())), np.array(list(found))


def _classes(
    model: LabelModel, source: Any, per_class: int | None, threads: int
) -> tuple[list[str], Vectors, Numbers, int]:
    if holds_features(source):
        items = {label: list(found[:per_class]) for label, found in read_features(source).classes.items()}
    else:
        items = class_items(part_of(source, "sketch") or source, per_class)
    model.label_vectors([label_text(label) for label in items], threads)  # An unknown class fails before the work.
    vectors, kept = _embedded(
        model, "sketch", [item for found in items.values() for item in found], threads, model.vectors
    )
    classes = np.repeat(np.arange(len(items)), [len(found) for found in items.values()])
    if lost := set(classes) - set(classes[kept]):
        raise ValueError(f"None of the sketches of {list(items)[min(lost)]!r} can be read.")
    return list(items), vectors, classes[kept], len(classes) - len(kept)


def _on_pairs(model: Model, source: Any, threads: int) -> Figures:
    pairs = read_pairs(source)
    items = pairs.edges if getattr(getattr(model, "framing", None), "edges", False) else pairs.photos
    photos, kept = _embedded(model, "photo", items, threads, model.match_vectors)
    asked = np.flatnonzero(np.isin(pairs.shown, kept))
    sketches, _ = _embedded(model, "sketch", [pairs.sketches[at] for at in asked], threads, model.match_vectors)
    truth = np.searchsorted(kept, np.array(pairs.shown)[asked])
    parts = (slice(start, start + 256) for start in range(0, len(truth), 256))
    ranks = np.concatenate([ranks_of(ec_distance(sketches[part], photos), truth[part]) for part in parts])
    return {"sketches": len(ranks), "photos": len(photos), **retrieval_figures(ranks)}
