"""Sketches, photos and labels to vectors."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Literal

import numpy as np

from sszsl import _core
from sszsl.errors import SketchError
from sszsl.models import Model, ModelLike, open_model
from sszsl.models.features import Vectors
from sszsl.models.model import View, label_text
from sszsl.search.arguments import as_threads
from sszsl.sketch import Sketch, is_single


def embed(
    items: Iterable[Sketch],
    *,
    kind: Literal["sketch", "photo", "label"] = "sketch",
    model: ModelLike = None,
    device: str = "auto",
    paths: bool = True,
    threads: int | None = None,
) -> Vectors:
    """A unit vector for each item, in the space where `classify` measures distances: float32 (n, d)."""
    if kind not in ("sketch", "photo", "label"):
        raise ValueError(f"kind is {kind!r}, but must be 'sketch', 'photo' or 'label'.")
    opened = open_model(model).on(str(device))
    if kind == "label":
        return opened.label_vectors([label_text(label) for label in label_list(items, "items")], thread_count(threads))
    return all_vectors(opened, kind, items, paths, thread_count(threads))


def all_vectors(model: Model, kind: str, items: Iterable[Sketch], paths: bool, threads: int) -> Vectors:
    vectors = []
    for found in stream_vectors(model, kind, items, paths, threads):
        if isinstance(found, SketchError):
            raise found
        vectors.append(found)
    return np.array(vectors, np.float32).reshape(-1, model.dimensions)


def thread_count(threads: int | None) -> int:
    return min(as_threads(threads) or _core.default_threads(), 256)


def label_list(labels: Iterable[str], name: str) -> list[str]:
    if isinstance(labels, str | bytes):
        raise TypeError(f"{name} must be a list of labels, not one string. Pass [{labels[:40]!r}], or split it.")
    return list(labels)


def stream_vectors(
    model: Model, kind: str, items: Iterable[Sketch], paths: bool, threads: int
) -> Iterator[Vectors | SketchError]:
    """Each picture's vector or its error, in order. Only a few are in memory at a time."""
    if is_single(items):
        raise TypeError(f"Expected a list, but got one {kind}. Wrap it: [{kind}].")

    # Items are read on this thread, as they come: a generator may reuse its buffer or close its file.
    pictures = (_read(model, kind, item, paths, f"The {kind} at index {place}") for place, item in enumerate(items))
    groups = iter(lambda: list(islice(pictures, model.encoder.batch)), [])
    first = list(islice(groups, enough := min(2 * threads, 8)))

    def encode(group: list[list[View] | SketchError], share: int) -> list[Vectors | SketchError]:
        good = [picture for picture in group if not isinstance(picture, SketchError)]
        vectors: Iterator[Vectors] = iter(model.picture_vectors(good, share) if good else [])
        return [picture if isinstance(picture, SketchError) else next(vectors) for picture in group]

    if len(first) < enough or threads == 1:
        for group in chain(first, groups):
            yield from encode(group, threads)
        return
    # A picture for each thread is a fifth faster than all threads on each picture. A GPU needs only one to feed it.
    workers = threads if model.encoder.batch == 1 else 1
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[list[Vectors | SketchError]]] = deque()
    try:
        for group in chain(first, groups):
            running.append(pool.submit(encode, group, 1))
            if len(running) > 2 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _read(model: Model, kind: str, item: Sketch, paths: bool, name: str) -> list[View] | SketchError:
    try:
        return model.views(kind, item, paths=paths, name=name)
    except SketchError as error:
        return error
